"""The number formats that git's index and its reftables share."""


class FormatError(ValueError):
    """A file of git's is cut short, damaged, or of a version that is not known here."""


class Cursor:
    """Reads the fields of `data` one after another. Reading past the end raises `FormatError`."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if self.position > len(self.data):
            raise FormatError("the file is cut short")
        return self.data[start : self.position]

    def number(self, size: int) -> int:
        """An unsigned big-endian number of `size` bytes."""
        return int.from_bytes(self.take(size))

    def varint(self) -> int:
        """A 64-bit number in seven bits per byte, high bits first. Each byte that is not the last also adds one."""
        value = 0
        while value < 1 << 64:
            byte = self.number(1)
            value += byte & 0x7F
            if byte < 0x80:
                return value
            value = (value + 1) << 7
        raise FormatError("a number is too long")
