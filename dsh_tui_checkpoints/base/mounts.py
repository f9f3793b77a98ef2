"""Reads Linux's table of mounted file systems."""

import re
from typing import NamedTuple

from dsh_tui_checkpoints.base.system import AbsolutePath

TABLE = "/proc/self/mountinfo"
_LOCAL_KINDS = {b"bcachefs", b"btrfs", b"ext2", b"ext3", b"ext4", b"f2fs", b"overlay", b"tmpfs", b"xfs", b"zfs"}
_ESCAPE = re.compile(rb"\\([0-7]{3})")


class Mount(NamedTuple):
    """One mounted file system. `place` ends in a slash, even where a single file is mounted."""

    place: AbsolutePath
    kind: bytes


def parse(table: bytes) -> list[Mount]:
    """The mounts in the order in which they were made."""
    mounts = []
    for line in table.split(b"\n")[:-1]:
        fields = line.split(b" ")
        place = _ESCAPE.sub(lambda escape: bytes([int(escape[1], 8)]), fields[4])
        mounts.append(Mount(place.rstrip(b"/") + b"/", fields[fields.index(b"-") + 1]))
    return mounts


def is_local(path: AbsolutePath) -> bool:
    """Whether this kernel sees every use of the files at `path`. On network and FUSE mounts it does not."""
    try:
        with open(TABLE, "rb") as table:
            above = [mount for mount in parse(table.read()) if (path + b"/").startswith(mount.place)]
    except OSError:
        return False
    return bool(above) and max(reversed(above), key=lambda mount: len(mount.place)).kind in _LOCAL_KINDS
