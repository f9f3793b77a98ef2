"""The small types that every layer shares. They cost nothing at run time, and let the checker tell them apart."""

import os
from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import Literal, NewType, get_args

RepoPath = NewType("RepoPath", bytes)
"""A path inside the workspace, as it is stored: relative, with slashes, and with none at its end."""

Oid = NewType("Oid", bytes)
"""The 20-byte id of a git object."""

ROOT = RepoPath(b"")

LeftOutReason = Literal[
    "ignored", "off-limits", "too-large", "over-limit", "unreadable", "placeholder", "special", "forgotten"
]
"""Why a checkpoint does not hold a path. These words are stored."""

UNSAVED: tuple[LeftOutReason, ...] = ("too-large", "over-limit", "unreadable", "placeholder")
"""The reasons for leaving a file out that the user did not choose."""

LossReason = Literal["over-budget", "no-room", "excluded", "not-guarded", "unreadable", "expired"]
"""Why the former content of a path that checkpoints leave out is not kept. These words are stored."""
LOSS_REASONS = get_args(LossReason)

SkipReason = (
    LeftOutReason
    | LossReason
    | Literal["blocked", "conflict", "changed", "denied", "in-use", "database-in-use", "database"]
    | Literal["overlap", "after-turn", "moved", "lost-refs", "unignored"]
)
"""Why a plan leaves a path as it is. docs/usage.md explains each."""

EditedBy = Literal["", "hand", "others"]
"""Who has edited inside an unreviewed change: nobody, the user, or either the user or another session."""


VERSION_CONTROL = frozenset({b".git", b".hg", b".svn", b".jj"})
FILE_MANAGERS_OWN = frozenset({b".DS_Store", b"Thumbs.db"})
"""Finder and Explorer write these into any folder that the user looks at."""
DATABASE_COMPANIONS = (b"-wal", b"-shm", b"-journal")
"""The endings of the files that SQLite keeps beside a database."""


def is_repository_name(path: str | os.PathLike[str]) -> bool:
    return PurePath(path).name in map(os.fsdecode, VERSION_CONTROL)


def repo_path(path: str) -> RepoPath:
    """The stored form of a path as a list of changes gives it. For one that a user typed, use `workspace/paths.py`."""
    return RepoPath(os.fsencode(path))


def folder_of(path: RepoPath) -> RepoPath:
    return RepoPath(path.rpartition(b"/")[0])


def parents(path: RepoPath) -> Iterator[RepoPath]:
    """The folders above a path, nearest first, without the root."""
    while path := folder_of(path):
        yield path


def is_within(path: RepoPath, chosen: Collection[RepoPath]) -> bool:
    """Whether `path` is one of `chosen`, or lies in one of them."""
    return path in chosen or ROOT in chosen or any(folder in chosen for folder in parents(path))
