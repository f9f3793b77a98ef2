"""The panel's keys: one table for the bindings, the hints and the help."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.panel.focus import PaneName
from dsh_tui_checkpoints.panel.palette import QUIET, STRONG, Palette
from dsh_tui_checkpoints.panel.row_cursor import RowCursor
from dsh_tui_checkpoints.panel.state import PanelState
from dsh_tui_checkpoints.panel.writing import Action

Effect = Callable[[PanelState], None] | str
"""A change to the state, or the name of one of `Panel`'s actions for a key that needs more than the state."""

ACTING_ON_THE_DIFF = frozenset(
    ("o", "x", "c", "space", "asterisk", "right_square_bracket", "left_square_bracket", "J", "K", "L", "b")
)
"""These keys wait until the files and the diff of the selection are on screen."""
_TO_THE_END = 1_000_000_000


class KeyGroup(NamedTuple):
    """One line of the help, and the keys that it is about."""

    shown: str
    meaning: str
    effects: dict[str, Effect]
    """By Textual's name for the key. Keys that do the same are joined by commas."""


def _writing(action: Action) -> Effect:
    return lambda state: state.press_write_key(action)


def key_table() -> list[KeyGroup]:
    """To add a key, add a line here and the method of `PanelState` that it calls."""
    return [
        KeyGroup(
            "] [",
            _("next and previous hunk, across files"),
            {
                "right_square_bracket": lambda state: state.go_to_hunk(1),
                "left_square_bracket": lambda state: state.go_to_hunk(-1),
            },
        ),
        KeyGroup(
            "o  O",
            _("keep the hunk, file or row; take the last keep back"),
            {"o": PanelState.keep, "O": PanelState.take_back_keep},
        ),
        KeyGroup("x x", _("take out the hunk, file or row, and keep other work"), {"x": _writing("take out")}),
        KeyGroup(
            "c  S",
            _("comment on the line, hunk or file; send the comments"),
            {"c": PanelState.comment_or_compare, "S": PanelState.ask_to_send},
        ),
        KeyGroup("r r", _("restore this row, or only what is marked"), {"r": _writing("restore")}),
        KeyGroup("w w", _("rewind files and conversation to before this turn"), {"w": _writing("rewind")}),
        KeyGroup("u u", _("undo the last write; once more redoes it"), {"u": _writing("undo")}),
        KeyGroup(
            "Space  *",
            _("mark a hunk, a file or a run of turns; mark all files"),
            {"space": PanelState.mark, "asterisk": PanelState.mark_all},
        ),
        KeyGroup(
            "t",
            _("what this row did ⇄ what has changed since"),
            {"t": lambda state: state.change_rows(RowCursor.switch_mode)},
        ),
        KeyGroup(
            "Enter  Esc",
            _("go into a row's files, then the diff; go back"),
            {"enter": PanelState.step_in, "escape": PanelState.step_back},
        ),
        KeyGroup(
            "Tab",
            _("next pane"),
            {"tab": lambda state: state.cycle_panes(1), "shift+tab": lambda state: state.cycle_panes(-1)},
        ),
        KeyGroup(
            "j k  ↓ ↑",
            _("move; also PgDn, PgUp, Home and End"),
            {
                "down,j": lambda state: state.move(1),
                "up,k": lambda state: state.move(-1),
                "pagedown": "page(1)",
                "pageup": "page(-1)",
                "home,g": lambda state: state.move(-_TO_THE_END),
                "end,G": lambda state: state.move(_TO_THE_END),
            },
        ),
        KeyGroup(
            "→ ←",
            _("show or hide a turn's steps"),
            {
                "right,l": lambda state: state.toggle_steps(show=True),
                "left,h": lambda state: state.toggle_steps(show=False),
            },
        ),
        KeyGroup("c", _("in the list of rows: compare others with this one"), {}),
        KeyGroup(
            "a", _("all sessions, or this one"), {"a": lambda state: state.change_rows(RowCursor.toggle_all_sessions)}
        ),
        KeyGroup(
            "/  n N",
            _("filter rows, or search a diff; next, previous"),
            {
                "slash": PanelState.start_finding,
                "n": lambda state: state.go_to_match(1),
                "N": lambda state: state.go_to_match(-1),
            },
        ),
        KeyGroup("s", _("save a named checkpoint"), {"s": PanelState.start_naming}),
        KeyGroup(
            "L  b",
            _("the turns that touched this file; who wrote each line"),
            {"L": PanelState.open_log, "b": PanelState.toggle_blame},
        ),
        KeyGroup(
            "J K",
            _("next and previous file"),
            {"J": lambda state: state.move(1, "files"), "K": lambda state: state.move(-1, "files")},
        ),
        KeyGroup(
            "^D ^U", _("scroll the diff by half a page"), {"ctrl+d": "page_diff(0.5)", "ctrl+u": "page_diff(-0.5)"}
        ),
        KeyGroup(
            "+ -",
            _("more or less context"),
            {"plus,equals_sign": lambda state: state.add_context(1), "minus": lambda state: state.add_context(-1)},
        ),
        KeyGroup(
            "W  v",
            _("hide whitespace changes; side by side"),
            {"W": PanelState.toggle_whitespace, "v": PanelState.toggle_side_by_side},
        ),
        KeyGroup("z", _("maximise the pane"), {"z": PanelState.toggle_zoom}),
        KeyGroup("y  e", _("copy the id or diff; edit the file (outside dsh)"), {"y": "copy", "e": "edit"}),
        KeyGroup("R", _("refresh"), {"R": PanelState.refresh}),
        KeyGroup(
            "?  q", _("this help; close the panel"), {"question_mark": "help", "q": PanelState.close, "ctrl+c": "quit"}
        ),
    ]


_EFFECTS = {keys: effect for group in key_table() for keys, effect in group.effects.items()}


def bindings() -> list[BindingType]:
    """They are priority bindings because Textual runs only those strictly in the order of the keys."""
    return [
        Binding(keys, effect if isinstance(effect, str) else f"change_state({keys!r})", id=keys, priority=True)
        for keys, effect in _EFFECTS.items()
    ]


def change_state(state: PanelState, keys: str) -> None:
    effect = _EFFECTS[keys]
    assert not isinstance(effect, str)
    effect(state)


class _Situation(NamedTuple):
    """All that decides which keys are hinted at."""

    pane: PaneName
    on_now: bool
    has_files: bool
    has_kept: bool
    comments: int
    in_host: bool
    width: int


def _hints(situation: _Situation, palette: Palette) -> Text:
    """As many of the main keys as fit. The keys for help and for leaving are always among them."""
    pane, on_now, has_files, has_kept, comments, in_host, width = situation
    hunks, restore, undo, mark = ("]", _("hunks")), ("r r", _("restore")), ("u u", _("undo")), ("Space", _("mark"))
    keep, take_out, comment = ("o", _("keep")), ("x x", _("reject") if on_now else _("take out")), ("c", _("comment"))
    if pane != "rows":
        wanted = [("] [", _("hunks")), keep, take_out, comment, mark, undo, ("J K", _("files")), ("b", _("blame"))]
    elif on_now and not has_files:
        wanted = [("j", _("turns")), undo, ("s", _("save"))]
    elif on_now:
        wanted = [hunks, ("o", _("keep all")), ("x x", _("reject all")), ("j", _("turns")), undo, ("s", _("save"))]
    else:
        wanted = [restore, take_out, *[("w w", _("rewind"))] * in_host, undo, hunks, keep, ("→", _("steps")), mark]
    wanted[3:3] = [("O", _("unkeep"))] * has_kept
    wanted[3:3] = [("S", _("send {count}").format(count=comments))] if comments else []
    wanted += [("/", _("find")), ("a", _("all"))]
    last = [("?", _("help")), ("q", _("close")) if pane == "rows" else ("Esc", _("back"))]
    while wanted and sum(cell_len(key + word) + 3 for key, word in wanted + last) > width + 1:
        wanted.pop()
    parts = (Text.assemble((key, palette.accent + STRONG), (f" {word}", QUIET)) for key, word in wanted + last)
    return Text.assemble(" ", Text("  ").join(parts))


class Hints(Static):
    """The bottom line: the main keys of the pane that has the focus."""

    def __init__(self, state: PanelState, palette: Palette) -> None:
        super().__init__(id="hints")
        self._state = state
        self._palette = palette
        self._drawn_for: _Situation | None = None

    def show(self) -> None:
        state = self._state
        wanted = _Situation(
            state.pane,
            state.shows_review,
            bool(state.view.files),
            bool(state.keeps),
            len(state.comments),
            bool(state.session),
            self.app.size.width,
        )
        if wanted != self._drawn_for:
            self._drawn_for = wanted
            self.update(_hints(wanted, self._palette))

    def on_resize(self) -> None:
        self.show()


class Help(ModalScreen[None]):
    """The list of all keys."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,enter", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self._palette = palette

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for shown, meaning, _effects in key_table():
            table.add_row(Text(shown, self._palette.accent + STRONG), Text(meaning))
        with VerticalScroll() as box:
            box.border_title = Text(_("Keys"))
            yield Static(table)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
