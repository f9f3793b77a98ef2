"""What is said about a review: how much there is, what a keep did, and the message that the comments make."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import inert, names, quote, sentences
from dsh_tui_checkpoints.presenting import file_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Change, Comment, Kept

_NAMES_SHOWN = 3


def to_review(changes: list[Change], *, counted: bool = True) -> str:
    """`counted` says that all of them have their line counts."""
    if not changes:
        return _("Nothing to review")
    totals = f" {file_words.line_totals(changes)}" if counted else ""
    return _("To review: {files}").format(files=file_words.count(len(changes)) + totals)


def kept(result: Kept) -> str:
    if not result.paths:
        return _(
            "Nothing was kept: this is reviewed already, or can only be kept with the earlier turn that it builds on."
        )
    return _("Kept the changes to {files}.").format(files=names(result.paths, _NAMES_SHOWN))


def taken_back(result: Kept) -> str:
    said = [_("To review again: {files}.").format(files=names(result.paths, _NAMES_SHOWN))] if result.paths else []
    said += [_("Deleted since: {files}.").format(files=names(result.gone, _NAMES_SHOWN))] if result.gone else []
    return sentences(said) or _("The keep is taken back, but none of its changes is still there.")


def comment_count(number: int) -> str:
    return ngettext("{count} comment", "{count} comments", number).format(count=number)


def place_of(comment: Comment) -> str:
    path, last = quote(comment.path), comment.line + len(comment.quoted) - 1
    if not comment.quoted:
        return path
    if comment.removed:
        return _("{path}:{line} (removed lines)").format(path=path, line=comment.line)
    return f"{path}:{comment.line}" + f"-{last}" * (last > comment.line)


def message(comments: Sequence[Comment]) -> str:
    """All the comments as one message to the agent. It is inert, but for its line ends."""
    parts = [_("Review comments on your changes:")]
    for number, comment in enumerate(comments, 1):
        quoted = (f"> {inert(line)}".rstrip() for line in comment.quoted)
        parts.append("\n".join([f"{number}. {place_of(comment)}", *quoted, *map(inert, comment.text.splitlines())]))
    return "\n\n".join(parts)
