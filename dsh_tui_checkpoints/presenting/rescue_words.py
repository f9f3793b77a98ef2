"""What is said about rescued files and lost refs. Only names are ever shown."""

import os
import shlex

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, names
from dsh_tui_checkpoints.checkpoints import Change, RefChange

_STASH, _BRANCHES, _TAGS = "refs/stash", "refs/heads/", "refs/tags/"


def _short(name: str) -> str:
    return inert(name.removeprefix(_BRANCHES).removeprefix(_TAGS).removeprefix("refs/"))


def _command(ref: RefChange) -> str:
    """The git command that brings a lost ref back.

    A branch that still exists gets a new name, so nothing else is lost.
    """
    folder = os.fsdecode(ref.repository).removesuffix(".git").rstrip("/")
    name = ref.name.removeprefix(_BRANCHES).removeprefix(_TAGS)
    name = f"{name.replace('HEAD', 'detached')}-{ref.commit[:7]}" if ref.replaced or ref.name == "HEAD" else name
    action = ["stash", "store"] if ref.name == _STASH else ["tag" if ref.name.startswith(_TAGS) else "branch", name]
    return inert(shlex.join(["git", *(["-C", folder] if folder else []), *action, ref.commit]))


def ref_note(ref: RefChange, *, is_kept: bool) -> str:
    """With `is_kept`, the repository as it was before is among the rescued."""
    name = _short(ref.name)
    if ref.kind != "lost":
        texts = {
            "committed": _("made commits on {name}"),
            "switched": _("switched to {name}"),
            "moved": _("moved {name}"),
        }
        return texts[ref.kind].format(name=name)
    if not ref.missing:
        text = _("lost {name} at {commit}; `{command}` brings it back")
    elif is_kept:
        text = _(
            "lost {name} at {commit}, which this repository no longer has; `dsh-checkpoints rescue` has the former one"
        )
    else:
        text = _("lost {name} at {commit}, which this repository no longer has")
    return text.format(name=name, commit=ref.commit[:10], command=_command(ref))


def _paths(changes: list[Change]) -> str:
    return names([change.path + "/" * change.is_folder for change in changes], 3)


def turn_notes(changes: list[Change]) -> list[str]:
    """What a turn did outside the checkpoints, in a few words each."""
    groups = (
        (_("rescued: {paths}"), [each for each in changes if each.rescued and not each.refs]),
        (_("lost: {paths}"), [each for each in changes if each.lost not in ("", "not-guarded")]),
        (_("not saved: {paths}"), [each for each in changes if each.status == "skipped" or each.lost == "not-guarded"]),
    )
    refs = [ref_note(ref, is_kept=each.rescued) for each in changes for ref in each.refs]
    return [text.format(paths=_paths(some)) for text, some in groups if some] + refs[:3] + ["…"] * (len(refs) > 3)


def notice(changes: list[Change], row_id: str) -> str | None:
    """`notice_with`, for the command line."""
    return notice_with(changes, _("`dsh-checkpoints revert {id}` brings it back.").format(id=row_id))


def notice_with(changes: list[Change], way_back: str) -> str | None:
    """One line for a call that has just deleted guarded files or lost commits. Routine work gets none.

    `way_back` is the sentence that says how this front end brings rescued files back.
    """
    deleted = [each for each in changes if each.status == "deleted" and each.lost not in ("not-guarded", "excluded")]
    said = []
    if kept := [each for each in deleted if each.rescued]:
        text = _("The agent deleted {paths}. Rescued: {way_back}")
        said.append(text.format(paths=_paths(kept), way_back=way_back))
    if lost := [each for each in deleted if each.lost]:
        said.append(_("The agent deleted {paths}, which could not be rescued.").format(paths=_paths(lost)))
    if refs := [(ref, each.rescued) for each in changes for ref in each.refs if ref.orphaned]:
        first = ref_note(refs[0][0], is_kept=refs[0][1])
        said.append(_("The agent {what}.").format(what=first) + (f" (+{len(refs) - 1})" if refs[1:] else ""))
    return " ".join(said) or None
