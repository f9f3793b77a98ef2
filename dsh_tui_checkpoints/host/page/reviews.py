"""The review dialog: one list of changes as the user was shown it, and keeping, rejecting and commenting in that."""

import stat
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import names, quote, unquote
from dsh_tui_checkpoints.checkpoints import NAME_AND_MODE, Change, ChangeList, Checkpoints, Pick, Turn
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.page import comments, listing
from dsh_tui_checkpoints.host.page.dialogs import Dialog
from dsh_tui_checkpoints.host.page.diffs import Allowance, FileSides
from dsh_tui_checkpoints.host.page.review_forms import (
    CommentRequest,
    KeepReply,
    ReviewedFile,
    ReviewItem,
    ReviewRequest,
    ReviewView,
    ShownFile,
    Target,
)
from dsh_tui_checkpoints.presenting import file_words, review_words

_MOST_TRACED = 20  # It takes a plan to tell what became of a hunk, so a file with more than this is not asked.


class _Item(NamedTuple):
    """A part of a file's change that can be kept or rejected by itself."""

    title: str
    hunks: list[list[Edit]]
    pick: Pick


def _has_content(change: Change) -> bool:
    """What no checkpoint holds cannot be reviewed, so a turn's list only names it."""
    return change.is_written and not (change.rescued or change.lost)


def _hunk_title(edits: list[Edit]) -> str:
    first, last = edits[0].new_start + 1, edits[-1].new_end
    return (
        _("Lines {first}-{last}").format(first=first, last=last)
        if last > first
        else _("Line {line}").format(line=first)
    )


def _items(changes: ChangeList, change: Change, sides: FileSides) -> list[_Item]:
    old, new = change.old, change.new
    if not _has_content(change):
        return []
    if not (old and new and stat.S_ISREG(old.mode) and stat.S_ISREG(new.mode) and sides.hunks):
        title = {"added": _("New file"), "deleted": _("Deleted file")}.get(change.status, _("Whole file"))
        return [_Item(title, sides.hunks, changes.pick(change))]
    items = [_Item(_hunk_title(edits), [edits], changes.pick(change, edits)) for edits in sides.hunks]
    if change.old_path or old.mode != new.mode:
        title = _("New name") if change.old_path else _("New mode")
        items.insert(0, _Item(title, [], changes.pick(change, [NAME_AND_MODE])))
    return items


class ShownReview:
    """The changes of `turn`, or without one all that is unreviewed. A keep or reject acts on what this holds."""

    def __init__(self, checkpoints: Checkpoints, session: str, turn: Turn | None, changes: ChangeList | None) -> None:
        """`changes` are the turn's, if they are known already."""
        self.session, self.checkpoints = session, checkpoints
        self._reviewer = checkpoints.reviewer(session)
        self._turn = turn
        self._changes = changes or (turn.changes() if turn else self._reviewer.changes())
        self._files = [change for change in self._changes.files if not change.refs]

    def _are_open(self, picks: list[Pick]) -> list[bool]:
        return self._reviewer.are_unreviewed(picks, self._turn) if self._turn and picks else [True] * len(picks)

    def _open_among(self, files: Iterable[Change]) -> list[Change]:
        picks = [self._changes.pick(change) for change in files if _has_content(change)]
        return [pick.change for pick, is_open in zip(picks, self._are_open(picks), strict=True) if is_open]

    def _first_open(self, files: list[Change]) -> Change | None:
        pages = (files[start : start + listing.PAGE_SIZE] for start in range(0, len(files), listing.PAGE_SIZE))
        return next((change for page in pages for change in self._open_among(page)), None)

    # Showing

    def _index_to_show(self, files: list[Change], request: ReviewRequest) -> int:
        if request.path is None:
            index = request.page * listing.PAGE_SIZE
        else:
            path = unquote(request.path)
            places = [index for index, change in enumerate(files) if change.path == path]
            index = places[0] if places else sum(change.path < path for change in files)
        if request.move_on and (change := self._first_open(files[index:] + files[:index])):
            return files.index(change)
        return min(index, len(files) - 1)

    def view(self, review_id: str, request: ReviewRequest) -> ReviewView:
        files = listing.matching(self._files, request.filter)
        index = self._index_to_show(files, request)
        page, paging = listing.one_page(files, "", max(index, 0) // listing.PAGE_SIZE)
        counted = listing.count_lines(self._changes, page)
        still_open = {change.path for change in self._open_among(page)}
        listed = [
            ReviewedFile(
                **listing.file_fields(each, file_words.notes(each, planned=False)), open=each.path in still_open
            )
            for each in page
        ]
        allowance, shown, sides = Allowance(self.checkpoints.settings.max_diff_bytes), None, None
        if files:
            sides = FileSides(self._changes, files[index])
            before, after = (quote(files[at].path) if 0 <= at < len(files) else None for at in (index - 1, index + 1))
            items = self._shown_items(files[index], sides, allowance)
            shown = ShownFile(listed[index - paging.first], self._notes(files[index], sides), items, before, after)
        return ReviewView(
            review_id=review_id,
            summary=self._summary(counted=counted),
            total=len(self._files),
            filter=request.filter,
            has_open=bool(still_open or self._first_open(files)),
            files=listed,
            paging=paging,
            shown=shown,
            comments=comments.listed(self._reviewer, files[index].path if files else None, sides),
            truncated=allowance.is_spent,
        )

    def _notes(self, change: Change, sides: FileSides) -> list[str]:
        if change.rescued and not change.lost:
            return [
                _("No checkpoint holds it, so it cannot be kept or rejected here. Undoing the turn brings it back.")
            ]
        return sides.notes

    def _summary(self, *, counted: bool) -> str:
        if self._turn is None:
            return review_words.to_review(self._files, counted=counted)
        return file_words.summary(self._files, counted=counted) if self._files else _("This turn changed no files.")

    def _shown_items(self, change: Change, sides: FileSides, allowance: Allowance) -> list[ReviewItem]:
        drawn = []
        for item in _items(self._changes, change, sides):
            if not allowance.is_spent:
                drawn.append((item, [line for edits in item.hunks for line in allowance.take(sides.lines_of(edits))]))
        are_open = self._are_open([item.pick for item, _lines in drawn])
        can_trace = are_open.count(False) <= _MOST_TRACED
        shown = []
        for (item, lines), is_open in zip(drawn, are_open, strict=True):
            state, can_reject = (None, True) if is_open else self._fate(item) if can_trace else (_("reviewed"), True)
            edited = change.is_edited_in(item.pick.edits)
            warning = _("also edited by hand or by another session") if edited else None
            shown.append(ReviewItem(item.title, lines, is_open, state, can_reject, warning))
        return shown

    def _fate(self, item: _Item) -> tuple[str, bool]:
        """What has become of a part of a turn that is not open, and whether any of it is left to reject."""
        assert self._turn
        plan = self.checkpoints.plan_take_out(self._turn, [item.pick])
        if plan.conflicts:
            return _("changed since"), True
        return (_("kept"), True) if plan.writes or plan.skipped else (_("taken out"), False)

    # Acting

    def _item(self, target: Target) -> tuple[_Item, str | None]:
        """The one item that is meant, and its title if its file has others."""
        change = previews.change_named(self._files, target.path) if target.path else None
        items = _items(self._changes, change, FileSides(self._changes, change)) if change else []
        if target.item is None or target.item >= len(items):
            raise CheckpointError("bad-request", _("That file has no such hunk. Open the review again."))
        return items[target.item], items[target.item].title if len(items) > 1 else None

    def _picks(self, target: Target, *, by_hunk: bool) -> tuple[list[Pick], str | None]:
        """What is meant, and its title if it is only a part of a file's change."""
        if target.item is not None:
            item, part = self._item(target)
            return [item.pick], part
        if target.path is not None:
            return self._picks_in([previews.change_named(self._files, target.path)], by_hunk=by_hunk), None
        return self._picks_in(listing.matching(self._files, target.filter), by_hunk=by_hunk), None

    def _picks_in(self, files: list[Change], *, by_hunk: bool) -> list[Pick]:
        """With `by_hunk`, a file stands only for its open items, so that what was kept in it is not picked."""
        if not by_hunk:
            return [self._changes.pick(change) for change in files if _has_content(change)]
        parts = [item.pick for each in files for item in _items(self._changes, each, FileSides(self._changes, each))]
        joined: dict[str, Pick] = {}
        for pick, is_open in zip(parts, self._are_open(parts), strict=True):
            if is_open and (earlier := joined.setdefault(pick.change.path, pick)).edits and pick.edits:
                joined[pick.change.path] = pick._replace(edits=earlier.edits | pick.edits)
        return list(joined.values())

    def keep(self, target: Target) -> KeepReply:
        picks, part = self._picks(target, by_hunk=False)
        kept = self._reviewer.keep(picks, self._turn)
        if part and kept.paths:
            text = _("Kept one change to {files} ({part}).")
            return KeepReply(text.format(files=names(kept.paths), part=part), kept.number)
        return KeepReply(review_words.kept(kept), kept.number)

    def reject(self, target: Target) -> Dialog:
        picks, part = self._picks(target, by_hunk=self._turn is not None)
        dialog = partial(Dialog, self.checkpoints, self.session, rejects=True, part=part)
        if self._turn is None:
            about = _("The unreviewed changes in the selected files are taken out.")
            return dialog(self._reviewer.plan_reject(picks), about)
        about = _("The rejected changes of turn {turn} are taken out of the selected files.")
        make = partial(self.checkpoints.plan_take_out, self._turn, picks)
        about = about.format(turn=self._turn.first.turn)
        return dialog(make(), about, with_markers=partial(make, markers=True))

    def comment(self, request: CommentRequest) -> None:
        change = previews.change_named(self._files, request.path)
        comments.add(self._reviewer, change.path, FileSides(self._changes, change), request)
