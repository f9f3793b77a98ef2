"""Decides whether a file's status can stand for its content."""

import os
import time

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.identities import identity
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import UNSURE

_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_100_000_000


def stamp_of(status: os.stat_result, known: int = UNSURE) -> int:
    """The stamp of a file or folder that is about to be read, given the one that it had before.

    A second write within one tick of the file system's clock leaves the times as they were, so something that changed
    within the last tick is `UNSURE`. So is a time in the future, which may be the present of a file server.
    """
    stamp = hash(identity(status))
    if stamp == known:  # It was old enough when it was taken, whatever the clock has done since.
        return stamp
    changed: int = system.changed_at(status)
    tick = _FINE_TICK_NS if changed % 10_000_000 else _COARSE_TICK_NS
    wait = changed + tick - time.time_ns()
    if wait > 0:
        if status.st_size <= disk.CHUNK or wait > _FINE_TICK_NS:
            return UNSURE
        time.sleep(wait / 1e9)  # This is cheaper than reading a large file twice.
    return stamp
