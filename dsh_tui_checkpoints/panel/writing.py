"""The double press. The first shows the plan and starts a countdown; the second carries that plan out."""

import math
import time
from dataclasses import dataclass
from functools import partial

from rich.style import Style
from rich.text import Text
from textual import work
from textual.message import Message
from textual.widgets import Static

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.checkpoints import (
    Checkpoint,
    Checkpoints,
    Plan,
)
from dsh_tui_checkpoints.panel.browser import Browser
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, STRONG
from dsh_tui_checkpoints.panel.review import Mode, Question, rewind_advice
from dsh_tui_checkpoints.presenting import file_words, messages

ARMED_SECONDS = 3.0
KEYS: dict[Mode, str] = {"restore": "r", "revert": "x", "rewind": "w", "undo": "u"}


class Trigger(Static):
    """Also the line on which the panel says things."""

    @dataclass
    class Rewound(Message):
        before: Checkpoint

    def __init__(self, checkpoints: Checkpoints, session: str | None, browser: Browser) -> None:
        super().__init__()
        self.armed: Mode | None = None
        self.writing = False
        self.last_outcome = ""
        self._checkpoints = checkpoints
        self._session = session
        self._browser = browser
        self._deadline = 0.0
        self._aim: tuple[Question | None, bool] = (
            None,
            False,
        )  # at the first press: the question; any marks
        self._prompt = ""
        self._said = Text()

    def on_mount(self) -> None:
        self._countdown = self.set_interval(0.1, self._tick, pause=True)

    def say(self, text: str = "", style: Style = PLAIN) -> None:
        self._said = Text(text, style)
        self.redraw()

    def redraw(self) -> None:
        found = self._browser.review
        lines = [Text(f"⚠ {warning}", NOTICE) for warning in (found.plan.warnings if found and found.plan else [])]
        if self.armed:
            left = math.ceil(self._deadline - time.monotonic())
            again = _("Press {key} again within {seconds} s").format(key=KEYS[self.armed], seconds=left)
            lines.append(Text.assemble((f" {again} ", NOTICE + Style(reverse=True, bold=True)), f" {self._prompt}"))
        elif self._said:
            lines.append(self._said)
        if (text := Text("\n").join(lines)) != self.content:
            self.update(text)

    def press(self, mode: Mode) -> None:
        if self.writing:
            return
        if self.armed == mode and time.monotonic() <= self._deadline:
            self.armed, self.writing = None, True
            self.say(_("Writing…"), STRONG)
            self._write(mode)
            return
        self.disarm()
        self.armed, self._deadline, self._prompt = mode, time.monotonic() + ARMED_SECONDS, ""
        self._browser.mode, self._browser.blaming, self._browser.frozen = mode, False, True
        self._aim = self._browser.question(), self._browser.files.has_marks
        self._countdown.resume()
        self.say()
        self._describe(mode)

    def _tick(self) -> None:
        if time.monotonic() > self._deadline:
            self.disarm()
        self.redraw()

    def disarm(self) -> None:
        """A view that can be marked stays, so that the user can go on to choose from it."""
        self._countdown.pause()
        if self.armed and not self.writing:
            if self.armed in ("rewind", "undo"):
                self._browser.mode = None
            self.armed, self._browser.frozen = None, False
            self._browser.load_files()
            self.redraw()

    async def _chosen_plan(self, mode: Mode) -> Plan:
        found = await self._browser.reviewed()
        if found is None or found.plan is None:
            raise CheckpointError("bad-request", found.refusal if found else _("There is no row to go back to."))
        if self._aim != (found.question, self._browser.files.has_marks):
            raise CheckpointError(
                "stale-plan", _("Nothing was written: the selection changed. Check it, then try again.")
            )
        return await self._browser.lanes.run("write", partial(self._narrowed, mode, found.plan))

    def _narrowed(self, mode: Mode, plan: Plan) -> Plan:
        files = self._browser.files
        hunks = {path: edits for path, edits in files.marked_edits.items() if edits}
        if mode in ("restore", "revert") and files.has_marks:
            plan = plan.only(files.marked & {change.path for change in plan.preview.files}, hunks)
        if plan.conflicts:
            advice = _("{files}: in conflict. Mark the other files (*), or press m for conflict markers.")
            raise CheckpointError("conflict", advice.format(files=names(plan.conflicts, 3)))
        self._checkpoints.check(plan)
        if not plan.writes and mode != "rewind":
            raise CheckpointError("bad-request", _("Nothing to write: no files differ."))
        return plan

    @work(exclusive=True, group="describe")
    async def _describe(self, mode: Mode) -> None:
        try:
            plan = await self._chosen_plan(mode)
            changes = await self._browser.lanes.run("write", lambda: plan.preview.files)
        except CheckpointError as error:
            if self.armed == mode:
                self.disarm()
                self.say(str(error), BAD)
            return
        what = (
            _("Rewind to before turn {turn}").format(turn=plan.target.turn)
            if mode == "rewind"
            else messages.heading(plan)
        )
        written = sorted((change for change in changes if change.is_written), key=lambda change: not change.outside)
        listed = f" ({names([change.path for change in written], 3)})" if written else ""
        self._prompt = f"{what}: {file_words.summary(changes, counted=False)}{listed}"
        self.redraw()

    @work(group="write")
    async def _write(self, mode: Mode) -> None:
        browser = self._browser
        try:
            plan = await self._chosen_plan(mode)
            self.last_outcome = await browser.lanes.run("write", lambda: self._apply(mode, plan))
            self.say(self.last_outcome, GOOD)
            browser.files.clear_marks()
            browser.mode = None
            if mode == "rewind":
                self.post_message(self.Rewound(plan.target))
        except CheckpointError as error:
            self.say(str(error), BAD)
            browser.mode = None if mode in ("rewind", "undo") else mode
        finally:
            self.writing = browser.frozen = False
        browser.load_files(again=True)
        browser.load_rows()

    def _apply(self, mode: Mode, plan: Plan) -> str:
        if not plan.writes:
            return ""
        restored = self._checkpoints.apply(plan)
        skipped = [names(restored.skipped, 3)] if restored.skipped else []
        advice = [rewind_advice(self._checkpoints, self._session, plan.target)] if mode == "restore" else []
        return " ".join([messages.outcome(restored), *skipped, *advice]).strip()
