"""A diff or a blame, laid out as screen lines. Layout is done once, off the main thread; drawing, line by line."""

from bisect import bisect_right
from collections.abc import Collection
from typing import Literal, NamedTuple

from rich.cells import chop_cells, set_cell_size
from rich.style import Style
from rich.text import Text

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Checkpoints, Line
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, PLAIN, QUIET, STRONG, Palette
from dsh_tui_checkpoints.panel.source import Source
from dsh_tui_checkpoints.presenting import file_words, hunks, row_words

SIDE_BY_SIDE_WIDTH = 120

Kind = Literal["note", "hunk", "same", "removed", "added", "both"]
Row = tuple[Kind, int, int, int]
"""The kind; the old and the new line, or -1 (for a note or a hunk, its number); and which part of a wrapped line."""


class Options(NamedTuple):
    """How the user wants diffs laid out."""

    context: int = 3
    ignore_space: bool = False
    side_by_side: bool = True


class DiffQuery(NamedTuple):
    """All that decides what the diff pane shows. A refresh that leaves this equal does not lay the diff out again."""

    path: str
    title: str
    sides: object
    notes: tuple[str, ...]
    blame: bool
    options: Options
    width: int

    @classmethod
    def of(cls, change: Change, options: Options, width: int, *, planned: bool, blame: bool) -> "DiffQuery":
        notes = tuple(file_words.notes(change, planned=planned))
        return cls(change.path, file_words.path_of(change), (change.old, change.new), notes, blame, options, width)


class Document:
    """What the diff pane shows. This base class holds only notes; its subclasses add the lines of a file."""

    def __init__(self, notes: list[str], width: int) -> None:
        self.width = max(width, 20)
        self._notes = [part for note in notes for part in chop_cells(note, self.width - 1)]
        self.rows: list[Row] = [("note", number, -1, 0) for number in range(len(self._notes))]
        self.hunks: list[tuple[int, list[Edit]]] = []
        """The row of each hunk's header, and its edits."""

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        return Text(f" {self._notes[self.rows[index][1]]}")

    def plain(self, index: int) -> str:
        """What a search looks at."""
        return ""

    def line_number(self, index: int, *, new: bool = False) -> int:
        """The line of the file that a row shows, counted from 1."""
        return 1

    def _hunk_number(self, index: int) -> int:
        """It is -1 above the first hunk."""
        return bisect_right(self.hunks, index, key=lambda hunk: hunk[0]) - 1

    def hunk_at(self, index: int) -> list[Edit]:
        return self.hunks[max(self._hunk_number(index), 0)][1]

    def next_hunk(self, index: int, step: int) -> int | None:
        """The row of the next hunk's header. Going backwards from inside a hunk, that is its own header."""
        number = self._hunk_number(index)
        is_inside = number >= 0 and index > self.hunks[number][0]
        number += 0 if step < 0 and is_inside else step
        return self.hunks[number][0] if 0 <= number < len(self.hunks) else None

    def next_match(self, index: int, step: int, text: str) -> int | None:
        """The next row that has `text` in any case. The search wraps around."""
        count, wanted = len(self.rows), text.casefold()
        order = ((index + step * distance) % count for distance in range(1, count + 1))
        return next((each for each in order if wanted in self.plain(each).casefold()), None)


def _parts(source: Source, index: int, room: int) -> int:
    """How many rows a line takes when it is wrapped."""
    if index < 0:
        return 1
    line = source.lines[index]
    if len(line) <= room and line[:-1].isascii() and line[:-1].decode().isprintable():
        return 1
    return max(len(chop_cells(source.plain(index), room)), 1)


def _part(text: Text, part: int, room: int) -> Text:
    pieces = chop_cells(text.plain, room)
    start = sum(map(len, pieces[:part]))
    piece = text[start : start + len(pieces[part])] if part < len(pieces) else Text()
    piece.truncate(room, pad=True)
    return piece


class Diff(Document):
    """The hunks between two contents, in one column or side by side."""

    def __init__(self, notes: list[str], width: int, path: str, old: bytes, new: bytes, options: Options) -> None:
        edits = lines.edits(old, new, ignore_space=options.ignore_space)
        super().__init__(notes if edits else [*notes, _("No lines differ.")], width)
        self._old, self._new = Source(old, path), Source(new, path)
        self._digits = len(str(max(len(self._old.lines), len(self._new.lines))))
        self._split = options.side_by_side and width >= SIDE_BY_SIDE_WIDTH and bool(old and new)
        self._room = (self.width - 1) // 2 - self._digits - 3 if self._split else self.width - 2 * self._digits - 4
        for group in hunks.grouped(edits, options.context):
            self._add_hunk(group, options.context)

    def _add(self, kind: Kind, old: int, new: int) -> None:
        parts = max(
            _parts(self._old, -1 if kind == "added" else old, self._room),
            _parts(self._new, -1 if kind == "removed" else new, self._room),
        )
        self.rows.append((kind, old, new, 0))
        if parts > 1:
            self.rows += [(kind, old, new, part) for part in range(1, parts)]

    def _add_hunk(self, edits: list[Edit], context: int) -> None:
        self.hunks.append((len(self.rows), edits))
        self.rows.append(("hunk", len(self.hunks) - 1, -1, 0))
        for line in hunks.hunk_lines(self._old.lines, self._new.lines, edits, context, split=self._split):
            self._add(*line)

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        kind, old, new, part = self.rows[index]
        if kind == "note":
            return super().draw(index, palette, marked)
        if kind == "hunk":
            edits = self.hunks[old][1]
            place = _("hunk {number} of {count}, line {line}")
            label = place.format(number=old + 1, count=len(self.hunks), line=edits[0].start + 1)
            return Text.assemble(("✓ " if edits[0] in marked else "@ ", STRONG), label, style=palette.accent)
        if self._split:
            left, right = (self._cell(kind != "same", side, old, new, part, palette) for side in (False, True))
            return Text.assemble(left, ("│", QUIET), right)
        numbers = [-1 if kind == "added" else old, -1 if kind == "removed" else new]
        return self._cell(kind != "same", kind != "removed", old, new, part, palette, numbers)

    def _cell(
        self,
        changed: bool,
        is_new: bool,
        old: int,
        new: int,
        part: int,
        palette: Palette,
        numbers: list[int] | None = None,
    ) -> Text:
        source, line, other, partner = (self._new, new, self._old, old) if is_new else (self._old, old, self._new, new)
        if line < 0:
            return Text(" " * (self._digits + 3 + self._room))
        text = source.text(line)
        tint, word, colour = (
            (palette.added, palette.added_word, GOOD) if is_new else (palette.removed, palette.removed_word, BAD)
        )
        if changed and partner >= 0:
            for start, end in hunks.changed_words(text.plain, other.plain(partner)):
                text.stylize(word, start, end)
            if text.plain == other.plain(partner):
                raw = source.lines[line]
                text.append(" CRLF" if raw.endswith(b"\r\n") else " LF" if raw.endswith(b"\n") else " EOF", QUIET)
        gutter = "".join(f"{'' if part or n < 0 else n + 1:>{self._digits}} " for n in numbers or [line])
        sign = "↪" if part else "-+"[is_new] if changed else " "
        edge = (colour if tint else colour + Style(reverse=True)) if changed else QUIET
        return Text.assemble(
            (gutter + sign, edge), " ", _part(text, part, self._room), style=tint if changed else PLAIN
        )

    def plain(self, index: int) -> str:
        kind, old, new, part = self.rows[index]
        if kind in ("note", "hunk") or part:
            return ""
        shown = [(self._old, -1 if kind == "added" else old), (self._new, -1 if kind == "removed" else new)]
        return b"".join(source.lines[line] for source, line in shown if line >= 0).decode(errors="replace")

    def line_number(self, index: int, *, new: bool = False) -> int:
        rows = self.rows[index : index + 50]
        following = (after if new else before for kind, before, after, _part in rows if kind not in ("note", "hunk"))
        return next((line + 1 for line in following if line >= 0), 1)


class Blame(Document):
    """A file as it is, with the turn that wrote each line in the margin."""

    def __init__(self, width: int, path: str, blamed: list[Line]) -> None:
        super().__init__([] if blamed else [_("The file is empty.")], width)
        self._blamed = blamed
        self._source = Source(b"".join(line.text for line in blamed), path)
        self._digits = len(str(len(blamed)))
        self._margin = min(40, self.width // 3)
        self._room = self.width - self._margin - self._digits - 3
        for line in range(len(blamed)):
            self.rows += [("same", line, line, part) for part in range(_parts(self._source, line, self._room))]

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        kind, line, _same, part = self.rows[index]
        if kind == "note":
            return super().draw(index, palette, marked)
        turn = self._blamed[line].turn
        repeated = part or (line and self._blamed[line - 1].turn == turn)
        author = set_cell_size("│" if repeated else row_words.author(turn), self._margin)
        number = f" {'' if part else line + 1:>{self._digits}}  "
        text = _part(self._source.text(line), part, self._room)
        return Text.assemble((author, palette.accent if turn else QUIET), (number, QUIET), text)

    def plain(self, index: int) -> str:
        kind, line, _same, part = self.rows[index]
        return "" if part or kind == "note" else self._source.plain(line)

    def line_number(self, index: int, *, new: bool = False) -> int:
        return self.rows[index][1] + 1


def read(checkpoints: Checkpoints, changes: ChangeList, change: Change, query: DiffQuery) -> Document:
    """The document for one of `changes`. What cannot be shown as lines is described in words."""
    said, width = list(query.notes), query.width
    if query.blame:
        return Blame(width, change.path, checkpoints.blame(change.path))
    if change.rescued or change.lost or change.refs:
        return Document([*said, _("No checkpoint holds this path, so there are no lines to show.")], width)
    if not (change.is_written or change.optional):
        return Document([*said, _("This path is left as it is.")], width)
    if change.is_folder:
        return Document([*said, _("A folder, with no changed files in it.")], width)
    old, new = changes.sides(change)
    sizes = {"old": size(len(old)), "new": size(len(new))}
    if lines.is_binary(old) or lines.is_binary(new):
        return Document([*said, _("A binary file: {old} → {new}.").format(**sizes)], width)
    if not lines.can_compare(old, new):
        return Document([*said, _("Too large to show, though it restores: {old} → {new}.").format(**sizes)], width)
    return Diff(said, width, change.path, old, new, query.options)
