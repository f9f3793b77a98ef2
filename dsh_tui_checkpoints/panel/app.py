"""The panel: passes keys and clicks to the state, and after each change has the widgets and the jobs catch up."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import pyperclip
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult, SuspendNotSupported
from textual.binding import BindingType
from textual.widgets import Input

from dsh_tui_checkpoints.base.errors import cause, explain
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Comment
from dsh_tui_checkpoints.panel import double_press, keys
from dsh_tui_checkpoints.panel.browser import Browser, EntryLine, MessageLine
from dsh_tui_checkpoints.panel.focus import PaneName
from dsh_tui_checkpoints.panel.jobs import Jobs
from dsh_tui_checkpoints.panel.palette import palette_for
from dsh_tui_checkpoints.panel.panes import DiffView, Pane
from dsh_tui_checkpoints.panel.sending import Answer, Sending
from dsh_tui_checkpoints.panel.state import PanelState
from dsh_tui_checkpoints.panel.type_ahead import TypeAhead
from dsh_tui_checkpoints.presenting import file_words, review_words


class Panel(App[Checkpoint], inherit_bindings=False):
    """Exits with the first row of a turn when the host is to rewind its conversation there."""

    CSS_PATH = "panel.tcss"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012 (Textual's own type)
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, checkpoints: Checkpoints, session: str | None = None, shade: str = "") -> None:
        self._palette = palette_for(shade)
        no_colour = os.environ.get("NO_COLOR")
        super().__init__(ansi_color=True)
        if no_colour:
            os.environ["NO_COLOR"] = no_colour  # Textual removes it, but the host's next panel needs it too.
        self.theme = "ansi-light" if shade == "light" else "ansi-dark"
        self.animation_level = "none"
        self.state = PanelState(session)
        self._workspace = checkpoints.path
        self._jobs = Jobs(checkpoints, self.state, self._state_changed)
        self._browser = Browser(self.state, self._palette, checkpoints.path.name)
        self._message_line = MessageLine(self.state)
        self._entry = EntryLine(self.state)
        self._hints = keys.Hints(self.state, self._palette)
        self._type_ahead = TypeAhead(self.state)
        self._focus_given: Pane | EntryLine | None = None

    def compose(self) -> ComposeResult:
        yield from (self._browser, self._message_line, self._entry, self._hints)

    def on_mount(self) -> None:
        self._jobs.open()
        self._state_changed()

    def on_unmount(self) -> None:
        self._jobs.close()

    def _state_changed(self) -> None:
        """This is called directly and not through a message, so that the next key of a burst finds it done."""
        if not (self.is_running and self._browser.is_attached):
            return
        if self.state.closed:
            self.exit(self.state.rewind_to)
            return
        self._jobs.catch_up()
        for widget in (self._browser, self._message_line, self._entry, self._hints):
            widget.show()
        focus = self._entry if self.state.entry else self._browser.panes[self.state.pane]
        if focus is not self._focus_given:
            self._focus_given = focus
            focus.screen.set_focus(focus, scroll_visible=False)
        if self.state.message and len(self.screen_stack) == 1:
            self.push_screen(Sending(self.state.message, in_host=bool(self.state.session)), self._answer_message)
        if self._type_ahead:
            self.call_next(self._take_waiting_key)

    def _answer_message(self, answer: Answer | None) -> None:
        if answer == "copy":
            text, what = review_words.message(self.state.message), review_words.comment_count(len(self.state.message))
            self._jobs.start(partial(self._copy, text, what, self.state.message))
        self.state.answer_message(send=answer == "send")
        self._state_changed()

    def _handle_exception(self, error: Exception) -> None:
        """Exit with one sentence. Textual has no public way to replace its traceback, which shows file contents."""
        self.exit(return_code=1)
        self.panic(Text(explain(error)))

    # Input

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.MouseDown | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and self._type_ahead.holds(event):
            self.set_timer(double_press.ARMED_SECONDS, self._give_up_waiting_keys)
        else:
            await self._take_input(event)

    async def _take_input(self, event: events.Event) -> None:
        key = event.key if isinstance(event, events.Key) else None
        if key == "ctrl+c" or not self.state.note_input(key):
            await super().on_event(event)
        self._state_changed()

    async def _take_waiting_key(self) -> None:
        if event := self._type_ahead.next():
            await self._take_input(event)

    def _give_up_waiting_keys(self) -> None:
        if self._type_ahead.give_up():
            self.state.stop_waiting()
            self._state_changed()
        elif self._type_ahead:
            self.set_timer(double_press.ARMED_SECONDS, self._give_up_waiting_keys)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key that is refused here goes on to the entry line, the help or the message, if one of them is open."""
        if self.state.entry:
            return action == "quit" or parameters == ("escape",)
        return len(self.screen_stack) == 1 or action == "quit"

    def on_descendant_focus(self) -> None:
        """A click moves the focus."""
        for name, pane in self._browser.panes.items():
            if pane is self.focused and pane is not self._focus_given:
                self.state.focus(name)
                self._state_changed()

    def on_pane_clicked(self, click: Pane.Clicked) -> None:
        if not self.state.is_busy:
            self.state.select(click.pane, click.index)
            if click.is_double:
                self.state.step_in()
            self._state_changed()

    def on_diff_view_resized(self, resized: DiffView.Resized) -> None:
        self.state.resize_diff(resized.width)
        self._state_changed()

    def on_input_changed(self, changed: Input.Changed) -> None:
        self.state.type_text(changed.value)
        self._state_changed()

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.state.submit_text(submitted.value)
        self._state_changed()

    # Actions. Most keys only change the state; the others need the screen, the clipboard or the terminal.

    def action_change_state(self, keys_pressed: str) -> None:
        keys.change_state(self.state, keys_pressed)

    def action_help(self) -> None:
        self.push_screen(keys.Help(self._palette))

    def action_page(self, pages: float, pane: PaneName | None = None) -> None:
        pane = pane or self.state.pane
        self.state.move(self._browser.panes[pane].scroll_pages(pages), pane)

    def action_page_diff(self, pages: float) -> None:
        self.action_page(pages, "diff" if self._browser.panes["diff"].display else "files")

    def action_copy(self) -> None:
        row, change, listing = self.state.rows.row, self.state.view.file, self.state.view.listing
        changes = listing.changes if listing and self.state.pane != "rows" else None

        async def copy() -> None:
            if changes and change:
                patch = await self._jobs.lanes.run("diff", partial(changes.patch, change))
                await self._copy(patch.decode(errors="replace"), file_words.path_of(change))
            elif row:
                await self._copy(row.id, row.id)

        self._jobs.start(copy)

    async def _copy(self, text: str, what: str, comments: Sequence[Comment] = ()) -> None:
        self.copy_to_clipboard(text)  # This goes through the terminal, so it does nothing inside a host.
        try:
            await self._jobs.lanes.run("diff", partial(pyperclip.copy, text))
        except pyperclip.PyperclipException:
            if self.state.session:
                self.state.say(_("There is no clipboard to copy to. Install xclip or wl-clipboard."), "warning")
                return
        else:  # Only now is it sure that the comments have arrived somewhere.
            self.state.remove_comments(comments)
        self.state.say(_("Copied {what}.").format(what=what), "good")

    def action_edit(self) -> None:
        state = self.state
        if state.view.file is None:
            return
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        line = state.view.document.line_number(state.view.line) if state.diff_is_current else 1
        try:
            with self.suspend():
                subprocess.run([*shlex.split(editor), f"+{line}", self._workspace / state.view.file.path])
        except SuspendNotSupported:
            state.say(_("dsh has no terminal to lend an editor. Run `dsh-checkpoints` on its own."), "warning")
        except (OSError, ValueError) as error:
            state.say(_("Cannot run the command ({cause}).").format(cause=cause(error)), "bad")
