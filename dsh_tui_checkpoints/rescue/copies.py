"""Protective copies. They have no name on any disk, or lie in a folder that goes when its process does."""

import os
import secrets
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from dsh_tui_checkpoints.base import descriptors, system
from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath, Process
from dsh_tui_checkpoints.workspace import disk

GUARDS_FOLDER = "guards"
_SAMPLE_BYTES = 4096
_MOST_HELD = 1000


def _read(descriptor: int, offset: int, size: int) -> Iterator[bytes]:
    while size > 0:
        os.lseek(descriptor, offset, os.SEEK_SET)
        if not (chunk := os.read(descriptor, min(size, disk.CHUNK))):
            return
        offset, size = offset + len(chunk), size - len(chunk)
        yield chunk


class Spooled(NamedTuple):
    """Bytes in the spool, a file with no name. That is closed, and so freed, when the last copy in it is dropped."""

    file: IO[bytes]
    offset: int
    size: int

    def is_intact(self) -> bool:
        return True

    def chunks(self) -> Iterator[bytes]:
        return _read(self.file.fileno(), self.offset, self.size)


class Linked(NamedTuple):
    """A second name for one of git's object files. Tools treat a file with two names differently, so no other has."""

    path: str
    size: int

    def is_intact(self) -> bool:
        """The modification time says nothing: git renews it whenever it is asked to write the same object again."""
        return os.stat(self.path).st_size == self.size

    def remove(self) -> None:
        with suppress(OSError):
            system.unlink(self.path)


class Held:
    """A file with no copy that is held open. Its bytes survive being deleted or replaced, but not being written over.

    When it is dropped, its descriptor is left for `descriptors.close_parked`, which respects the program's locks.
    """

    def __init__(self, path: AbsolutePath, size: int, version: tuple[int, int, int]) -> None:
        """`version` is the inode, size and modification time that the file should have."""
        self._descriptor = descriptors.open_to_read(path)
        weakref.finalize(self, descriptors.park, self._descriptor)
        _all_held.add(self)
        self.size = size
        self._version = version
        self._sample = self._take_sample()

    def _take_sample(self) -> bytes:
        length = min(self.size, _SAMPLE_BYTES)
        return b"".join(chunk for start in (0, self.size - length) for chunk in _read(self._descriptor, start, length))

    def is_intact(self) -> bool:
        """The sample shows a write that left the time as it was, if that touched either end of the file."""
        status = os.fstat(self._descriptor)
        is_same = (status.st_ino, status.st_size, status.st_mtime_ns) == self._version
        return is_same and self._take_sample() == self._sample

    def has_only_grown(self) -> bool:
        """As far as its first and its former last bytes can tell."""
        return os.fstat(self._descriptor).st_size > self.size and self._take_sample() == self._sample

    def chunks(self) -> Iterator[bytes]:
        return _read(self._descriptor, 0, self.size)


Copy = Spooled | Linked | Held
_all_held: weakref.WeakSet[Held] = weakref.WeakSet()


def spare_descriptors() -> int:
    """How many more files may be held open. All guards together take at most a quarter of the process's limit.

    On Windows an open file could not be deleted, which would change what a tool does.
    """
    if sys.platform == "win32":
        return 0
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (_MOST_HELD if limit < 0 else min(limit // 4, _MOST_HELD)) - len(_all_held)


class Copier:
    """Makes the copies of one guard, in the folder `guards` under `storeDir`."""

    def __init__(self, settings: Settings) -> None:
        self._folder = settings.store_root / GUARDS_FOLDER
        self.spooled_bytes = 0
        """What the spool takes, with the copies in it that are no longer wanted."""
        self._spool: IO[bytes] | None = None
        self._links: Path | None = None
        self._link_count = 0

    def make_folder(self) -> Path:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        return self._folder

    def spool(self, path: AbsolutePath, mode: int, size: int) -> Spooled:
        """Raises OSError if the file cannot be read, or the disk is full."""
        if self._spool is None:
            self._spool = tempfile.TemporaryFile(buffering=0, dir=self.make_folder())  # noqa: SIM115 (see `Spooled`)
            if sys.platform == "win32":  # There it starts with a name, by which any program could read the copies.
                system.unlink(self._spool.name)
        spool, offset = self._spool, self.spooled_bytes
        end = spool.seek(offset)
        try:
            for chunk in [os.readlink(path)] if stat.S_ISLNK(mode) else disk.chunks(path, size):
                while chunk:
                    end += (written := spool.write(chunk))
                    chunk = chunk[written:]
        except OSError:
            with suppress(OSError):
                spool.truncate(offset)
            raise
        self.spooled_bytes = end
        return Spooled(spool, offset, end - offset)

    def start_afresh(self) -> None:
        """Further copies go into a new spool."""
        self._spool, self.spooled_bytes = None, 0

    def link(self, path: AbsolutePath, size: int) -> Linked:
        """Raises OSError where there are no hard links, as between two file systems."""
        if self._links is None:
            pid, started = Process.of(os.getpid())
            links = self.make_folder() / f"{pid}-{str(started).encode().hex()}-{secrets.token_hex(4)}"
            links.mkdir(0o700)
            self._links = links
            weakref.finalize(self, _remove_links, links, pid)
        self._link_count += 1
        name = f"{self._links}/{self._link_count}"
        os.link(path, name)
        return Linked(name, size)

    def close(self) -> None:
        links, self._links = self._links, None
        self.start_afresh()
        if links:
            _remove_links(links, os.getpid())


def _remove_links(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's links alone.
        with suppress(OSError):
            remove_tree(folder)


def remove_leftovers(store_root: Path) -> None:
    """Remove the links of processes that were killed."""
    with suppress(OSError):
        for folder in list((store_root / GUARDS_FOLDER).iterdir()):
            with suppress(OSError, ValueError):
                pid, started, _token = folder.name.split("-")
                if not Process(int(pid), bytes.fromhex(started).decode()).is_alive():
                    remove_tree(folder)
