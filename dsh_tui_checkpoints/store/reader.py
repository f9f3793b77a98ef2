"""Reads objects out of packs.

libgit2 maps a pack into memory, so a pack that is cut short while it is open kills the process. Plain reads cannot.
"""

import zlib
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import BinaryIO, cast

from isal import isal_zlib

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import KIND_NAMES, GitObject, Pack, object_id

_DELTA_BY_OFFSET, _DELTA_BY_ID = 6, 7
_FIRST_READ = 4096
_LONGEST_READ = 1 << 20
_LONGEST_CHAIN = 10_000  # Only a damaged pack, whose deltas form a loop, has a longer one.
_CACHED_BYTES = 8 << 20
_INFLATING_FAILED = cast(type[Exception], isal_zlib.error)  # Its type stub calls the class an instance.
_DAMAGE = (FileNotFoundError, LookupError, ValueError, OverflowError, _INFLATING_FAILED, zlib.error)


def _read_entry(file: BinaryIO, pack: Pack, offset: int) -> tuple[int, bytes, int | None]:
    """The kind and the inflated data of the entry at `offset`. For a delta, also the offset of its base."""
    file.seek(offset)
    head = file.read(_FIRST_READ)
    kind, size, used = head[0] >> 4 & 7, head[0] & 15, 1
    while head[used - 1] & 128:
        size |= (head[used] & 127) << (7 * used - 3)
        used += 1
    base = None
    if kind == _DELTA_BY_ID:
        base, used = pack.offset_of(Oid(head[used : used + 20])), used + 20
    elif kind == _DELTA_BY_OFFSET:
        distance, used = head[used] & 127, used + 1
        while head[used - 1] & 128:
            distance, used = (distance + 1) << 7 | head[used] & 127, used + 1
        base = offset - distance
    inflater = isal_zlib.decompressobj()
    parts = [inflater.decompress(head[used:])]
    while not inflater.eof and (chunk := file.read(min(size + 64, _LONGEST_READ))):
        parts.append(inflater.decompress(chunk))
    return kind, b"".join(parts), base


def _apply_delta(base: bytes, delta: bytes) -> bytes:
    """A delta is two lengths, then instructions that each copy a run of `base` or insert bytes of their own."""
    position = 0
    for _length in ("of the base", "of the result"):
        while delta[position] & 128:
            position += 1
        position += 1
    parts = []
    while position < len(delta):
        code = delta[position]
        position += 1
        if code < 128:
            parts.append(delta[position : position + code])
            position += code
            continue
        # Each of the low seven bits says whether a byte follows: four of the run's start, then three of its length.
        fields = 0
        for bit in range(7):
            if code >> bit & 1:
                fields |= delta[position] << 8 * bit
                position += 1
        start = fields & 0xFFFFFFFF
        parts.append(base[start : start + (fields >> 32 or 0x10000)])
    return b"".join(parts)


class Reader:
    """Gives an object only if its content matches its id. Any thread may use it."""

    def __init__(self, objects_folder: Path) -> None:
        self._folder = objects_folder
        self._mutex = Lock()
        # The versions of a file share most of a chain of deltas, so the links of recent chains are kept.
        self._links: OrderedDict[tuple[Pack, int], GitObject] = OrderedDict()
        self._link_bytes = 0

    def read(self, oid: Oid, packs: Iterable[Pack]) -> GitObject | None:
        for pack in packs:
            if oid in pack:
                try:
                    found = self._unpack(pack, pack.offset_of(oid))
                except _DAMAGE:
                    continue
                if object_id(*found) == oid:
                    return found
        return None

    def read_loose(self, oid: Oid) -> GitObject | None:
        """We write only packs, but `git gc` moves the objects that no ref reaches out of them."""
        try:
            header, _nul, data = zlib.decompress((self._folder / oid.hex()[:2] / oid.hex()[2:]).read_bytes()).partition(
                b"\0"
            )
            kind = {name: kind for kind, name in KIND_NAMES.items()}[header.split()[0]]
        except _DAMAGE:
            return None
        return (kind, data) if object_id(kind, data) == oid else None

    def _unpack(self, pack: Pack, offset: int) -> GitObject:
        deltas: list[tuple[int, bytes]] = []
        with open(pack.path, "rb", buffering=0) as file:
            while not (found := self._links.get((pack, offset))):
                kind, data, base = _read_entry(file, pack, offset)
                if base is None:
                    found = kind, data
                    break
                if base < 0 or len(deltas) > _LONGEST_CHAIN:
                    raise ValueError("a delta has no base")
                deltas.append((offset, data))
                offset = base
        for delta_offset, delta in reversed(deltas):
            self._remember(pack, offset, found)
            offset, found = delta_offset, (found[0], _apply_delta(found[1], delta))
        return found

    def _remember(self, pack: Pack, offset: int, link: GitObject) -> None:
        with self._mutex:
            if (pack, offset) not in self._links:
                self._links[pack, offset] = link
                self._link_bytes += len(link[1])
            while self._link_bytes > _CACHED_BYTES:
                self._link_bytes -= len(self._links.popitem(last=False)[1][1])
