"""The lower panes' part of the panel's state: a list of files, the selected one's diff, and the cursors in both."""

from typing import NamedTuple

from dsh_tui_checkpoints.checkpoints import Change
from dsh_tui_checkpoints.panel.document import DiffQuery, Document
from dsh_tui_checkpoints.panel.file_listing import FileListing
from dsh_tui_checkpoints.panel.row_cursor import clamp

_LAST = -1


class _Landing(NamedTuple):
    """The hunk that the cursor goes to once the diff of `path` is there. If it has too few, the next file's first."""

    path: str
    hunk: int


class Viewer:
    """The panel has one for the selected row, and another for the plan that is armed."""

    def __init__(self) -> None:
        self.listing: FileListing | None = None
        self.index = 0
        self.counted = 0
        """So many of the files have their line counts."""
        self.document = Document([], 0)
        self.document_query: DiffQuery | None = None
        self.line = 0
        self.jumped = False
        """The cursor has come to a hunk from afar, so that hunk should be scrolled to the top."""
        self._preferred_path: str | None = None
        self._landing: _Landing | None = None
        self._returning: _Landing | None = None
        """Where the cursor goes in the next list."""

    @property
    def files(self) -> list[Change]:
        return self.listing.files if self.listing else []

    @property
    def file(self) -> Change | None:
        return self.files[self.index] if self.files else None

    @property
    def hunk_number(self) -> int:
        return self.document.hunk_number(self.line)

    @property
    def is_landing(self) -> bool:
        return self._landing is not None

    def _index_of(self, path: str | None) -> int | None:
        return next((index for index, change in enumerate(self.files) if change.path == path), None)

    # Results of reading

    def show_files(self, listing: FileListing | None, counted: int = 0, wanted: str | None = None) -> None:
        """The cursor stays on its file. If that has gone from a refreshed list, it takes the one in its place.

        A review starts from its first file.
        """
        is_refresh = bool(listing and self.listing and listing.query == self.listing.query)
        self._preferred_path = self.file.path if self.file else self._preferred_path
        is_review = bool(listing and listing.query and listing.query.mode == "review")
        wanted = self._preferred_path if is_refresh else None if is_review else wanted or self._preferred_path
        self.listing, self.counted = listing, counted
        otherwise = clamp(self.index, len(self.files)) if is_refresh else 0
        self.index = otherwise if (found := self._index_of(wanted)) is None else found
        if self._returning and listing:
            place, self._returning = self._returning, None
            if (found := self._index_of(place.path)) is not None:
                self.index, self._landing = found, place
        if self.file is None:
            self._landing = None
            self.hide_outdated_diff()

    def show_counts(self, listing: FileListing, counted: int) -> None:
        if listing is self.listing:
            self.counted = counted

    def show_diff(self, query: DiffQuery | None, document: Document) -> None:
        shown, earlier = self.document_query, self.document
        is_same_file = shown and query and (shown.path, shown.blame) == (query.path, query.blame)
        self.document, self.document_query, self.jumped = document, query, is_same_file is True and self.jumped
        self.line = document.row_like(earlier, self.line) if is_same_file else 0

    def hide_outdated_diff(self) -> None:
        if self.document_query and not (self.file and self.file.path == self.document_query.path):
            self.show_diff(None, Document([], 0))

    # Moving

    def select_file(self, index: int) -> None:
        self.index, self._landing = clamp(index, len(self.files)), None

    def select_line(self, index: int) -> None:
        self.line, self.jumped = clamp(index, len(self.document.rows)), False

    def head_for(self, hunk: int) -> None:
        """Go to a hunk of the selected file, as soon as `land` finds its diff up to date."""
        self._landing = _Landing(self.file.path, hunk) if self.file else None

    def return_to(self, path: str, hunk: int) -> None:
        """Go to a hunk that the next list will have again."""
        self._returning = _Landing(path, hunk)

    def land(self) -> None:
        """The caller has seen that the diff on screen is that of the selected file as it is listed."""
        landing, self._landing = self._landing, None
        if landing is None or self.file is None:
            return
        number = landing.hunk if landing.path == self.file.path else 0
        if number >= len(self.document.hunks) and len(self.files) > 1:
            self.select_file((self.index + 1) % len(self.files))
            self.head_for(0)
        elif self.document.hunks:
            self._jump_to(self.document.hunks[number if number < len(self.document.hunks) else 0].row)

    def _jump_to(self, row: int) -> None:
        self.line, self.jumped = row, True

    def go_to_hunk(self, step: int) -> bool:
        """Across files. Returns whether there was one to go to."""
        if (row := self.document.next_hunk(self.line, step)) is not None:
            self._jump_to(row)
        elif 0 <= self.index + step < len(self.files):
            self.select_file(self.index + step)
            self.head_for(0 if step > 0 else _LAST)
        else:
            return False
        return True
