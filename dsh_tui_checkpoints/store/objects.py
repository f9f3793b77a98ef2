"""The object database: new objects wait in memory, and leave as one pack."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.store import packs
from dsh_tui_checkpoints.store.packs import BLOB, COMMIT, TREE, Pack, PackWriter

Inventory = dict[str, tuple[int, int]]
"""The size and time of each file in the pack folder."""

_HEADERS = {COMMIT: b"commit %d\0", TREE: b"tree %d\0", BLOB: b"blob %d\0"}
_WAITING_BYTES = 4 << 20
_PACKS_BEFORE_JOINING = 12
_JOINED_AT_LEAST = 8
_JOINED_BYTES = 4 << 20  # larger packs are left to gc, since joining happens while a caller waits


class FileChangedError(Exception):
    """A file changed while it was being streamed."""


def damaged(oid: bytes) -> CheckpointError:
    message = _("Stored data is missing or damaged (object {oid}). Run `dsh-checkpoints doctor`.")
    return CheckpointError("damaged", message.format(oid=oid.hex()[:12]))


def object_id(kind: int, data: bytes) -> bytes:
    digest = hashlib.sha1(_HEADERS[kind] % len(data))
    digest.update(data)
    return digest.digest()


def stream_id(size: int, chunks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha1(_HEADERS[BLOB] % size)
    for chunk in chunks:
        digest.update(chunk)
    return digest.digest()


def _checked(oid: bytes, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha1(_HEADERS[BLOB] % size)
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.digest() != oid:
        raise FileChangedError


class Reader:
    """libgit2's view of an objects folder. It checks each object against its id."""

    def __init__(self, folder: Path) -> None:
        import pygit2

        self._oid = pygit2.Oid
        self._failures = (KeyError, ValueError, OSError, pygit2.GitError)
        self._odb = pygit2.Odb(str(folder))

    def read(self, oid: bytes) -> tuple[int, bytes] | None:
        try:
            return self._odb.read(self._oid(oid))
        except self._failures:
            return None


class Objects:
    """Everything but `fetch` and `read` needs the store's lock."""

    def __init__(self, folder: Path, locked: Callable[[], AbstractContextManager[object]]) -> None:
        self.folder = folder
        self.pack_folder = folder / "pack"
        self.inventory: Inventory = {}
        self.losses = 0
        """Counts the times that objects were dropped on their way to a pack."""
        self._locked = locked
        self._packs: dict[str, Pack] = {}
        self._flushed: set[str] = set()
        self._flushes = 0
        self._waiting: dict[bytes, tuple[int, bytes]] = {}
        self._waiting_bytes = 0
        self._writer: PackWriter | None = None
        self._reader: Reader | None = None

    def __contains__(self, oid: bytes) -> bool:
        if oid in self._waiting or (self._writer and oid in self._writer.entries):
            return True
        for pack in self._packs.values():  # noqa: SIM110 (a generator would double the time of this hot loop)
            if oid in pack:
                return True
        return False

    @property
    def packs(self) -> list[Pack]:
        return list(self._packs.values())

    @property
    def is_writing(self) -> bool:
        return self._writer is not None

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def was_flushed(self) -> bool:
        return self._flushes > 0

    @property
    def size(self) -> int:
        return sum(size for size, _time in self.inventory.values())

    def put(self, kind: int, data: bytes) -> bytes:
        oid = object_id(kind, data)
        if oid not in self:
            self._waiting[oid] = kind, data
            self._waiting_bytes += len(data)
            if self._waiting_bytes > _WAITING_BYTES:
                self._spill()
        return oid

    def put_stream(self, size: int, chunks: Callable[[], Iterable[bytes]]) -> bytes:
        """Store a large blob without holding it. `chunks` is called again if the content is new."""
        oid = stream_id(size, chunks())
        if oid not in self:
            self._spill().add_stream(oid, size, _checked(oid, size, chunks()))
        return oid

    def fetch(self, oid: bytes) -> tuple[int, bytes] | None:
        """An object's kind and content, or None if it is lost."""
        found = self._find(oid)
        if found is None:
            with self._locked():  # it may be on its way into a pack, in this process or another
                self.settle()
                self._reader = None
                found = self._find(oid)
        return found

    def read(self, oid: bytes) -> bytes:
        found = self.fetch(oid)
        if found is None:
            raise damaged(oid)
        return found[1]

    def _find(self, oid: bytes) -> tuple[int, bytes] | None:
        if waiting := self._waiting.get(oid):
            return waiting
        reader = self._reader = self._reader or Reader(self.folder)
        return reader.read(oid)

    def _spill(self) -> PackWriter:
        writer = self._writer = self._writer or PackWriter(self.pack_folder)
        for oid, (kind, data) in self._waiting.items():
            writer.add(oid, kind, data)
        self._waiting, self._waiting_bytes = {}, 0
        return writer

    def settle(self) -> None:
        """Finish a pack that has been begun: it may not outlast the lock."""
        if self._writer:
            self.write()

    def write(self) -> None:
        """Move all waiting objects into a pack, where they survive the death of this process."""
        if self._waiting or self._writer:
            self._spill().finish()
            self._writer = None
            self.adopt(self.look())

    def flush(self) -> None:
        """Make every object survive a power cut."""
        self.write()
        if unflushed := self.inventory.keys() - self._flushed:
            for name in unflushed:
                system.flush(self.pack_folder / name)
            system.flush(self.pack_folder)
            self._flushed = set(self.inventory)
        self._flushes += 1

    def discard(self) -> None:
        """Forget all that is not yet in a pack, and let go of open files."""
        self.losses += bool(self._waiting or self._writer)
        writer, self._writer, self._reader = self._writer, None, None
        self._waiting, self._waiting_bytes = {}, 0
        if writer:
            writer.abandon()

    def look(self) -> Inventory:
        """What the pack folder holds now."""
        with os.scandir(self.pack_folder) as entries:
            return {entry.name: ((status := entry.stat()).st_size, status.st_mtime_ns) for entry in entries}

    def adopt(self, inventory: Inventory) -> None:
        """Use the packs of `inventory`, which are known to be sound."""
        kept = {name for name, facts in self.inventory.items() if inventory.get(name) == facts}
        if len(kept) < len(self.inventory):
            self._reader = None  # libgit2 never lets go of a pack that was removed
            self._flushed &= kept
        self._packs = {
            name: self._packs[name] if name in kept else Pack(self.pack_folder / name)
            for name in inventory
            if name.endswith(".pack")
        }
        self.inventory = inventory

    def join_small_packs(self) -> None:
        """Keep the packs few, by joining the smallest: an object is copied a logarithmic number of times."""
        small = sorted((size, name) for name in self._packs if (size := self.inventory[name][0]) < _JOINED_BYTES)
        if len(small) < _PACKS_BEFORE_JOINING:
            return
        self.write()
        writer = PackWriter(self.pack_folder)
        joined: list[Path] = []
        total = 0
        try:
            for size, name in small:
                if (len(joined) < _JOINED_AT_LEAST or size < total) and writer.add_pack(self._packs[name]):
                    joined.append(self._packs[name].path)
                    total += size
            result = writer.finish(durable=True)  # the parts may hold a safety checkpoint
        except BaseException:
            writer.abandon()
            raise
        self._reader = None
        for path in set(joined) - {result}:
            packs.remove(path)
        self.adopt(self.look())
        self._flushed |= {result.name, result.with_suffix(".idx").name}
