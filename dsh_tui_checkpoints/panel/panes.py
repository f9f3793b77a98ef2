"""The three panes. Each is drawn from the state, and only the lines in view, so that its length costs nothing."""

from collections.abc import Sized
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, QUIET, STRONG, Palette
from dsh_tui_checkpoints.panel.state import PanelState, PaneName
from dsh_tui_checkpoints.presenting import file_words, row_words

_STATUS_STYLES = {"added": GOOD, "deleted": BAD, "skipped": NOTICE, "conflict": BAD, "kept": QUIET}


class Pane(ScrollView, can_focus=True, inherit_bindings=False):
    """A list with a cursor. It reads the state and never changes it; all that it owns is its scroll position."""

    @dataclass
    class Clicked(Message):
        """A line was clicked."""

        pane: PaneName
        index: int
        is_double: bool

    def __init__(self, name: PaneName, state: PanelState, palette: Palette) -> None:
        super().__init__(id=name)
        self._pane_name = name
        self._state = state
        self._palette = palette
        self._drawn_items: Sized = ()
        self._drawn_cursor = 0
        self._drawn_from: object = None

    # What each pane takes from the state

    @property
    def items(self) -> Sized:
        raise NotImplementedError

    @property
    def cursor(self) -> int:
        raise NotImplementedError

    def _inputs(self) -> object:
        """All that the heading and the lines depend on, but for the cursor. The pane is redrawn when this changes."""
        raise NotImplementedError

    def _heading(self) -> tuple[str, str]:
        """The title, and the details after it."""
        raise NotImplementedError

    def _placeholder(self) -> str:
        """What stands in for an empty list."""
        return ""

    def _line(self, index: int) -> Text:
        raise NotImplementedError

    # Drawing

    def show(self) -> None:
        """Catch up with the state."""
        self.set_class(self._state.pane == self._pane_name, "-current")
        items, cursor, previous = self.items, self.cursor, self._drawn_cursor
        self._drawn_cursor = cursor
        if items is not self._drawn_items and (items or self._drawn_items):
            self._drawn_items, self._drawn_from = items, None
            self._list_changed(cursor - previous)
        elif cursor != previous:
            self.refresh_line(previous)
            self.refresh_line(cursor)
            self._cursor_moved()
        if (inputs := self._inputs()) != self._drawn_from:
            self._drawn_from = inputs
            title, details = self._heading()
            heading = Text.assemble(" ", (title, STRONG), f" · {details} " if details else " ")
            self.border_title = heading if title else None
            self.refresh()

    def _list_changed(self, cursor_shift: int) -> None:
        """Keep the cursor on the same line of the screen, where that is possible."""
        self.virtual_size = Size(0, len(self.items))
        if cursor_shift:
            self.scroll_to(y=max(self.scroll_offset.y + cursor_shift, 0) if self.scroll_offset.y else 0, animate=False)
            self.call_after_refresh(self._scroll_to_cursor)

    def _cursor_moved(self) -> None:
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        top, height = self.scroll_offset.y, max(self.scrollable_content_region.height, 1)
        self.scroll_to(y=min(max(top, self.cursor - height + 1), self.cursor), animate=False, immediate=True)

    def scroll_pages(self, pages: float) -> int:
        """Gives the number of lines that this is, so that the cursor can be moved by as many."""
        lines = round(pages * self.scrollable_content_region.height)
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True)
        return lines

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= len(self.items):
            parts = Text("" if self.items else self._placeholder(), QUIET).wrap(self.app.console, max(width - 2, 1))
            text = Text.assemble(" ", parts[y]) if y < len(parts) else Text()
        else:
            pointer = "›" if index == self.cursor else " "
            text = Text.assemble((pointer, self._palette.accent + STRONG), self._line(index))
            if index == self.cursor:
                text.truncate(width, pad=True)
                self._highlight(text)
        return Strip(text.render(self.app.console)).adjust_cell_length(width).apply_style(self.rich_style)

    def _highlight(self, text: Text) -> None:
        if self.has_focus and self._palette.cursor.reverse:
            text.spans = []  # In reverse video, each text colour would become a different background.
        text.stylize(self._palette.cursor if self.has_focus else STRONG)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.post_message(self.Clicked(self._pane_name, offset.y + self.scroll_offset.y, event.chain == 2))

    def on_resize(self) -> None:
        self.call_after_refresh(self._scroll_to_cursor)

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()


class RowList(Pane):
    """The checkpoints, newest first."""

    def __init__(self, state: PanelState, palette: Palette, workspace_name: str) -> None:
        super().__init__("rows", state, palette)
        self._workspace_name = workspace_name

    @property
    def items(self) -> Sized:
        return self._state.rows

    @property
    def cursor(self) -> int:
        return self._state.row_index

    def _inputs(self) -> object:
        return self._state.row_listing, self._state.base

    def _heading(self) -> tuple[str, str]:
        if self._state.row_listing is None:
            return "", ""
        scope = self._state.row_listing.scope
        details = [quote(self._workspace_name), _("this session") if scope.session else _("all sessions")]
        details += [f"/{inert(scope.text)}"] if scope.text else []
        details += [_("log of {path}").format(path=quote(scope.path))] if scope.path else []
        return _("Checkpoints"), " · ".join(details)

    def _placeholder(self) -> str:
        if (listing := self._state.row_listing) is None:
            return _("Loading…")
        empty = _("No checkpoints yet. One is taken before and after each turn; s saves one now.")
        return listing.failure or (_("No rows match.") if listing.scope.is_filtered else empty)

    def _line(self, index: int) -> Text:
        listing, base = self._state.row_listing, self._state.base
        assert listing
        row = listing.rows[index]
        words, is_step = listing.words.of(row), row.kind == "step"
        turn = "" if is_step else words.turn
        return Text.assemble(
            ("⇄" if base and base.number == row.number else " ", NOTICE),
            ("  ·" if is_step else row_words.MARKS[row.kind], NOTICE if row.branch else self._palette.accent),
            " " + set_cell_size(turn, max(cell_len(turn), 6 if is_step else 8)),
            (f" {row.id:<5} {row.short_hash} {words.when}  ", QUIET),
            (words.flags, NOTICE),
            (words.title, QUIET if row.kind in ("pre-turn", "baseline") else PLAIN),
        )


class FileList(Pane):
    """The files that the selected row changed, or that a plan for it would."""

    def __init__(self, state: PanelState, palette: Palette) -> None:
        super().__init__("files", state, palette)
        self._path_width = 0

    @property
    def items(self) -> Sized:
        return self._state.files

    @property
    def cursor(self) -> int:
        return self._state.file_index

    def _inputs(self) -> object:
        state = self._state
        return state.file_listing, state.files_counted, state.marks, state.row is None

    def _list_changed(self, cursor_shift: int) -> None:
        self._path_width = max((cell_len(file_words.path_of(each)) for each in self._state.files[:200]), default=0)
        super()._list_changed(cursor_shift)

    def _heading(self) -> tuple[str, str]:
        listing, files = self._state.file_listing, self._state.files
        summary = file_words.summary(files, counted=self._state.files_counted >= len(files)) if files else ""
        return listing.heading if listing else "", summary

    def _placeholder(self) -> str:
        if (listing := self._state.file_listing) is None:
            return _("Loading…") if self._state.row else ""
        is_turn = listing.query.mode == "restore" and listing.query.row.turn is not None
        advice = " " + _("Press t to see what this turn changed.") if is_turn else ""
        return listing.failure or _("No files differ.") + advice

    def _line(self, index: int) -> Text:
        change, marks = self._state.files[index], self._state.marks
        path, said = file_words.path_of(change), "; ".join(file_words.notes(change, planned=self._state.is_planned))
        room = max(self.scrollable_content_region.width - 16 - min(cell_len(said), 24), 12)
        if cell_len(path) > room:  # The start of a path is cut off, since its end says the most.
            path = "…" + set_cell_size(path[::-1], room - 1)[::-1]
        counted = change.added is not None
        return Text.assemble(
            ("✓" if change.path in marks.files else "±" if change.path in marks.hunks else " ", NOTICE + STRONG),
            (file_words.LETTERS[change.status], _STATUS_STYLES.get(change.status, self._palette.accent)),
            " " + set_cell_size(path, max(cell_len(path), min(self._path_width, room, 44))),
            (f" {f'+{change.added}' * counted:>5}", GOOD),
            (f" {f'−{change.removed}' * counted:<5}", BAD),
            (said, NOTICE if change.outside or change.doubtful or not change.is_written else QUIET),
        )


class DiffView(Pane):
    """The diff or the blame of the selected file."""

    @dataclass
    class Resized(Message):
        """Lines are wrapped to this width, so the document must be laid out again. It is 0 while the pane is hidden."""

        width: int

    def __init__(self, state: PanelState, palette: Palette) -> None:
        super().__init__("diff", state, palette)
        self._drawn_file: tuple[str, bool] | None = None

    @property
    def items(self) -> Sized:
        return self._state.document.rows

    @property
    def cursor(self) -> int:
        return self._state.diff_line

    def _inputs(self) -> object:
        state = self._state
        return state.document, state.marks, state.search, state.file is None

    def _list_changed(self, cursor_shift: int) -> None:
        query = self._state.document_query
        if (file := (query.path, query.blame) if query else None) != self._drawn_file:
            self._drawn_file = file
            self.scroll_to(y=0, animate=False, immediate=True)
        super()._list_changed(cursor_shift)

    def _cursor_moved(self) -> None:
        if self._state.jumped_to_hunk:
            self.scroll_to(y=self.cursor, animate=False, immediate=True)
        super()._cursor_moved()

    def _heading(self) -> tuple[str, str]:
        if (query := self._state.document_query) is None:
            return "", ""
        return query.title, _("blame") if query.blame else _("whitespace hidden") if query.options.ignore_space else ""

    def _placeholder(self) -> str:
        return _("Loading…") if self._state.file else ""

    def _line(self, index: int) -> Text:
        state = self._state
        marked = state.marks.edits_in(state.document_query.path) if state.document_query else ()
        text = state.document.draw(index, self._palette, marked)
        if state.search:
            text.highlight_words([state.search], "bold underline", case_sensitive=False)
        return text

    def _highlight(self, text: Text) -> None:
        if self.has_focus:
            text.stylize(self._palette.cursor, 0, 1)

    def _report_width(self) -> None:
        self.post_message(self.Resized(max(self.content_size.width - 2, 0) if self.display else 0))

    def on_resize(self) -> None:
        self._report_width()

    def on_show(self) -> None:
        self._report_width()

    def on_hide(self) -> None:
        self._report_width()
