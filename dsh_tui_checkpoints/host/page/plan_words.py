"""What a plan's dialog promises, and what it reports afterwards. Each sentence follows from the plan's files."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import clauses, names, sentences
from dsh_tui_checkpoints.checkpoints import Change, Checkpoints, Plan, Restored
from dsh_tui_checkpoints.host.page import listing
from dsh_tui_checkpoints.host.page.forms import Outcome
from dsh_tui_checkpoints.host.turn_operations import UndoId
from dsh_tui_checkpoints.presenting import file_words

_NAMED = 5


def _names(changes: list[Change]) -> str:
    return listing.named(changes, _NAMED)


def wanted(plan: Plan) -> list[Change]:
    """What a plan would write if nothing stood in its way."""
    return [change for change in plan.preview.files if change.status not in ("kept", "refs")]


def is_contested(change: Change) -> bool:
    return any(origin.is_contested for origin in change.origins)


def selected(ticked: list[Change], offered: list[Change]) -> str:
    """A folder is an item of a plan only if it is empty or its mode changes. It is no file, so it is counted apart."""
    folders, all_folders = (sum(change.is_folder for change in some) for some in (ticked, offered))
    files, all_files = len(ticked) - folders, len(offered) - all_folders
    parts = []
    if all_files:
        text = ngettext("{count} of {total} file selected", "{count} of {total} files selected", all_files)
        parts.append(text.format(count=files, total=all_files))
    if all_folders:
        text = ngettext("{count} of {total} folder selected", "{count} of {total} folders selected", all_folders)
        parts.append(text.format(count=folders, total=all_folders))
    return " · ".join(parts)


def promises(plan: Plan, ticked: list[Change], *, marked: bool) -> tuple[list[str], list[str]]:
    """What is safe to say about other people's work in the `ticked` files, and then the warnings about it."""
    by_hand = [change for change in ticked if change.outside]
    deleted = [change for change in by_hand if change.status == "deleted"]
    # The plan of a reject has a warning of its own for these.
    edited = [change for change in by_hand if change.status != "deleted" and plan.action != "reject"]
    contested = list(filter(is_contested, ticked))
    risks = (
        (deleted, _("This deletes {files}, which you or another program made or edited outside any turn.")),
        (edited, _("Edits made outside any turn go too, in {files}.")),
        (contested, _("Changes that may be another session's or your own go too, in {files}.")),
    )
    warnings = [text.format(files=_names(some)) for some, text in risks if some]
    # A plan's own warnings say that a checkpoint may hold more than its turn did.
    if plan.action != "revert" or not ticked or warnings or plan.warnings or marked:
        return [], warnings
    # Only a file tool says what it writes. Whatever else changed while a command ran counts as that command's work.
    if any(not each.origins or any(origin.call.paths is None for origin in each.origins) for each in ticked):
        return [_("Later turns stay. If you edited these files while the turn's command ran, those edits go too.")], []
    return [_("Later turns and your own edits stay.")], []


def conflict_question(conflicts: list[Change]) -> str:
    text = ngettext(
        "{files} was changed again in the same place. Choose what to do with it:",
        "{files} were changed again in the same places. Choose what to do with them:",
        len(conflicts),
    )
    return text.format(files=_names(conflicts))


def _why_left(change: Change, restored: Restored) -> str | None:
    """Gives None for a file that the user unticked."""
    if change.status == "conflict" or change.lost:
        return clauses(file_words.notes(replace(change, origins=()), planned=False))
    reason = restored.skipped.get(change.path) or change.reason
    return file_words.reason(reason) if reason else None


def _headline(plan: Plan, *, complete: bool, rejects: bool) -> str:
    if plan.action == "undo":
        return _("The restore was undone.") if complete else _("The restore was undone only in part.")
    if rejects:
        return _("Rejected.") if complete else _("Rejected in part.")
    return _("Restored.") if complete else _("Restored in part.")


def _what_was_written(done: list[Change], marked: Collection[str]) -> list[str]:
    clean = [change for change in done if change.path not in marked]
    groups = [
        (_("Put back: {files}."), [each for each in clean if each.status != "deleted" and not each.old_path]),
        (_("Deleted: {files}."), [each for each in clean if each.status == "deleted"]),
        (_("Moved back: {files}."), [each for each in clean if each.old_path]),
        (_("Conflict markers are in {files}; resolve them by hand."), [each for each in done if each.path in marked]),
    ]
    return [text.format(files=_names(some)) for text, some in groups if some]


def outcome(
    checkpoints: Checkpoints,
    session: str,
    plan: Plan,
    restored: Restored,
    *,
    marked: Collection[str] = (),
    rejects: bool = False,
    part: str | None = None,
) -> Outcome:
    """`plan` is the whole plan as it was shown, so that what the user left out is named too.

    `part` names the hunk that was rejected, where its file has others.
    """
    written = set(restored.written)
    done = [change for change in wanted(plan) if change.path in written]
    left: dict[str | None, list[Change]] = defaultdict(list)
    for change in wanted(plan):
        if change.path not in written:
            left[_why_left(change, restored)].append(change)
    complete = not any(left) and written.isdisjoint(marked)
    if restored.safety is None:
        said = [_("Nothing was written.")]
    elif part and complete:
        said = [_("Rejected one change to {files} ({part}).").format(files=_names(done), part=part)]
    else:
        said = [_headline(plan, complete=complete, rejects=rejects), *_what_was_written(done, marked)]
    if left:
        pattern = _("{files} ({reason})")
        reasons = (pattern.format(files=_names(some), reason=why or _("not selected")) for why, some in left.items())
        said.append(_("Left alone: {files}.").format(files=clauses(reasons)))
    to_undo = restored.safety
    if plan.action == "undo":
        to_undo = plan.target if left else None
        if "changed" in plan.skipped.values():
            said.append(_("To undo the rest, take out the later edits, then press Undo restore again."))
    return Outcome(
        text=sentences(said),
        complete=complete,
        operation=restored.safety.number if restored.safety else None,
        undo_id=str(UndoId.of(checkpoints, session, to_undo)) if to_undo else None,
    )


def cannot_be_marked(plan: Plan) -> str:
    text = _("Conflict markers cannot go into {files}, so nothing is written there.")
    return text.format(files=names(sorted(plan.conflicts), _NAMED))
