"""The half of the panel's state that is about looking. `state.py` adds all that changes the store or the files."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Comment
from dsh_tui_checkpoints.panel.document import DiffQuery, Document, Options
from dsh_tui_checkpoints.panel.double_press import DoublePress
from dsh_tui_checkpoints.panel.file_listing import FileListing, FileQuery
from dsh_tui_checkpoints.panel.focus import PaneName
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.panel.row_cursor import RowCursor
from dsh_tui_checkpoints.panel.row_listing import RowListing
from dsh_tui_checkpoints.panel.viewer import Viewer
from dsh_tui_checkpoints.presenting import review_words

PANES: tuple[PaneName, ...] = ("rows", "files", "diff")
Entry = Literal["name", "filter", "search", "comment"]
"""What the user is typing: a checkpoint's name, a filter for the rows, a search in the diff, or a comment."""
Tone = Literal["plain", "good", "warning", "bad"]


class Notice(NamedTuple):
    """What the message line says until the next key."""

    text: str = ""
    tone: Tone = "plain"


class Browsing:
    """The selection, the marks, and the lists that are on screen."""

    def __init__(self, session: str | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        self.session = session
        self.rows = RowCursor(session)
        self.view = Viewer()
        self.press = DoublePress(clock)

        self.pane: PaneName = "rows"
        self.zoomed = False
        self.notice = Notice()
        self.entry: Entry | None = None
        self.search = ""
        self._options = Options()
        self._blaming = False
        self._diff_width = 0

        self.marks = Marks()
        self._marks_are_lost = False
        """The user may believe that something is marked, though nothing is. A key would then take the whole row."""
        self.comments: tuple[Comment, ...] = ()

        self.row_refreshes = self.file_refreshes = 0
        """Each goes up whenever its list is to be read again."""
        self._is_untouched = True
        """No key has come yet, so the panel may still choose the row that it opens on."""
        self._files_are_outdated = False

        self.closed = False

    # What should be on screen. Until it has been read, the answer to an earlier query may be there instead.

    @property
    def shown(self) -> Viewer:
        """The armed plan, if there is one, takes the place of the selected row's files."""
        return self.press.armed.viewer if self.press.armed and self.press.offer else self.view

    @property
    def file_query(self) -> FileQuery | None:
        return self.rows.file_query

    @property
    def diff_query(self) -> DiffQuery | None:
        shown = self.shown
        if shown.file is None or shown.listing is None or self._diff_width <= 0:
            return None
        comments, blame = (self.comments, self._blaming) if shown is self.view else ((), False)
        return DiffQuery.of(shown.listing, shown.file, self._options, self._diff_width, comments, blame=blame)

    @property
    def files_are_current(self) -> bool:
        listed = self.view.listing.query if self.view.listing else None
        return self.rows.is_current and listed == self.file_query and not self._files_are_outdated

    @property
    def shows_review(self) -> bool:
        listing = self.view.listing
        return listing is not None and listing.query is not None and listing.query.mode == "review"

    @property
    def diff_is_current(self) -> bool:
        return self.shown.document_query is not None and self.shown.document_query == self.diff_query

    @property
    def is_busy(self) -> bool:
        """What the next key should act on is not decided yet."""
        return self.press.is_busy or not self.rows.is_current or self.view.is_landing

    @property
    def is_settled(self) -> bool:
        """The files and the diff on screen are those of the selection."""
        needs_diff = self.pane == "diff" and self.view.file is not None and not self.press.armed
        return not self.is_busy and self.files_are_current and (self.diff_is_current or not needs_diff)

    # Results of reading

    def show_rows(self, listing: RowListing) -> None:
        query, self.comments = self.file_query, listing.comments
        if reason := self.rows.show(listing):
            self.say(
                f"{self.notice.text} {reason}".strip(), "warning" if self.notice.tone == "plain" else self.notice.tone
            )
        if self.file_query != query:
            self._keep_marks(Marks())
            if self.press.armed:
                self.refuse_write(_("Nothing was written: the selection changed. Check it, then try again."))
        if self.file_query is None:
            self.view.show_files(None)

    def show_files(self, listing: FileListing, counted: int = 0) -> None:
        if listing.query != self.file_query:
            return
        self.view.show_files(listing, counted, self.rows.logged_path)
        self._show_review_count()
        self._files_are_outdated = False
        if not listing.failure:
            self._keep_marks(self.marks.carried_to(listing.files))
        if self._is_untouched and self.shows_review and not (listing.files or listing.failure):
            self.rows.select_turn_below()
        elif not listing.files and not self.entry:
            self.pane = "rows"
        self._is_untouched = False
        self._land()

    def show_counts(self, viewer: Viewer, listing: FileListing, counted: int) -> None:
        viewer.show_counts(listing, counted)
        self._show_review_count()

    def _show_review_count(self) -> None:
        if self.shows_review and self.view.listing and not self.view.listing.failure:
            files = self.view.files
            self.rows.show_count(None, review_words.to_review(files, counted=self.view.counted >= len(files)))

    def show_diff(self, query: DiffQuery, document: Document) -> None:
        if query == self.diff_query:
            self.shown.show_diff(query, document)
            self._land()

    def _land(self) -> None:
        if self.files_are_current and self.shown is self.view and self.diff_is_current:
            self.view.land()

    def hide_outdated_files(self) -> None:
        """An earlier list stays for a moment, to avoid flicker. This removes it when the new one is slow to come."""
        if self.view.listing and self.view.listing.query != self.file_query:
            self.view.show_files(None)

    def stay_on_row(self) -> None:
        self._is_untouched = False

    def stop_waiting(self) -> None:
        """Keys have waited too long for what they were to act on, and were dropped."""
        self.view.select_file(self.view.index)
        self.say(_("Some keys were ignored, since this was still loading."), "warning")

    def refresh(self) -> None:
        self.row_refreshes += 1
        self.refresh_files()

    def refresh_files(self) -> None:
        self.file_refreshes += 1

    def say(self, text: str = "", tone: Tone = "plain") -> None:
        self.notice = Notice(text, tone)

    def refuse_write(self, reason: str) -> None:
        self.press.disarm()
        self.say(reason, "bad")

    # Panes and cursors

    def focus(self, pane: PaneName) -> None:
        self.pane, self.entry = pane, None

    def cycle_panes(self, step: int) -> None:
        self.focus(PANES[(PANES.index(self.pane) + step) % len(PANES)])

    def step_in(self) -> None:
        if self.pane != "diff" and self.rows.rows:
            self.cycle_panes(1)

    def step_back(self) -> None:
        """Leave the innermost thing that the user has gone into."""
        if self.entry:
            self.type_text("")
            self.entry = None
        elif self.zoomed:
            self.toggle_zoom()
        elif self._blaming:
            self.toggle_blame()
        elif self.pane != "rows":
            self.cycle_panes(-1)
        elif self.rows.marked:
            self.change_rows(RowCursor.unmark_turns)
        elif self.rows.scope.is_filtered:
            self.rows.clear_filters()
        elif self.rows.base:
            self.toggle_comparison()
        else:
            self.close()

    def close(self) -> None:
        self.closed = True

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def move(self, lines: int, pane: PaneName | None = None) -> None:
        pane = pane or self.pane
        self.select(pane, {"rows": self.rows.index, "files": self.shown.index, "diff": self.shown.line}[pane] + lines)

    def select(self, pane: PaneName, index: int) -> None:
        if pane == "diff":
            self.shown.select_line(index)
        elif pane == "files":
            self.shown.select_file(index)
        else:
            self.change_rows(lambda rows: rows.select(index))

    def change_rows(self, change: Callable[[RowCursor], None]) -> None:
        """Marks and blame belong to one list of files, so they end when the change asks for another."""
        query = self.file_query
        change(self.rows)
        if self.file_query != query:
            self.marks, self._marks_are_lost, self._blaming = Marks(), False, False

    def toggle_steps(self, *, show: bool) -> None:
        if self.pane == "rows":
            self.change_rows(RowCursor.show_steps if show else RowCursor.hide_steps)

    def open_log(self) -> None:
        if file := self.view.file:
            self.change_rows(lambda rows: rows.open_log(file.path))
            self.focus("rows")

    def toggle_comparison(self) -> None:
        self.change_rows(RowCursor.toggle_comparison)
        self.say(_("Move to another row to compare it with this one. c stops.") if self.rows.base else "")

    # The diff

    def resize_diff(self, width: int) -> None:
        """A width of 0 says that the pane is hidden, so that no diff is made for it."""
        self._diff_width = width
        self._land()

    def add_context(self, lines: int) -> None:
        self._recut_hunks(self._options._replace(context=max(self._options.context + lines, 0)))

    def toggle_whitespace(self) -> None:
        self._recut_hunks(self._options._replace(ignore_space=not self._options.ignore_space))

    def _recut_hunks(self, options: Options) -> None:
        """Hunks that are cut differently could be marked in part, which the diff has no way to show."""
        if options != self._options:
            self._options = options
            self._keep_marks(Marks(self.marks.files))

    def toggle_side_by_side(self) -> None:
        self._options = self._options._replace(side_by_side=not self._options.side_by_side)

    def toggle_blame(self) -> None:
        if self.view.file or self._blaming:
            self._blaming = not self._blaming
            self.focus("diff" if self._blaming else "files")

    def go_to_hunk(self, step: int) -> None:
        """From another pane, the first press goes to the first hunk of the selected file."""
        if self.view.file is None:
            return
        if self.pane != "diff" or self._blaming:
            self._blaming = False
            self.focus("diff")
            self.view.head_for(0)
            self._land()
        elif not self.view.go_to_hunk(step) and not self.notice.text:
            self.say(_("This is the last hunk.") if step > 0 else _("This is the first hunk."))

    def go_to_match(self, step: int) -> None:
        if self.pane != "diff":
            self.move(step)  # Every row that a filter leaves is a match.
        elif self.search and (line := self.view.document.next_match(self.view.line, step, self.search)) is not None:
            self.select("diff", line)
        elif self.search:
            self.say(_("No lines match."), "warning")

    # Typing

    def start_naming(self) -> None:
        self.entry = "name"

    def start_finding(self) -> None:
        if self.pane == "diff":
            self.entry = "search"
        else:
            self.pane, self.entry = "rows", "filter"

    def type_text(self, text: str) -> None:
        if self.entry == "filter":
            self.rows.filter_by(text)

    # Marks

    def mark(self) -> None:
        """Mark the selected turn or file, or in the diff the hunk under the cursor. Once more takes the mark off."""
        change, row, hunks = self.view.file, self.rows.row, self.view.document.hunks
        if self.pane == "rows" and row and row.kind in ("pre-turn", "post-turn"):
            self.change_rows(RowCursor.mark_turn)
            if self.rows.marked and self.rows.marked[0] == self.rows.marked[1]:
                self.say(_("Space on another turn marks all up to that one. Esc stops."))
            elif self.rows.marked:
                self.say(_("o keeps these turns, and x x takes them out. Esc stops."))
        elif self.pane == "rows" or change is None:
            self.step_in()
        elif self.pane == "diff" and hunks and (edits := hunks[self.view.hunk_number].edits):
            self._set_marks(self.marks.toggle_hunk(change, edits))
        else:
            self._set_marks(self.marks.toggle_file(change))

    def mark_all(self) -> None:
        self._set_marks(self.marks.toggle_all(self.view.files))

    def _set_marks(self, marks: Marks) -> None:
        """The user changes the marks."""
        self.marks, self._marks_are_lost = marks, False

    def _keep_marks(self, remaining: Marks) -> None:
        """Something other than the user takes marks away."""
        if remaining != self.marks:
            self.marks, self._marks_are_lost = remaining, not remaining
            self.say(_("Marks that no longer apply were taken off."), "warning")
