"""What is said about rescued files and lost refs. Only names are ever shown."""

import os
import re
import shlex
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import clauses, inert, names, sentences
from dsh_tui_checkpoints.base.types import DATABASE_COMPANIONS
from dsh_tui_checkpoints.logbook import row_id

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Change, RefChange

_MOST_SHOWN = 3


def _short(name: str) -> str:
    return re.sub(r"^refs/(heads/|tags/)?", "", name)


def _described(ref: RefChange) -> str:
    texts = {
        "branch": _("branch {name}"),
        "tag": _("tag {name}"),
        "stash": _("a stash"),
        "detached": _("a detached HEAD"),
        "other": _("ref {name}"),
    }
    return texts[ref.sort].format(name=inert(_short(ref.name)))


def _command(ref: RefChange) -> str:
    """The git command that brings a lost ref back, when it is run in the workspace."""
    folder = os.fsdecode(ref.repository).removesuffix(".git").rstrip("/")
    if ref.sort == "stash":
        action = ["stash", "store"]
    else:
        action = ["tag" if ref.sort == "tag" else "branch", _short(ref.name_to_restore)]
    return inert(shlex.join(["git", *(["-C", folder] if folder else []), *action, ref.commit]))


def _ref_note(ref: RefChange) -> str:
    if ref.kind == "lost" and ref.missing:
        text = _("lost {ref} at {commit}, which this repository no longer has")
    elif ref.kind == "lost" and ref.replaced and ref.sort == "branch":
        text = _("lost the former tip of {ref}, {commit}; `{command}` brings it back")
    elif ref.kind == "lost":
        text = _("lost {ref} at {commit}; `{command}` brings it back")
    elif ref.kind == "moved":
        text = _("made a stash") if ref.sort == "stash" else _("updated {ref}")
    else:
        text = _("made commits on {ref}") if ref.kind == "committed" else _("switched to {ref}")
    return text.format(ref=_described(ref), commit=ref.commit[:10], command=_command(ref))


def id_to_copy_out(change: Change) -> str:
    return row_id(change.rescue_row)


def _former_repository(change: Change) -> list[str]:
    """Where to find the commits that a repository no longer has, if its former state was kept."""
    if change.rescued and any(ref.missing for ref in change.refs):
        return [
            _("`dsh-checkpoints rescue {id} --to DIR` writes the former repository").format(id=id_to_copy_out(change))
        ]
    return []


def _abridged(notes: list[str]) -> list[str]:
    return notes if len(notes) <= _MOST_SHOWN else [*notes[:_MOST_SHOWN], "…"]


def ref_notes(change: Change) -> list[str]:
    """Every ref that a repository lost, and then the first few other things that happened to its refs."""
    lost = [_ref_note(ref) for ref in change.refs if ref.kind == "lost"]
    others = dict.fromkeys(_ref_note(ref) for ref in change.refs if ref.kind != "lost")
    return [*lost, *_former_repository(change), *_abridged(list(others))]


def _paths(changes: list[Change]) -> str:
    return names([change.path + "/" * change.is_folder for change in changes], _MOST_SHOWN)


def turn_notes(changes: list[Change]) -> list[str]:
    """What a turn did outside the checkpoints, in a few words each."""
    groups = (
        (_("rescued: {paths}"), [each for each in changes if each.rescued and not each.refs]),
        (_("lost: {paths}"), [each for each in changes if each.lost not in ("", "not-guarded")]),
        (_("not saved: {paths}"), [each for each in changes if each.status == "skipped" or each.lost == "not-guarded"]),
    )
    refs = [note for each in changes for note in ref_notes(each)]
    return [text.format(paths=_paths(some)) for text, some in groups if some] + _abridged(refs)


def _goes_routinely(change: Change) -> bool:
    """A build deletes its own output, and SQLite deletes its logs whenever a database is closed."""
    return change.lost == "not-guarded" or os.fsencode(change.path).endswith(DATABASE_COMPANIONS)


def notice(changes: list[Change], turn_id: str) -> str | None:
    """`notice_with`, for the command line."""
    return notice_with(changes, _("`dsh-checkpoints revert {id}` brings it back.").format(id=turn_id))


def notice_with(changes: list[Change], way_back: str) -> str | None:
    """One line for a call that has just deleted guarded files or lost commits. Routine work gets none.

    `way_back` is the sentence that says how this front end brings rescued files back.
    """
    deleted = [each for each in changes if each.status == "deleted" and not _goes_routinely(each)]
    said = []
    if kept := [each for each in deleted if each.rescued]:
        text = _("The agent deleted {paths}. Rescued: {way_back}")
        said.append(text.format(paths=_paths(kept), way_back=way_back))
    if lost := [each for each in deleted if each.lost]:
        said.append(_("The agent deleted {paths}, which could not be rescued.").format(paths=_paths(lost)))
    if orphans := [(ref, each) for each in changes for ref in each.refs if ref.orphaned]:
        ref, change = orphans[0]
        what = clauses([_ref_note(ref), *_former_repository(change)])
        said.append(_("The agent {what}.").format(what=what))
        if more := len(orphans) - 1:
            said.append(_("`dsh-checkpoints rescue` lists {count} more.").format(count=more))
    return sentences(said) or None
