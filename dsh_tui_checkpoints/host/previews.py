"""Plans by id, for callers that preview in one request and restore in another: the routes and the model's tool."""

import os
import secrets
from collections import OrderedDict
from typing import Any, Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote, unquote
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.history import patch, sessions
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.presenting import wording
from dsh_tui_checkpoints.restore.apply import Restored, check_unexpired
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.workspace.paths import relative

Side = Literal["start", "end"]
Json = dict[str, Any]
_OPEN_PLANS = 64


class Preview(NamedTuple):
    session: str
    plan: Plan


def _undo_id(session: str, safety: Checkpoint) -> str:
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
    later = checkpoints.store.catalog.restores_after(plan.target.number)
    if any(each.action == "undo" and each.label == plan.target.id and each.state == "done" for each in later):
        raise CheckpointError("nothing-to-undo", _("That restore has been undone already."))
    return plan


def list_turns(checkpoints: Checkpoints, session: str, only: int | None = None, *, files: bool = True) -> list[Json]:
    """The turns of a conversation, inherited ones included, each with the restore that can be undone from it."""
    catalog = checkpoints.store.catalog
    undoable: dict[int, Checkpoint] = {}
    undone: dict[str, int] = {}
    for safety in catalog.restores_after(0):
        if safety.action == "undo":
            if (start := undone.get(safety.label)) and undoable.get(start, safety).id == safety.label:
                del undoable[start]
        elif (target := checkpoints.store.row_named(safety.label)) and target.start:
            undoable[target.start], undone[safety.id] = safety, target.start
    turns = []
    for first in sessions.conversation(catalog, session):
        if only in (None, first.turn):
            turn = Turn(checkpoints.store, first)
            changes = turn.changes(checkpoints.renames)
            listed = checkpoints.count(changes) if files else []
            turns.append(
                {
                    "turn": first.turn,
                    "prompt": first.label,
                    "startId": first.id,
                    "endId": turn.last and turn.last.id,
                    "late": first.late,
                    "recovered": bool(turn.last and turn.last.recovered),
                    "undoId": _undo_id(session, undoable[first.number]) if first.number in undoable else None,
                    "fileCount": len(changes),
                    "files": [wording.change_json(change, planned=False) for change in listed],
                }
            )
    return turns


def result(session: str, restored: Restored) -> Json:
    return {
        "undoId": _undo_id(session, restored.safety),
        "written": list(map(quote, restored.written)),
        "skipped": [{"path": quote(path), "reason": wording.reason(why)} for path, why in restored.skipped.items()],
    }


class Previews:
    def __init__(self) -> None:
        self._plans: OrderedDict[str, Preview] = OrderedDict()

    def keep(self, session: str, plan: Plan) -> str:
        self._plans[plan_id := secrets.token_urlsafe(12)] = Preview(session, plan)
        if len(self._plans) > _OPEN_PLANS:
            self._plans.popitem(last=False)
        return plan_id

    def get(self, plan_id: str) -> Preview:
        preview = self._plans.get(plan_id)
        if preview is None or preview.plan.spent:
            raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))
        check_unexpired(preview.plan)
        return preview

    def make(
        self, checkpoints: Checkpoints, session: str, turn: int, side: Side, paths: list[str] | None, markers: bool
    ) -> Json:
        catalog = checkpoints.store.catalog
        first = next((row for row in reversed(sessions.conversation(catalog, session)) if row.turn == turn), None)
        last = first and catalog.turn_end(first.number)
        if last is None:
            message = _("Turn {turn} has no checkpoints: it is still running, was not recorded, or was pruned.")
            raise CheckpointError("unknown-id", message.format(turn=turn))
        chosen = None if paths is None else list(map(unquote, paths))
        if side == "end":
            plan = checkpoints.plan(last.id, chosen)
        else:
            plan = checkpoints.plan_revert(last.id, chosen, markers=markers)
        return {
            "planId": self.keep(session, plan),
            "expiresAt": round(plan.expires * 1000),
            "warnings": plan.warnings,
            "summary": wording.summary(plan.changes),
            "fileCount": len(plan.changes),
            "files": [wording.change_json(change, planned=True) for change in plan.changes],
        }

    def diff(self, checkpoints: Checkpoints, plan_id: str, path: str, limit: int) -> Json:
        plan = self.get(plan_id).plan
        name = os.fsdecode(relative(checkpoints.tracker.root, unquote(path)))
        change = next((change for change in plan.files if name in (change.path, change.old_path)), None)
        if change is None:
            raise CheckpointError("bad-path", _("{path} is not in this plan.").format(path=inert(path[:200])))
        text, cut = patch.preview(change, plan.content, min(limit, checkpoints.settings.max_diff_bytes))
        return {"path": quote(change.path), "diff": text, "truncated": cut}

    def restore(
        self, checkpoints: Checkpoints, plan_id: str, paths: list[str] | None = None, *, own_turn: bool = False
    ) -> Json:
        session, whole = self.get(plan_id)
        plan = whole if paths is None else whole.only(list(map(unquote, paths)))
        try:
            return result(session, checkpoints.apply(plan, session=session if own_turn else None))
        finally:
            whole.spent = plan.spent
