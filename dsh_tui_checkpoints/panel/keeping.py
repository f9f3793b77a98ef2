"""Keeps what has the focus, and stores comments. It runs off the main thread, and knows nothing of widgets."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints, Comment, Review, Reviewer
from dsh_tui_checkpoints.panel.file_listing import FileListing, work_name, work_of
from dsh_tui_checkpoints.panel.focus import Focus
from dsh_tui_checkpoints.presenting import review_words


class KeepOutcome(NamedTuple):
    """`listing` is the review without what was kept, if it was the review that the user kept from."""

    text: str
    number: int | None
    """Of the keep, if there was anything to keep."""
    listing: FileListing | None = None


def keep(checkpoints: Checkpoints, reviewer: Reviewer, focus: Focus) -> KeepOutcome:
    _level, row, listing, picks, name, _hunk = focus
    changes, work = (listing.changes, listing.work) if listing else (None, None)
    if focus.mode == "since" and picks is None and row and row.turn_start:
        changes = (work := work_of(checkpoints, row)).changes()
    if changes is None or not (work or isinstance(changes, Review)):
        raise CheckpointError("bad-request", _("Changes are kept on the row “now”, or on a turn's ● row."))
    kept = reviewer.keep(changes.picks() if picks is None else picks, work)
    if not kept.paths:
        return KeepOutcome(review_words.kept(kept) if work else review_words.to_review([]), None)
    name = name or (work_name(work) if work else _("all that was unreviewed"))
    revised = replace(listing, changes=changes.revised(kept.files)) if listing and isinstance(changes, Review) else None
    return KeepOutcome(_("Kept {what}. O takes that back.").format(what=name), kept.number, revised)


def comment(reviewer: Reviewer, draft: Comment, text: str) -> list[Comment]:
    """Add the draft, or change or delete the comment that it stands for. Gives all that wait."""
    if draft.number:
        reviewer.comments.edit(draft.number, text)
    else:
        reviewer.comments.add(os.fsdecode(draft.path), draft.line, draft.quoted, text, removed=draft.removed)
    return reviewer.comments.waiting()


def hand_over(reviewer: Reviewer, comments: Iterable[Comment]) -> list[Comment]:
    """Gives those that still wait."""
    reviewer.comments.remove(comment.number for comment in comments)
    return reviewer.comments.waiting()
