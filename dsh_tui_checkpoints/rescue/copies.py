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

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.files import remove_tree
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
    """Bytes in a file with no name. It is closed, and so freed, when the last copy in it is dropped."""

    file: IO[bytes]
    offset: int
    size: int

    def chunks(self) -> Iterator[bytes]:
        return _read(self.file.fileno(), self.offset, self.size)


class Linked(NamedTuple):
    """A second name for one of git's object files.

    The user's own files are never linked, since tools treat those differently.
    """

    path: Path


class Held:
    """A file with no copy that is held open.

    Its bytes survive being deleted or replaced, but not being written over.
    """

    def __init__(self, path: AbsolutePath, size: int) -> None:
        self.descriptor = descriptors.open_to_read(path)
        self.release = weakref.finalize(self, descriptors.close, self.descriptor, path)
        self._size = size
        self._sample = self._take_sample()

    def _take_sample(self) -> bytes:
        ends = (0, max(self._size - _SAMPLE_BYTES, 0))
        return b"".join(chunk for end in ends for chunk in _read(self.descriptor, end, min(self._size, _SAMPLE_BYTES)))

    def has_only_grown(self) -> bool:
        """As far as its first and its former last bytes can tell."""
        return os.fstat(self.descriptor).st_size > self._size and self._take_sample() == self._sample

    def chunks(self) -> Iterator[bytes]:
        return _read(self.descriptor, 0, self._size)


Copy = Spooled | Linked | Held


def most_held() -> int:
    """How many files may be held open.

    On Windows an open file could not be deleted, which would change what a tool does.
    """
    if sys.platform == "win32":
        return 0
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MOST_HELD if limit < 0 else min(limit // 4, _MOST_HELD)


class Copier:
    """Makes the copies of one guard, in the folder `guards` under `storeDir`."""

    def __init__(self, store_root: Path) -> None:
        self.folder = store_root / GUARDS_FOLDER
        self.spooled_bytes = 0
        """What the spool takes, with the copies in it that are no longer wanted."""
        self._spool: IO[bytes] | None = None
        self._links: Path | None = None
        self._link_count = 0

    def make_folder(self) -> Path:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        return self.folder

    def spool(self, path: AbsolutePath, mode: int, size: int) -> Spooled:
        """Raises OSError if the file cannot be read, or the disk is full."""
        self._spool = spool = self._spool or tempfile.TemporaryFile(buffering=0, dir=self.make_folder())  # noqa: SIM115
        offset = self.spooled_bytes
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

    def link(self, path: AbsolutePath) -> Linked:
        """Raises OSError where there are no hard links, as between two file systems."""
        if self._links is None:
            pid, started = Process.of(os.getpid())
            links = self.make_folder() / f"{pid}-{str(started).encode().hex()}-{secrets.token_hex(4)}"
            links.mkdir(0o700)
            self._links = links
            weakref.finalize(self, _remove_links, links, pid)
        self._link_count += 1
        os.link(path, name := self._links / str(self._link_count))
        return Linked(name)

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
