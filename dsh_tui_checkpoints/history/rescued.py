"""What calls did to the paths that checkpoints leave out, as changes that carry names and never content."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.types import LossReason, RepoPath, folder_of, parents
from dsh_tui_checkpoints.history.changes import Change
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.records import Call, Checkpoint, row_id
from dsh_tui_checkpoints.store.rescue_records import Affected, KeptRepository, RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Entry
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.vault import DAY_SECONDS


@dataclass
class Destroyed:
    """One path across a series of rescues: how it was before the first, and how the last left it."""

    rescue: Rescue
    first: Affected
    left: Entry | None
    contested: bool
    edited_between: bool = False
    """Something other than these calls changed it between two of them."""
    left_earlier: list[Entry | None] = field(default_factory=list)
    """How each of the calls before the last left it."""


class RescueEntry(NamedTuple):
    """One call's rescue, as `rescue` lists it. `row` is the end of its turn, or the safety row of an operation."""

    row: Checkpoint
    time: float
    expires: float
    size: int
    files: list[Change]


def row_of(rescue: Rescue) -> int:
    """The row by which `rescue ID` asks for it: the first of its turn, or the safety row of its operation."""
    return rescue.turn_start or rescue.after_row


def origin_of(rescue: Rescue) -> tuple[Origin, ...]:
    call = Call("", rescue.turn_start or 0, rescue.tool, rescue.summary)
    return (Origin(call, "overlap" if rescue.contested else ""),) if rescue.tool or rescue.contested else ()


def destroyed_paths(
    rescues: list[Rescue], spelled: Callable[[RepoPath], RepoPath] = lambda path: path
) -> dict[RepoPath, Destroyed]:
    """Each path that one of these, given oldest first, deleted or overwrote. Those `spelled` alike are one."""
    found: dict[RepoPath, Destroyed] = {}
    for rescue in rescues:
        for each in rescue.paths:
            if known := found.get(path := spelled(each.path)):
                # A version that was lost cannot be compared, and leaves no edit for a revert to keep.
                known.edited_between |= each.is_destroyed and not each.lost and each.former != known.left
                known.contested |= rescue.contested
                known.left_earlier.append(known.left)
                known.left = each.left if each.is_destroyed else each.left or known.left
            elif each.is_destroyed:
                found[path] = Destroyed(rescue, each, each.left, rescue.contested)
    return found


def former_repositories(rescues: list[Rescue]) -> dict[RepoPath, tuple[Rescue, KeptRepository]]:
    """The earliest copy of each. It counts as deleted if any of the calls deleted it."""
    found: dict[RepoPath, tuple[Rescue, KeptRepository]] = {}
    for rescue in rescues:
        for each in rescue.repositories:
            holder, first = found.get(each.path, (rescue, each))
            found[each.path] = holder, KeptRepository(each.path, first.deleted or each.deleted, first.files)
    return found


def ref_changes(rescues: list[Rescue]) -> dict[RepoPath, list[RefChange]]:
    """By repository. A later word on the same ref and commit replaces an earlier one."""
    latest = {(each.repository, each.kind, each.name, each.commit): each for rescue in rescues for each in rescue.refs}
    found = defaultdict(list)
    for each in latest.values():
        found[each.repository].append(each)
    return found


class Rescued:
    """Answers from the rescue records, and knows which of them still have their content."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._life = settings.rescue_days * DAY_SECONDS

    def expires(self, rescue: Rescue) -> float:
        return rescue.time + self._life

    def is_kept(self, rescue: Rescue) -> bool:
        return time.time() < self.expires(rescue) and self._store.vault.holds(rescue)

    def loss(self, rescue: Rescue, affected: Affected) -> LossReason | None:
        """Why a destroyed path cannot come back, if it cannot."""
        return affected.lost or ("expired" if affected.kept and not self.is_kept(rescue) else None)

    def between(self, old: Checkpoint, new: Checkpoint | None) -> list[Rescue]:
        """What calls did after one row, and before another or before now."""
        found = self._store.catalog.rescues(old.number, *([new.number] if new else []))
        return [rescue for rescue in found if rescue.turn_start]

    def loss_of_repository(self, rescue: Rescue) -> LossReason | None:
        """Why no part of a former repository can come back, if none can."""
        if self.is_kept(rescue):
            return None
        return "expired" if rescue.size else "no-room"

    def changes(self, rescues: list[Rescue]) -> list[Change]:
        """The net effect of some rescues, oldest first."""
        found = dict(_only_touched(rescues))
        for path, net in destroyed_paths(rescues).items():
            lost = self.loss(net.rescue, net.first)
            found[path] = _destroyed(net.rescue, path, net.first.mode, lost, is_gone=net.left is None)
        for folder in set(map(folder_of, found)):  # A folder is implied by the files in it.
            if (change := found.get(folder)) and change.is_folder and not change.lost:
                del found[folder]
        found.update(self._of_repositories(rescues))
        return [change for _path, change in sorted(found.items())]

    def _of_repositories(self, rescues: list[Rescue]) -> Iterator[tuple[RepoPath, Change]]:
        refs, kept = ref_changes(rescues), {}
        for path, (rescue, repository) in former_repositories(rescues).items():
            lost = self.loss_of_repository(rescue)
            if repository.deleted:
                refs.pop(path, None)
                yield path, _destroyed(rescue, path, FOLDER_MODE, lost, is_gone=True)
            if not lost:
                kept[path] = row_of(rescue)
                for each in repository.files:
                    if each.lost:
                        yield each.path, _destroyed(rescue, each.path, each.mode, each.lost, is_gone=True)
        for path, changed in refs.items():
            yield (
                path,
                Change(
                    os.fsdecode(path), "refs", refs=tuple(changed), rescued=path in kept, rescue_row=kept.get(path, 0)
                ),
            )

    def news(self, rescue: Rescue) -> tuple[Checkpoint, list[Change]]:
        """The first row of a call's turn, and what the call did to files that were there before that turn.

        A folder that was deleted, and rescued whole, stands for all that was in it.
        """
        paths = tuple(each for each in rescue.paths if not each.made_in_turn)
        whole = {each.path for each in paths if stat.S_ISDIR(each.mode) and each.fate == "deleted"}
        for each in paths:
            if each.lost and each.lost != "not-guarded":
                whole.difference_update(parents(each.path))
        paths = tuple(each for each in paths if whole.isdisjoint(parents(each.path)))
        return self._store.find(row_id(rescue.turn_start or 0)), self.changes([replace(rescue, paths=paths)])

    def entries(self) -> list[RescueEntry]:
        """All that has not expired, newest first, but for the calls that destroyed nothing."""
        found = []
        for rescue in reversed(self._store.catalog.rescues()):
            if time.time() >= self.expires(rescue) or (row := self._row_of(rescue)) is None:
                continue
            if files := [each for each in self.changes([rescue]) if _is_worth_listing(each)]:
                size = rescue.size if self.is_kept(rescue) else 0
                found.append(RescueEntry(row, rescue.time, self.expires(rescue), size, files))
        return found

    def _row_of(self, rescue: Rescue) -> Checkpoint | None:
        catalog = self._store.catalog
        if rescue.turn_start is None:
            return catalog.row(rescue.after_row)
        return catalog.turn_end(rescue.turn_start) or catalog.row(rescue.turn_start)


def _only_touched(rescues: list[Rescue]) -> Iterator[tuple[RepoPath, Change]]:
    """The paths that were made, appended to or given another mode."""
    for rescue in rescues:
        for each in rescue.paths:
            if not each.is_destroyed:
                folder = Entry(each.mode) if stat.S_ISDIR(each.mode) else None
                name, origins = os.fsdecode(each.path), origin_of(rescue)
                yield each.path, Change(name, "skipped", reason="ignored", old=folder, origins=origins)


def _destroyed(rescue: Rescue, path: RepoPath, mode: int, lost: LossReason | None, *, is_gone: bool) -> Change:
    return Change(
        os.fsdecode(path),
        "deleted" if is_gone else "modified",
        rescued=not lost,
        rescue_row=row_of(rescue),
        lost=lost or "",
        old=Entry(mode),
        origins=origin_of(rescue),
    )


def _is_worth_listing(change: Change) -> bool:
    is_lost = change.lost not in ("", "not-guarded", "expired")
    return change.rescued or is_lost or any(each.kind == "lost" for each in change.refs)


def joined(captured: list[Change], outside: list[Change]) -> list[Change]:
    """One list, in which a path that is on both is described by what says more."""
    destroyed = {change.path for change in outside if change.status != "skipped"}
    kept = [change for change in captured if change.is_written or change.path not in destroyed]
    listed = {change.path for change in kept}
    return kept + [change for change in outside if change.path not in listed]
