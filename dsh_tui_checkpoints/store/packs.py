"""Git pack files, version 2.

libgit2 compacts them. They are written here because its writer, and loose objects, take several times as long as git
itself. Writing needs the index format, so the lookup of an id and the joining of packs are here too.
"""

import hashlib
import os
import struct
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from isal import isal_zlib

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.types import Oid

GitObject = tuple[int, bytes]
"""An object's kind and content."""
Read = Callable[[Oid], GitObject | None]
"""Gives None for an object that is lost."""
Chunks = Callable[[], Iterable[bytes]]
"""Reads a large file from its start, each time that it is called."""

COMMIT, TREE, BLOB = 1, 2, 3
KIND_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob"}
BASE_PREFIX, LAYER_PREFIX = "pack-base-", "pack-layer-"
"""`gc` names its packs so: the one that it has built from everything, and those that it has added since."""
_HEADER_SIZE, _ID_SIZE = 12, 20
_INDEX_MAGIC = b"\xfftOc\0\0\0\2"
_IDS_START = len(_INDEX_MAGIC) + 256 * 4
_FAR = 1 << 31  # an offset from here on goes into the index's 64-bit table
_FIRST_BYTES = [bytes([byte]) for byte in range(1, 256)]
_LEVEL = 1


class FileChangedError(Exception):
    """A file changed while it was being streamed."""


def _digest(kind: int, size: int) -> hashlib._Hash:
    return hashlib.sha1(b"%b %d\0" % (KIND_NAMES[kind], size))


def object_id(kind: int, data: bytes) -> Oid:
    digest = _digest(kind, len(data))
    digest.update(data)
    return Oid(digest.digest())


def stream_id(size: int, chunks: Iterable[bytes]) -> Oid:
    digest = _digest(BLOB, size)
    for chunk in chunks:
        digest.update(chunk)
    return Oid(digest.digest())


def checked(oid: Oid, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Pass `chunks` on, and raise at their end unless they are the blob `oid`."""
    digest = _digest(BLOB, size)
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.digest() != oid:
        raise FileChangedError


def _entry_header(kind: int, size: int) -> bytes:
    header = [kind << 4 | size & 15]
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)


def pack_entry(kind: int, data: bytes) -> bytes:
    """An object as a pack holds it."""
    return _entry_header(kind, len(data)) + isal_zlib.compress(data, _LEVEL)


class Pack:
    """A finished pack, known by its index."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = path.with_suffix(".idx").read_bytes()
        self._fanout = (0, *struct.unpack_from(">256I", self._index, len(_INDEX_MAGIC)))
        self.checksum = self._index[-2 * _ID_SIZE : -_ID_SIZE]

    def __contains__(self, oid: Oid) -> bool:
        start, end = self._fanout[oid[0]], self._fanout[oid[0] + 1]
        return start != end and self._index.find(oid, _IDS_START + start * _ID_SIZE, _IDS_START + end * _ID_SIZE) >= 0

    @property
    def is_compact(self) -> bool:
        return self.path.name.startswith((BASE_PREFIX, LAYER_PREFIX))

    def offset_of(self, oid: Oid) -> int:
        """Raises ValueError for an object that the pack does not hold."""
        start = _IDS_START + self._fanout[oid[0]] * _ID_SIZE
        return self._offset((self._index.index(oid, start) - _IDS_START) // _ID_SIZE)

    def _offset(self, number: int) -> int:
        count = self._fanout[-1]
        table = _IDS_START + count * (_ID_SIZE + 4)
        offset = int.from_bytes(self._index[table + 4 * number : table + 4 * number + 4])
        if offset < _FAR:
            return offset
        far = table + 4 * count + 8 * (offset - _FAR)
        return int.from_bytes(self._index[far : far + 8])

    def entries(self) -> Iterator[tuple[Oid, int, int]]:
        """Each object's id, CRC and offset."""
        count = self._fanout[-1]
        for number, crc in enumerate(struct.unpack_from(f">{count}I", self._index, _IDS_START + count * _ID_SIZE)):
            start = _IDS_START + number * _ID_SIZE
            yield Oid(self._index[start : start + _ID_SIZE]), crc, self._offset(number)

    def sizes(self) -> dict[Oid, int]:
        """The bytes that each object takes on disk."""
        starts = sorted((offset, oid) for oid, _crc, offset in self.entries())
        starts.append((self.path.stat().st_size - _ID_SIZE, Oid(b"")))
        return {oid: end - start for (start, oid), (end, _next) in pairwise(starts)}

    def body(self) -> Iterator[bytes]:
        """The objects as stored. Raises ValueError, at the end, if the pack or its index fails its checksum."""
        with self.path.open("rb") as file:
            left = os.fstat(file.fileno()).st_size - _HEADER_SIZE - _ID_SIZE
            digest = hashlib.sha1(file.read(_HEADER_SIZE))
            while left > 0 and (chunk := file.read(min(left, 1 << 20))):
                left -= len(chunk)
                digest.update(chunk)
                yield chunk
            index_is_whole = hashlib.sha1(self._index[:-_ID_SIZE]).digest() == self._index[-_ID_SIZE:]
            if not (index_is_whole and digest.digest() == file.read() == self.checksum):
                raise ValueError(f"{self.path.name} fails its checksum")


def is_whole(path: Path) -> bool:
    try:
        for _chunk in Pack(path).body():
            pass
    except FileNotFoundError, ValueError, struct.error:
        return False
    return True


def install(pack: Path, index: Path, destination: Path, *, durable: bool) -> None:
    """Move a pack into place. The index goes first: alone it is litter, while a pack alone looks like a loss."""
    if durable:
        system.flush(pack, index)
    system.replace(index, destination.with_suffix(".idx"))
    system.replace(pack, destination)
    if durable:
        system.flush(destination.parent)


def remove(pack: Path) -> None:
    """Windows keeps a pack that another program has open. The next gc tries again."""
    with suppress(PermissionError):
        system.unlink(pack)
        system.unlink(pack.with_suffix(".idx"))


class PackWriter:
    """Streams objects into a new pack. Only the holder of the store's lock may have one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "tmp_pack"
        self._file = self._path.open("w+b", buffering=1 << 18)
        self._end = self._file.write(bytes(_HEADER_SIZE))
        self.entries: dict[Oid, tuple[int, int]] = {}

    def add(self, oid: Oid, kind: int, data: bytes) -> None:
        self.add_entry(oid, pack_entry(kind, data))

    def add_entry(self, oid: Oid, entry: bytes) -> None:
        self.entries[oid] = isal_zlib.crc32(entry), self._end
        self._end += self._file.write(entry)

    def add_stream(self, oid: Oid, size: int, chunks: Iterable[bytes]) -> None:
        """Add a large blob. If `chunks` raises, the pack stays as it was."""
        compressor = isal_zlib.compressobj(_LEVEL)
        crc = 0

        def write(data: bytes) -> None:
            nonlocal crc
            crc = isal_zlib.crc32(data, crc)
            self._file.write(data)

        try:
            write(_entry_header(BLOB, size))
            for chunk in chunks:
                write(compressor.compress(chunk))
            write(compressor.flush())
        except BaseException:
            self._file.truncate(self._file.seek(self._end))
            raise
        self.entries[oid] = crc, self._end
        self._end = self._file.tell()

    def add_pack(self, pack: Pack) -> bool:
        """Append a whole pack, which keeps its deltas valid. Declines one that would repeat an object."""
        shift = self._end - _HEADER_SIZE
        entries = {oid: (crc, offset + shift) for oid, crc, offset in pack.entries()}
        if not self.entries.keys().isdisjoint(entries):
            return False
        self.entries.update(entries)
        self._end += sum(map(self._file.write, pack.body()))
        return True

    def add_smallest(self, sizes: Mapping[Pack, int], at_least: int) -> list[Pack]:
        """Append a few of these, and each further one that is smaller than they are together. Gives those it took."""
        added: list[Pack] = []
        for pack in sorted(sizes, key=sizes.__getitem__):
            if (len(added) < at_least or sizes[pack] < sum(sizes[each] for each in added)) and self.add_pack(pack):
                added.append(pack)
        return added

    def finish(self, *, durable: bool = False) -> Path:
        with self._file as file:
            file.seek(0)
            file.write(struct.pack(">4sII", b"PACK", 2, len(self.entries)))
            file.seek(0)
            digest = hashlib.sha1()
            while chunk := file.read(1 << 16):
                digest.update(chunk)
            file.write(digest.digest())
        index = self._path.with_name("tmp_idx")
        index.write_bytes(self._index(digest.digest()))
        destination = self._path.with_name(f"pack-{digest.hexdigest()}.pack")
        install(self._path, index, destination, durable=durable)
        return destination

    def abandon(self) -> None:
        with suppress(OSError):  # closing writes the buffer, which fails again on a full disk
            self._file.close()
        system.unlink(self._path)

    def _index(self, checksum: bytes) -> bytes:
        ids = sorted(self.entries)
        fanout = [*(bisect_left(ids, first) for first in _FIRST_BYTES), len(ids)]
        crcs = [self.entries[oid][0] for oid in ids]
        offsets = [self.entries[oid][1] for oid in ids]
        far: list[int] = []
        for n, offset in enumerate(offsets if self._end >= _FAR else ()):
            if offset >= _FAR:
                offsets[n] = _FAR + len(far)
                far.append(offset)
        tables = struct.pack(f">{2 * len(ids)}I{len(far)}Q", *crcs, *offsets, *far)
        index = b"".join([_INDEX_MAGIC, struct.pack(">256I", *fanout), *ids, tables, checksum])
        return index + hashlib.sha1(index).digest()


def copy_objects(folder: Path, read: Read, ids: Iterable[Oid]) -> Path | None:
    """Put those of `ids` that can be read into a new, flushed pack."""
    writer = PackWriter(folder)
    try:
        for oid in ids:
            if found := read(oid):
                writer.add(oid, *found)
        return writer.finish(durable=True) if writer.entries else None
    finally:
        writer.abandon()
