"""Ties the comments that wait in the store to the lines of a diff."""

import os

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Reviewer, located
from dsh_tui_checkpoints.host.page.diffs import FileSides
from dsh_tui_checkpoints.host.page.review_forms import CommentRequest, WaitingComment
from dsh_tui_checkpoints.presenting import review_words


def add(reviewer: Reviewer, path: str, sides: FileSides, request: CommentRequest) -> None:
    old, new = request.old, request.new
    removing = [edit for edits in sides.hunks for edit in edits if old and edit.start < old <= edit.end]
    if new and new <= len(sides.new):
        reviewer.comments.add(path, new, [sides.new[new - 1]], request.text)
    elif old and removing:
        reviewer.comments.add(path, removing[0].new_start + 1, [sides.old[old - 1]], request.text, removed=True)
    elif old is None and new is None:
        reviewer.comments.add(path, 0, [], request.text)
    else:
        raise CheckpointError("bad-request", _("That file has no such line. Open the review again."))


def listed(reviewer: Reviewer, path: str | None, sides: FileSides | None) -> list[WaitingComment]:
    """All that wait. Those about `path` are looked up in its `sides`, since lines move as the file changes."""
    found = []
    for comment in reviewer.comments.waiting():
        is_here = os.fsdecode(comment.path) == path
        at = located(comment, sides.old if comment.removed else sides.new) if sides and is_here else None
        old, new = (None, None) if at is None else (at.line, None) if comment.removed else (None, at.line)
        found.append(WaitingComment(comment.number, review_words.place_of(comment), comment.text, old, new))
    return found
