"""The panel's keys: one table for the bindings, the hints and the help."""

from typing import ClassVar

from rich.cells import cell_len
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.panel.palette import QUIET, STRONG, Palette


def key_table() -> list[tuple[str, str, dict[str, str]]]:
    """The keys as they are shown, what they do, and the action of each."""
    return [
        ("r r", _("restore this row, or only what is marked"), {"r": "write('restore')"}),
        ("x x", _("take out this turn, and keep later work"), {"x": "write('revert')"}),
        ("w w", _("rewind files and conversation to before this turn"), {"w": "write('rewind')"}),
        ("u u", _("undo the last restore; once more redoes it"), {"u": "write('undo')"}),
        ("Space  *", _("mark a file or a hunk; mark all files"), {"space": "mark", "asterisk": "mark_all"}),
        ("t", _("what a restore would change ⇄ what this turn changed"), {"t": "switch"}),
        ("Enter  Esc", _("go into a row's files, then the diff; go back"), {"enter": "open", "escape": "step_back"}),
        ("Tab", _("next pane"), {"tab": "cycle(1)", "shift+tab": "cycle(-1)"}),
        ("j k  ↓ ↑", _("move; also PgDn, PgUp, Home and End"), {}),
        ("→ ←", _("show or hide a turn's steps"), {"right,l": "expand(True)", "left,h": "expand(False)"}),
        ("c", _("compare other rows with this one"), {"c": "compare"}),
        ("a", _("all sessions, or this one"), {"a": "all_sessions"}),
        (
            "/  n N",
            _("filter rows, or search a diff; next, previous"),
            {"slash": "find", "n": "next(1)", "N": "next(-1)"},
        ),
        ("s", _("save a named checkpoint"), {"s": "save"}),
        ("L  b", _("the turns that touched this file; who wrote each line"), {"L": "log", "b": "blame"}),
        ("] [", _("next and previous hunk"), {"right_square_bracket": "hunk(1)", "left_square_bracket": "hunk(-1)"}),
        ("J K", _("next and previous file"), {"J": "file(1)", "K": "file(-1)"}),
        ("^D ^U", _("scroll the diff by half a page"), {"ctrl+d": "scroll_diff(0.5)", "ctrl+u": "scroll_diff(-0.5)"}),
        ("+ -", _("more or less context"), {"plus,equals_sign": "context(1)", "minus": "context(-1)"}),
        ("W  v", _("hide whitespace changes; side by side"), {"W": "whitespace", "v": "side_by_side"}),
        ("m", _("write conflict markers when taking out a turn"), {"m": "markers"}),
        ("z", _("maximise the pane"), {"z": "zoom"}),
        ("y  e", _("copy the id or diff; edit the file (outside dsh)"), {"y": "copy", "e": "edit"}),
        ("R", _("refresh"), {"R": "refresh"}),
        ("?  q", _("this help; close the panel"), {"question_mark": "help", "q": "close", "ctrl+c": "quit"}),
    ]


def bindings() -> list[BindingType]:
    """Textual runs priority bindings strictly in the order of the keys, which a double press depends on."""
    return [
        Binding(key, action, id=f"{action}:{key}", priority=True)
        for _shown, _meaning, actions in key_table()
        for key, action in actions.items()
    ]


def hints(pane: str, width: int, palette: Palette, *, in_host: bool) -> Text:
    """As many of the main keys as fit; help and the way out always do."""
    restore, take_out, undo = ("r r", _("restore")), ("x x", _("take out")), ("u u", _("undo"))
    switch, mark = ("t", _("turn/restore")), ("Space", _("mark"))
    wanted = {
        "rows": [restore, ("Enter", _("files")), take_out, *[("w w", _("rewind"))] * in_host, undo, switch],
        "files": [mark, restore, take_out, ("Enter", _("diff")), switch, ("b", _("blame")), ("L", _("log"))],
        "diff": [mark, ("] [", _("hunks")), restore, take_out, ("J K", _("files")), ("/", _("find"))],
    }[pane] + [("→", _("steps")), ("/", _("find")), ("s", _("save")), ("a", _("all"))] * (pane == "rows")
    last = [("?", _("help")), ("q", _("close")) if pane == "rows" else ("Esc", _("back"))]
    while wanted and sum(cell_len(key + word) + 3 for key, word in wanted + last) > width + 1:
        wanted.pop()
    parts = (Text.assemble((key, palette.accent + STRONG), (f" {word}", QUIET)) for key, word in wanted + last)
    return Text.assemble(" ", Text("  ").join(parts))


class Help(ModalScreen[None]):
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
        for shown, meaning, _actions in key_table():
            table.add_row(Text(shown, self._palette.accent + STRONG), Text(meaning))
        with VerticalScroll() as box:
            box.border_title = Text(_("Keys"))
            yield Static(table)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
