"""Reads Linux's table of mounted file systems."""

import re
import select
import sys
from typing import NamedTuple

from dsh_tui_checkpoints.base.system import AbsolutePath

_TABLE = "/proc/self/mountinfo"
_LOCAL_KINDS = {b"bcachefs", b"btrfs", b"ext2", b"ext3", b"ext4", b"f2fs", b"overlay", b"tmpfs", b"xfs", b"zfs"}
_ESCAPE = re.compile(rb"\\([0-7]{3})")


class Mount(NamedTuple):
    """One mounted file system. `place` ends in a slash, even where a single file is mounted."""

    place: AbsolutePath
    kind: bytes
    origin: tuple[bytes, ...]
    """Its id, its parent's, its device, and the path on that device that is shown."""


def _parse(table: bytes) -> list[Mount]:
    """The mounts in the order in which they were made."""
    mounts = []
    for line in table.split(b"\n")[:-1]:
        fields = line.split(b" ")
        place = _ESCAPE.sub(lambda escape: bytes([int(escape[1], 8)]), fields[4])
        mounts.append(Mount(place.rstrip(b"/") + b"/", fields[fields.index(b"-") + 1], tuple(fields[:4])))
    return mounts


def is_local(path: AbsolutePath) -> bool:
    """Whether this kernel sees every use of the files at `path`. On network and FUSE mounts it does not."""
    try:
        with open(_TABLE, "rb") as table:
            above = [mount for mount in _parse(table.read()) if (path + b"/").startswith(mount.place)]
    except OSError:
        return False
    return bool(above) and max(reversed(above), key=lambda mount: len(mount.place)).kind in _LOCAL_KINDS


class Mounts:
    """Follows the mounts that decide what a folder shows: those inside it, and those on the way to it."""

    def __init__(self, folder: AbsolutePath) -> None:
        self._folder = folder
        self._table = open(_TABLE, "rb", buffering=0)  # noqa: SIM115 (`close` closes it)
        self.current = self._read()

    def close(self) -> None:
        self._table.close()

    def _read(self) -> list[Mount]:
        self._table.seek(0)
        folder, mounts = self._folder, _parse(self._table.readall())
        return [mount for mount in mounts if mount.place.startswith(folder) or folder.startswith(mount.place)]

    def have_changed(self) -> bool:
        """Whether they differ from the last call's. This is one system call unless something was mounted somewhere."""
        before = self.current
        if sys.platform == "linux":
            poll = select.poll()
            poll.register(self._table, select.POLLPRI)
            if poll.poll(0):
                self.current = self._read()
        return self.current != before
