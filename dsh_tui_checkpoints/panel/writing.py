"""The double press: what the first press offers, and what the second carries out. It knows nothing of widgets."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import SkipReason
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Plan
from dsh_tui_checkpoints.panel.file_listing import Action, FileListing, FileQuery
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.presenting import file_words, messages, row_words

ARMED_SECONDS = 3.0
KEYS: dict[Action, str] = {"restore": "r", "revert": "x", "rewind": "w", "undo": "u"}
_NAMES_SHOWN = 3


class Offer(NamedTuple):
    """The exact plan that a second press applies, and the sentence that describes it."""

    action: Action
    plan: Plan
    description: str


@dataclass(eq=False)
class Armed:
    """A first press. It holds only as long as the panel shows the query and the marks that it was made on."""

    action: Action
    query: FileQuery
    marks: Marks
    deadline: float
    offer: Offer | None = None
    """None while the plan is being made."""
    confirmed: bool = False
    """The second press came before the offer did."""


class Outcome(NamedTuple):
    """What a write did. `safety` is the row that it added, if it wrote anything."""

    text: str
    safety: Checkpoint | None
    is_complete: bool


def offer(checkpoints: Checkpoints, action: Action, listing: FileListing, marks: Marks) -> Offer:
    """Raises `CheckpointError` with the reason if a second press could do nothing."""
    if listing.plan is None:
        raise CheckpointError("bad-request", listing.failure)
    plan = marks.narrow(listing.plan)
    if plan.conflicts:
        advice = _("{files}: in conflict. Mark the other files (*), or press m for conflict markers.")
        raise CheckpointError("conflict", advice.format(files=names(plan.conflicts, _NAMES_SHOWN)))
    checkpoints.check(plan)
    files = plan.preview.files
    left = (change for change in files if change.status == "skipped" and not change.optional)
    skipped = _skipped((change.path, change.reason) for change in left if change.reason)
    optional = [change.path for change in files if change.optional]
    if plan.writes:
        effect = _written(files) + "." * bool(skipped or optional)
    elif skipped or action == "rewind":
        effect = _("nothing will be written.")
    elif optional:
        advice = _("Nothing is written unless you pick it. Press Enter, then Space on {files}.")
        raise CheckpointError("bad-request", advice.format(files=names(optional, _NAMES_SHOWN)))
    elif _undoes_an_interruption(checkpoints, plan):
        effect = _("it was interrupted, and no file has to change.")
    elif files:
        raise CheckpointError("bad-request", _("Nothing to write. The list of files says why each one stays."))
    else:
        raise CheckpointError("bad-request", _("Nothing to write: no files differ."))
    unpicked = [_("Left unless you pick it: {files}.").format(files=names(optional, _NAMES_SHOWN))] if optional else []
    return Offer(action, plan, " ".join([f"{_heading(checkpoints, action, plan)}: {effect}", *skipped, *unpicked]))


def carry_out(checkpoints: Checkpoints, session: str | None, offered: Offer) -> Outcome:
    plan = offered.plan
    was_interrupted = _undoes_an_interruption(checkpoints, plan)
    restored = checkpoints.apply(plan)
    said = [messages.outcome(restored._replace(skipped={}), plan, undo_keys="u u"), *_skipped(restored.skipped.items())]
    if was_interrupted and not (restored.safety or restored.skipped):
        cleared = _("The {operation} no longer counts as interrupted.")
        said.append(cleared.format(operation=messages.operation_name_at(checkpoints, plan.target)))
    if offered.action == "restore" and restored.safety:
        said.append(_rewind_advice(checkpoints, session, plan.target))
    return Outcome(" ".join(said).strip(), restored.safety, not restored.skipped)


def interruption(checkpoints: Checkpoints) -> str:
    """What to say when the panel opens, if the last restore or bisect did not finish."""
    row = checkpoints.interrupted()
    operation = checkpoints.operation_at(row) if row else None
    if operation and operation.kind == "bisect":
        return _("A bisect has not finished. u u brings back the files of {id}.").format(id=operation.id)
    return _("A restore was interrupted. u u takes it back.") if operation else ""


def _undoes_an_interruption(checkpoints: Checkpoints, plan: Plan) -> bool:
    row = checkpoints.interrupted() if plan.action == "undo" else None
    return row is not None and row.number == plan.target.number


def _heading(checkpoints: Checkpoints, action: Action, plan: Plan) -> str:
    if action == "rewind":
        return _("Rewind to before turn {turn}").format(turn=plan.target.turn)
    return messages.heading(checkpoints, plan)


def _written(files: list[Change]) -> str:
    """The files that were edited by hand come first, since the user is the least likely to expect them."""
    written = sorted((change for change in files if change.is_written), key=lambda change: not change.outside)
    listed = f" ({names([change.path for change in written], _NAMES_SHOWN)})" if written else ""
    parts = file_words.summary_parts(written, counted=False)
    parts[any(change.is_folder for change in written)] += listed  # They follow the counts of files and of folders.
    return " · ".join(parts)


def _skipped(reasons: Iterable[tuple[str, SkipReason]]) -> list[str]:
    """One sentence for each reason."""
    paths = defaultdict(list)
    for path, reason in reasons:
        paths[reason].append(path)
    sentence = _("Skipped {files}: {reason}.")
    return [sentence.format(files=names(paths[each], _NAMES_SHOWN), reason=file_words.reason(each)) for each in paths]


def _rewind_advice(checkpoints: Checkpoints, session: str | None, restored: Checkpoint) -> str:
    """Which turn to rewind the conversation to, once the files are as they were at `restored`."""
    owner = session or restored.session
    turns = [turn.first for turn in checkpoints.turns(owner)] if owner else []
    first = next((row for row in turns if row.number >= restored.number), None)
    if first is None or first.seq is None:
        return ""
    advice = _("To match, rewind the conversation (Esc Esc) to turn {turn}: {prompt}")
    return advice.format(turn=first.turn, prompt=row_words.title(first)[:60])
