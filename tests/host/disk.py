"""A full disk, for one process."""

from contextlib import contextmanager

import psutil


@contextmanager
def refusing_writes(process):
    """The system lets the process make empty files, but write to none. Linux only."""
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)
