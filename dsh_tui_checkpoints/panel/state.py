"""All that the panel shows, and the only place where it changes. It knows nothing of widgets, threads or the disk.

Keys and clicks call its methods. `Jobs` reads what its queries ask for, and hands the results to the `show_` methods.
The widgets are drawn from its fields, which nothing outside this file assigns.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Comment
from dsh_tui_checkpoints.panel import writing
from dsh_tui_checkpoints.panel.document import DiffQuery, Document, Options
from dsh_tui_checkpoints.panel.file_listing import Action, FileListing, FileQuery, Mode
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.panel.row_listing import RowListing, Scope
from dsh_tui_checkpoints.panel.writing import Armed, Offer, Outcome

PaneName = Literal["rows", "files", "diff"]
PANES: tuple[PaneName, ...] = ("rows", "files", "diff")
Entry = Literal["name", "filter", "search"]
"""What the user is typing: a checkpoint's name, a filter for the rows, or a search in the diff."""
Tone = Literal["plain", "good", "warning", "bad"]

_WHOLE_ACTIONS = ("rewind", "undo")
"""These take no notice of marks, and their plan is shown only while they are armed."""


class Notice(NamedTuple):
    """What the message line says until the next key."""

    text: str = ""
    tone: Tone = "plain"


def _clamp(index: int, length: int) -> int:
    return max(min(index, length - 1), 0)


def _identity(row: Checkpoint | None) -> tuple[int, str] | None:
    """The kind is part of it because a row can be listed twice: as itself, and as the end of a step."""
    return (row.number, row.kind) if row else None


class PanelState:
    """The selection, the lists that are on screen, and the write that is armed."""

    def __init__(self, session: str | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        self.session = session
        self._clock = clock

        self.pane: PaneName = "rows"
        self.zoomed = False
        self.entry: Entry | None = None
        self.notice = Notice()
        self.closed = False

        self.scope = Scope(session)
        self.row_listing: RowListing | None = None
        self.row_index = 0
        self.row_refreshes = 0
        """Goes up whenever the rows are to be read again. `file_refreshes` does the same for the files."""
        self._before_log: tuple[str | None, Mode] | None = None
        self._row_just_made: Checkpoint | None = None

        self._usual_mode: Mode = "restore"
        self._mode: Mode | None = None
        """Takes the place of the usual mode until the cursor leaves the row."""
        self.base: Checkpoint | None = None
        self._markers = False
        self.file_listing: FileListing | None = None
        self.file_index = 0
        self.file_refreshes = 0
        self.files_counted = 0
        self._preferred_path: str | None = None
        self._plan_is_used = False

        self._options = Options()
        self._blaming = False
        self._diff_width = 0
        self.document = Document([], 0)
        self.document_query: DiffQuery | None = None
        self.diff_line = 0
        self.jumped_to_hunk = False
        self.search = ""

        self._marks = Marks()
        self._marks_are_lost = False
        """The user may believe that something is marked, though nothing is. A write would then take every file."""
        self.armed: Armed | None = None
        self.writing: Offer | None = None
        self.last_outcome = ""
        self.rewind_to: Checkpoint | None = None
        self.comments_to_send: tuple[Comment, ...] = ()

    # What is on screen

    @property
    def rows(self) -> list[Checkpoint]:
        return self.row_listing.rows if self.row_listing else []

    @property
    def row(self) -> Checkpoint | None:
        return self.rows[self.row_index] if self.rows else None

    @property
    def logged_path(self) -> str | None:
        return self.row_listing.scope.path if self.row_listing else None

    @property
    def files(self) -> list[Change]:
        return self.file_listing.files if self.file_listing else []

    @property
    def file(self) -> Change | None:
        return self.files[self.file_index] if self.files else None

    @property
    def is_planned(self) -> bool:
        """The listed files are those of a plan, so their old side is the workspace as it is."""
        return self.file_listing is not None and self.file_listing.plan is not None

    @property
    def marks(self) -> Marks:
        return Marks() if self.file_listing and self.file_listing.query.mode in _WHOLE_ACTIONS else self._marks

    @property
    def seconds_left(self) -> int:
        return max(math.ceil(self.armed.deadline - self._clock()), 1) if self.armed else 0

    @property
    def is_busy(self) -> bool:
        """A write has been confirmed. Keys are ignored until it is over."""
        return self.writing is not None or (self.armed is not None and self.armed.confirmed)

    # What should be on screen. Until it has been read, the answer to an earlier query may be there instead.

    @property
    def file_query(self) -> FileQuery | None:
        if self.row is None:
            return None
        mode = self._mode or ("compare" if self.base else self._usual_mode)
        base, logged_path = self.base if mode == "compare" else None, self.logged_path if mode == "turn" else None
        return FileQuery(mode, self.row, base, self._markers and mode == "revert", logged_path)

    @property
    def diff_query(self) -> DiffQuery | None:
        if self.file is None or self._diff_width <= 0:
            return None
        return DiffQuery.of(self.file, self._options, self._diff_width, planned=self.is_planned, blame=self._blaming)

    @property
    def files_are_current(self) -> bool:
        return self.file_listing is not None and self.file_listing.query == self.file_query

    @property
    def diff_is_current(self) -> bool:
        return self.document_query is not None and self.document_query == self.diff_query

    @property
    def listing_to_write(self) -> FileListing | None:
        """The list that the armed key acts on, once it is on screen. No refresh replaces it from then on."""
        rows_are_current = self.row_listing is not None and self.row_listing.scope == self.scope
        is_ready = rows_are_current and self.files_are_current and not self._plan_is_used
        return self.file_listing if self.armed and is_ready else None

    # Results of reading

    def show_rows(self, listing: RowListing) -> None:
        """The cursor stays on its row. A filter ends if it has nothing left to show, or hides a row just made."""
        made, self._row_just_made = self._row_just_made, None
        if listing.scope.path and not (listing.rows or listing.scope.text):
            empty = _("No checkpoint holds a change to {path}, so all rows are listed.")
            self.say(listing.failure or empty.format(path=quote(listing.scope.path)), "warning")
            self._clear_filters()
        elif made and listing.scope.is_filtered and all(row.number != made.number for row in listing.rows):
            reason = _("The filter is off, since it would hide {id}.").format(id=made.id)
            self.say(f"{self.notice.text} {reason}".strip(), self.notice.tone)
            self._clear_filters()
        else:
            selected, self.row_listing = _identity(self.row), listing
            self.row_index = next((index for index, row in enumerate(self.rows) if _identity(row) == selected), 0)
            if _identity(self.row) != selected:
                self._keep_marks(Marks())
                self._mode, self._blaming = None, False
            if self.row is None:
                self._list_files(None)
        self._disarm_if_changed()

    def show_files(self, listing: FileListing, counted: int = 0) -> None:
        if listing.query != self.file_query or self.listing_to_write or self.writing:
            return
        self._list_files(listing)
        self.files_counted, self._plan_is_used = counted, False
        if listing.query.mode not in _WHOLE_ACTIONS and not listing.failure:
            self._keep_marks(self._marks.carried_to(listing.files))
        self._disarm_if_changed()

    def show_counts(self, counted: int) -> None:
        """So many of the listed files have their line counts."""
        self.files_counted = counted

    def show_diff(self, query: DiffQuery | None, document: Document) -> None:
        shown = self.document_query
        is_same_file = shown and query and (shown.path, shown.blame) == (query.path, query.blame)
        self.document, self.document_query, self.jumped_to_hunk = document, query, False
        self.diff_line = _clamp(self.diff_line, len(document.rows)) if is_same_file else 0

    def hide_outdated_files(self) -> None:
        """An earlier list stays for a moment, to avoid flicker. This removes it when the new one is slow to come."""
        if not self.files_are_current:
            self._list_files(None)

    def hide_outdated_diff(self) -> None:
        if self.document_query and not (self.file and self.file.path == self.document_query.path):
            self.show_diff(None, Document([], 0))

    def _list_files(self, listing: FileListing | None) -> None:
        self._preferred_path = self.file.path if self.file else self._preferred_path
        is_same_row = listing and self.file_listing and listing.query == self.file_listing.query
        wanted = self._preferred_path if is_same_row else self.logged_path or self._preferred_path
        self.file_listing = listing
        self.file_index = next((index for index, change in enumerate(self.files) if change.path == wanted), 0)
        if self.file is None:
            self.hide_outdated_diff()

    def refresh(self) -> None:
        self.row_refreshes += 1
        self.refresh_files()

    def refresh_files(self) -> None:
        """While a write is armed or running this waits, since the files are read again when that ends."""
        if not (self.armed or self.writing):
            self.file_refreshes += 1

    def say(self, text: str = "", tone: Tone = "plain") -> None:
        self.notice = Notice(text, tone)

    # Panes and cursors

    def focus(self, pane: PaneName) -> None:
        self.pane, self.entry = pane, None

    def cycle_panes(self, step: int) -> None:
        self.focus(PANES[(PANES.index(self.pane) + step) % len(PANES)])

    def step_in(self) -> None:
        if self.pane != "diff" and self.row:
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
        elif self.scope.is_filtered:
            self._clear_filters()
        elif self.base:
            self.toggle_comparison()
        else:
            self.close()

    def close(self) -> None:
        self.closed = True

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def move(self, lines: int, pane: PaneName | None = None) -> None:
        pane = pane or self.pane
        self.select(pane, {"rows": self.row_index, "files": self.file_index, "diff": self.diff_line}[pane] + lines)

    def select(self, pane: PaneName, index: int) -> None:
        if pane == "diff":
            self.diff_line, self.jumped_to_hunk = _clamp(index, len(self.document.rows)), False
        elif pane == "files":
            self.file_index = _clamp(index, len(self.files))
        elif (index := _clamp(index, len(self.rows))) != self.row_index:
            self.row_index, self._mode, self._blaming = index, None, False
            self._set_marks(Marks())

    # Which rows

    def toggle_all_sessions(self) -> None:
        self.scope = replace(self.scope, session=None if self.scope.session else self.session)

    def show_steps(self) -> None:
        if self.pane == "rows" and self.row and self.row.kind != "step":
            self.scope = replace(self.scope, expanded=self.scope.expanded | {self.row.number})

    def hide_steps(self) -> None:
        if self.pane == "rows" and self.row:
            while self.row_index and self.row.kind == "step":
                self.move(-1)
            self.scope = replace(self.scope, expanded=self.scope.expanded - {self.row.number})

    def open_log(self) -> None:
        """List the rows of any session that changed the selected file, each with what it changed."""
        if self.file:
            self._before_log = self._before_log or (self.scope.session, self._usual_mode)
            self.scope = Scope(path=self.file.path, expanded=self.scope.expanded)
            self._usual_mode, self._mode = "turn", None
            self.focus("rows")

    def _clear_filters(self) -> None:
        session, self._usual_mode = self._before_log or (self.scope.session, self._usual_mode)
        self.scope, self._before_log = Scope(session, expanded=self.scope.expanded), None

    # Which files

    def switch_mode(self) -> None:
        query = self.file_query
        self._usual_mode = "turn" if query and query.mode == "restore" else "restore"
        self._mode = self.base = None

    def toggle_comparison(self) -> None:
        self.base, self._mode = None if self.base else self.row, None
        self.say(_("Move to another row to compare it with this one. c stops.") if self.base else "")

    def toggle_markers(self) -> None:
        self._markers, self._mode = not self._markers, "revert"

    # The diff

    def resize_diff(self, width: int) -> None:
        """A width of 0 says that the pane is hidden, so that no diff is made for it."""
        self._diff_width = width

    def add_context(self, lines: int) -> None:
        self._recut_hunks(self._options._replace(context=max(self._options.context + lines, 0)))

    def toggle_whitespace(self) -> None:
        self._recut_hunks(self._options._replace(ignore_space=not self._options.ignore_space))

    def _recut_hunks(self, options: Options) -> None:
        """Hunks that are cut differently could be marked in part, which the diff has no way to show."""
        if options != self._options:
            self._options = options
            self._keep_marks(Marks(self._marks.files))

    def toggle_side_by_side(self) -> None:
        self._options = self._options._replace(side_by_side=not self._options.side_by_side)

    def toggle_blame(self) -> None:
        if self.file or self._blaming:
            self._blaming = not self._blaming
            self.focus("diff" if self._blaming else "files")

    def go_to_hunk(self, step: int) -> None:
        if (line := self.document.next_hunk(self.diff_line, step)) is not None:
            self.diff_line, self.jumped_to_hunk = line, True

    def go_to_match(self, step: int) -> None:
        if self.pane != "diff":
            self.move(step)  # Every row that a filter leaves is a match.
        elif self.search and (line := self.document.next_match(self.diff_line, step, self.search)) is not None:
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
            self.scope = replace(self.scope, text=text)

    def submit_text(self, text: str) -> None:
        self.type_text(text)
        entry, self.entry = self.entry, None
        if entry == "search":
            self.search = text
            self.go_to_match(1)

    def show_new_row(self, row: Checkpoint | None, notice: Notice) -> None:
        """Report a save or a write, and see that the row which it made is listed."""
        self._row_just_made, self.notice = row, notice
        self.refresh()

    # Marks

    def mark(self) -> None:
        """Mark the selected file, or in the diff the hunk under the cursor. A second press takes the mark off."""
        change = self.file
        if self.pane == "rows":
            self.step_in()
        elif not self.files_are_current or (change and self.pane == "diff" and not self.diff_is_current):
            self._refuse_mark(_("Nothing was marked: this is still loading."))
        elif change is None:
            self.step_in()
        elif not (change.is_written or change.optional or change.path in self._marks.files):
            self._refuse_mark(_("This path is left as it is."))
        elif self.pane == "files" or change.status != "modified" or not self.document.hunks:
            self._set_marks(self._marks.toggle_file(change))
        elif self.is_planned:
            self._set_marks(self._marks.toggle_hunk(change, self.document.hunk_at(self.diff_line)))
        else:
            self._refuse_mark(_("Hunks are marked in what would be written. Press t or x first."))

    def mark_all(self) -> None:
        if self.files_are_current:
            self._set_marks(self._marks.toggle_all(self.files))
        else:
            self._refuse_mark(_("Nothing was marked: this is still loading."))

    def _set_marks(self, marks: Marks) -> None:
        """The user changes the marks."""
        self._marks, self._marks_are_lost = marks, False
        self._disarm_if_changed()

    def _keep_marks(self, remaining: Marks) -> None:
        """Something other than the user takes marks away."""
        if remaining != self._marks:
            self._marks, self._marks_are_lost = remaining, not remaining
            self.say(_("Marks that no longer apply were taken off."), "warning")

    def _refuse_mark(self, reason: str) -> None:
        self._marks_are_lost = not self._marks
        self.say(reason, "warning")

    # The double press

    def note_input(self, key: str | None) -> bool:
        """Call this before each key, and with None for a click or a paste. True if the key has no more to do.

        Anything but the armed key disarms, and Escape then does only that.
        """
        if self.is_busy:
            return False
        self.say()
        if self.armed and key != writing.KEYS[self.armed.action]:
            self._disarm()
            return key == "escape"
        return False

    def press(self, action: Action) -> None:
        """The first press shows the plan of an action, and the second carries it out."""
        if self.is_busy:
            return
        if self.armed and self.armed.action == action and self._clock() <= self.armed.deadline:
            self.armed.confirmed = True
            self._write_if_confirmed()
            return
        self._disarm()
        self._mode, self._blaming = action, False
        if (query := self.file_query) is None:
            self._mode = None
            self.say(_("There is no row to go back to."), "bad")
            return
        marks = Marks() if action in _WHOLE_ACTIONS else self._marks
        self.armed = Armed(action, query, marks, self._clock() + writing.ARMED_SECONDS)
        self._disarm_if_changed()

    def show_offer(self, offer: Offer) -> None:
        """The countdown starts over, so that the user has all of it to read the offer."""
        self.tick()
        if self.armed:
            self.armed.offer, self.armed.deadline = offer, self._clock() + writing.ARMED_SECONDS
            self._write_if_confirmed()

    def tick(self) -> None:
        """End a countdown that has run out. If the plan is still not made by then, it has to be confirmed again."""
        if self.armed and self._clock() > self.armed.deadline:
            self.armed.confirmed = False
            if self.armed.offer:
                self._disarm()

    def refuse_write(self, reason: str) -> None:
        self._disarm()
        self.say(reason, "bad")

    def finish_write(self, outcome: Outcome) -> None:
        if self.writing and self.writing.action == "rewind":
            self.rewind_to, self.closed = self.writing.plan.target, True
        self.writing, self._mode, self.last_outcome = None, None, outcome.text
        self._set_marks(Marks())
        self.show_new_row(outcome.safety, Notice(outcome.text, "good" if outcome.is_complete else "warning"))

    def fail_write(self, reason: str) -> None:
        self.writing = None
        self._leave_whole_action()
        self.say(reason, "bad")
        self.refresh()

    def _write_if_confirmed(self) -> None:
        if self.armed and self.armed.confirmed and self.armed.offer:
            self.writing, self.armed, self._plan_is_used = self.armed.offer, None, True

    def _disarm_if_changed(self) -> None:
        if self.armed is None:
            return
        uses_marks = self.armed.action not in _WHOLE_ACTIONS
        marks_changed = uses_marks and (self._marks_are_lost or self.armed.marks != self._marks)
        if marks_changed or self.armed.query != self.file_query:
            self._marks_are_lost = self._marks_are_lost and not uses_marks
            self.refuse_write(_("Nothing was written: the selection changed. Check it, then try again."))

    def _disarm(self) -> None:
        if self.armed:
            self.armed = None
            self._leave_whole_action()
            self.refresh_files()

    def _leave_whole_action(self) -> None:
        """The plan of a restore or revert stays on screen, so that the user can go on to mark a part of it."""
        if self._mode in _WHOLE_ACTIONS:
            self._mode = None
