"""The dialog that shows a plan, lets the user narrow it, and applies it."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import repo_path
from dsh_tui_checkpoints.checkpoints import Change, Checkpoints, Plan
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.page import diffs, listing, operations, plan_words
from dsh_tui_checkpoints.host.page.forms import (
    ConflictChoice,
    FileDiff,
    OpenRequest,
    Outcome,
    PlannedDiffRequest,
    PlannedFile,
    PlanView,
    Selection,
    ViewRequest,
)
from dsh_tui_checkpoints.host.turn_operations import UndoId
from dsh_tui_checkpoints.presenting import file_words


def _can_tick(change: Change) -> bool:
    return change.is_written or change.optional


class _Picked(NamedTuple):
    """A plan narrowed to what the user has ticked."""

    plan: Plan
    ticked: list[Change]


def _pick(plan: Plan, selection: Selection) -> _Picked:
    offered = list(filter(_can_tick, plan.preview.files))
    by_name = {quote(change.path): change for change in offered} if selection.choices else {}
    usual = {change.path for change in offered if not change.optional}
    wanted = set(usual)
    for choice in selection.choices:
        if choice.path is None:
            paths = {change.path for change in listing.matching(offered, choice.filter)}
        else:
            paths = {by_name[choice.path].path} if choice.path in by_name else set()
        if choice.ticked:
            wanted |= paths
        else:  # A database's files go back together, so one that stayed ticked would tick the others again.
            tied = (plan.background.databases.get(repo_path(path), ()) for path in paths)
            wanted -= paths | {os.fsdecode(each) for files in tied for each in files}
    if wanted == usual:
        return _Picked(plan.without_conflicts(), [change for change in offered if not change.optional])
    narrowed = plan.only(list(wanted)).without_conflicts()
    written = {os.fsdecode(write.path) for write in narrowed.writes}
    return _Picked(narrowed, [change for change in offered if change.path in written])


class Dialog:
    """One open dialog. `with_markers` makes the plan that writes conflict markers, if the user asks for that.

    With `fork_at` it is a retry. With `rejects` it comes from a review, and reports in the words of that. `part`
    then names its hunk, if it is one of several in a file.
    """

    def __init__(
        self,
        checkpoints: Checkpoints,
        session: str,
        plan: Plan,
        about: str,
        *,
        with_markers: Callable[[], Plan] | None = None,
        fork_at: int | None = None,
        rejects: bool = False,
        part: str | None = None,
    ) -> None:
        self.checkpoints, self.session = checkpoints, session
        self._plain = plan
        self._about = about
        self._with_markers = with_markers
        self._marking: Plan | None = None
        self._fork_at = fork_at
        self._rejects, self._part = rejects, part

    @classmethod
    def for_turn(cls, checkpoints: Checkpoints, request: OpenRequest) -> Dialog:
        session, number = request.session_id, request.turn
        turn, last = previews.ended_turn(checkpoints, session, number)
        if request.action == "revert":
            about = _("What turn {turn} changed in the selected files is taken out.").format(turn=number)
            make = partial(checkpoints.plan_revert, last.id)
            return cls(checkpoints, session, make(), about, with_markers=partial(make, markers=True))
        if request.action == "restore":
            about = _("The selected files become what they were when turn {turn} ended.").format(turn=number)
            return cls(checkpoints, session, checkpoints.plan(last.id), about)
        if not turn.first.seq:
            raise CheckpointError("bad-request", _("Turn {turn} was not run by this host.").format(turn=number))
        about = _(
            "The selected files become what they were before turn {turn}. A fork of this conversation then opens, "
            "cut there, with that turn's prompt ready to edit. This conversation stays as it is."
        ).format(turn=number)
        return cls(checkpoints, session, checkpoints.plan(turn.first.id), about, fork_at=turn.first.seq - 1)

    @classmethod
    def for_undo(cls, checkpoints: Checkpoints, undo_id: UndoId) -> Dialog:
        """Takes back what earlier undos have left of an operation."""
        operation = checkpoints.operation_at(checkpoints.get(undo_id.row))
        if operation:
            in_effect = operations.still_in_effect(operation, checkpoints.operations(since=operation.safety))
            if not in_effect[operation.safety]:
                raise CheckpointError("nothing-to-undo", _("That restore has been undone already."))
        about = _("The selected files become what they were before that restore. The rest can be undone later.")
        return cls(checkpoints, undo_id.session, checkpoints.plan_undo(undo_id.row), about)

    @cached_property
    def _conflicts(self) -> dict[str, Change]:
        return {change.path: change for change in self._plain.preview.files if change.status == "conflict"}

    def _shown(self, conflicts: ConflictChoice | None) -> Plan:
        if conflicts != "markers":
            return self._plain
        if self._marking is None:
            raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))
        return self._marking

    def _urgency(self, change: Change) -> tuple[bool, ...]:
        """What needs a decision or is warned of sorts first, since it could otherwise be many pages down."""
        is_warned_of = change.outside or plan_words.is_contested(change)
        return change.path not in self._conflicts, not change.optional, not is_warned_of, change.is_written

    def _file(self, change: Change, ticked: set[str]) -> PlannedFile:
        notes = file_words.notes(change, planned=True)
        if change.rescued and _can_tick(change) and not change.is_folder:
            notes.insert(1, _("no diff, since it may hold secrets"))
        if change.path in self._conflicts and change.is_written:
            notes.insert(0, _("gets conflict markers"))
        box: Literal["none", "off-limits", "unticked", "ticked"] = "none" if change.refs else "off-limits"
        if _can_tick(change):
            box = "ticked" if change.path in ticked else "unticked"
        return PlannedFile(**listing.file_fields(change, notes), box=box, in_conflict=change.path in self._conflicts)

    def view(self, request: ViewRequest) -> PlanView:
        if request.conflicts == "markers" and self._marking is None:
            self._marking = self._with_markers() if self._with_markers else self._plain
        plan = self._shown(request.conflicts)
        files, ticked = plan.preview.files, _pick(plan, request).ticked
        page, paging = listing.one_page(sorted(files, key=self._urgency), request.filter, request.page)
        counted = listing.count_lines(plan.preview, page)
        paths = {change.path for change in ticked}
        promised, risks = plan_words.promises(plan, ticked, marked=not paths.isdisjoint(self._conflicts))
        if request.conflicts == "markers" and plan.conflicts:
            risks.append(plan_words.cannot_be_marked(plan))
        conflicts = list(self._conflicts.values())
        return PlanView(
            dialog_id=request.dialog_id,
            about=[self._about, *promised],
            warnings=[*plan.warnings, *risks],
            summary=file_words.summary(files, counted=counted) if previews.file_count(files) else "",
            selected=plan_words.selected(ticked, list(filter(_can_tick, files))),
            total=len(files),
            files=[self._file(change, paths) for change in page],
            paging=paging,
            conflict_question=plan_words.conflict_question(conflicts) if conflicts else None,
            conflicts=request.conflicts,
            choices_made=len(request.choices),
            writes=bool(ticked) and bool(request.conflicts or not conflicts),
            is_plain=0 < len(ticked) == len(plan_words.wanted(plan)) and not (plan.warnings or risks),
            fork_at=self._fork_at,
        )

    def diff(self, request: PlannedDiffRequest) -> FileDiff:
        plan, limit = self._shown(request.conflicts), self.checkpoints.settings.max_diff_bytes
        change = previews.change_named(plan.preview.files, request.path)
        if change.status == "conflict":
            return diffs.of_conflict(change, limit)
        return diffs.of_change(plan.preview, change, limit)

    def apply(self, selection: Selection) -> Outcome:
        plan = self._shown(selection.conflicts)
        if selection.conflicts is None:
            self.checkpoints.check(plan)  # This refuses a conflict that the user has not decided on.
        restored = self.checkpoints.apply(_pick(plan, selection).plan.for_session(self.session))
        return plan_words.outcome(
            self.checkpoints,
            self.session,
            plan,
            restored,
            marked=self._conflicts,
            rejects=self._rejects,
            part=self._part,
        )
