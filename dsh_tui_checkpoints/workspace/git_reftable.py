"""Reads refs from a stack of reftables, as git's `Documentation/technical/reftable` describes them.

libgit2 1.9 does not read this format. Dulwich 1.2 loses refs in tables of several blocks, and rejects SHA-256.
"""

import zlib
from bisect import bisect_right
from collections import ChainMap
from collections.abc import Callable, Iterator

from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.git_binary import Cursor, FormatError

TABLE_LIST = b"reftable/tables.list"
SYMBOLIC = b"ref: "

_DELETED, _OBJECT, _PEELED_TAG, _SYMBOLIC_REF = range(4)
_ID_SIZES = {b"sha1": 20, b"s256": 32}
_FOOTER_FIELDS = 44  # The footer is a copy of the header, followed by this many bytes.
_LOG_POSITION = 20  # How far from the end of the file the footer says where the logs begin.


class _Table:
    """One file of the stack: refs sorted by name, in blocks that can each be read alone."""

    def __init__(self, data: bytes) -> None:
        header = Cursor(data)
        magic, version, self._block_size = header.take(4), header.number(1), header.number(3)
        header.take(16)  # The range of update numbers, which the order of the stack makes needless.
        hash_name = header.take(4) if version == 2 else b"sha1"
        if magic != b"REFT" or version not in (1, 2) or hash_name not in _ID_SIZES:
            raise FormatError("not a reftable of a known version")
        if not data.endswith(data[: header.position], header.position, -_FOOTER_FIELDS):
            raise FormatError("a reftable has no footer")
        self._data = data
        self._header_size = header.position
        self._id_size = _ID_SIZES[hash_name]

    def find(self, name: bytes) -> bytes | None:
        """The ref's value, which is empty if this table deletes the ref. None if the table does not mention it."""
        blocks = list(self._blocks())
        after = bisect_right(blocks, name, key=lambda block: next(self._records(block))[0])
        return dict(self._records(blocks[after - 1])).get(name) if after else None

    def all(self) -> dict[bytes, bytes]:
        return {name: value for block in self._blocks() for name, value in self._records(block)}

    def _blocks(self) -> Iterator[range]:
        """Where the records of each ref block lie. The first block's length counts the file's header too."""
        start, cursor = 0, Cursor(self._data, self._header_size)
        while cursor.take(1) == b"r":
            end = start + cursor.number(3)
            restart_count = Cursor(self._data, end - 2).number(2)
            records = range(cursor.position, end - 2 - 3 * restart_count)
            if not records:
                raise FormatError("a reftable has an empty block")
            yield records
            is_padded = self._data.startswith(b"\0", end)
            start = cursor.position = max(end, start + self._block_size) if is_padded else end

    def _records(self, block: range) -> Iterator[tuple[bytes, bytes]]:
        """The names and values in a block."""
        name, cursor = b"", Cursor(self._data, block.start)
        while cursor.position < block.stop:
            name, kind = _next_key(cursor, name)
            cursor.varint()  # The number of the update that last changed the ref.
            if kind == _DELETED:
                yield name, b""
            elif kind == _SYMBOLIC_REF:
                yield name, SYMBOLIC + cursor.take(cursor.varint())
            elif kind in (_OBJECT, _PEELED_TAG):
                ids = cursor.take(self._id_size * (2 if kind == _PEELED_TAG else 1))
                yield name, ids[: self._id_size].hex().encode()
            else:
                raise FormatError("a reftable has a record of an unknown kind")

    def log(self, name: bytes) -> dict[bytes, bytes]:
        """The ids in a ref's log, by keys that sort newest first. An id is empty if this table deletes the entry."""
        entries = (entry for block in self._log_blocks() for entry in self._log_records(block))
        return {key: value for key, value in entries if key.startswith(name + b"\0")}

    def _log_blocks(self) -> Iterator[bytes]:
        """The records of each log block. These blocks are compressed, and follow each other with no padding."""
        start = Cursor(self._data, len(self._data) - _LOG_POSITION).number(8) or self._header_size
        while self._data.startswith(b"g", start):
            inflater = zlib.decompressobj()
            try:
                block = inflater.decompress(self._data[start + 4 :])
            except zlib.error as error:
                raise FormatError("a reftable has a damaged log") from error
            yield block[: -2 - 3 * int.from_bytes(block[-2:])]
            start = len(self._data) - len(inflater.unused_data)

    def _log_records(self, block: bytes) -> Iterator[tuple[bytes, bytes]]:
        key, cursor = b"", Cursor(block)
        while cursor.position < len(block):
            key, kind = _next_key(cursor, key)
            if kind == _DELETED:
                yield key, b""
                continue
            new_id = cursor.take(2 * self._id_size)[self._id_size :]
            cursor.take(cursor.varint())  # The author's name.
            cursor.take(cursor.varint())  # Their address.
            cursor.varint()  # The time.
            cursor.take(2)  # Its zone.
            cursor.take(cursor.varint())  # The message.
            yield key, new_id.hex().encode() if any(new_id) else b""


def _next_key(cursor: Cursor, previous: bytes) -> tuple[bytes, int]:
    """A record's key and kind. A key is stored as what it does not share with the one before."""
    shared = cursor.varint()
    length, kind = divmod(cursor.varint(), 8)
    return previous[:shared] + cursor.take(length), kind


def _ask[T](git_folder: bytes, question: Callable[[Iterator[_Table]], T]) -> T:
    """Put a question to the tables of the stack, newest first."""
    tables = disk.read_small(git_folder + TABLE_LIST)
    while True:
        try:
            return question(
                _Table(disk.read_small(git_folder + b"reftable/" + name)) for name in reversed(tables.splitlines())
            )
        except FormatError:
            # Git deletes tables once it has merged them, and by then the list names the merged one.
            tried, tables = tables, disk.read_small(git_folder + TABLE_LIST)
            if tables == tried:
                raise


def read_ref(git_folder: bytes, name: bytes) -> bytes:
    """A ref's value as a loose ref's file would spell it: a hex id, or `ref: ` and a name. Empty if there is none."""
    return _ask(
        git_folder, lambda tables: next((found for each in tables if (found := each.find(name)) is not None), b"")
    )


def read_refs(git_folder: bytes) -> dict[bytes, bytes]:
    """`read_ref` for every name that a table mentions."""
    return _ask(git_folder, lambda tables: dict(ChainMap(*(table.all() for table in tables))))


def read_log(git_folder: bytes, name: bytes) -> list[bytes]:
    """The hex ids that a ref's log names, oldest first."""
    entries = _ask(git_folder, lambda tables: dict(ChainMap(*(table.log(name) for table in tables))))
    return [value for _key, value in sorted(entries.items(), reverse=True) if value]
