"""What a plan's dialog promises, and what it reports afterwards. Each sentence follows from the plan's files."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.checkpoints import Change, Checkpoints, Plan, Restored
from dsh_tui_checkpoints.host.page.forms import Outcome
from dsh_tui_checkpoints.host.turn_operations import UndoId
from dsh_tui_checkpoints.presenting import file_words

_NAMED = 5


def _names(changes: list[Change]) -> str:
    return names([change.path for change in changes], _NAMED)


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
    # The plan of a reject has a warning of its own for these.
    by_hand = [change for change in ticked if change.outside and plan.action != "reject"]
    contested = [change for change in ticked if any(origin.is_contested for origin in change.origins)]
    risks = (
        (by_hand, _("Edits made outside any turn go too, in {files}.")),
        (contested, _("Changes that may be another session's or your own go too, in {files}.")),
    )
    warnings = [text.format(files=_names(some)) for some, text in risks if some]
    # A plan's own warnings say that a checkpoint may hold more than its turn did.
    if plan.action != "revert" or not ticked or warnings or plan.warnings or marked:
        return [], warnings
    # Only a file tool says what it writes. Whatever else changed while a command ran counts as that command's work.
    unsure = [each for each in ticked if not each.origins or any(origin.call.paths is None for origin in each.origins)]
    if unsure:
        text = _("Later turns stay. An edit that you made to {files} while the turn's command was running goes too.")
        return [text.format(files=_names(unsure))], []
    return [_("Later turns and your own edits stay.")], []


def conflict_question(conflicts: list[Change]) -> str:
    text = ngettext(
        "{files} was changed again in the same place. Choose what to do with it:",
        "{files} were changed again in the same places. Choose what to do with them:",
        len(conflicts),
    )
    return text.format(files=_names(conflicts))


def _why_left(change: Change, restored: Restored) -> str:
    if change.status == "conflict" or change.lost:
        return "; ".join(file_words.notes(replace(change, origins=()), planned=False))
    if reason := restored.skipped.get(change.path) or change.reason:
        return file_words.reason(reason)
    return _("not selected")


def outcome(
    checkpoints: Checkpoints,
    session: str,
    plan: Plan,
    restored: Restored,
    *,
    marked: Collection[str] = (),
    rejects: bool = False,
) -> Outcome:
    """`plan` is the whole plan as it was shown, so that what the user left out is named too."""
    written = set(restored.written)
    wanted = [change for change in plan.preview.files if change.status not in ("kept", "refs")]
    done = [change for change in wanted if change.path in written]
    left: dict[str, list[Change]] = defaultdict(list)
    for change in wanted:
        if change.path not in written:
            left[_why_left(change, restored)].append(change)
    with_markers = [change for change in done if change.path in marked]
    clean = [change for change in done if change.path not in marked]
    complete = not (left or with_markers)
    if plan.action == "undo":
        headline = _("The restore was undone.") if complete else _("The restore was undone only in part.")
    elif rejects:
        headline = _("Rejected.") if complete else _("Rejected in part.")
    else:
        headline = _("Restored.") if complete else _("Restored in part.")
    if plan.action in ("undo", "restore"):
        did_not = _("Not put back: {files}.")
        groups = [
            (_("Put back: {files}."), [change for change in clean if change.status != "deleted"]),
            (_("Deleted: {files}."), [change for change in clean if change.status == "deleted"]),
        ]
    else:
        did_not, groups = _("Not taken out: {files}."), [(_("Taken out: {files}."), clean)]
    groups.append((_("Conflict markers are in {files}; resolve them by hand."), with_markers))
    said = [headline if restored.safety else _("Nothing was written.")]
    said += [text.format(files=_names(some)) for text, some in groups if some]
    if left:
        said.append(did_not.format(files="; ".join(f"{_names(some)} ({why})" for why, some in left.items())))
    if restored.safety is None:
        return Outcome(" ".join(said), complete, None, None)
    return Outcome(
        " ".join(said), complete, restored.safety.number, str(UndoId.of(checkpoints, session, restored.safety))
    )


def cannot_be_marked(plan: Plan) -> str:
    text = _("Conflict markers cannot go into {files}, so nothing is written there.")
    return text.format(files=names(sorted(plan.conflicts), _NAMED))
