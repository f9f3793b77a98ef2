"""Holds the objects of a state that was only looked at, so that looking adds nothing to the store."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import cast

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import BLOB, Chunks, GitObject, checked, object_id, stream_id

_IN_MEMORY_BYTES = 4 << 20


class Scratch:
    """Its objects are in memory or, once they are many, in a file with no name, which ends with the process."""

    def __init__(self, folder: Path, is_stored: Callable[[Oid], bool]) -> None:
        self.size = 0
        self._is_stored = is_stored
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115 (`close` closes it)
        self._places: dict[Oid, tuple[int, int, int]] = {}
        self._mutex = Lock()

    def __contains__(self, oid: object) -> bool:
        """Whether the object can be read, from here or from the store."""
        return oid in self._places or self._is_stored(cast(Oid, oid))

    def __len__(self) -> int:
        return len(self._places)

    def put(self, kind: int, data: bytes) -> Oid:
        oid = object_id(kind, data)
        if oid not in self:
            self._append(oid, kind, [data])
        return oid

    def put_stream(self, size: int, chunks: Chunks) -> Oid:
        oid = stream_id(size, chunks())
        if oid not in self:
            self._append(oid, BLOB, checked(oid, size, chunks()))
        return oid

    def _append(self, oid: Oid, kind: int, chunks: Iterable[bytes]) -> None:
        with self._mutex:
            self._file.seek(self.size)
            length = sum(map(self._file.write, chunks))
            self._places[oid] = kind, self.size, length
            self.size += length

    def get(self, oid: Oid) -> GitObject | None:
        if oid not in self._places:
            return None
        with self._mutex:
            if self._file.closed:
                return None
            kind, offset, length = self._places[oid]
            self._file.seek(offset)
            return kind, self._file.read(length)

    def close(self) -> None:
        with self._mutex, suppress(OSError):  # Closing writes the buffer, which fails again on a full disk.
            self._file.close()
