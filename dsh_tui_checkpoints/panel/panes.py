"""The three panes. Each draws only the lines in view, so its length costs nothing."""

from bisect import bisect_right
from collections.abc import Callable, Sized
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoint,
)
from dsh_tui_checkpoints.panel.document import Document
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, QUIET, STRONG, Palette
from dsh_tui_checkpoints.presenting import file_words, row_words
from dsh_tui_checkpoints.presenting.row_words import Rows

_STATUS_STYLES = {"added": GOOD, "deleted": BAD, "skipped": NOTICE, "conflict": BAD, "kept": QUIET}


class Pane(ScrollView, can_focus=True, inherit_bindings=False):
    """A list with a cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", id="down", priority=True),
        Binding("up,k", "move(-1)", id="up", priority=True),
        Binding("pagedown", "page(1)", id="page-down", priority=True),
        Binding("pageup", "page(-1)", id="page-up", priority=True),
        Binding("home,g", "move(-1000000000)", id="top", priority=True),
        Binding("end,G", "move(1000000000)", id="bottom", priority=True),
    ]

    class Opened(Message):
        """A line was double-clicked."""

    def __init__(self, palette: Palette, id: str) -> None:
        super().__init__(id=id)
        self.palette = palette
        self.cursor = 0
        self.placeholder = ""
        self.moved: Callable[[], object] = lambda: None
        """Called at once, where a message could arrive after the next key."""
        self._length = 0

    def draw(self, index: int) -> Text:
        raise NotImplementedError

    def _fill(self, items: Sized, cursor: int) -> None:
        """Take new items. The cursor stays on the same line of the screen where it can."""
        shift, self.cursor = cursor - self.cursor, max(min(cursor, len(items) - 1), 0)
        self._length = len(items)
        self.virtual_size = Size(0, self._length)
        if shift:
            self.scroll_to(y=max(self.scroll_offset.y + shift, 0) if self.scroll_offset.y else 0, animate=False)
            self.call_after_refresh(self._reveal)
        self.refresh()

    def heading(self, text: str, details: str = "") -> None:
        self.border_title = Text.assemble(" ", (text, STRONG), f" · {details} " if details else " ") if text else None

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= self._length:
            parts = Text("" if self._length else self.placeholder, QUIET).wrap(self.app.console, max(width - 2, 1))
            text = Text.assemble(" ", parts[y]) if y < len(parts) else Text()
        else:
            text = Text.assemble(("›" if index == self.cursor else " ", self.palette.accent + STRONG), self.draw(index))
            if index == self.cursor:
                text.truncate(width, pad=True)
                self._highlight(text)
        return Strip(text.render(self.app.console)).adjust_cell_length(width).apply_style(self.rich_style)

    def _highlight(self, text: Text) -> None:
        if self.has_focus and self.palette.cursor.reverse:
            text.spans = []  # reversed colours would make a patchwork
        text.stylize(self.palette.cursor if self.has_focus else STRONG)

    def _reveal(self) -> None:
        top, height = self.scroll_offset.y, max(self.scrollable_content_region.height, 1)
        self.scroll_to(y=min(max(top, self.cursor - height + 1), self.cursor), animate=False, immediate=True)

    def go_to(self, index: int) -> None:
        index = max(min(index, self._length - 1), 0)
        if index != self.cursor:
            self.refresh_line(self.cursor)
            self.cursor = index
            self.refresh_line(index)
            self.moved()
        self._reveal()

    def action_move(self, lines: int) -> None:
        self.go_to(self.cursor + lines)

    def action_page(self, pages: float) -> None:
        lines = round(pages * self.scrollable_content_region.height)
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True)
        self.action_move(lines)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.go_to(offset.y + self.scroll_offset.y)
            if event.chain == 2:
                self.post_message(self.Opened())

    def on_resize(self) -> None:
        self.call_after_refresh(self._reveal)

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()


class RowList(Pane):
    def __init__(self, palette: Palette) -> None:
        super().__init__(palette, "rows")
        self.rows: list[Checkpoint] = []
        self.base: Checkpoint | None = None
        self.words = Rows()

    @property
    def selected(self) -> Checkpoint | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: list[Checkpoint]) -> None:
        was, self.rows = self.selected, rows
        same = (n for n, row in enumerate(rows) if was and (row.number, row.kind) == (was.number, was.kind))
        self._fill(rows, next(same, 0))

    def draw(self, index: int) -> Text:
        row = self.rows[index]
        words = self.words.of(row)
        is_base = self.base is not None and self.base.number == row.number
        turn = "" if row.kind == "step" else row_words.turn_number(row)
        return Text.assemble(
            ("⇄" if is_base else " ", NOTICE),
            ("  ·" if row.kind == "step" else row_words.MARKS[row.kind], NOTICE if row.branch else self.palette.accent),
            " " + set_cell_size(turn, max(cell_len(turn), 6 if row.kind == "step" else 8)),
            (f" {row.id:<5} {row.short_hash} {words.when}  ", QUIET),
            (words.flags, NOTICE),
            (words.title, QUIET if row.kind in ("pre-turn", "baseline") else PLAIN),
        )


class FileList(Pane):
    def __init__(self, palette: Palette) -> None:
        super().__init__(palette, "files")
        self.changes: list[Change] = []
        self.planned = False
        self.marked: set[str] = set()
        self.marked_edits: dict[str, set[Edit]] = {}
        self._longest = 0

    @property
    def selected(self) -> Change | None:
        return self.changes[self.cursor] if self.changes else None

    def show(self, changes: list[Change], *, planned: bool) -> None:
        was, self.changes, self.planned = self.selected, changes, planned
        self._longest = max((cell_len(file_words.path_of(change)) for change in changes[:200]), default=0)
        self._fill(changes, next((n for n, change in enumerate(changes) if was and change.path == was.path), 0))

    @property
    def has_marks(self) -> bool:
        return bool(self.marked) or any(self.marked_edits.values())

    def clear_marks(self) -> None:
        self.marked, self.marked_edits = set(), {}
        self.refresh()

    def draw(self, index: int) -> Text:
        change = self.changes[index]
        path, said = file_words.path_of(change), "; ".join(file_words.notes(change, planned=self.planned))
        room = max(self.scrollable_content_region.width - 16 - min(cell_len(said), 24), 12)
        if cell_len(path) > room:  # the end of a path says the most
            path = "…" + set_cell_size(path[::-1], room - 1)[::-1]
        counted = change.added is not None
        return Text.assemble(
            (
                "✓" if change.path in self.marked else "±" if self.marked_edits.get(change.path) else " ",
                NOTICE + STRONG,
            ),
            (file_words.LETTERS[change.status], _STATUS_STYLES.get(change.status, self.palette.accent)),
            " " + set_cell_size(path, max(cell_len(path), min(self._longest, room, 44))),
            (f" {f'+{change.added}' * counted:>5}", GOOD),
            (f" {f'−{change.removed}' * counted:<5}", BAD),
            (said, NOTICE if change.outside or change.doubtful or not change.is_written else QUIET),
        )


class DiffView(Pane):
    class Resized(Message):
        """Lines are wrapped to the width, so the document must be laid out again."""

    def __init__(self, palette: Palette) -> None:
        super().__init__(palette, "diff")
        self.document = Document([], 0)
        self.marked: set[Edit] = set()
        self.search = ""

    def show(self, document: Document, *, same_file: bool) -> None:
        self.document = document
        if not same_file:
            self.cursor = 0
            self.scroll_to(y=0, animate=False, immediate=True)
        self._fill(document.rows, self.cursor)

    def draw(self, index: int) -> Text:
        text = self.document.draw(index, self.palette, self.marked)
        if self.search:
            text.highlight_words([self.search], "bold underline", case_sensitive=False)
        return text

    def _highlight(self, text: Text) -> None:
        if self.has_focus:
            text.stylize(self.palette.cursor, 0, 1)

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_show(self) -> None:
        self.post_message(self.Resized())

    def _hunk_number(self) -> int:
        return bisect_right(self.document.hunks, self.cursor, key=lambda hunk: hunk[0]) - 1

    @property
    def hunk(self) -> list[Edit]:
        return self.document.hunks[max(self._hunk_number(), 0)][1] if self.document.hunks else []

    def go_to_hunk(self, step: int) -> None:
        number, hunks = self._hunk_number(), self.document.hunks
        number += step + (step < 0 <= number and self.cursor > hunks[number][0])
        if 0 <= number < len(hunks):
            self.scroll_to(y=hunks[number][0], animate=False, immediate=True)
            self.go_to(hunks[number][0])

    def go_to_match(self, step: int) -> bool:
        count, wanted = len(self.document.rows), self.search.casefold()
        order = ((self.cursor + step * distance) % count for distance in range(1, count + 1))
        found = next((index for index in order if wanted in self.document.plain(index).casefold()), None)
        if found is not None:
            self.go_to(found)
        self.refresh()
        return found is not None
