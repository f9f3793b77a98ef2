"""A plan: exactly which paths a write will change, from what and to what."""

import copy
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, cast

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import (
    LOSS_REASONS,
    LossReason,
    Oid,
    RepoPath,
    SkipReason,
    is_within,
    parents,
    repo_path,
)
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import Change, ChangeList
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.merge import Clash
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.restore.exposure import folders_with_new_rules
from dsh_tui_checkpoints.restore.folders import Writes, fit_to_disk
from dsh_tui_checkpoints.store.records import Checkpoint, Operation, OperationKind, row_id
from dsh_tui_checkpoints.store.rescue_records import Kept, KeptRepository, RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of
from dsh_tui_checkpoints.workspace.paths import PathLike, choose


class Conflict(NamedTuple):
    """What changed the lines that a revert would take out."""

    turns: tuple[int, ...] = ()
    by_hand: bool = False
    operation: Operation | None = None
    clashes: tuple[Clash, ...] = ()


class RescuedPart(NamedTuple):
    """What a plan knows of the paths that no checkpoint holds."""

    paths: frozenset[RepoPath]
    """Their content, on either side, belongs in the vault and in no view."""
    rows: Mapping[RepoPath, int]
    """For those that a call destroyed: the first row of its turn."""
    content: Mapping[Oid, tuple[Rescue, Kept]]
    repositories: Mapping[RepoPath, tuple[Rescue, KeptRepository]]
    """Each of these is written as one folder with all that is in it."""
    lost_refs: Mapping[RepoPath, tuple[RefChange, ...]]
    remarks: Mapping[RepoPath, Change]
    """What to show for those of a plan's `kept` paths that no checkpoint holds."""
    needing_rules: frozenset[RepoPath]
    """Only an ignore rule keeps what is written there out of the next checkpoint."""
    unignored: frozenset[RepoPath]
    """Those of `needing_rules` that have no such rule at present."""


class Background(NamedTuple):
    """What a plan shares with all the plans that are narrowed from it."""

    token: str
    """The store lets one plan with this token be applied."""
    root: bytes
    contents: Contents
    listing: Callable[[list[Change]], ChangeList]
    edited_outside: Callable[[], Collection[RepoPath]]
    warnings: tuple[str, ...]
    origins: Mapping[RepoPath, tuple[Origin, ...]]
    conflicts_if_picked: Mapping[RepoPath, Conflict]
    """Paths that would be optional, were they not in conflict."""
    with_markers: frozenset[RepoPath]
    rescued: RescuedPart
    moves: Mapping[RepoPath, RepoPath]
    """A file that is deleted here comes back there."""
    databases: Mapping[RepoPath, frozenset[RepoPath]]
    """All the files of the database that a path is part of."""
    folders: Mapping[RepoPath, Difference]
    """The folders that a narrowed plan may have to make or remove."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Made by `Checkpoints.plan` and its kin, shown through `changes` and `warnings`, and applied once."""

    action: OperationKind
    target: Checkpoint
    """The row to restore, the last row of the turn to revert, or the safety row of the operation to undo or finish."""
    finishes: bool
    expires: float
    background: Background = field(repr=False)
    writes: tuple[Difference, ...]
    skipped: Mapping[RepoPath, SkipReason]
    optional: Mapping[RepoPath, Difference]
    """The writes, among those that are skipped, that the user may pick all the same."""
    conflicts: Mapping[RepoPath, Conflict]
    kept: tuple[RepoPath, ...]
    """These stay with nothing lost: they changed during a reverted turn but not by it, or no checkpoint holds them."""
    turns: tuple[Checkpoint, ...] = ()
    """The first rows of the turns that a revert takes out, or that a reject is about."""
    is_partial: bool = False
    """It is only a part of what its action would write."""
    session: str | None = None
    """The session that will list its safety row. With None, all do."""

    @property
    def with_markers(self) -> tuple[RepoPath, ...]:
        """The files that it writes conflict markers into."""
        return tuple(write.path for write in self.writes if write.path in self.background.with_markers)

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.background.warnings)
        if self.with_markers:
            warnings.append(_("Conflict markers go into {files}.").format(files=names(self.with_markers)))
        if held_back := sorted(self.background.rescued.unignored & self.skipped.keys() - self.optional.keys()):
            warning = _(
                "No ignore rule covers {files} any more, so the next checkpoint would store what was rescued. "
                "Put the rule back first, or use `dsh-checkpoints rescue {id} --to DIR`."
            )
            warnings.append(warning.format(files=names(held_back), id=row_id(self._rescue_row(held_back[0]))))
        if self.action == "reject":
            edited = self.background.edited_outside()
            if paths := [path for path, _old, _new in self.writes if path in edited]:
                warning = _("This also takes out what you, or another session, edited inside the changes to {files}.")
                warnings.append(warning.format(files=names(paths)))
        return warnings

    @cached_property
    def preview(self) -> ChangeList:
        """Each path that the plan writes, from its present state to its planned one, and each that it leaves."""
        shared = self.background
        listed = changes.of_files(self.writes, shared.moves) + changes.of_folders(list(self.writes))
        offered = list(self.optional.values())
        for change in changes.of_files(offered, shared.moves) + changes.of_folders(offered):
            change.status, change.optional = "skipped", True
            change.reason = self.skipped[repo_path(change.path)]
            listed.append(change)
        skipped = (path for path in self.skipped if path not in self.optional)
        listed += [Change(os.fsdecode(path), "skipped", reason=self.skipped[path]) for path in skipped]
        outside = shared.edited_outside() if listed else ()
        for change in listed:
            change.outside = os.fsencode(change.path) in outside
        for path, (turns, by_hand, operation, clashes) in self.conflicts.items():
            name = os.fsdecode(path)
            listed.append(Change(name, "conflict", turns=turns, outside=by_hand, operation=operation, clashes=clashes))
        remarks = shared.rescued.remarks
        listed += [Change(os.fsdecode(path), "kept") for path in self.kept if path not in remarks]
        for change in listed:
            self._annotate(change)
        listed += [copy.copy(remarks[path]) for path in self.kept if path in remarks]
        return shared.listing(sorted(listed, key=lambda change: change.path))

    def _rescue_row(self, path: RepoPath) -> int:
        """What an undo would bring back was replaced by the operation at its target."""
        return self.background.rescued.rows.get(path) or self.target.number

    def _annotate(self, change: Change) -> None:
        """Add the calls behind a change and, for a rescued file, take away the ids that lead to its content."""
        path, rescued = repo_path(change.path), self.background.rescued
        change.origins, change.refs = self.background.origins.get(path, ()), rescued.lost_refs.get(path, ())
        if path in rescued.paths:
            change.mark_rescued(self._rescue_row(path))
        elif change.reason in LOSS_REASONS:
            change.lost = cast(LossReason, change.reason)

    @cached_property
    def changes(self) -> list[Change]:
        """The files of `preview`, with their line counts."""
        return self.preview.counted()

    @property
    def items(self) -> set[RepoPath]:
        """Every path that the plan speaks of."""
        return {*(write.path for write in self.writes), *self.skipped, *self.conflicts, *self.kept}

    def only(self, paths: Collection[PathLike], hunks: Mapping[str, Collection[lines.Edit]] = {}) -> Plan:
        """A plan for exactly these items of `changes`, optional ones too. In `hunks`, it makes only the given edits."""
        items = self.items
        given = [paths] if isinstance(paths, str) else [*paths, *hunks]
        by_name = {os.fsdecode(item): item for item in items}
        chosen = {by_name[path] for path in given if path in by_name}
        chosen |= choose(self.background.root, [path for path in given if path not in by_name], items)
        if unknown := chosen - items:
            raise CheckpointError("bad-path", _("{path} is not in this plan.").format(path=names(sorted(unknown))))
        plan = self._picking(chosen)
        edited = {by_name[path]: edits for path, edits in hunks.items()}
        writes = tuple(
            self._in_part(write, edited[write.path]) if write.path in edited else write for write in plan.writes
        )
        return replace(plan, writes=writes, is_partial=plan.is_partial or writes != plan.writes).narrowed(
            chosen.__contains__
        )

    def narrowed(self, is_chosen: Callable[[RepoPath], bool]) -> Plan:
        """A plan for the chosen items. It picks no optional one."""
        return self._narrowed(is_chosen, self.background.folders)

    def for_session(self, session: str | None) -> Plan:
        """The same plan, asked for in `session`."""
        return replace(self, session=session) if session else self

    def below(self, paths: Collection[RepoPath]) -> Plan:
        """A plan for these paths, all that is in them, and whatever stands in their way."""
        spare = {**self.background.folders, **{write.path: write for write in self.writes}}
        plan = self._picking(paths)._narrowed(lambda path: is_within(path, paths), spare)
        above = {folder: self.skipped[folder] for path in paths for folder in parents(path) if folder in self.skipped}
        return replace(
            plan, skipped={**plan.skipped, **{path: above[path] for path in above if path not in self.optional}}
        )

    def without_conflicts(self) -> Plan:
        """The plan with the files that conflict left as they are."""
        return replace(self, conflicts={}, skipped={**self.skipped, **dict.fromkeys(self.conflicts, "conflict")})

    def with_optional(self) -> Plan:
        """The plan with every optional item picked."""
        plan = self._picking([*self.optional, *self.background.conflicts_if_picked])
        return plan.narrowed(lambda _path: True)

    def leaving(self, reasons: Mapping[RepoPath, SkipReason]) -> Plan:
        """The plan without these paths, and without those that can only be written together with them."""
        planned = {*(write.path for write in self.writes), *self.conflicts, *self.optional}
        left = {each: why for path, why in reasons.items() for each in self._tied_to([path]) if each in planned}
        if not left:
            return self
        plan = replace(
            self,
            skipped={**self.skipped, **left},
            optional={path: write for path, write in self.optional.items() if path not in left},
            conflicts={path: conflict for path, conflict in self.conflicts.items() if path not in left},
        )
        return plan.fitted({write.path: write for write in self.writes if write.path not in left}, {})

    def fitted(self, writes: Writes, spare: Mapping[RepoPath, Difference]) -> Plan:
        """The plan with these writes, made consistent with the folders on disk."""
        blocked: dict[RepoPath, SkipReason] = dict.fromkeys(fit_to_disk(self.background.root, writes, spare), "blocked")
        kept = tuple(write for _path, write in sorted(writes.items()) if write.old != write.new)
        plan = replace(self, writes=kept, skipped={**self.skipped, **blocked}).leaving(blocked)
        return plan.leaving(dict.fromkeys(plan._exposed(), "unignored"))

    def _exposed(self) -> list[RepoPath]:
        """The rescued files that no rule ignores now, and to which this plan brings back no ignore file either."""
        if not (unignored := self.background.rescued.unignored):
            return []
        written = {write.path for write in self.writes}
        covered = folders_with_new_rules(written)
        return [path for path in unignored & written if not is_within(path, covered)]

    @cached_property
    def _other_half(self) -> dict[RepoPath, RepoPath]:
        return {**self.background.moves, **{end: start for start, end in self.background.moves.items()}}

    def _tied_to(self, paths: Collection[RepoPath]) -> set[RepoPath]:
        """These, the other half of each move, and the other files of each database."""
        tied = {*paths, *(self._other_half[path] for path in paths if path in self._other_half)}
        return tied.union(*(self.background.databases.get(path, ()) for path in paths))

    def _picking(self, paths: Collection[RepoPath]) -> Plan:
        picked = self._tied_to(paths) & self.optional.keys()
        picked |= {folder for path in picked for folder in parents(path) if folder in self.optional}
        waiting = self.background.conflicts_if_picked
        conflicts = {path: waiting[path] for path in paths if path in waiting and path in self.skipped}
        return replace(
            self,
            writes=(*self.writes, *(self.optional[path] for path in picked)),
            conflicts={**self.conflicts, **conflicts},
            skipped={
                path: reason for path, reason in self.skipped.items() if path not in picked and path not in conflicts
            },
            optional={path: write for path, write in self.optional.items() if path not in picked},
        )

    def _in_part(self, write: Difference, edits: Collection[lines.Edit]) -> Difference:
        if write.path in self.background.rescued.paths or not (
            write.old and write.new and blob_of(write.old) and blob_of(write.new)
        ):
            return write
        contents = self.background.contents
        data = contents.part_way(write.old.oid, write.new.oid, edits)
        return write._replace(new=Entry(write.old.mode, contents.add(data)))

    def _narrowed(self, is_chosen: Callable[[RepoPath], bool], spare: Mapping[RepoPath, Difference]) -> Plan:
        listed = (*(write.path for write in self.writes), *self.skipped, *self.conflicts)
        chosen = self._tied_to(list(filter(is_chosen, listed)))
        writes = {write.path: write for write in self.writes if write.path in chosen}
        for path in list(writes):  # A folder that the plan removes goes when its last file does.
            writes.update((up, spare[up]) for up in parents(path) if up in spare and spare[up].new is None)
        plan = replace(
            self,
            skipped={path: reason for path, reason in self.skipped.items() if path in chosen},
            optional={path: write for path, write in self.optional.items() if path in chosen},
            conflicts={path: conflict for path, conflict in self.conflicts.items() if path in chosen},
            kept=tuple(filter(is_chosen, self.kept)),
            is_partial=self.is_partial or not all(path in chosen or path in self.background.folders for path in listed),
        )
        return plan.fitted(writes, spare)
