"""What is said about a changed file, and about a list of them."""

import stat
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import first_line, quote, shortened
from dsh_tui_checkpoints.base.types import SkipReason
from dsh_tui_checkpoints.presenting import rescue_words
from dsh_tui_checkpoints.presenting.row_words import operation_name

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Call, Change, Origin

LETTERS = {
    "added": "A",
    "deleted": "D",
    "modified": "M",
    "renamed": "R",
    "mode": "M",
    "skipped": "!",
    "conflict": "C",
    "kept": "=",
    "refs": "G",
}


def count(number: int) -> str:
    return ngettext("{count} file", "{count} files", number).format(count=number)


def reason(code: SkipReason) -> str:
    texts: dict[SkipReason, str] = {
        "ignored": _("ignored, so not saved"),
        "off-limits": _("version control or dsh's own folder"),
        "too-large": _("over maxFileBytes, so not restorable"),
        "over-limit": _("past maxWorkspaceFiles or maxWorkspaceBytes, so not saved"),
        "unreadable": _("unreadable, so not saved"),
        "placeholder": _("only in the cloud, so not saved"),
        "special": _("a socket, pipe or device, which is never saved or replaced"),
        "forgotten": _("forgotten on request"),
        "blocked": _("something that has to stay is in its place"),
        "conflict": _("conflicts with later changes"),
        "changed": _("changed since"),
        "denied": _("the system refused the write"),
        "in-use": _("a running program is writing it; stop that program to put it back"),
        "database-in-use": _("a running program has this database open; stop that program to put it back"),
        "database": _("the database's -wal or -journal file cannot go back with it"),
        "overlap": _("another session's tool may have written it"),
        "after-turn": _("last changed after the turn had ended"),
        "lost-refs": _("a repository that exists is never written"),
        "unignored": _("no ignore rule covers it now, so the next checkpoint would store it"),
        "over-budget": _("past rescueBytes, so it had no protective copy"),
        "no-room": _("the disk had no room for a copy"),
        "excluded": _("excluded by .checkpointignore or forget, so never copied"),
        "not-guarded": _("not guarded, since a command makes it again"),
        "expired": _("its rescued copy has expired, or was pruned"),
        "moved": _("it looks like a file that the turn made, moved here since"),
    }
    return texts.get(code, code)


def call_name(call: Call) -> str:
    return f"{first_line(call.tool)}: {shortened(call.summary, 60)}".removesuffix(": ") if call.tool else ""


def origin(source: Origin) -> str:
    doubt = {
        "coarse": _("doubtful: the turn's steps are not known"),
        "overlap": _("doubtful: another turn's tool ran at the same time"),
        "after-turn": _("doubtful: changed after the turn had ended"),
    }.get(source.doubt)
    call = call_name(source.call)
    return f"{doubt} ({call})" if doubt and call else doubt or call


def path_of(change: Change) -> str:
    path = quote(change.path + "/" if change.is_folder else change.path)
    return f"{quote(change.old_path)} → {path}" if change.old_path else path


def name_or_mode(change: Change) -> str:
    """What has changed about a file apart from its lines."""
    has_new_mode = change.old and change.new and change.old.mode != change.new.mode
    if change.old_path:
        return _("the new name and mode") if has_new_mode else _("the new name")
    return _("the new mode")


def _changed_since_rescue(change: Change) -> str:
    text = _("changed since; `dsh-checkpoints rescue {id} --to DIR` gives the old bytes")
    return text.format(id=rescue_words.id_to_copy_out(change))


def _causes_of_conflict(change: Change) -> list[str]:
    said = []
    if change.turns:
        said.append(_("conflicts with turn {turns}").format(turns=", ".join(map(str, change.turns))))
    if change.outside:
        said.append(_("conflicts with an edit outside any turn"))
    if change.operation:
        said.append(_("conflicts with the {operation}").format(operation=operation_name(change.operation)))
    if not said and change.rescued:
        said.append(_changed_since_rescue(change))
    return said or [reason("conflict")]


def _why_it_stays(change: Change) -> str:
    texts = {
        "ignored": _("stays as it is: no checkpoint holds it, and nothing in it was destroyed"),
        "not-guarded": _("not brought back: a command makes it again"),
        "off-limits": _("stays: undo never removes a repository"),
    }
    return texts.get(change.reason, _("kept: changed during the turn, but not by its tools"))


def _fate(change: Change, *, planned: bool) -> list[str]:
    """What became of a path, or will, where its letter alone does not say."""
    if change.lost:
        why = reason(change.lost)
        return [why if change.lost == "not-guarded" else _("lost: {reason}").format(reason=why)]
    if change.refs:
        return rescue_words.ref_notes(change) + [_("the repository stays as it is")] * (change.status == "kept")
    if change.status == "kept":
        return [_why_it_stays(change)]
    if change.rescued and change.reason == "ignored":
        return [_("destroyed by a tool call; its content is never shown")]
    if change.rescued and change.reason in ("blocked", "changed"):
        return [_("skipped: {reason}").format(reason=_changed_since_rescue(change))]
    if change.reason:
        skipped = _("left unless you pick it: {reason}") if change.optional else _("skipped: {reason}")
        return [skipped.format(reason=reason(change.reason))]
    if change.status == "conflict":
        return _causes_of_conflict(change)
    if change.status == "deleted":
        return [_("will be deleted") if planned else _("deleted")]
    return []


def notes(change: Change, *, planned: bool, calls: bool = True) -> list[str]:
    """All that there is to say about a change, beyond its path and line counts. Doubt is said even without `calls`."""
    old, new = change.old, change.new
    said = []
    if change.outside and change.is_written:
        said.append(_("edited outside a turn"))
    if change.edited == "others":
        said.append(_("also edited by hand or by another session"))
    if change.rescued and not change.refs:
        said.append(_("rescued"))
    said += _fate(change, planned=planned)
    if change.optional and not new:
        said.append(_("picking it deletes it"))
    if change.binary:
        said.append(_("binary"))
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        said.append(_("becomes a symlink") if stat.S_ISLNK(new.mode) else _("becomes a file"))
    elif old and new and old.mode != new.mode:
        said.append(_("mode {old:o} → {new:o}").format(old=stat.S_IMODE(old.mode), new=stat.S_IMODE(new.mode)))
    origins = sorted(
        (each for each in change.origins if calls or each.is_doubtful), key=lambda each: not each.is_doubtful
    )
    sources = list(dict.fromkeys(map(origin, origins)))
    return said + sources[:3] + ["…"] * (len(sources) > 3)


def line_totals(changes: list[Change]) -> str:
    added, removed = sum(change.added or 0 for change in changes), sum(change.removed or 0 for change in changes)
    return f"+{added} −{removed}"


def summary(changes: list[Change], *, counted: bool = True) -> str:
    return " · ".join(summary_parts(changes, counted=counted))


def summary_parts(changes: list[Change], *, counted: bool) -> list[str]:
    """The number of files comes first, and then how many there are of each kind that needs attention."""
    written = [change for change in changes if change.is_written]
    folders = sum(change.is_folder for change in written)
    skipped = sum(change.status == "skipped" and not (change.lost or change.refs) for change in changes)
    files = count(len(written) - folders)
    has_lines = counted and any(change.has_content for change in written)
    parts = [f"{files} {line_totals(written)}" if has_lines else files]
    for number, text in (
        (folders, ngettext("{count} folder", "{count} folders", folders)),
        (sum(change.status == "deleted" for change in written), _("{count} deleted")),
        (sum(change.outside for change in written), _("{count} edited outside a turn")),
        (sum(change.rescued and not change.refs for change in changes), _("{count} rescued")),
        (sum(bool(change.lost) for change in changes), _("{count} lost")),
        (skipped, _("{count} skipped")),
        (sum(change.status == "conflict" for change in changes), _("{count} in conflict")),
    ):
        parts += [text.format(count=number)] * bool(number)
    return parts
