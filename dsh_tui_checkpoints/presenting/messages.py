"""The sentences about plans, their outcomes and the store."""

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names, size
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Line, Plan, Restored
from dsh_tui_checkpoints.presenting import file_words, rescue_words, row_words


def operation_name_at(checkpoints: Checkpoints, safety: Checkpoint) -> str:
    operation = checkpoints.operation_at(safety)
    return row_words.operation_name(operation) if operation else safety.id


def heading(checkpoints: Checkpoints, plan: Plan) -> str:
    if plan.finishes:
        return _("Finish the {operation}").format(operation=operation_name_at(checkpoints, plan.target))
    if plan.action == "revert":
        return _("Take out turn {turn}").format(turn=plan.target.turn)
    if plan.action == "undo":
        return _("Undo the {operation}").format(operation=operation_name_at(checkpoints, plan.target))
    return _("Restore {name}").format(name=row_words.name(plan.target))


def outcome(restored: Restored) -> str:
    if restored.safety:
        repositories = restored.repositories
        files = file_words.count(len(restored.written) - len(repositories))
        if repositories == restored.written:
            files = names(repositories) or files
        elif repositories:
            files = _("{files} and {repositories}").format(files=files, repositories=names(repositories))
        text = _("Wrote {files}; the state before is {id}.").format(files=files, id=restored.safety.id)
    else:
        text = _("Nothing was written.")
    return text + " " + _("Skipped {count}.").format(count=len(restored.skipped)) if restored.skipped else text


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


def turn_status(row: Checkpoint, changes: list[Change]) -> str:
    captured = [change for change in changes if change.has_content]
    parts = [f"{file_words.count(len(captured))} {file_words.line_totals(captured)}"] if captured else []
    parts += rescue_words.turn_notes(changes)
    return f"⟲ {row_words.turn_number(row)}: {' · '.join(parts) or _('no files changed')} · /checkpoints"


def line_author(line: Line) -> str:
    """Who wrote a line. Where several turns are possible, their prompts make way for their ids."""
    if line.turn and line.other_turns:
        first, *others = (f"{turn.id} {row_words.turn_number(turn)}" for turn in (line.turn, *line.other_turns))
        return " ".join([first, *(_("or {turn}").format(turn=other) for other in others)])
    return row_words.author(line.turn)
