"""Plans by id, for callers that preview in one request and restore in another: the routes and the model's tool."""

import secrets
from collections import OrderedDict
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote, unquote
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Operation, Plan, Restored, row_id
from dsh_tui_checkpoints.host import rescue_notices
from dsh_tui_checkpoints.host.route_forms import DiffReply, PlanReply, PlanRequest, RestoreReply, SkippedJson, TurnJson
from dsh_tui_checkpoints.presenting import file_words, rescue_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson

_OPEN_PLANS = 64


class Preview(NamedTuple):
    """A plan that a session has been shown."""

    session: str
    plan: Plan
    checkpoints: Checkpoints


def _undo_id(session: str, safety: Checkpoint | Operation) -> str:
    return f"{safety.id}@{session}"


def parse_undo_id(undo_id: str) -> tuple[str, str]:
    """The safety row's id, and the session whose workspace has it."""
    row, _at, session = undo_id.partition("@")
    if not session:
        raise CheckpointError("unknown-id", _("There is no such undoId. Use the one that a restore returned."))
    return row, session


def plan_undo(checkpoints: Checkpoints, row: str) -> Plan:
    """Like a plan, an undoId works once."""
    plan = checkpoints.plan_undo(row)
    later = checkpoints.operations(since=plan.target.number)
    if any(each.kind == "undo" and each.source == plan.target.number and each.state == "done" for each in later):
        raise CheckpointError("nothing-to-undo", _("That restore has been undone already."))
    return plan


def _undoable(checkpoints: Checkpoints) -> dict[int, Operation]:
    """By a turn's first row: the last restore to that turn or revert of it, unless that has been undone."""
    found: dict[int, Operation] = {}
    for operation in checkpoints.operations():
        if operation.kind == "undo":
            found = {start: each for start, each in found.items() if each.safety != operation.source}
        elif operation.kind in ("restore", "revert") and operation.is_undoable:
            with suppress(CheckpointError):  # The row that it went back to may have been pruned.
                found[checkpoints.get(row_id(operation.source)).turn_start or 0] = operation
    return found


def _cut(patch: bytes, limit: int) -> tuple[str, bool]:
    """A patch as valid text of at most `limit` bytes, and whether it was cut."""
    cut = patch[: patch.rfind(b"\n", 0, limit) + 1 or limit] if len(patch) > limit else patch
    return cut.decode(errors="replace"), len(cut) < len(patch)


def _file_count(changes: list[Change]) -> int:
    return sum(not change.refs for change in changes)


def _can_revert(changes: list[Change]) -> bool:
    """A plan never writes a ref, but it does say what brings a lost one back."""
    return _file_count(changes) > 0 or any(ref.kind == "lost" for change in changes for ref in change.refs)


def list_turns(
    checkpoints: Checkpoints, session: str, only: int | None = None, *, files: bool = True
) -> list[TurnJson]:
    """The turns of a conversation, inherited ones included, each with the restore that can be undone from it."""
    undoable = _undoable(checkpoints)
    turns = []
    for turn in checkpoints.turns(session):
        first = turn.first
        if only in (None, first.turn):
            changes = turn.changes()
            turns.append(
                TurnJson(
                    turn=first.turn,
                    prompt=first.label,
                    start_id=first.id,
                    end_id=turn.last.id if turn.last else None,
                    late=first.late,
                    recovered=bool(turn.last and turn.last.recovered),
                    unclosed=first.unclosed,
                    undo_id=_undo_id(session, undoable[first.number]) if first.number in undoable else None,
                    file_count=_file_count(changes.files),
                    files=[FileJson.of(change, planned=False) for change in changes.counted()] if files else [],
                    notes=rescue_words.turn_notes(changes.files),
                    notice=rescue_notices.on_row(turn, changes.files, checkpoints.path),
                    can_revert=_can_revert(changes.files),
                )
            )
    return turns


def restore_reply(session: str, restored: Restored) -> RestoreReply:
    return RestoreReply(
        undo_id=_undo_id(session, restored.safety) if restored.safety else None,
        written=list(map(quote, restored.written)),
        skipped=[SkippedJson(quote(path), file_words.reason(why)) for path, why in restored.skipped.items()],
    )


class Previews:
    """The newest plans that were shown, each under a random id. The core decides whether one is still good."""

    def __init__(self) -> None:
        self._plans: OrderedDict[str, Preview] = OrderedDict()

    def keep(self, session: str, checkpoints: Checkpoints, plan: Plan) -> str:
        self._plans[plan_id := secrets.token_urlsafe(12)] = Preview(session, plan, checkpoints)
        if len(self._plans) > _OPEN_PLANS:
            self._plans.popitem(last=False)
        return plan_id

    def get(self, plan_id: str) -> Preview:
        preview = self._plans.get(plan_id)
        if preview is None:
            raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))
        preview.checkpoints.check(preview.plan, only_open=True)
        return preview

    def make(self, checkpoints: Checkpoints, request: PlanRequest) -> PlanReply:
        session, turn = request.session_id, request.turn
        last = next((each.last for each in reversed(checkpoints.turns(session)) if each.first.turn == turn), None)
        if last is None:
            message = _("Turn {turn} has no checkpoints: it is still running, was not recorded, or was pruned.")
            raise CheckpointError("unknown-id", message.format(turn=turn))
        chosen = None if request.paths is None else list(map(unquote, request.paths))
        if request.side == "end":
            plan = checkpoints.plan(last.id, chosen)
        else:
            plan = checkpoints.plan_revert(last.id, chosen, markers=request.markers)
        return PlanReply(
            plan_id=self.keep(session, checkpoints, plan),
            expires_at=round(plan.expires * 1000),
            warnings=plan.warnings,
            summary=file_words.summary(plan.changes),
            file_count=_file_count(plan.changes),
            files=[FileJson.of(change, planned=True) for change in plan.changes],
        )

    def diff(self, checkpoints: Checkpoints, plan_id: str, path: str) -> DiffReply:
        plan = self.get(plan_id).plan
        name = PurePosixPath(unquote(path)).as_posix()
        change = next((change for change in plan.preview.files if name in (change.path, change.old_path)), None)
        if change is None:
            raise CheckpointError("bad-path", _("{path} is not in this plan.").format(path=inert(path[:200])))
        text, cut = _cut(plan.preview.patch(change), checkpoints.settings.max_diff_bytes)
        return DiffReply(quote(change.path), text, change.rescued, truncated=cut)

    def restore(
        self, checkpoints: Checkpoints, plan_id: str, paths: list[str] | None = None, *, own_turn: bool = False
    ) -> RestoreReply:
        session, whole, _checkpoints = self.get(plan_id)
        plan = whole if paths is None else whole.only(list(map(unquote, paths)))
        return restore_reply(session, checkpoints.apply(plan, session=session if own_turn else None))
