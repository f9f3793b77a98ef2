"""Opens and closes the user's files without releasing the locks of the program that we run in.

Closing any descriptor of a file releases every POSIX lock that the process holds on it, which lets another process
corrupt an SQLite database. A process can hold such a lock only while it has the file open. So a descriptor of ours is
parked rather than closed while the program has the same file open. It serves the next read of that file, and is closed
once the program has closed its own.
"""

import os
import sys
import threading
import time
from contextlib import suppress

from dsh_tui_checkpoints.base import locks
from dsh_tui_checkpoints.base.system import READ_FLAGS, AbsolutePath

_Inode = tuple[int, int]
"""A file's device and its number there."""

_OWN_DESCRIPTORS = "/proc/self/fd" if sys.platform == "linux" else "/dev/fd"
_SURVEY_SECONDS = 0.1
_SURVEY_SHARE = 1 / 100  # A program with thousands of descriptors spends at most this share of its time on surveys.


def _inode(status: os.stat_result) -> _Inode:
    return status.st_dev, status.st_ino


def _path_of(descriptor: int) -> AbsolutePath:
    if sys.platform == "darwin":
        import fcntl

        return fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0]
    return os.readlink(b"/proc/self/fd/%d" % descriptor)


class _Parking:
    """The parked descriptors of this process, and the last survey of the files that the rest of it has open."""

    def __init__(self) -> None:
        self.parked: dict[int, _Inode] = {}
        self.open_paths: set[AbsolutePath] = set()
        self.survey_expires = 0.0
        self._mutex = threading.RLock()  # The garbage collector may close an abandoned reader at any moment.

    def take(self, status: os.stat_result) -> int | None:
        """A parked descriptor of this file, which is then the caller's."""
        with self._mutex:
            for descriptor, inode in list(self.parked.items()):
                if inode == _inode(status):
                    del self.parked[descriptor]
                    return descriptor
        return None

    def park(self, descriptor: int) -> None:
        with self._mutex:
            try:
                self.parked[descriptor] = _inode(os.fstat(descriptor))
            except OSError:  # A network or FUSE mount has lost the file, and its locks with it.
                os.close(descriptor)

    def survey(self) -> None:
        """Find the files that the program has open, and close the parked descriptors of all others."""
        with self._mutex:
            began = time.monotonic()
            inodes, paths = set(), set()
            try:
                others = set(map(int, os.listdir(_OWN_DESCRIPTORS))) - self.parked.keys()
            except OSError:  # With no list of descriptors, any lock on a file may be the program's.
                others = set(filter(locks.is_locked, self.parked))
            for descriptor in others:
                with suppress(OSError):  # It was closed in the meantime, as that of the listing itself always is.
                    inodes.add(_inode(os.fstat(descriptor)))
                    paths.add(_path_of(descriptor))
            for descriptor, inode in list(self.parked.items()):
                if inode not in inodes and descriptor in self.parked:
                    del self.parked[descriptor]
                    os.close(descriptor)
            self.open_paths = paths
            self.survey_expires = began + max(_SURVEY_SECONDS, (time.monotonic() - began) / _SURVEY_SHARE)


_parking = _Parking()


def open_to_read(path: AbsolutePath) -> int:
    """A descriptor at the start of a file, to be given to `close`. A symlink is not followed."""
    if _parking.parked and (descriptor := _parking.take(os.lstat(path))) is not None:
        with suppress(OSError):  # What was a file a moment ago may be a pipe.
            os.lseek(descriptor, 0, os.SEEK_SET)
        return descriptor
    return os.open(path, READ_FLAGS)


def close(descriptor: int, path: AbsolutePath) -> None:
    """Close a descriptor of `path`, unless the program has that file open."""
    if sys.platform == "win32":  # A lock there belongs to the handle that took it.
        os.close(descriptor)
        return
    # A survey for every file would be too slow, so a recent one may clear a file that nobody has locked. Asking for
    # locks alone would not do, since another thread can begin a transaction between the question and the closing.
    if path in _parking.open_paths or time.monotonic() > _parking.survey_expires or locks.is_locked(descriptor):
        _parking.park(descriptor)
        _parking.survey()
    else:
        os.close(descriptor)


def park(descriptor: int) -> None:
    """Leave a descriptor for `close_parked`, which closes any number of them for the price of one."""
    _parking.park(descriptor)


def close_parked() -> None:
    """Close the parked descriptors of the files that the program no longer has open."""
    if _parking.parked:
        _parking.survey()
