"""What a system or a disk cannot do. A test that is marked `needs("symlinks")` is skipped where there are none."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

_LINUX_ONLY = {
    "inotify": "Only Linux has a watcher.",
    "linux": "Only Linux has /proc and /dev/shm.",
}
_WINDOWS = {
    "modes": "Windows has no permission bits but a read-only flag.",
    "any name": "Windows refuses control characters, some punctuation, and names that are not Unicode.",
    "case": "Windows takes names that differ only in case for one.",
    "posix": "Windows has no fork, signals, pseudo-terminals, POSIX locks or resource limits.",
    "pipes": "Windows has no named pipes in folders.",
    "one root": "On Windows a path begins with a drive.",
    "change time": "Python gives no time of change on Windows.",
    "removing open files": "Windows does not replace or remove a file that is open.",
}
_WINE = {
    "symlinks": "Wine makes no symlinks.",
    "renames by case": "Wine ignores a rename that changes only case.",
    "long paths": "Wine does not take long paths.",
    "many gits": "Under Wine, git takes too long to start for a test that asks it hundreds of times.",
    "many files": "Under Wine, thousands of files take minutes.",
}
_FUSE = {
    "case": "This disk takes names that differ only in case for one.",
    "inotify": "A FUSE mount is scanned, and not watched.",
    "reading deleted files": "The mount loses a deleted file that is still open.",
    "leases": "On a FUSE mount, Linux does not tell whether a file is open for writing.",
    "long paths": "The mount keeps its files in a folder whose own path is long.",
}
_DISKS = {
    None: {},
    "apfs": _FUSE
    | {
        "any name": "APFS refuses names that are not Unicode.",
        "normalisation": "APFS takes names that differ only in normalisation for one.",
    },
    "exfat": _FUSE
    | {
        "symlinks": "exFAT has no symlinks.",
        "hard links": "exFAT has no hard links.",
        "pipes": "exFAT has no named pipes.",
        "modes": "exFAT has no permission bits.",
        "any name": "exFAT refuses control characters and some punctuation.",
        "change time": "exFAT keeps no time of change, and other times in steps of two seconds.",
    },
}
_KNOWN = {*_LINUX_ONLY, *_WINDOWS, *_WINE, *_DISKS["apfs"], *_DISKS["exfat"]}

lacking = {
    **({} if sys.platform == "linux" else _LINUX_ONLY),
    **(_WINDOWS if IS_WINDOWS else {}),
    **(_WINE if IS_WINE else {}),
}
"""What this run lacks, with the reasons."""
disk = None
"""The kind of mount that the workspaces are on, if any."""


def use_disk(kind):
    global disk
    disk = kind
    lacking.update(_DISKS[kind])


def has(ability):
    assert ability in _KNOWN, ability
    return ability not in lacking


def require(*abilities):
    """For a helper or a fixture, which cannot carry a mark."""
    for ability in abilities:
        if not has(ability):
            pytest.skip(lacking[ability])
