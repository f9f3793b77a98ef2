"""The sentences about plans, their outcomes and the store."""

from contextlib import suppress
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import headed, names, sentences, size
from dsh_tui_checkpoints.base.types import is_repository_name
from dsh_tui_checkpoints.presenting import file_words, rescue_words, row_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Line, Plan, Restored

_NAMES_SHOWN = 3


def operation_name_at(checkpoints: Checkpoints, safety: Checkpoint) -> str:
    operation = checkpoints.operation_at(safety)
    return row_words.operation_name(operation) if operation else safety.id


def heading(checkpoints: Checkpoints, plan: Plan) -> str:
    if plan.finishes:
        return _("Finish the {operation}").format(operation=operation_name_at(checkpoints, plan.target))
    if plan.action == "revert":
        return _("Take out {turns}").format(turns=row_words.turn_span(plan.turns))
    if plan.action == "reject":
        return _("Reject unreviewed changes")
    if plan.action == "undo":
        return _("Undo the {operation}").format(operation=operation_name_at(checkpoints, plan.target))
    return _("Restore {name}").format(name=row_words.name(plan.target))


def _amount(changes: list[Change], *, named: bool) -> str:
    """How many files and folders these are. A repository is no ordinary folder, so it goes by its name."""
    repositories = [change.path for change in changes if is_repository_name(change.path)]
    others = [change for change in changes if not is_repository_name(change.path)]
    folders = sum(change.is_folder for change in others)
    parts = [file_words.count(len(others) - folders)] * (len(others) > folders)
    parts += [ngettext("{count} folder", "{count} folders", folders).format(count=folders)] * bool(folders)
    text = _("{files} and {folders}").format(files=parts[0], folders=parts[1]) if parts[1:] else "".join(parts)
    if named and others:
        text += f" ({names([change.path for change in others], _NAMES_SHOWN)})"
    if text and repositories:
        return _("{files} and {repositories}").format(files=text, repositories=names(repositories))
    return text or names(repositories)


def outcome(restored: Restored, plan: Plan, *, undo_keys: str = "") -> str:
    """What applying `plan` put back, deleted and left, and how to undo that.

    A front end that undoes by `undo_keys` has only a line or two for this, so it gets the numbers without the names.
    """
    from dsh_tui_checkpoints.checkpoints import Change  # `list` loads this module, but not the core.

    listed = {change.path: change for change in plan.preview.files}
    done = [
        each for each in listed.values() if restored.safety and each.is_written and each.path not in restored.skipped
    ]
    left = [each for each in listed.values() if each.status == "kept"]
    left += [listed.get(path) or Change(path, "skipped") for path in restored.skipped]
    said = [] if restored.safety else [_("Nothing was written.")]
    for text, changes in (
        (_("Put back {what}."), [change for change in done if change.status != "deleted"]),
        (_("Deleted {what}."), [change for change in done if change.status == "deleted"]),
        (_("Left {what} alone."), left),
    ):
        if changes:
            said.append(text.format(what=_amount(changes, named=not undo_keys)))
    if restored.safety and plan.with_markers:
        said.append(_("Resolve the conflict markers in {files}.").format(files=names(plan.with_markers, 3)))
    if restored.safety:
        undo = undo_keys or f"`dsh-checkpoints undo {restored.safety.id}`"
        said.append(_("{undo} takes this back.").format(undo=undo))
    return sentences(said)


def interruption(checkpoints: Checkpoints) -> str | None:
    """What to do about the last restore or bisect, if it did not finish."""
    if (row := checkpoints.interrupted()) is None:
        return None
    if (operation := checkpoints.operation_at(row)) and operation.kind == "bisect":
        return _("A bisect has not finished. `dsh-checkpoints undo` brings back the files of {id}.").format(id=row.id)
    return _("A restore was interrupted. Run `dsh-checkpoints undo`, or `dsh-checkpoints restore --finish`.")


def progress(done: int, total: int) -> str:
    return _("Saving files: {done:,} of {total:,}").format(done=done, total=total)


def over_budget(checkpoints: Checkpoints) -> str | None:
    taken, budget = checkpoints.status().protected_bytes, checkpoints.settings.max_store_bytes
    text = _(
        "Checkpoints that are never pruned take {taken}, over maxStoreBytes ({budget}). Raise it, or use `forget`."
    )
    return text.format(taken=size(taken), budget=size(budget)) if taken > budget else None


def saved(row: Checkpoint) -> str:
    return _("Saved {id}: {name}").format(id=row.id, name=row_words.title(row))


def unusable_label(checkpoints: Checkpoints, row: Checkpoint) -> str | None:
    """What to tell of a row that has just been saved, if its label does not lead to it."""
    with suppress(CheckpointError):
        if not row.label or checkpoints.get(row.label).number == row.number:
            return None
    text = _("“{label}” is a built-in ID or names another checkpoint too, so only {id} reaches this one.")
    return text.format(label=row_words.title(row), id=row.id)


def turn_status(row: Checkpoint, changes: list[Change]) -> str:
    captured = [change for change in changes if change.has_content]
    parts = [f"{file_words.count(len(captured))} {file_words.line_totals(captured)}"] if captured else []
    parts += rescue_words.turn_notes(changes)
    return headed(f"⟲ {row_words.turn_number(row)}", " · ".join(parts) or _("no files changed"))


def line_author(line: Line) -> str:
    """Who wrote a line. Where several turns are possible, their prompts make way for their ids."""
    if line.turn and line.other_turns:
        first, *others = (f"{turn.id} {row_words.turn_number(turn)}" for turn in (line.turn, *line.other_turns))
        return " ".join([first, *(_("or {turn}").format(turn=other) for other in others)])
    return row_words.author(line.turn)
