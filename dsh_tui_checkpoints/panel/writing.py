"""What the first press of a key offers to write, and the writing. It runs off the main thread, with no widgets."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import headed, names, quote, sentences, shortened
from dsh_tui_checkpoints.base.types import SkipReason
from dsh_tui_checkpoints.checkpoints import NAME_AND_MODE, Change, Checkpoint, Checkpoints, Pick, Plan, Reviewer
from dsh_tui_checkpoints.panel.file_listing import FileListing, work_name, work_of
from dsh_tui_checkpoints.panel.focus import Focus
from dsh_tui_checkpoints.panel.row_listing import turn_id
from dsh_tui_checkpoints.presenting import file_words, messages, row_words

Action = Literal["restore", "take out", "rewind", "undo"]
_NAMES_SHOWN = 3


class Request(NamedTuple):
    """All that decides which plan is offered."""

    action: Action
    focus: Focus
    markers: bool = False
    leave_conflicts: bool = False
    with_optional: bool = False


class Offer(NamedTuple):
    """The exact plan that a second press applies, and the sentences that describe it."""

    request: Request
    plan: Plan
    listing: FileListing
    description: str
    needs_choice: bool = False
    """A second press does nothing until the user has said what becomes of the conflicts, or of the optional files."""


class Outcome(NamedTuple):
    """What a write did. `safety` is the row that it added, if it wrote anything."""

    text: str
    safety: Checkpoint | None
    is_complete: bool


def _refusal(message: str) -> CheckpointError:
    return CheckpointError("bad-request", message)


def _plan_restore(checkpoints: Checkpoints, row: Checkpoint | None, picks: Iterable[Pick] | None) -> tuple[str, Plan]:
    if row is None:
        raise _refusal(_("Move to the row to go back to. Here, x x takes out what is unreviewed."))
    plan = checkpoints.plan(row.id)
    heading = messages.heading(checkpoints, plan)
    if picks is None:
        return heading, plan
    writes, paths, hunks = {os.fsdecode(write.path): write for write in plan.writes}, set(), {}
    for change, edits, _contents in picks:
        write = writes.get(change.path)
        if edits is None:
            paths |= {change.path, change.old_path}
        elif write and (write.new, write.old) == (change.old, change.new) and NAME_AND_MODE not in edits:
            hunks[change.path] = [edit.reversed() for edit in edits]
        else:
            message = _("This part of {path} cannot be restored alone. Use the whole file, or take it out of its turn.")
            raise _refusal(message.format(path=quote(change.path)))
    plan = plan.narrowed(lambda path: os.fsdecode(path) in paths or os.fsdecode(path) in hunks)
    wanted = [name for name in map(os.fsdecode, plan.items - plan.optional.keys()) if name not in hunks]
    return heading, plan.only(wanted, hunks) if hunks else plan


def _plan_take_out(checkpoints: Checkpoints, reviewer: Reviewer, request: Request) -> tuple[str, Plan]:
    _level, row, listing, picks, name, _hunk = focus = request.focus
    if focus.mode == "review":
        heading = _("Reject {what}").format(what=name or _("all that is unreviewed"))
        return heading, reviewer.plan_reject(picks)
    if focus.mode == "since" and picks is not None and listing and listing.query:
        return _("Take out {what}").format(what=name), _plan_restore(checkpoints, listing.query.row, picks)[1]
    work = listing.work if listing else None
    if work is None and picks is None and focus.mode != "compare" and row and row.turn_start:
        work = work_of(checkpoints, row)
    if work is None:
        raise _refusal(_("No turn made these changes. To go back to this row, use r r."))
    heading = _("Take {what} out of {work}") if name else _("Take out {work}")
    plan = checkpoints.plan_take_out(work, picks, markers=request.markers)
    return heading.format(what=name, work=work_name(work)), plan


def _plan_rewind(checkpoints: Checkpoints, session: str | None, row: Checkpoint | None) -> tuple[str, Plan]:
    if session is None:
        raise _refusal(_("Only dsh-TUI can rewind a conversation. Use r r for the files."))
    if row is None:
        raise _refusal(_("Move to the turn that the conversation should go back before."))
    first = checkpoints.turn_of(turn_id(row)).first
    if first.number not in {turn.first.number for turn in checkpoints.turns(session)}:
        raise _refusal(_("That turn is not in this conversation. Use r r for the files."))
    return _("Rewind to before turn {turn}").format(turn=first.turn), checkpoints.plan(first.id)


def _plan(checkpoints: Checkpoints, reviewer: Reviewer, session: str | None, request: Request) -> tuple[str, Plan]:
    if request.action == "undo":
        return messages.heading(checkpoints, plan := checkpoints.plan_undo()), plan
    if request.action == "rewind":
        return _plan_rewind(checkpoints, session, request.focus.row)
    if request.action == "restore":
        return _plan_restore(checkpoints, request.focus.row, request.focus.picks)
    return _plan_take_out(checkpoints, reviewer, request)


def offer(checkpoints: Checkpoints, reviewer: Reviewer, session: str | None, request: Request) -> Offer:
    """Raises `CheckpointError` with the reason if a second press could do nothing."""
    heading, plan = _plan(checkpoints, reviewer, session, request)
    plan = (plan.with_optional() if request.with_optional else plan).for_session(session)
    plan = plan.without_conflicts() if request.leave_conflicts else plan
    checkpoints.check(plan.without_conflicts())
    files = plan.preview.files
    listing = FileListing(None, heading, plan.preview, plan=plan)
    if plan.conflicts:
        return Offer(request, plan, listing, _conflict_choices(files, request), needs_choice=True)
    left = (change for change in files if change.status == "skipped" and not change.optional)
    said = _skipped((change.path, change.reason) for change in left if change.reason)
    optional = [change.path for change in files if change.optional]
    if request.leave_conflicts and not (plan.writes or optional):
        raise _refusal(_("Without the files in conflict, there is nothing to write."))
    if plan.writes:
        effect = _written(files)
    elif said or optional or request.action == "rewind":
        effect = _("nothing will be written.")
    elif _undoes_an_interruption(checkpoints, plan):
        effect = _("it was interrupted, and no file has to change.")
    elif files:
        raise _refusal(_("Nothing to write: only files that stay in any case differ."))
    else:
        raise _refusal(_("Nothing to write: no files differ."))
    if optional:
        said.append(_("Left unless you press p: {files}.").format(files=names(optional, _NAMES_SHOWN)))
    needs_choice = bool(optional) and not plan.writes and request.action != "rewind"
    return Offer(request, plan, listing, sentences([headed(heading, effect), *said]), needs_choice)


def carry_out(checkpoints: Checkpoints, session: str | None, offered: Offer) -> Outcome:
    plan = offered.plan
    was_interrupted = _undoes_an_interruption(checkpoints, plan)
    restored = checkpoints.apply(plan)
    said = [messages.outcome(restored._replace(skipped={}), plan, undo_keys="u u"), *_skipped(restored.skipped.items())]
    if was_interrupted and not (restored.safety or restored.skipped):
        cleared = _("The {operation} no longer counts as interrupted.")
        said.append(cleared.format(operation=messages.operation_name_at(checkpoints, plan.target)))
    if offered.request.action == "restore" and restored.safety and not plan.is_partial:
        said.append(_rewind_advice(checkpoints, session, plan.target))
    return Outcome(sentences(said).strip(), restored.safety, not restored.skipped)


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


def _conflict_choices(files: list[Change], request: Request) -> str:
    conflicts = [change for change in files if change.status == "conflict"]
    said = [_("In conflict: {files}.").format(files=names([change.path for change in conflicts], _NAMES_SHOWN))]
    said.append(_("Press l to leave those files out."))
    if not request.markers and any(change.clashes for change in conflicts):
        said.append(_("Press m to write conflict markers."))
    return sentences(said)


def _written(files: list[Change]) -> str:
    """The files that were edited by hand come first, since the user is the least likely to expect them."""
    written = sorted((change for change in files if change.is_written), key=lambda change: not change.outside)
    parts = [
        text.format(files=names([change.path + "/" * change.is_folder for change in some], _NAMES_SHOWN))
        for text, some in (
            (_("put back {files}"), [change for change in written if change.status != "deleted"]),
            (_("delete {files}"), [change for change in written if change.status == "deleted"]),
        )
        if some
    ]
    if edited := sum(change.outside for change in written):
        parts.append(_("{count} edited outside a turn").format(count=edited))
    return _("{sentence}.").format(sentence=" · ".join(parts))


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
    return advice.format(turn=first.turn, prompt=shortened(row_words.title(first), 60))
