"""The object database. New objects wait in memory, and leave as one pack."""

import os
import struct
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import packs
from dsh_tui_checkpoints.store.packs import Chunks, GitObject, Pack, PackWriter, checked, object_id, stream_id
from dsh_tui_checkpoints.store.reader import Reader
from dsh_tui_checkpoints.store.scratch import Scratch

Inventory = dict[str, tuple[int, int]]
"""The size and time of each file in the pack folder."""

_WAITING_BYTES = 4 << 20
_PACKS_BEFORE_JOINING = 12
_JOINED_AT_LEAST = 8
_JOINED_BYTES = 4 << 20  # Larger packs are left to gc, since joining happens while a caller waits.


class Sink(Protocol):
    """Where a scan puts new objects: `Objects` to record them, or its `scratch` to only look at them."""

    def put(self, kind: int, data: bytes) -> Oid: ...

    def put_stream(self, size: int, chunks: Chunks) -> Oid:
        """Take a large blob without holding it. `chunks` is called again if the content is new."""


def damaged(oid: Oid) -> CheckpointError:
    message = _("Stored data is missing or damaged (object {oid}). Run `dsh-checkpoints doctor`.")
    return CheckpointError("damaged", message.format(oid=oid.hex()[:12]))


class Objects:
    """All the objects of one store. Everything but `fetch` and `read` needs the store's lock."""

    def __init__(self, folder: Path, locked: Callable[[], AbstractContextManager[object]]) -> None:
        self.folder = folder
        self.pack_folder = folder / "pack"
        self.inventory: Inventory = {}
        self.losses = 0
        """Counts the times that objects which a scan had produced were dropped without reaching a pack."""
        self.scratch = Scratch(folder, self.__contains__)
        self._locked = locked
        self._packs: dict[str, Pack] = {}
        self._readable: dict[str, Pack] = {}  # These are `_packs`, or newer ones that were found without the lock.
        self._flushed: set[str] = set()
        self._flushes = 0
        self._waiting: dict[Oid, GitObject] = {}
        self._waiting_bytes = 0
        self._writer: PackWriter | None = None
        self._reader = Reader(folder)

    def __contains__(self, oid: Oid) -> bool:
        """Whether the object is in a pack, or on its way into one."""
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
    def has_unpacked(self) -> bool:
        """Whether some objects exist only in this process."""
        return bool(self._waiting or self._writer or self.scratch)

    @property
    def was_flushed(self) -> bool:
        return self._flushes > 0

    @property
    def size(self) -> int:
        return sum(size for size, _time in self.inventory.values())

    def put(self, kind: int, data: bytes) -> Oid:
        oid = object_id(kind, data)
        if oid not in self:
            self._hold(oid, (kind, data))
        return oid

    def _hold(self, oid: Oid, found: GitObject) -> None:
        self._waiting[oid] = found
        self._waiting_bytes += len(found[1])
        if self._waiting_bytes > _WAITING_BYTES:
            self._spill()

    def put_stream(self, size: int, chunks: Chunks) -> Oid:
        oid = stream_id(size, chunks())
        if oid not in self:
            self._spill().add_stream(oid, size, checked(oid, size, chunks()))
        return oid

    def put_entry(self, oid: Oid, entry: bytes) -> None:
        """Take an object that `pack_entry` has compressed already."""
        if oid not in self:
            self._spill().add_entry(oid, entry)

    def keep_from_scratch(self, needed: Iterable[Oid]) -> None:
        """Store those of `needed` that were only looked at so far. All else that was looked at is dropped."""
        if self.scratch:
            for oid in needed:
                if (found := self.scratch.get(oid)) and oid not in self:
                    self._hold(oid, found)
            self._renew_scratch()

    def _renew_scratch(self) -> None:
        used, self.scratch = self.scratch, Scratch(self.folder, self.__contains__)
        used.close()

    def fetch(self, oid: Oid) -> GitObject | None:
        """An object's kind and content, or None if it is lost."""
        try:
            if found := self._find(oid) or self._find_in_new_packs(oid):
                return found
            with self._locked():  # It may be on its way into a pack, in this process or another.
                self.settle()
                return self._find(oid)
        except OSError:
            with store_errors():
                raise

    def read(self, oid: Oid) -> bytes:
        found = self.fetch(oid)
        if found is None:
            raise damaged(oid)
        return found[1]

    def _find(self, oid: Oid) -> GitObject | None:
        return self._waiting.get(oid) or self.scratch.get(oid) or self._reader.read(oid, self._readable.values())

    def _find_in_new_packs(self, oid: Oid) -> GitObject | None:
        """Reading does not wait for the lock, which another process may hold for the whole of a first checkpoint."""
        found = {}
        for path in self.pack_folder.glob("*.pack"):
            with suppress(FileNotFoundError, struct.error):
                found[path.name] = self._readable.get(path.name) or Pack(path)
        self._readable = found
        return self._reader.read(oid, found.values()) or self._reader.read_loose(oid)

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
            system.flush(*(self.pack_folder / name for name in unflushed), self.pack_folder)
            self._flushed = set(self.inventory)
        self._flushes += 1

    def discard(self) -> None:
        """Forget all that is not yet in a pack."""
        self.losses += self.has_unpacked
        writer, self._writer = self._writer, None
        self._waiting, self._waiting_bytes = {}, 0
        self._renew_scratch()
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
            self._reader = Reader(self.folder)  # Its cache would keep the indexes of the removed packs in memory.
            self._flushed &= kept
        self._packs = self._readable = {
            name: self._packs[name] if name in kept else Pack(self.pack_folder / name)
            for name in inventory
            if name.endswith(".pack")
        }
        self.inventory = inventory

    def join_small_packs(self) -> None:
        """Keep the packs few, by joining the smallest: an object is copied a logarithmic number of times."""
        sizes = {pack: self.inventory[name][0] for name, pack in self._packs.items() if not pack.is_compact}
        small = {pack: size for pack, size in sizes.items() if size < _JOINED_BYTES}
        if len(small) < _PACKS_BEFORE_JOINING:
            return
        self.write()
        writer = PackWriter(self.pack_folder)
        try:
            joined = {pack.path for pack in writer.add_smallest(small, _JOINED_AT_LEAST)}
            result = writer.finish(durable=True)  # The parts may hold a safety checkpoint.
        except BaseException:
            writer.abandon()
            raise
        for path in joined - {result}:
            packs.remove(path)
        self.adopt(self.look())
        self._flushed |= {result.name, result.with_suffix(".idx").name}
