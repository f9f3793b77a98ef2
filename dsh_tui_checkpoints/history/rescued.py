"""What calls did to the paths that checkpoints leave out, as changes that carry names and never content."""

import os
import stat
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.types import LossReason, RepoPath
from dsh_tui_checkpoints.history.changes import Change, Status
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


class RescueEntry(NamedTuple):
    """One call's rescue, as `rescue` lists it. `row` is the end of its turn, or the safety row of an operation."""

    row: Checkpoint
    time: float
    expires: float
    size: int
    files: list[Change]


def origin_of(rescue: Rescue) -> tuple[Origin, ...]:
    call = Call("", rescue.turn_start or 0, rescue.tool, rescue.summary)
    return (Origin(call, "overlap" if rescue.contested else ""),) if rescue.tool or rescue.contested else ()


def destroyed_paths(rescues: list[Rescue]) -> dict[RepoPath, Destroyed]:
    found: dict[RepoPath, Destroyed] = {}
    for rescue in rescues:
        for each in rescue.paths:
            if known := found.get(each.path):
                known.edited_between |= each.is_destroyed and each.former != known.left
                known.contested |= rescue.contested
                known.left = each.left if each.is_destroyed else each.left or known.left
            elif each.is_destroyed:
                found[each.path] = Destroyed(rescue, each, each.left, rescue.contested)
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

    def changes(self, rescues: list[Rescue]) -> list[Change]:
        """The net effect of some rescues, oldest first."""
        found: dict[RepoPath, Change] = {}
        for rescue in rescues:
            for each in rescue.paths:
                if not each.is_destroyed:
                    old = Entry(each.mode) if stat.S_ISDIR(each.mode) else None
                    found[each.path] = Change(
                        os.fsdecode(each.path), "skipped", reason="ignored", old=old, origins=origin_of(rescue)
                    )
        for path, net in destroyed_paths(rescues).items():
            lost = self.loss(net.rescue, net.first)
            if lost or not stat.S_ISDIR(net.first.mode):
                found[path] = self._destroyed(net.rescue, path, net.first.mode, lost, is_gone=net.left is None)
            else:
                found[path] = Change(
                    os.fsdecode(path), "deleted", rescued=True, old=Entry(net.first.mode), origins=origin_of(net.rescue)
                )
        for folder in {path.rpartition(b"/")[0] for path in found}:  # A folder is implied by the files in it.
            if (change := found.get(RepoPath(folder))) and change.is_folder and not change.lost:
                del found[RepoPath(folder)]
        refs = ref_changes(rescues)
        for path, (rescue, repository) in former_repositories(rescues).items():
            if repository.deleted:
                lost = None if self.is_kept(rescue) else "expired" if rescue.size else "no-room"
                found[path] = self._destroyed(rescue, path, FOLDER_MODE, lost, is_gone=True)
                refs.pop(path, None)
            for each in repository.files if self.is_kept(rescue) else ():
                if each.lost:
                    found[each.path] = self._destroyed(rescue, each.path, each.mode, each.lost, is_gone=True)
        kept = {path for path, (rescue, _each) in former_repositories(rescues).items() if self.is_kept(rescue)}
        for path, changed in refs.items():
            found[path] = Change(os.fsdecode(path), "refs", refs=tuple(changed), rescued=path in kept)
        return [change for _path, change in sorted(found.items())]

    @staticmethod
    def _destroyed(rescue: Rescue, path: RepoPath, mode: int, lost: LossReason | None, *, is_gone: bool) -> Change:
        status: Status = "deleted" if is_gone else "modified"
        return Change(
            os.fsdecode(path), status, rescued=not lost, lost=lost or "", old=Entry(mode), origins=origin_of(rescue)
        )

    def news(self, rescue: Rescue) -> tuple[Checkpoint, list[Change]]:
        """The first row of a call's turn, and what the call did to files that were there before that turn."""
        paths = tuple(each for each in rescue.paths if not each.made_in_turn)
        return self._store.find(row_id(rescue.turn_start or 0)), self.changes([replace(rescue, paths=paths)])

    def entries(self) -> list[RescueEntry]:
        """All that has not expired, newest first, but for the calls that destroyed nothing."""
        catalog, found = self._store.catalog, []
        for rescue in reversed(catalog.rescues()):
            start = rescue.turn_start
            row = (catalog.turn_end(start) or catalog.row(start)) if start else catalog.row(rescue.after_row)
            files = (
                [each for each in self.changes([rescue]) if _is_worth_listing(each)]
                if time.time() < self.expires(rescue)
                else []
            )
            if row and files:
                found.append(
                    RescueEntry(
                        row, rescue.time, self.expires(rescue), rescue.size if self.is_kept(rescue) else 0, files
                    )
                )
        return found


def _is_worth_listing(change: Change) -> bool:
    return (
        change.rescued
        or change.lost not in ("", "not-guarded", "expired")
        or any(each.kind == "lost" for each in change.refs)
    )


def joined(captured: list[Change], outside: list[Change]) -> list[Change]:
    """One list, in which a path that is on both is described by what says more."""
    destroyed = {change.path for change in outside if change.status != "skipped"}
    kept = [change for change in captured if change.is_written or change.path not in destroyed]
    listed = {change.path for change in kept}
    return kept + [change for change in outside if change.path not in listed]
