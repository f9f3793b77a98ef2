"""What the diff pane shows, as screen lines. Layout is done once, off the main thread; drawing, line by line."""

import os
from bisect import bisect_right
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from rich.cells import chop_cells
from rich.text import Text

from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.base.types import repo_path
from dsh_tui_checkpoints.checkpoints import Change, Comment
from dsh_tui_checkpoints.panel.file_listing import FileListing
from dsh_tui_checkpoints.panel.palette import NOTICE, Palette
from dsh_tui_checkpoints.panel.source import Source
from dsh_tui_checkpoints.presenting import file_words, hunks

Kind = Literal["note", "hunk", "comment", hunks.LineKind]
Row = tuple[Kind, int, int, int]
"""The kind; the old and the new line, or -1 (for any other row, its number); and which part of a wrapped line."""


class Options(NamedTuple):
    """How the user wants diffs laid out."""

    context: int = hunks.CONTEXT
    ignore_space: bool = False
    side_by_side: bool = True


class DiffQuery(NamedTuple):
    """All that decides what the diff pane shows. A refresh that leaves this equal does not lay the diff out again."""

    path: str
    title: str
    sides: object
    notes: tuple[str, ...]
    comments: tuple[Comment, ...]
    planned: bool
    is_turned_round: bool
    blame: bool
    options: Options
    width: int

    @classmethod
    def of(
        cls,
        listing: FileListing,
        change: Change,
        options: Options,
        width: int,
        comments: Iterable[Comment],
        *,
        blame: bool,
    ) -> DiffQuery:
        planned = listing.plan is not None
        notes = tuple(file_words.notes(change, planned=planned))
        own = tuple(comment for comment in comments if os.fsdecode(comment.path) == change.path)
        sides = change.old, change.new, change.edited_hunks, change.clashes
        return cls(
            change.path,
            file_words.path_of(change),
            sides,
            notes,
            own,
            planned,
            listing.is_turned_round,
            blame,
            options,
            width,
        )


class Hunk(NamedTuple):
    """One item of a diff, which is kept or taken out as a whole."""

    row: int
    edits: list[Edit] | None
    """None where the file is only one item."""


class Document:
    """This base class holds only notes and comments. Its subclasses add the lines of a file."""

    def __init__(self, notes: list[str], width: int) -> None:
        self.width = max(width, 20)
        self._notes = [part for note in notes for part in chop_cells(note, self.width - 1)]
        self._comments: list[tuple[Comment, list[str]]] = []
        self.rows: list[Row] = [("note", number, -1, 0) for number in range(len(self._notes))]
        self.hunks: list[Hunk] = []

    @classmethod
    def in_words(cls, notes: list[str], query: DiffQuery) -> Document:
        """For a change that has no lines to show. It is still an item to review."""
        document = cls(notes, query.width)
        document.hunks.append(Hunk(0, None))
        document.add_comments(query.comments)
        return document

    def add_comments(self, comments: Iterable[Comment]) -> None:
        for comment in comments:
            parts = chop_cells(inert(comment.text), self.width - 5)
            self.rows += [("comment", len(self._comments), -1, part) for part in range(len(parts))]
            self._comments.append((comment, parts))

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        kind, number, _new, part = self.rows[index]
        if kind == "comment":
            return Text(f" {'  ' if part else '✎ '}{self._comments[number][1][part]}", NOTICE)
        return Text(f" {self._notes[number]}")

    def plain(self, index: int) -> str:
        """What a search looks at."""
        return ""

    def line_number(self, index: int) -> int:
        """The line of the file that a row shows, counted from 1."""
        return 1

    def _draft_at(self, index: int, draft: Comment) -> Comment:
        """`draft`, which is about the whole file, made to be about the lines at a row."""
        return draft

    def comment_at(self, path: str, index: int | None, comments: Iterable[Comment]) -> Comment:
        """The comment that is at a row, or with None on the whole file; else a draft for that place."""
        draft = Comment(0, path=repo_path(path))
        if index is not None and index < len(self.rows):
            if self.rows[index][0] == "comment":
                return self._comments[self.rows[index][1]][0]
            draft = self._draft_at(index, draft)
        place = draft.path, draft.line, len(draft.quoted), draft.removed
        return next(
            (each for each in comments if (each.path, each.line, len(each.quoted), each.removed) == place), draft
        )

    def hunk_number(self, index: int) -> int:
        """The notes above the first hunk count as part of it."""
        return max(bisect_right(self.hunks, index, key=lambda hunk: hunk.row) - 1, 0)

    def next_hunk(self, index: int, step: int) -> int | None:
        """The row of the next hunk's header. Going backwards from inside a hunk, that is its own header."""
        number = self.hunk_number(index)
        is_inside = bool(self.hunks) and index > self.hunks[number].row
        number += 0 if step < 0 and is_inside else step
        return self.hunks[number].row if 0 <= number < len(self.hunks) else None

    def row_like(self, earlier: Document, index: int) -> int:
        """Where the cursor goes when this takes the place of an earlier layout of the same file."""
        if not (earlier.hunks and self.hunks and index < len(earlier.rows)):
            return max(min(index, len(self.rows) - 1), 0)
        was = earlier.hunks[number := earlier.hunk_number(index)]
        same = (position for position, hunk in enumerate(self.hunks) if _is_same(hunk.edits, was.edits))
        number = next(same, min(number, len(self.hunks) - 1))
        end = self.hunks[number + 1].row if number + 1 < len(self.hunks) else len(self.rows)
        return max(min(self.hunks[number].row + index - was.row, end - 1), 0)

    def next_match(self, index: int, step: int, text: str) -> int | None:
        """The next row that has `text` in any case. The search wraps around."""
        count, wanted = len(self.rows), text.casefold()
        order = ((index + step * distance) % count for distance in range(1, count + 1))
        return next((each for each in order if wanted in self.plain(each).casefold()), None)


def _is_same(one: list[Edit] | None, other: list[Edit] | None) -> bool:
    """A turn's further edits move a hunk only in the new text, and a keep moves it only in the old."""
    return bool(one and other and (one[0].start == other[0].start or one[0].new_start == other[0].new_start))


def wrapped_length(source: Source, index: int, room: int) -> int:
    """How many rows a line takes when it is wrapped."""
    if index < 0:
        return 1
    line = source.lines[index]
    if len(line) <= room and line[:-1].isascii() and line[:-1].decode().isprintable():
        return 1
    return max(len(chop_cells(source.plain(index), room)), 1)


def wrapped_part(text: Text, part: int, room: int) -> Text:
    pieces = chop_cells(text.plain, room)
    start = sum(map(len, pieces[:part]))
    piece = text[start : start + len(pieces[part])] if part < len(pieces) else Text()
    piece.truncate(room, pad=True)
    return piece
