"""The widgets that fill the screen: the container of the three panes, and the lines below it."""

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.widgets import Input, Static

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import LONGEST_COMMENT
from dsh_tui_checkpoints.panel.browsing import Tone
from dsh_tui_checkpoints.panel.double_press import KEYS
from dsh_tui_checkpoints.panel.focus import PaneName
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, STRONG, Palette
from dsh_tui_checkpoints.panel.panes import DiffView, FileList, Pane, RowList
from dsh_tui_checkpoints.panel.state import PanelState
from dsh_tui_checkpoints.presenting import review_words

_LONGEST_TEXT = 500
_TONES: dict[Tone, Style] = {"plain": PLAIN, "good": GOOD, "warning": NOTICE, "bad": BAD}


class Browser(Container):
    """Holds the three panes. The stylesheet lays them out by the classes that `show` sets."""

    def __init__(self, state: PanelState, palette: Palette, workspace_name: str) -> None:
        super().__init__()
        self._state = state
        self.panes: dict[PaneName, Pane] = {
            "rows": RowList(state, palette, workspace_name),
            "files": FileList(state, palette),
            "diff": DiffView(state, palette),
        }

    def compose(self) -> ComposeResult:
        yield from self.panes.values()

    def show(self) -> None:
        self.set_class(self._state.zoomed, "-zoomed")
        for name, pane in self.panes.items():
            self.set_class(name == self._state.pane, f"-in-{name}")
            pane.show()


class MessageLine(Static):
    """The warnings of the plan on screen, and below them the countdown or the latest notice."""

    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state = state

    def show(self) -> None:
        plan = self._state.press.offer and self._state.press.offer.plan
        warnings = [Text(f"⚠ {warning}", NOTICE) for warning in (plan.warnings if plan else [])]
        if (text := Text("\n").join(filter(None, [*warnings, self._message()]))) != self.content:
            self.update(text)

    def _message(self) -> Text:
        state = self._state
        press, offer = state.press, state.press.offer
        if press.writing:
            return Text.assemble((_("Writing…"), STRONG))
        if offer and offer.needs_choice:
            return Text.assemble((offer.description, NOTICE), " ", _("Esc cancels."))
        if offer:
            again = _("Press {key} again within {seconds} s")
            again = again.format(key=KEYS[offer.request.action], seconds=press.seconds_left)
            return Text.assemble((f" {again} ", NOTICE + STRONG + Style(reverse=True)), " ", offer.description)
        if press.armed:
            return Text(_("Loading…"))
        if state.entry == "comment":
            text = _("Comment on {place}. An empty one is deleted.") if state.draft.number else _("Comment on {place}")
            return Text(text.format(place=review_words.place_of(state.draft)))
        if state.rows.logged_path and state.pane == "rows" and not state.notice.text:
            return Text(
                _("Only the rows that changed {path} are listed. Esc lists all.").format(
                    path=quote(state.rows.logged_path)
                )
            )
        return Text.assemble((state.notice.text, _TONES[state.notice.tone]))


class EntryLine(Input):
    """Where the user types a name, a filter, a search or a comment. It is hidden at other times."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(compact=True, select_on_focus=False)
        self._state = state
        self.cursor_blink = False
        self.display = False

    def show(self) -> None:
        entry = self._state.entry
        if entry and not self.display:
            self.placeholder = {
                "name": _("Name the checkpoint, then press Enter"),
                "filter": _("Filter by prompt, label or path"),
                "search": _("Search this diff"),
                "comment": _("Type the comment, then press Enter"),
            }[entry]
            self.max_length = LONGEST_COMMENT if entry == "comment" else _LONGEST_TEXT
            self.value = {"filter": self._state.rows.scope.text, "comment": self._state.draft.text}.get(entry, "")
            self.cursor_position = len(self.value)
        if self.display != bool(entry):
            self.display = bool(entry)
