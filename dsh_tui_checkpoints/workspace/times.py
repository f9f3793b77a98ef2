"""When a path last changed, by the file system's own clock."""

import os
from contextlib import suppress

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.types import ROOT, RepoPath, parents


def seconds(nanoseconds: int) -> float:
    """File times that are compared must all be rounded here. `st_mtime` rounds so that equal ones can differ."""
    return nanoseconds / 1e9


def last_change(root: bytes, path: RepoPath) -> float:
    """In seconds. For a path that is gone, it is that of the nearest folder above, which its removal changed."""
    for each in (path, *parents(path), ROOT):
        with suppress(OSError):
            return seconds(system.changed_at(os.lstat(root + each)))
    return 0.0
