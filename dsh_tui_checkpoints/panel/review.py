"""What the panel shows for a row. This runs off the main thread, and knows nothing of widgets."""

from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.history import sessions
from dsh_tui_checkpoints.history.changes import Change, Content
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.presenting import wording
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.records import Checkpoint

Mode = Literal["restore", "turn", "compare", "revert", "rewind", "undo"]


class Question(NamedTuple):
    mode: Mode
    row: Checkpoint
    base: Checkpoint | None = None  # the other row of a comparison
    markers: bool = False


class Review(NamedTuple):
    """`changes` are not yet counted. `refusal` says why there are none."""

    question: Question
    heading: str
    changes: list[Change]
    content: Content
    plan: Plan | None = None
    refusal: str = ""


def review(checkpoints: Checkpoints, session: str | None, question: Question) -> Review:
    read = checkpoints.store.objects.read
    try:
        if question.mode in ("turn", "compare"):
            return Review(question, *_recorded(checkpoints, question), read)
        heading, plan = _planned(checkpoints, session, question)
        return Review(question, heading, plan.files, plan.content, plan)
    except CheckpointError as error:
        return Review(question, wording.name(question.row), [], read, refusal=str(error))


def _recorded(checkpoints: Checkpoints, question: Question) -> tuple[str, list[Change]]:
    row = question.row
    if question.base and question.mode == "compare":
        old, new = sorted((question.base, row), key=lambda each: each.number)
        heading = _("What changed from {old} to {new}").format(old=wording.name(old), new=wording.name(new))
        return heading, checkpoints.compare(old.snapshot, new.snapshot)
    if row.kind in ("pre-turn", "post-turn"):
        return _("What turn {turn} changed").format(turn=row.turn), Turn.of(checkpoints.store, row).changes(
            checkpoints.renames
        )
    heading = _("What this step changed") if row.calls else _("What changed just before {id}").format(id=row.id)
    return heading, checkpoints.compare(row.base, row.snapshot) if row.base else []


def _planned(checkpoints: Checkpoints, session: str | None, question: Question) -> tuple[str, Plan]:
    row = question.row
    if question.mode == "undo":
        return _("What undoing the last restore would change"), checkpoints.plan_undo()
    if question.mode == "revert":
        plan = checkpoints.plan_revert(row.id, markers=question.markers)
        return _("What taking out turn {turn} would change").format(turn=plan.target.turn), plan
    if question.mode == "rewind":
        if session is None:
            raise CheckpointError("bad-request", _("Only dsh-TUI can rewind a conversation. Use r r for the files."))
        row = Turn.of(checkpoints.store, row).first
        if row.number not in {first.number for first in sessions.conversation(checkpoints.store.catalog, session)}:
            raise CheckpointError("bad-request", _("That turn is not in this conversation. Use r r for the files."))
    return _("What a restore to {name} would change").format(name=wording.name(row)), checkpoints.plan(row.id)


def rewind_advice(checkpoints: Checkpoints, session: str | None, restored: Checkpoint) -> str:
    """Which turn to rewind the conversation to, now that the files are as they were at `restored`."""
    owner = session or restored.session
    turns = sessions.conversation(checkpoints.store.catalog, owner) if owner else []
    first = next((row for row in turns if row.number >= restored.number), None)
    if first is None or first.seq is None:
        return ""
    advice = _("To match, rewind the conversation (Esc Esc) to turn {turn}: {prompt}")
    return advice.format(turn=first.turn, prompt=wording.title(first)[:60])
