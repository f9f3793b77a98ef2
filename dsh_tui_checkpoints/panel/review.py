"""What the panel shows for a row. This runs off the main thread, and knows nothing of widgets."""

from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import (
    Change,
    ChangeList,
    Checkpoint,
    Checkpoints,
    Plan,
)
from dsh_tui_checkpoints.presenting import row_words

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
    listing: ChangeList | None
    plan: Plan | None = None
    refusal: str = ""

    @property
    def changes(self) -> list[Change]:
        return self.listing.files if self.listing else []


def review(checkpoints: Checkpoints, session: str | None, question: Question) -> Review:
    try:
        if question.mode in ("turn", "compare"):
            return Review(question, *_recorded(checkpoints, question))
        heading, plan = _planned(checkpoints, session, question)
        return Review(question, heading, plan.preview, plan)
    except CheckpointError as error:
        return Review(question, row_words.name(question.row), None, refusal=str(error))


def _recorded(checkpoints: Checkpoints, question: Question) -> tuple[str, ChangeList]:
    row = question.row
    if question.base and question.mode == "compare":
        old, new = sorted((question.base, row), key=lambda each: each.number)
        heading = _("What changed from {old} to {new}").format(old=row_words.name(old), new=row_words.name(new))
        return heading, checkpoints.compare(old.id, new.id)
    if row.kind in ("pre-turn", "post-turn"):
        return _("What turn {turn} changed").format(turn=row.turn), checkpoints.turn_of(row.id).changes()
    heading = _("What this step changed") if row.calls else _("What changed just before {id}").format(id=row.id)
    return heading, checkpoints.leading_to(row.id)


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
        row = checkpoints.turn_of(row.id).first
        if row.number not in {turn.first.number for turn in checkpoints.turns(session)}:
            raise CheckpointError("bad-request", _("That turn is not in this conversation. Use r r for the files."))
    return _("What a restore to {name} would change").format(name=row_words.name(row)), checkpoints.plan(row.id)


def rewind_advice(checkpoints: Checkpoints, session: str | None, restored: Checkpoint) -> str:
    """Which turn to rewind the conversation to, now that the files are as they were at `restored`."""
    owner = session or restored.session
    turns = [turn.first for turn in checkpoints.turns(owner)] if owner else []
    first = next((row for row in turns if row.number >= restored.number), None)
    if first is None or first.seq is None:
        return ""
    advice = _("To match, rewind the conversation (Esc Esc) to turn {turn}: {prompt}")
    return advice.format(turn=first.turn, prompt=row_words.title(first)[:60])
