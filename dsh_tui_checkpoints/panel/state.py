"""All that the panel shows, and the only place where it changes. It knows nothing of widgets, threads or the disk.

Keys and clicks call its methods. `Jobs` reads what its queries ask for, and hands the results to the `show_` methods.
The widgets are drawn from its fields and its parts, which nothing outside the state changes.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Comment, Kept, Reviewer
from dsh_tui_checkpoints.panel import focus, keeping
from dsh_tui_checkpoints.panel.browsing import Browsing, Notice
from dsh_tui_checkpoints.panel.focus import Focus
from dsh_tui_checkpoints.panel.keeping import KeepOutcome
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.panel.row_cursor import RowCursor
from dsh_tui_checkpoints.panel.writing import Action, Outcome, Request
from dsh_tui_checkpoints.presenting import messages, review_words


class Errand(NamedTuple):
    """A short change to the store. `Jobs` calls `run` off the main thread, and then `done` with the result."""

    run: Callable[[Checkpoints, Reviewer], Any]
    done: Callable[[Any], None]


class PanelState(Browsing):
    """Adds saving, commenting, keeping and writing."""

    def __init__(self, session: str | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(session, clock)
        self.draft = Comment(0)
        """The comment that is being typed. Its number is 0 if it is a new one."""
        self.message: tuple[Comment, ...] = ()
        """The comments that the user is being asked to send."""
        self.errand: Errand | None = None
        self._settled: dict[tuple[str, int | None], Focus] = {}
        """What each keep and each write was about, by the number of the keep or of the safety row."""
        self.keeps = 0
        """A list that was being read while this went up is out of date."""
        self.last_outcome = ""
        self.rewind_to: Checkpoint | None = None
        self.comments_to_send: tuple[Comment, ...] = ()

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self.errand is not None

    # Typing

    def comment_or_compare(self) -> None:
        if self.pane == "rows":
            self.toggle_comparison()
        elif self.view.file:
            row = self.view.line if self.pane == "diff" else None
            self.entry, self.draft = "comment", self.view.document.comment_at(self.view.file.path, row, self.comments)

    def submit_text(self, text: str) -> None:
        self.type_text(text)
        entry, self.entry = self.entry, None
        if entry == "search":
            self.search = text
            self.go_to_match(1)
        elif entry == "name":
            self.errand = Errand(lambda checkpoints, _reviewer: checkpoints.save(text.strip()), self._show_saved)
        elif entry == "comment" and (text.strip() or self.draft.number):
            draft = self.draft
            self.errand = Errand(lambda _all, reviewer: keeping.comment(reviewer, draft, text), self._show_comments)

    def _show_saved(self, row: Checkpoint) -> None:
        self._show_new_row(row, Notice(messages.saved(row), "good"))

    def _show_new_row(self, row: Checkpoint | None, notice: Notice) -> None:
        """Report a save or a write, and see that the row which it made is listed."""
        self.rows.expect(row)
        self.notice = notice
        self.refresh()

    def finish_errand(self, result: object) -> None:
        assert self.errand
        done, self.errand = self.errand.done, None
        done(result)

    def fail_errand(self, reason: str) -> None:
        self.errand = None
        self.say(reason, "bad")
        self.refresh()

    # Comments

    def _show_comments(self, comments: list[Comment]) -> None:
        self.comments = tuple(comments)
        self.row_refreshes += 1  # A listing that is on its way may have the comments as they were.

    def ask_to_send(self) -> None:
        self.errand = Errand(lambda _checkpoints, reviewer: reviewer.comments.to_send(), self._show_message)

    def _show_message(self, comments: list[Comment]) -> None:
        self.message = tuple(comments)
        if not comments:
            self.say(_("There are no comments to send. In a diff, c makes one."), "warning")

    def remove_comments(self, handed_over: Sequence[Comment]) -> None:
        if handed_over:
            self.errand = Errand(lambda _all, reviewer: keeping.hand_over(reviewer, handed_over), self._show_comments)

    def answer_message(self, *, send: bool) -> None:
        self.comments_to_send, self.closed, self.message = self.message if send else (), send, ()

    # Keeping and writing

    def _refuse_for_lost_marks(self) -> bool:
        lost, self._marks_are_lost = self._marks_are_lost, False
        if lost:
            self.say(_("Nothing was done: the marks no longer apply. Check the list, then try again."), "bad")
        return lost

    def _focused(self) -> Focus:
        return focus.on_screen(self.rows.row, self.view, self.pane, self.marks)

    def _move_on(self, done: Focus, *, is_gone: bool) -> None:
        """Go to the item after `done`. If that is gone from its list, the next is the one in its place."""
        self._set_marks(Marks())
        if done.level == "hunk" and is_gone:
            self.view.head_for(self.view.hunk_number)
        elif done.level == "hunk":
            self.view.go_to_hunk(1)
        elif done.level == "file" and not is_gone:
            self.move(1, "files")
        elif done.level == "row" and done.row and not self.rows.marked:
            self.change_rows(lambda rows: rows.select_turn_below(done.row))
        elif done.level == "row":
            self.change_rows(RowCursor.unmark_turns)

    def _go_back(self, undone: Focus | None) -> None:
        """A keep or a write has been taken back, so its item is the one to decide about again."""
        if undone and undone.picks and undone.listing and undone.listing.query == self.file_query:
            self.pane = "diff" if undone.level == "hunk" else "files"
            self.view.return_to(undone.picks[0].change.path, undone.hunk)

    def keep(self) -> None:
        if self._refuse_for_lost_marks():
            return
        kept = self._focused()

        def done(outcome: KeepOutcome) -> None:
            self.keeps += 1
            self._settled["keep", outcome.number] = kept
            self._move_on(kept, is_gone=outcome.listing is not None)
            if outcome.listing:
                self.show_files(outcome.listing, self.view.counted - len(self.view.files) + len(outcome.listing.files))
            self.say(outcome.text, "good" if outcome.number else "warning")

        self.errand = Errand(lambda checkpoints, reviewer: keeping.keep(checkpoints, reviewer, kept), done)

    def take_back_keep(self) -> None:
        def done(kept: Kept) -> None:
            self.say(review_words.taken_back(kept), "good")
            self._files_are_outdated = True
            self._go_back(self._settled.get(("keep", kept.number)))
            self.refresh()

        self.errand = Errand(lambda _checkpoints, reviewer: reviewer.take_back(), done)

    def note_input(self, key: str | None) -> bool:
        """Call this before each key, and with None for a click or a paste. True if the key has no more to do."""
        if self.press.is_busy:
            return True
        self.say()
        self.stay_on_row()
        return self.press.take_key(key)

    def press_write_key(self, action: Action) -> None:
        """The first press shows the plan of an action, and the second carries it out."""
        if self.press.confirm(action) or (action in ("restore", "take out") and self._refuse_for_lost_marks()):
            return
        if action == "take out":
            self.press.arm(Request(action, self._focused()))
        else:
            marks = self.marks if action == "restore" else Marks()
            self.press.arm(Request(action, focus.marked(self.rows.row, self.view.listing, marks)))

    def finish_write(self, outcome: Outcome) -> None:
        offer = self.press.end_write()
        if offer.request.action == "rewind":
            self.rewind_to, self.closed = offer.plan.target, True
        self.last_outcome, self._files_are_outdated = outcome.text, True
        if offer.request.action == "take out" and outcome.safety:
            self._settled["write", outcome.safety.number] = offer.request.focus
            self._move_on(offer.request.focus, is_gone=offer.request.focus.mode != "work")
        elif offer.request.action == "undo":
            self._go_back(self._settled.get(("write", offer.plan.target.number)))
        self._set_marks(Marks())
        self._show_new_row(outcome.safety, Notice(outcome.text, "good" if outcome.is_complete else "warning"))

    def fail_write(self, reason: str) -> None:
        self.press.end_write()
        self.say(reason, "bad")
        self.refresh()
