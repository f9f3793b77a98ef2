"""Plans by id, for callers that preview in one request and restore in another: the routes and the model's tool."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote, unquote
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Plan, Restored, Turn
from dsh_tui_checkpoints.host import rescue_notices
from dsh_tui_checkpoints.host.route_forms import (
    DiffReply,
    PlanReply,
    PlanRequest,
    RestoreReply,
    SkippedJson,
    TurnJson,
    TurnsReply,
)
from dsh_tui_checkpoints.host.shelf import Shelf
from dsh_tui_checkpoints.host.turn_operations import UndoId, chains_by_turn, way_to_undo
from dsh_tui_checkpoints.presenting import file_words, rescue_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson

_OPEN_PLANS = 64


class Preview(NamedTuple):
    """A plan that a session has been shown."""

    session: str
    plan: Plan
    checkpoints: Checkpoints


class Unasked(NamedTuple):
    """The model wanted to apply a plan, and the host refused without asking the user."""

    during: int
    """The first row of the turn in which that happened."""
    about_turn: int | None
    heading: Callable[[], str]
    """Names the plan, in the language of whoever asks."""


def ended_turn(checkpoints: Checkpoints, session: str, number: int) -> tuple[Turn, Checkpoint]:
    """A turn of a conversation, and the row after it."""
    turn = next((each for each in reversed(checkpoints.turns(session)) if each.first.turn == number), None)
    if turn is None or turn.last is None:
        message = _("Turn {turn} has no checkpoints: it is still running, was not recorded, or was pruned.")
        raise CheckpointError("unknown-id", message.format(turn=number))
    return turn, turn.last


def change_named(changes: list[Change], path: str) -> Change:
    """The change to a path that a caller has passed back, quoted or not."""
    name = PurePosixPath(unquote(path)).as_posix()
    change = next((change for change in changes if name in (change.path, change.old_path)), None)
    if change is None:
        raise CheckpointError("bad-path", _("{path} is not in this plan.").format(path=inert(path[:200])))
    return change


def _cut(patch: bytes, limit: int) -> tuple[str, bool]:
    """A patch as valid text of at most `limit` bytes, and whether it was cut."""
    cut = patch[: patch.rfind(b"\n", 0, limit) + 1 or limit] if len(patch) > limit else patch
    return cut.decode(errors="replace"), len(cut) < len(patch)


def file_count(changes: list[Change]) -> int:
    return sum(not change.refs for change in changes)


def can_revert(changes: list[Change]) -> bool:
    """A plan never writes a ref, but it does say what brings a lost one back."""
    return file_count(changes) > 0 or any(ref.kind == "lost" for change in changes for ref in change.refs)


def list_turns(
    checkpoints: Checkpoints, session: str, only: int | None = None, *, files: bool = True
) -> list[TurnJson]:
    """The turns of a conversation, inherited ones included, each with the restore that can be undone from it."""
    chains = chains_by_turn(checkpoints)
    turns = []
    for turn in checkpoints.turns(session):
        first = turn.first
        if only in (None, first.turn):
            changes = turn.changes()
            ways_back = (way_to_undo(checkpoints, session, chain) for chain in reversed(chains.get(first.number, [])))
            turns.append(
                TurnJson(
                    turn=first.turn,
                    prompt=first.label,
                    start_id=first.id,
                    end_id=turn.last.id if turn.last else None,
                    late=first.late,
                    recovered=bool(turn.last and turn.last.recovered),
                    unclosed=first.unclosed,
                    undo_id=next(filter(None, ways_back), None),
                    file_count=file_count(changes.files),
                    files=[FileJson.of(change, planned=False) for change in changes.counted()] if files else [],
                    notes=rescue_words.turn_notes(rescue_notices.still_true(checkpoints, changes.files)),
                    notice=rescue_notices.on_row(checkpoints, turn, changes.files),
                    can_revert=can_revert(changes.files),
                )
            )
    return turns


def restore_reply(checkpoints: Checkpoints, session: str, restored: Restored) -> RestoreReply:
    return RestoreReply(
        undo_id=str(UndoId.of(checkpoints, session, restored.safety)) if restored.safety else None,
        written=list(map(quote, restored.written)),
        skipped=[SkippedJson(quote(path), file_words.reason(why)) for path, why in restored.skipped.items()],
    )


def joined_turns(replies: list[TurnsReply]) -> TurnsReply:
    """The turns of a session's workspaces as one list. Each is given as in the last one where it changed files."""
    turns = sorted((turn for reply in replies for turn in reply.turns), key=lambda turn: turn.can_revert)
    by_number = {turn.turn or 0: turn for turn in turns}
    return TurnsReply([by_number[number] for number in sorted(by_number)], replies[-1].problem)


class Previews:
    """The newest plans that were shown, each under a random id. The core decides whether one is still good."""

    def __init__(self) -> None:
        self._plans: Shelf[Preview] = Shelf(_OPEN_PLANS)
        self.unasked: dict[str, Unasked] = {}
        """By session. dsh Web tells the user of it, under the turn in which it happened."""

    def keep(self, session: str, checkpoints: Checkpoints, plan: Plan) -> str:
        return self._plans.put(Preview(session, plan.for_session(session), checkpoints))

    def get(self, plan_id: str) -> Preview:
        preview = self._plans.get(plan_id)
        if preview is None:
            raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))
        preview.checkpoints.check(preview.plan, only_open=True)
        return preview

    def make(self, checkpoints: Checkpoints, request: PlanRequest) -> PlanReply:
        session = request.session_id
        _turn, last = ended_turn(checkpoints, session, request.turn)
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
            file_count=file_count(plan.changes),
            files=[FileJson.of(change, planned=True) for change in plan.changes],
        )

    def diff(self, checkpoints: Checkpoints, plan_id: str, path: str) -> DiffReply:
        plan = self.get(plan_id).plan
        change = change_named(plan.preview.files, path)
        text, cut = _cut(plan.preview.patch(change), checkpoints.settings.max_diff_bytes)
        return DiffReply(quote(change.path), text, change.rescued, truncated=cut)

    def restore(
        self, checkpoints: Checkpoints, plan_id: str, paths: list[str] | None = None, *, own_turn: bool = False
    ) -> RestoreReply:
        session, whole, _checkpoints = self.get(plan_id)
        plan = whole if paths is None else whole.only(list(map(unquote, paths)))
        return restore_reply(checkpoints, session, checkpoints.apply(plan, session=session if own_turn else None))
