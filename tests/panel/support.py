"""A user of the panel, under Textual's pilot."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from dsh_tui_checkpoints.panel.app import Panel

TEXT = "".join(f"value_{number} = {number}\n" for number in range(40))
EDITED = TEXT.replace("= 2\n", "= 'two'\n").replace("= 30\n", "= 'thirty'\n")

KEYS = {"]": "right_square_bracket", "[": "left_square_bracket"}


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def prose(self):
        """The text with its wrapped lines joined."""
        return " ".join(self.text.split())

    async def sees(self, *texts, gone=False):
        deadline = time.monotonic() + 20
        while not all((text in self.text or text in self.prose) != gone for text in texts):
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    async def press(self, keys, *texts):
        await self.pilot.press(*keys.split())
        await self.sees(*texts)

    async def types(self, text, *texts):
        await self.pilot.press(*text, "enter")
        await self.sees(*texts)

    async def closes(self):
        deadline = time.monotonic() + 20
        while self.app.is_running and not self.app.state.closed:
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    def burst(self, keys):
        """Keys that arrive together, with no time for the panel to read anything in between."""
        for key in keys.split():
            self.app.post_message(events.Key(KEYS.get(key, key), key if len(key) == 1 else None))


@asynccontextmanager
async def panel(agent, size=(80, 24), **options):
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)  # Textual does so, but not in `run_test`.
    async with Panel(agent.checkpoints, **options).run_test(size=size) as pilot:
        user = User(pilot)
        while not user.app.state.is_settled:
            await asyncio.sleep(0.01)
        await user.sees("·")
        yield user
