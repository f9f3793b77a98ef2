"""The top pane's part of the panel's state: which rows are listed, and which are selected and marked."""

from dataclasses import replace

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Checkpoint
from dsh_tui_checkpoints.panel.file_listing import FileQuery, Mode
from dsh_tui_checkpoints.panel.row_listing import Row, RowListing, Scope, identity


def clamp(index: int, length: int) -> int:
    return max(min(index, length - 1), 0)


class RowCursor:
    """It decides which files are asked for."""

    def __init__(self, session: str | None) -> None:
        self._session = session
        self.scope = Scope(session)
        self.listing: RowListing | None = None
        self.index = 0
        self.counts: dict[object, str] = {}
        """By `identity`: the diffstat of each row near the cursor."""
        self.base: Checkpoint | None = None
        """The row that the others are compared with."""
        self.marked: tuple[Checkpoint, Checkpoint] | None = None
        """The two ends of a marked run of turns."""
        self._other_mode = False
        """The selected row shows what it usually does not, until the cursor leaves it."""
        self._scope_before_log: Scope | None = None
        self._just_made: Checkpoint | None = None

    @property
    def rows(self) -> list[Row]:
        return self.listing.rows if self.listing else []

    @property
    def row(self) -> Checkpoint | None:
        """None on the row "now", and where no row is listed."""
        return self.rows[self.index] if self.rows else None

    @property
    def logged_path(self) -> str | None:
        return self.listing.scope.path if self.listing else None

    @property
    def is_current(self) -> bool:
        return self.listing is not None and self.listing.scope == self.scope

    @property
    def file_query(self) -> FileQuery | None:
        if self.marked:
            return FileQuery("work", *self.marked)
        if not self.rows:
            return None
        if (row := self.row) is None:
            return FileQuery("since", self.base) if self.base else FileQuery("review", all_sessions=self.scope.everyone)
        if self.base:
            return FileQuery("compare", row, self.base)
        shows_work = bool(self.logged_path) or row.kind in ("post-turn", "step")
        mode: Mode = "work" if shows_work != self._other_mode else "since"
        return FileQuery(mode, row, logged_path=self.logged_path if mode == "work" else None)

    def show(self, listing: RowListing) -> str:
        """The cursor stays on its row. A filter ends if it has nothing left to show, or hides a row just made.

        Returns what to tell the user of that.
        """
        made, self._just_made = self._just_made, None
        selected = identity(self.row) if self.rows else None
        position = next((index for index, row in enumerate(listing.rows) if identity(row) == selected), None)
        if listing.scope.path and not (listing.rows or listing.scope.text):
            self.clear_filters()
            empty = _("No checkpoint holds a change to {path}, so all rows are listed.")
            return listing.failure or empty.format(path=quote(listing.scope.path))
        if made and listing.scope.is_filtered and identity(made) not in map(identity, listing.rows):
            self.clear_filters()
            return _("The filter is off, since it would hide {id}.").format(id=made.id)
        if self.rows and self.is_current and listing.scope.is_filtered and not listing.rows:
            self.clear_filters()
            return _("The filter is off, since the rows that it matched are gone.")
        self.listing, self.index = listing, position or 0
        self._other_mode &= position is not None
        return ""

    def show_count(self, row: Row, text: str) -> None:
        self.counts = {**self.counts, identity(row): text}

    def expect(self, row: Checkpoint | None) -> None:
        """The user has just made this row, so the next listing must have it."""
        self._just_made = row

    def select(self, index: int) -> None:
        if (index := clamp(index, len(self.rows))) != self.index:
            self.index, self._other_mode = index, False

    def select_turn_below(self, done: Checkpoint | None = None) -> None:
        """Go to the next row that shows a turn or a step, past those that show any of the changes of `done`."""
        for index, row in enumerate(self.rows[self.index + 1 :], self.index + 1):
            if row is None or row.kind not in ("step", "post-turn"):
                continue
            if done is None or row.turn_start != done.turn_start or row.kind == done.kind == "step":
                self.select(index)
                return

    def toggle_all_sessions(self) -> None:
        everyone = not (self.scope.everyone or (self._session and not self.scope.session))
        self.scope = replace(self.scope, session=None if everyone else self._session, everyone=everyone)

    def show_steps(self) -> None:
        if self.row and self.row.kind != "step":
            self.scope = replace(self.scope, expanded=self.scope.expanded | {self.row.number})

    def hide_steps(self) -> None:
        while self.index and self.row and self.row.kind == "step":
            self.select(self.index - 1)
        if self.row:
            self.scope = replace(self.scope, expanded=self.scope.expanded - {self.row.number})

    def filter_by(self, text: str) -> None:
        self.scope = replace(self.scope, text=text)

    def open_log(self, path: str) -> None:
        """List the rows of any session that changed a file, each with what it changed."""
        self._scope_before_log = self._scope_before_log or self.scope
        self.scope = Scope(path=path, expanded=self.scope.expanded)
        self._other_mode, self.base, self.marked = False, None, None

    def clear_filters(self) -> None:
        earlier, self._scope_before_log = self._scope_before_log or self.scope, None
        self.scope = replace(earlier, text="", path=None, expanded=self.scope.expanded)

    def switch_mode(self) -> None:
        self._other_mode, self.base, self.marked = not self._other_mode, None, None

    def toggle_comparison(self) -> None:
        self.base, self.marked = None if self.base else self.row, None

    def mark_turn(self) -> None:
        """The first mark is one end of the run, and the latest is the other. Marking an end again takes all off."""
        assert self.row
        if self.marked and self.row.turn_start in (end.turn_start for end in self.marked):
            self.marked = None
        else:
            self.marked, self.base = (self.marked[0] if self.marked else self.row, self.row), None

    def unmark_turns(self) -> None:
        self.marked = None
