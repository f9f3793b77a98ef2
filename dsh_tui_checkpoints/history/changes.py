"""Differences between two states, as people read them: one item per file, with its line counts."""

import os
import stat
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.types import parents
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.records import Call
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot, blob_of, is_folder, is_left_out
from dsh_tui_checkpoints.store.store import Store

Status = Literal["added", "deleted", "modified", "renamed", "mode", "skipped", "conflict", "kept"]
Doubt = Literal["", "command", "unnamed", "overlap", "coarse"]
Content = Callable[[bytes], bytes]

UNSAVED = ("too-large", "unreadable")
"""The reasons for leaving a file out that the user did not choose."""
_COUNTED_BYTES = 16 << 20  # a diff holds the interpreter's lock for as long as it takes
_RENAME_CANDIDATES = 200


class Origin(Struct, frozen=True):
    """The tool call that a change came from, and why that may be wrong."""

    call: Call
    doubt: Doubt


class Change(Struct):
    """One changed file. The line counts are None for a folder, and for a binary or very large file."""

    path: str
    status: Status
    added: int | None = None
    removed: int | None = None
    binary: bool = False
    old_path: str | None = None
    reason: str = ""  # why it is skipped
    outside: bool = False  # it was edited outside any turn
    origins: tuple[Origin, ...] = ()
    turns: tuple[int, ...] = ()  # of a conflict: the later turns that changed the file
    old: Entry | None = None
    new: Entry | None = None

    @property
    def is_folder(self) -> bool:
        return is_folder(self.old) or is_folder(self.new)

    @property
    def is_written(self) -> bool:
        return self.status not in ("skipped", "conflict", "kept")

    @property
    def doubtful(self) -> bool:
        return any(origin.doubt for origin in self.origins)


def _status(old: Entry | None, new: Entry | None) -> Status:
    if old and new:
        return "mode" if old.oid == new.oid and stat.S_IFMT(old.mode) == stat.S_IFMT(new.mode) else "modified"
    return "added" if new else "deleted"


def of_files(differences: Iterable[Difference], renames: Mapping[bytes, bytes] = {}) -> list[Change]:
    """The files among `differences`, not yet counted. `renames` maps an old path to its new one."""
    changes: dict[bytes, Change] = {}
    for path, was, now in differences:
        old, new = was if blob_of(was) else None, now if blob_of(now) else None
        if old != new and not (is_left_out(was) or is_left_out(now)):
            changes[path] = Change(os.fsdecode(path), _status(old, new), old=old, new=new)
    for source, target in renames.items():
        gone, made = changes.get(source), changes.get(target)
        if gone and made and (gone.status, made.status) == ("deleted", "added"):
            made.status, made.old_path, made.old = "renamed", gone.path, changes.pop(source).old
    return list(changes.values())


def of_unsaved(differences: Iterable[Difference]) -> list[Change]:
    """The files that changed, but were too large or unreadable on one side."""
    return [
        Change(os.fsdecode(path), "skipped", reason=reasons[0])
        for path, old, new in differences
        if old != new
        and (reasons := [side.reason for side in (old, new) if side and is_left_out(side) and side.reason in UNSAVED])
    ]


def of_folders(differences: list[Difference]) -> list[Change]:
    """The changes to folders that no file's change implies."""
    folders = [each for each in differences if each.old != each.new and not (blob_of(each.old) or blob_of(each.new))]
    if not folders:
        return []
    implied = {next(parents(path), b"") for path, _old, _new in differences}
    return [
        Change(os.fsdecode(path), _status(old, new), old=old, new=new)
        for path, old, new in folders
        if not (is_left_out(old) or is_left_out(new)) and ((old and new) or path not in implied)
    ]


def sides(change: Change, content: Content) -> tuple[bytes, bytes]:
    old, new = blob_of(change.old), blob_of(change.new)
    return content(old) if old else b"", content(new) if new else b""


def totals(changes: list[Change]) -> tuple[int, int]:
    return sum(change.added or 0 for change in changes), sum(change.removed or 0 for change in changes)


class LineCounter:
    """Counts lines, and remembers the result for each pair of contents."""

    def __init__(self) -> None:
        self._known: dict[tuple[bytes | None, bytes | None], tuple[int | None, int | None, bool]] = {}

    def count(self, changes: list[Change], content: Content) -> list[Change]:
        if len(self._known) > 20_000:
            self._known = {}
        for change in changes:
            key = blob_of(change.old), blob_of(change.new)
            if any(key):
                counts = self._known[key] = self._known.get(key) or self._count(*sides(change, content))
                change.added, change.removed, change.binary = counts
        return changes

    @staticmethod
    def _count(old: bytes, new: bytes) -> tuple[int | None, int | None, bool]:
        if lines.is_binary(old) or lines.is_binary(new):
            return None, None, True
        if old and new and max(len(old), len(new)) > _COUNTED_BYTES:
            return None, None, False
        return *lines.count(old, new), False


class Renames:
    """Finds the files that moved between two snapshots, as git does: by equal, then by similar content."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.between = lru_cache(64)(self._between)

    def _between(self, old: Snapshot, new: Snapshot) -> dict[bytes, bytes]:
        return self.among(self._store.snapshots.compare(old, new), old, new)

    def among(self, differences: list[Difference], old: Snapshot, new: Snapshot) -> dict[bytes, bytes]:
        """`between`, for a caller that has compared the two already."""
        gone = any(blob_of(was) and not blob_of(now) for _path, was, now in differences)
        if not gone or not any(blob_of(now) and not blob_of(was) for _path, was, now in differences):
            return {}
        import pygit2
        from pygit2.enums import DeltaStatus, DiffFind

        with self._store.locked():
            self._store.objects.write()
            git = repository.open_repository(self._store.folder)
            try:
                before, after = (git[pygit2.Oid(snapshot.tree)].peel(pygit2.Tree) for snapshot in (old, new))
                diff = before.diff_to_tree(after)
                diff.find_similar(DiffFind.FIND_RENAMES, rename_limit=_RENAME_CANDIDATES)
                moved = (delta for delta in diff.deltas if delta.status == DeltaStatus.RENAMED)
                return {delta.old_file.raw_path: delta.new_file.raw_path for delta in moved}
            except (
                pygit2.GitError,
                KeyError,
                ValueError,
            ):  # trees too deep for libgit2: show them as deleted and added
                return {}
