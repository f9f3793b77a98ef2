"""The panel inside dsh-TUI, which lends no terminal: it runs headless, takes keys, and gives out lines of ANSI text.

Two private names of Textual are used here and nowhere else: `XTermParser` and `Screen._compositor`.
"""

import asyncio
import queue
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.color import ColorSystem
from textual import events, work
from textual._xterm_parser import XTermParser
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Comment
from dsh_tui_checkpoints.panel.app import Panel

Inbox = queue.SimpleQueue[Message | None]
"""Input for the panel; None ends it."""
Show = Callable[[dict[int, str], int], None]
"""Takes the lines that changed, by number, and the height."""


def _ansi(strip: Strip) -> str:
    """In full colour: the host reduces that to what its terminal has."""
    return "".join(
        style.render(text, color_system=ColorSystem.TRUECOLOR) if style else text for text, style, _ in strip.simplify()
    )


class Ending(NamedTuple):
    """What a closed panel leaves for the host to do."""

    rewind_to: Checkpoint | None
    """The first row of the turn to rewind the conversation to."""
    outcome: str
    """What the last write did."""
    comments: tuple[Comment, ...]
    """The user has confirmed that these go to the agent."""


class _HeadlessPanel(Panel):
    """A panel that takes its input from a queue, and reports the lines that each frame changed."""

    def __init__(self, checkpoints: Checkpoints, session: str, shade: str, show: Show, given: Inbox) -> None:
        super().__init__(checkpoints, session, shade)
        self._given = given
        self._show = show
        self._sent: list[str] = []

    @work
    async def on_ready(self) -> None:
        while message := await asyncio.to_thread(self._given.get):
            self.post_message(message)
        self.exit()

    def post_display_hook(self) -> None:
        if self.screen_stack:
            lines = list(map(_ansi, self.screen._compositor.render_strips()))
            changed = {y: line for y, line in enumerate(lines) if self._sent[y : y + 1] != [line]}
            if changed or len(lines) != len(self._sent):
                self._sent = lines
                self._show(changed, len(lines))


class Scene:
    """One opening of the panel in a host. `run` blocks its thread; any other may call the rest at any time."""

    def __init__(self, checkpoints: Checkpoints, session: str, size: tuple[int, int], theme: str, show: Show) -> None:
        self._input = Inbox()
        self._make = partial(_HeadlessPanel, checkpoints, session, theme, show, self._input)
        self._size = size

    def press(self, keys: str) -> None:
        """The host hands over whole sequences, so a parser need not wait for the rest of one."""
        if keys.strip("\x1b"):
            for message in XTermParser().feed(keys):
                self._input.put(message)
        else:
            for _each in keys:
                self._input.put(events.Key("escape", None))

    def paste(self, text: str) -> None:
        self._input.put(events.Paste(text))

    def resize(self, size: tuple[int, int]) -> None:
        self._input.put(events.Resize(Size(*size), Size(*size)))

    def close(self) -> None:
        self._input.put(None)

    def run(self) -> Ending:
        return asyncio.run(self._run())

    async def _run(self) -> Ending:
        panel = self._make()
        try:
            rewind_to = await panel.run_async(headless=True, size=self._size)
        finally:
            self.close()
        if panel.return_code:
            raise RuntimeError("the panel crashed; its traceback is in the log")
        return Ending(rewind_to, panel.state.last_outcome, panel.state.comments_to_send)
