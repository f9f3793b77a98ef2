"""The panel: lays out the panes, and turns keys into actions."""

import os
import shlex
import subprocess
from contextlib import suppress
from typing import ClassVar

import pyperclip
from textual import events, work
from textual.app import App, ComposeResult, SuspendNotSupported
from textual.binding import BindingType
from textual.widgets import Input, Static

from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import (
    Checkpoint,
    Checkpoints,
)
from dsh_tui_checkpoints.panel import keys
from dsh_tui_checkpoints.panel.browser import Browser
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, palette_for
from dsh_tui_checkpoints.panel.panes import Pane
from dsh_tui_checkpoints.panel.review import Mode
from dsh_tui_checkpoints.panel.writing import KEYS, Trigger
from dsh_tui_checkpoints.presenting import file_words, messages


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
            os.environ["NO_COLOR"] = no_colour  # Textual removes it, and a host opens many panels
        self.theme = "ansi-light" if shade == "light" else "ansi-dark"
        self.animation_level = "none"
        self._checkpoints = checkpoints
        self._session = session
        self.browser = Browser(checkpoints, session, self._palette)
        self.trigger = Trigger(checkpoints, session, self.browser)
        self._entry = Input(compact=True, max_length=500, select_on_focus=False)
        self._entry.cursor_blink = False
        self._entry.display = False
        self._hints = Static(id="hints")
        self._pane: Pane = self.browser.rows
        self._naming = False

    def compose(self) -> ComposeResult:
        yield from (self.browser, self.trigger, self._entry, self._hints)

    def on_mount(self) -> None:
        self._enter(self.browser.rows)
        self._check_interrupted()

    @work
    async def _check_interrupted(self) -> None:
        with suppress(CheckpointError):
            if await self.browser.lanes.run("write", self._checkpoints.interrupted):
                self.trigger.say(_("A restore was interrupted. u u takes it back."), NOTICE)

    async def on_event(self, event: events.Event) -> None:
        """Anything but the armed key disarms. Escape then does no more than that."""
        is_fresh = isinstance(event, events.Key | events.MouseDown | events.Paste) and not event.is_forwarded
        key = event.key if isinstance(event, events.Key) else None
        armed = self.trigger.armed
        if is_fresh and armed and key != KEYS[armed]:
            self.trigger.disarm()
            if key == "escape":
                return
        elif is_fresh and not self.trigger.writing:
            self.trigger.say()
        await super().on_event(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._entry.display:
            return action in ("step_back", "quit")
        return not self.trigger.writing and (len(self.screen_stack) == 1 or action == "quit")

    # Layout

    def _enter(self, pane: Pane) -> None:
        self._pane = pane
        for each in (self.browser.rows, self.browser.files, self.browser.diff):
            self.browser.set_class(each is pane, f"-in-{each.id}")
            each.set_class(each is pane, "-current")
        self.screen.set_focus(pane, scroll_visible=False)
        self.on_resize()

    def on_resize(self) -> None:
        pane, in_host = self._pane.id or "", self._session is not None
        self._hints.update(keys.hints(pane, self.size.width, self._palette, in_host=in_host))

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(self.focused, Pane) and self.focused is not self._pane:
            self._close_entry()
            self._enter(event.widget if isinstance(event.widget, Pane) else self._pane)

    def on_browser_reviewed(self) -> None:
        self.trigger.redraw()

    def on_pane_opened(self) -> None:
        self.action_open()

    def on_trigger_rewound(self, message: Trigger.Rewound) -> None:
        self.exit(message.before)

    def action_cycle(self, step: int) -> None:
        panes = [self.browser.rows, self.browser.files, self.browser.diff]
        self._enter(panes[(panes.index(self._pane) + step) % len(panes)])

    def action_open(self) -> None:
        if self._pane is not self.browser.diff and self.browser.rows.selected:
            self.action_cycle(1)

    def action_zoom(self) -> None:
        self.browser.toggle_class("-zoomed")

    def action_step_back(self) -> None:
        browser = self.browser
        if self._entry.display:
            self._close_entry()
            if not self._naming and self._pane is not browser.diff:
                browser.narrow(text="")
        elif browser.has_class("-zoomed"):
            self.action_zoom()
        elif browser.blaming:
            self.action_blame()
        elif self._pane is not browser.rows:
            self.action_cycle(-1)
        elif browser.scope.text or browser.scope.path:
            browser.narrow(text="", path=None)
        elif browser.rows.base:
            self.action_compare()
        else:
            self.exit()

    def action_close(self) -> None:
        self.exit()

    def action_help(self) -> None:
        self.push_screen(keys.Help(self._palette))

    # Rows

    def action_switch(self) -> None:
        browser, question = self.browser, self.browser.question()
        browser.usual_mode = "turn" if question and question.mode == "restore" else "restore"
        browser.mode = browser.rows.base = None
        browser.rows.refresh()
        browser.load_files()

    def action_compare(self) -> None:
        rows = self.browser.rows
        rows.base, self.browser.mode = None if rows.base else rows.selected, None
        self.trigger.say(_("Move to another row to compare it with this one. c stops.") if rows.base else "")
        rows.refresh()
        self.browser.load_files()

    def action_all_sessions(self) -> None:
        self.browser.narrow(session=None if self.browser.scope.session else self._session)

    def action_expand(self, wanted: bool) -> None:
        rows, expanded = self.browser.rows, self.browser.scope.expanded
        if self._pane is not rows:
            return
        while not wanted and rows.cursor and rows.selected and rows.selected.kind == "step":
            rows.action_move(-1)
        if row := rows.selected:
            self.browser.narrow(
                expanded=expanded | {row.number} if wanted and row.kind != "step" else expanded - {row.number}
            )

    def action_refresh(self) -> None:
        self.browser.load_rows(again=True)

    def action_write(self, mode: Mode) -> None:
        self.trigger.press(mode)

    def action_markers(self) -> None:
        self.browser.markers, self.browser.mode = not self.browser.markers, "revert"
        self.browser.load_files()

    # Typing

    def _open_entry(self, placeholder: str, value: str, *, naming: bool) -> None:
        self._naming, self._entry.placeholder, self._entry.display = naming, placeholder, True
        self._entry.value, self._entry.cursor_position = value, len(value)
        self.screen.set_focus(self._entry)

    def _close_entry(self) -> None:
        if self._entry.display:
            self._entry.display = False
            self.screen.set_focus(self._pane, scroll_visible=False)

    def action_save(self) -> None:
        self._open_entry(_("Name the checkpoint, then press Enter"), "", naming=True)

    def action_find(self) -> None:
        if self._pane is self.browser.diff:
            self._open_entry(_("Search this diff"), "", naming=False)
        else:
            self._enter(self.browser.rows)
            self._open_entry(_("Filter by prompt, label or path"), self.browser.scope.text, naming=False)

    def on_input_changed(self, changed: Input.Changed) -> None:
        if self._entry.display and not self._naming and self._pane is not self.browser.diff:
            self.browser.narrow(text=changed.value)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self._close_entry()
        if self._naming:
            self._save(submitted.value.strip())
        elif self._pane is self.browser.diff:
            self.browser.diff.search = submitted.value
            self.action_next(1)

    @work
    async def _save(self, label: str) -> None:
        try:
            row = await self.browser.lanes.run("write", lambda: self._checkpoints.save(label))
            self.trigger.say(messages.saved(row), GOOD)
        except CheckpointError as error:
            self.trigger.say(str(error), BAD)
        self.browser.load_rows()

    def action_next(self, step: int) -> None:
        diff = self.browser.diff
        if self._pane is not diff:
            self._pane.action_move(step)  # a filter leaves only matches
        elif diff.search and not diff.go_to_match(step):
            self.trigger.say(_("No lines match."), NOTICE)

    # Files and their diffs

    def action_mark(self) -> None:
        browser = self.browser
        files, change = browser.files, browser.files.selected
        if change is None or self._pane is browser.rows:
            self.action_open()
        elif not (change.is_written or change.optional):
            self.trigger.say(_("This path is left as it is."), NOTICE)
        elif self._pane is files or change.status != "modified" or not browser.diff.hunk:
            files.marked ^= {change.path}
            browser.diff.marked.clear()
        elif not files.planned:
            self.trigger.say(_("Hunks are marked in what would be written. Press t or x first."), NOTICE)
        elif browser.shows(change):
            hunk, marked = browser.diff.hunk, browser.diff.marked
            (marked.difference_update if hunk[0] in marked else marked.update)(hunk)
            files.marked.discard(change.path)
        files.refresh()
        browser.diff.refresh()

    def action_mark_all(self) -> None:
        files = self.browser.files
        everything = {change.path for change in files.changes if change.is_written}
        files.marked = set() if files.marked >= everything else everything
        for edits in files.marked_edits.values():
            edits.clear()
        files.refresh()

    def action_file(self, step: int) -> None:
        self.browser.files.action_move(step)

    def action_hunk(self, step: int) -> None:
        self.browser.diff.go_to_hunk(step)

    def action_scroll_diff(self, pages: float) -> None:
        (self.browser.diff if self.browser.diff.display else self.browser.files).action_page(pages)

    def _set_options(self, **changes: int) -> None:
        self.browser.options = self.browser.options._replace(**changes)  # type: ignore[arg-type]
        self.browser.diff.marked.clear()  # the hunks may be cut differently now
        self.browser.load_diff()

    def action_context(self, step: int) -> None:
        self._set_options(context=max(self.browser.options.context + step, 0))

    def action_whitespace(self) -> None:
        self._set_options(ignore_space=not self.browser.options.ignore_space)

    def action_side_by_side(self) -> None:
        self._set_options(side_by_side=not self.browser.options.side_by_side)

    def action_blame(self) -> None:
        if self.browser.files.selected:
            self.browser.blaming = not self.browser.blaming
            self._enter(self.browser.diff if self.browser.blaming else self.browser.files)
            self.browser.load_diff()

    def action_log(self) -> None:
        if change := self.browser.files.selected:
            self.browser.usual_mode, self.browser.mode = "turn", None
            self.browser.narrow(path=change.path)
            self._enter(self.browser.rows)

    @work
    async def action_copy(self) -> None:
        row, change, found = self.browser.rows.selected, self.browser.files.selected, self.browser.review
        if row is None:
            return
        text, what = row.id, row.id
        with suppress(CheckpointError):
            if self._pane is not self.browser.rows and change and found and (listing := found.listing):
                made = await self.browser.lanes.run("diff", lambda: listing.patch(change))
                text, what = made.decode(errors="replace"), file_words.path_of(change)
        self.copy_to_clipboard(text)  # through the terminal, where there is one
        try:
            await self.browser.lanes.run("diff", lambda: pyperclip.copy(text))
        except pyperclip.PyperclipException:
            if self._session:
                self.trigger.say(_("There is no clipboard to copy to. Install xclip or wl-clipboard."), NOTICE)
                return
        self.trigger.say(_("Copied {what}.").format(what=what), GOOD)

    def action_edit(self) -> None:
        files, diff = self.browser.files, self.browser.diff
        if files.selected is None:
            return
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        line = diff.document.line_number(diff.cursor, new=not files.planned)
        try:
            with self.suspend():
                subprocess.run([*shlex.split(editor), f"+{line}", self._checkpoints.path / files.selected.path])
        except SuspendNotSupported:
            self.trigger.say(_("dsh has no terminal to lend an editor. Run `dsh-checkpoints` on its own."), NOTICE)
        except (OSError, ValueError) as error:
            self.trigger.say(_("Cannot run the command ({cause}).").format(cause=cause(error)), BAD)
