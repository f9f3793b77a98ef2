"""The three panes. Each is drawn from the state, and only the lines in view, so that its length costs nothing."""

from collections.abc import Collection, Sized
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
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint
from dsh_tui_checkpoints.panel.focus import PaneName
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, QUIET, STRONG, Palette
from dsh_tui_checkpoints.panel.row_listing import identity
from dsh_tui_checkpoints.panel.state import PanelState
from dsh_tui_checkpoints.presenting import file_words, review_words, row_words

_WIDTH_FOR_HASHES = 100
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

    def _margin(self, index: int) -> str:
        """What stands before a line that the cursor is not on."""
        return " "

    def _index_at(self, line: int) -> int:
        """The state's index for a line of the list."""
        return line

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
            pointer = "›" if index == self.cursor else self._margin(index)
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
            index = self._index_at(offset.y + self.scroll_offset.y)
            self.post_message(self.Clicked(self._pane_name, index, event.chain == 2))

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
        return self._state.rows.rows

    @property
    def cursor(self) -> int:
        return self._state.rows.index

    def _marked_turns(self) -> Collection[int]:
        listing = self._state.view.listing
        return listing.work.starts if self._state.rows.marked and listing and listing.work else ()

    def _inputs(self) -> object:
        rows = self._state.rows
        return id(rows.listing), rows.base, rows.counts, self._marked_turns(), self._state.comments

    def _heading(self) -> tuple[str, str]:
        if self._state.rows.listing is None:
            return "", ""
        scope = self._state.rows.listing.scope
        details = [quote(self._workspace_name), _("this session") if scope.session else _("all sessions")]
        details += [f"/{inert(scope.text)}"] if scope.text else []
        details += [_("log of {path}").format(path=quote(scope.path))] if scope.path else []
        return _("Checkpoints"), " · ".join(details)

    def _placeholder(self) -> str:
        if (listing := self._state.rows.listing) is None:
            return _("Loading…")
        empty = _("No checkpoints yet. One is taken before and after each turn; s saves one now.")
        return listing.failure or (_("No rows match.") if listing.scope.is_filtered else empty)

    def _line(self, index: int) -> Text:
        rows = self._state.rows
        row = rows.rows[index]
        counts = rows.counts.get(identity(row), "")
        if row is None:
            comments = [review_words.comment_count(len(self._state.comments))] if self._state.comments else []
            said = " · ".join(filter(None, [counts, *comments]))
            return Text.assemble((" ▶ ", self._palette.accent), set_cell_size(_("now"), 9), (said, STRONG))
        line = self._checkpoint_line(row)
        line.truncate(
            max(self.scrollable_content_region.width - cell_len(counts) - 3, 0), overflow="ellipsis", pad=True
        )
        return Text.assemble(line, (f" {counts}", PLAIN if row.kind == "post-turn" else QUIET))

    def _checkpoint_line(self, row: Checkpoint) -> Text:
        listing, base = self._state.rows.listing, self._state.rows.base
        assert listing
        words, is_step = listing.words.of(row), row.kind == "step"
        turn = "" if is_step else words.turn
        is_marked = not is_step and row.turn_start in self._marked_turns()
        has_prompt_above = row.kind == "pre-turn" and row.number in listing.ended_turns
        run = listing.folded.get(row.number)
        # On a narrow screen the prompt and the counts say more than the hash.
        short_hash = f" {row.short_hash}" * (self.scrollable_content_region.width >= _WIDTH_FOR_HASHES)
        return Text.assemble(
            ("✓" if is_marked else "⇄" if base and base.number == row.number else " ", NOTICE),
            ("  ·" if is_step else row_words.MARKS[row.kind], NOTICE if row.branch else self._palette.accent),
            " " + set_cell_size(turn, max(cell_len(turn), 6 if is_step else 8)),
            (f" {row.id:<5}{short_hash} {words.when}  ", QUIET),
            (words.flags, NOTICE),
            (_("[{count} rejects, → lists them] ").format(count=run) if run else "", QUIET),
            (
                _("before it") if has_prompt_above else words.title,
                QUIET if row.kind in ("pre-turn", "baseline") else PLAIN,
            ),
        )


def _verb(change: Change) -> str:
    if change.is_written:
        return _("delete") if change.status == "deleted" else _("put back")
    return _("conflict") if change.status == "conflict" else _("leave")


class FileList(Pane):
    """The files that the selected row shows, or those of the armed plan."""

    def __init__(self, state: PanelState, palette: Palette) -> None:
        super().__init__("files", state, palette)
        self._path_width = 0
        self._lines: tuple[object, range] = None, range(0)

    @property
    def items(self) -> Sized:
        listing = self._state.shown.listing
        if listing is not self._lines[0]:
            self._lines = listing, range(len(listing.files) + len(listing.groups) if listing else 0)
        return self._lines[1]

    @property
    def cursor(self) -> int:
        shown = self._state.shown
        return shown.listing.line_of(shown.index) if shown.listing else 0

    def _index_at(self, line: int) -> int:
        listing = self._state.shown.listing
        return listing.at_line(line)[0] if listing else 0

    def _inputs(self) -> object:
        state = self._state
        return state.shown.listing, state.shown.counted, state.marks, state.file_query is None, state.comments

    def _list_changed(self, cursor_shift: int) -> None:
        self._path_width = max((cell_len(file_words.path_of(each)) for each in self._state.shown.files[:50]), default=0)
        super()._list_changed(cursor_shift)

    def _scroll_to_cursor(self) -> None:
        """The first file's command is shown with it."""
        super()._scroll_to_cursor()
        if self._state.shown.index == 0:
            self.scroll_to(y=0, animate=False, immediate=True)

    def _heading(self) -> tuple[str, str]:
        shown = self._state.shown
        if shown.listing is None:
            return "", ""
        if shown.listing.plan:
            return _("Plan"), shown.listing.heading
        if self._state.shows_review:
            everyone = shown.listing.query and shown.listing.query.all_sessions
            return self._state.rows.counts.get(identity(None), ""), _("all sessions") if everyone else ""
        summary = file_words.summary(shown.files, counted=shown.counted >= len(shown.files)) if shown.files else ""
        return shown.listing.heading, summary

    def _placeholder(self) -> str:
        if (listing := self._state.shown.listing) is None:
            return _("Loading…") if self._state.file_query else ""
        if listing.failure or listing.plan or not self._state.shows_review:
            return listing.failure or _("No files differ.")
        done = _("Every change of the agent's has been kept or rejected.")
        return done + " " + _("S sends the comments.") if self._state.comments else done

    def _line(self, index: int) -> Text:
        listing = self._state.shown.listing
        assert listing
        index, command = listing.at_line(index)
        if command:
            return Text(f" {command}", QUIET)
        change, planned = listing.files[index], listing.plan is not None
        marks = Marks() if planned else self._state.marks
        notes = file_words.notes(change, planned=planned, calls=False)
        path, said = file_words.path_of(change), "; ".join(note for note in notes if note != _("will be deleted"))
        is_in_group = bool(listing.groups) and index >= listing.groups[0][0]
        kind = set_cell_size(_verb(change), 8) if planned else "  " * is_in_group + file_words.LETTERS[change.status]
        room = max(self.scrollable_content_region.width - 15 - cell_len(kind) - min(cell_len(said), 24), 12)
        if cell_len(path) > room:  # The start of a path is cut off, since its end says the most.
            path = "…" + set_cell_size(path[::-1], room - 1)[::-1]
        counted = change.added is not None
        added, removed = (change.removed, change.added) if listing.is_turned_round else (change.added, change.removed)
        return Text.assemble(
            ("✓" if change.path in marks.files else "±" if change.path in marks.hunks else " ", NOTICE + STRONG),
            (kind, _STATUS_STYLES.get(change.status, self._palette.accent)),
            " " + set_cell_size(path, max(cell_len(path), min(self._path_width, room, 44))),
            (f" {f'+{added}' * counted:>5}", GOOD),
            (f" {f'−{removed}' * counted:<5}", BAD),
            (said, NOTICE if change.edited or change.outside or change.doubtful or not change.is_written else QUIET),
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
        return self._state.shown.document.rows

    @property
    def cursor(self) -> int:
        return self._state.shown.line

    def _inputs(self) -> object:
        state = self._state
        return (
            state.shown.document,
            state.marks,
            state.search,
            state.shown.file is None,
            state.pane,
            state.shown.hunk_number,
        )

    def _list_changed(self, cursor_shift: int) -> None:
        query = self._state.shown.document_query
        if (file := (query.path, query.blame) if query else None) != self._drawn_file:
            self._drawn_file = file
            self.scroll_to(y=0, animate=False, immediate=True)
        super()._list_changed(cursor_shift)
        if self._state.shown.jumped:
            self.call_after_refresh(self._cursor_moved)

    def _cursor_moved(self) -> None:
        if self._state.shown.jumped:
            is_first = self._state.shown.hunk_number == 0  # The notes above it are worth seeing.
            self.scroll_to(y=0 if is_first else self.cursor, animate=False, immediate=True)
        super()._cursor_moved()

    def _heading(self) -> tuple[str, str]:
        if (query := self._state.shown.document_query) is None:
            return "", ""
        if query.planned:
            if (file := self._state.shown.file) and not (file.is_written or file.optional):
                return query.title, ""
            return query.title, _("the change that this takes back") if query.is_turned_round else _("what this writes")
        return query.title, _("blame") if query.blame else _("whitespace hidden") if query.options.ignore_space else ""

    def _placeholder(self) -> str:
        return _("Loading…") if self._state.shown.file else ""

    def _line(self, index: int) -> Text:
        state, query = self._state, self._state.shown.document_query
        marked = state.marks.edits_in(query.path) if query and not query.planned else ()
        text = state.shown.document.draw(index, self._palette, marked)
        if state.search:
            text.highlight_words([state.search], "bold underline", case_sensitive=False)
        return text

    def _margin(self, index: int) -> str:
        """A bar shows how far the hunk that the keys act on reaches."""
        shown = self._state.shown
        is_focused = self._state.pane == "diff" and shown is self._state.view and shown.document.hunks
        return "▌" if is_focused and shown.document.hunk_number(index) == shown.hunk_number else " "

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
