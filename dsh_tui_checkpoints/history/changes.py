"""Differences between two states, as people read them: one item per file, with its line counts."""

import os
import stat
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.types import UNSAVED, EditedBy, LossReason, Oid, RepoPath, SkipReason, folder_of
from dsh_tui_checkpoints.history import patch
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.merge import Clash
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.records import Operation
from dsh_tui_checkpoints.store.rescue_records import RefChange
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_folder, is_left_out

Status = Literal["added", "deleted", "modified", "renamed", "mode", "skipped", "conflict", "kept", "refs"]

NAME_AND_MODE = Edit(-1, -1, -1, -1)
"""Among the edits of a `Pick`, this stands for the file's change of name and of mode."""

_REMEMBERED_COUNTS = 20_000


class Change(Struct):
    """One changed file. The line counts are None for a folder, and for a binary or very large file."""

    path: str
    status: Status
    added: int | None = None
    removed: int | None = None
    binary: bool = False
    old_path: str | None = None
    reason: SkipReason | Literal[""] = ""
    """Why it is skipped."""
    optional: bool = False
    """It is skipped only until the user picks it."""
    outside: bool = False
    """It holds an edit that was made outside any turn. For a conflict, such an edit is among its causes."""
    origins: tuple[Origin, ...] = ()
    turns: tuple[int, ...] = ()
    """For a conflict: the other turns that changed the same lines."""
    clashes: tuple[Clash, ...] = ()
    """For a conflict: the lines that stand in the way."""
    edited: EditedBy = ""
    """In a review: who else has edited inside the change."""
    edited_hunks: tuple[Edit, ...] | None = None
    """Where they did so. None stands for anywhere."""
    operation: Operation | None = None
    """The restore, revert or undo that made it, in a file's log, or that is among a conflict's causes."""
    pruned: bool = False
    """In a file's log: the rows that would say who made it are gone."""
    rescued: bool = False
    """No checkpoint holds it, but its former content was kept. Such a change has no line counts and no patch."""
    rescue_row: int = 0
    """For a rescued one: the number of the row whose id `rescue` takes to copy that content out."""
    lost: LossReason | Literal[""] = ""
    """Why its former content was not kept."""
    refs: tuple[RefChange, ...] = ()
    """For a git repository: what happened to its refs."""
    old: Entry | None = None
    new: Entry | None = None

    @property
    def is_folder(self) -> bool:
        return is_folder(self.old) or is_folder(self.new)

    @property
    def is_written(self) -> bool:
        return self.status not in ("skipped", "conflict", "kept", "refs")

    @property
    def has_content(self) -> bool:
        return bool(blob_of(self.old) or blob_of(self.new))

    @property
    def doubtful(self) -> bool:
        return any(origin.is_doubtful for origin in self.origins)

    def is_edited_in(self, edits: Iterable[Edit] | None) -> bool:
        """Whether some of its edits, or with None any, hold what someone else has edited since."""
        if not self.edited or edits is None or self.edited_hunks is None:
            return bool(self.edited)
        return any(
            edit.new_start <= hunk.new_end and hunk.new_start <= edit.new_end
            for edit in edits
            for hunk in self.edited_hunks
        )

    def mark_rescued(self, row: int) -> None:
        """Also takes away the ids that lead to the content, which is never shown."""
        self.rescued, self.rescue_row = True, row
        self.old, self.new = (side and Entry(side.mode) for side in (self.old, self.new))


def _status(old: Entry | None, new: Entry | None) -> Status:
    if old and new:
        return "mode" if old.oid == new.oid and stat.S_IFMT(old.mode) == stat.S_IFMT(new.mode) else "modified"
    return "added" if new else "deleted"


def of_files(differences: Iterable[Difference], renames: Mapping[RepoPath, RepoPath] = {}) -> list[Change]:
    """The files among `differences`, not yet counted. `renames` maps an old path to its new one."""
    changes: dict[RepoPath, Change] = {}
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
    implied = {folder_of(path) for path, _old, _new in differences}
    return [
        Change(os.fsdecode(path), _status(old, new), old=old, new=new)
        for path, old, new in folders
        if not (is_left_out(old) or is_left_out(new)) and ((old and new) or path not in implied)
    ]


def files_written(operations: Iterable[Operation], moves: Mapping[RepoPath, RepoPath] = {}) -> list[Change]:
    """The net effect of some operations, oldest first. A move that is not among `moves` is a change to two paths."""
    net: dict[RepoPath, Difference] = {}
    private: dict[str, int] = {}
    for operation in operations:
        private.update((os.fsdecode(write.path), operation.safety) for write in operation.private_writes)
        for write in (*operation.writes, *operation.private_writes):
            net[write.path] = net.get(write.path, write)._replace(new=write.new)
    written = of_files((write for _path, write in sorted(net.items())), moves)
    for change in written:
        if change.path in private:
            change.mark_rescued(private[change.path])
    return written


def _sides(change: Change, contents: Contents) -> tuple[bytes, bytes]:
    old, new = blob_of(change.old), blob_of(change.new)
    return contents.read(old) if old else b"", contents.read(new) if new else b""


class Pick(NamedTuple):
    """A change as the user saw it, or some of its edits, to keep or to take out. `ChangeList.pick` makes one."""

    change: Change
    edits: frozenset[Edit] | None
    """None for all of it."""
    contents: Contents

    @property
    def has_name_and_mode(self) -> bool:
        return self.edits is None or NAME_AND_MODE in self.edits

    def sides(self) -> tuple[bytes, bytes]:
        return _sides(self.change, self.contents)

    def taken_out(self, contents: Contents) -> Entry | None:
        """The change's new side without the picked edits. Its content is added to `contents`."""
        old, new = self.change.old, self.change.new
        if self.edits is None or not (old and new):
            return old
        back = (edit.reversed() for edit in self.edits - {NAME_AND_MODE})
        return Entry(
            old.mode if self.has_name_and_mode else new.mode,
            contents.add(self.contents.part_way(new.oid, old.oid, back)),
        )


class LineCounter:
    """Counts lines, and remembers the result for each pair of contents."""

    def __init__(self) -> None:
        self._known: dict[tuple[Oid | None, Oid | None], tuple[int | None, int | None, bool]] = {}

    def count(self, changes: Iterable[Change], contents: Contents) -> None:
        if len(self._known) > _REMEMBERED_COUNTS:
            self._known = {}
        for change in changes:
            key = blob_of(change.old), blob_of(change.new)
            if any(key):
                counts = self._known[key] = self._known.get(key) or self._count(*_sides(change, contents))
                change.added, change.removed, change.binary = counts

    @staticmethod
    def _count(old: bytes, new: bytes) -> tuple[int | None, int | None, bool]:
        if lines.is_binary(old) or lines.is_binary(new):
            return None, None, True
        if old and new and not lines.can_compare(old, new):
            return None, None, False
        return *lines.count(old, new), False


class ChangeList:
    """A list of changes and the content behind it, whether it comes from two rows, a turn or a plan.

    `files` has no line counts at first, since those take most of the time.
    """

    def __init__(self, files: list[Change], contents: Contents, counter: LineCounter) -> None:
        self.files = files
        self._contents = contents
        self._counter = counter

    def counted(self, start: int = 0, stop: int | None = None) -> list[Change]:
        """The files, or a slice of them, with their line counts filled in."""
        self._counter.count(some := self.files[start:stop], self._contents)
        return some

    def sides(self, change: Change) -> tuple[bytes, bytes]:
        """The old and the new bytes."""
        return _sides(change, self._contents)

    def pick(self, change: Change, edits: Iterable[Edit] | None = None) -> Pick:
        """One of the files, or only these edits between its two sides."""
        return Pick(change, None if edits is None else frozenset(edits), self._contents)

    def picks(self) -> list[Pick]:
        return [self.pick(change) for change in self.files]

    def patch(self, change: Change, *, binary: bool = False) -> bytes:
        """For `git apply`. With `binary`, it holds a binary file's bytes instead of saying that they differ."""
        if not change.has_content:
            return b""
        return patch.unified(
            change.old_path or change.path, change.path, change.old, change.new, self._contents, binary
        )
