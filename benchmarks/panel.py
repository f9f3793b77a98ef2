"""The panel: from its start, and from each key, to the frame that shows the result."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.timing import Times, report
from benchmarks.trees import make_tree
from dsh_tui_checkpoints import Checkpoints
from dsh_tui_checkpoints.panel.app import Panel
from tests.support import Agent, turn, write

NEXT_HUNK = "right_square_bracket"


class _Timed(Panel):
    CSS_PATH = Path(sys.modules[Panel.__module__].__file__).with_name("panel.tcss")

    def __init__(self, checkpoints):
        super().__init__(checkpoints)
        self._painted = asyncio.Event()

    def post_display_hook(self):
        self._painted.set()

    async def until(self, condition):
        while True:
            self._painted.clear()
            await self._painted.wait()
            if condition():
                return

    def place(self):
        return self.focused.cursor, self.state.view.document

    async def time_key(self, times, name, key):
        before, began = self.place(), time.perf_counter()
        self.simulate_key(key)
        await asyncio.wait_for(self.until(lambda: self.place() != before and self.state.is_settled), 30)
        times.add(name, time.perf_counter() - began)
        await asyncio.sleep(0.05)


@asynccontextmanager
async def opened_panel(checkpoints, times, name, first_keys=()):
    began = time.perf_counter()
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)  # Textual does so, but not in `run_test`.
    async with (panel := _Timed(checkpoints)).run_test(size=(120, 40)) as pilot:
        if not panel.state.diff_is_current:
            await panel.until(lambda: panel.state.diff_is_current)
        times.add(("open", name), time.perf_counter() - began)
        await asyncio.sleep(1)  # All rows and counts are in by then.
        for key in first_keys:
            await pilot.press(key)
            await asyncio.sleep(1)
        yield panel


async def _use(checkpoints, times, name, first_keys, keys):
    async with opened_panel(checkpoints, times, name, first_keys) as panel:
        for key in keys:
            await panel.time_key(times, (key if key in ("o", NEXT_HUNK) else "key", name), key)


def browsing(scratch):
    times, opened = Times(), {}
    for turns in (5, 5000):
        make_tree(scratch / str(turns), 100)
        agent = Agent(opened.setdefault(turns, Checkpoints(scratch / str(turns), watch=True)))
        for number in range(turns):
            agent.turn({"notes": str(number)}, f"prompt {number}")
        opened[turns].review()
    for _round in range(7):
        for turns, checkpoints in opened.items():
            asyncio.run(_use(checkpoints, times, turns, [], "jjjjkkkk"))
    for what in ("open", "key"):
        report(f"panel, {what}: 10,000 rows to 10", times[what, 5000], times[what, 5], 1.5, faster=False)
    for size, (lines, files) in {"small": (2000, 200), "large": (100_000, 5000)}.items():
        contents = {f"a-{size}.py": "".join(f"{size}_{n} = {n}\n" for n in range(lines))}
        Agent(opened[5], size).turn(contents | {f"{size}/{n}": str(n) for n in range(files)})
        asyncio.run(_use(opened[5], times, ("files", size), ["enter"], ["pagedown"] * 15))
        asyncio.run(_use(opened[5], times, ("diff", size), ["enter", "enter"], ["pagedown"] * 15))
    for pane, name in (("files", "5,000 files to 200"), ("diff", "100,000 lines to 2,000")):
        large, small = (times["key", (pane, size)] for size in ("large", "small"))
        report(f"panel, page down: {name}", large, small, 1.5, faster=False)
    for checkpoints in opened.values():
        checkpoints.close()


def _source(number, *changed):
    return "".join(f"value_{number}_{line} = {'new' if line in changed else line}\n" for line in range(60))


def review(scratch):
    times, opened = Times(), {}
    for turns in (10, 1000):
        write(scratch / str(turns), {f"{number}.py": _source(number) for number in range(100)})
        checkpoints = opened[turns] = Checkpoints(scratch / str(turns), watch=True)
        for number in range(turns - 1):
            turn(checkpoints, {f"{number % 100}.py": _source(number % 100, number // 100)})
            if number % 5 == 4:
                checkpoints.keep()
        checkpoints.keep()
        turn(checkpoints, {f"new-{number}.py": _source(number) for number in range(4)})
    for _round in range(9):
        for turns, checkpoints in opened.items():
            asyncio.run(_use(checkpoints, times, turns, [], []))
    report("review, first diff: after 1,000 turns to 10", times["open", 1000], times["open", 10], 1.5, faster=False)
    for files in (20, 2000):
        paths = [f"src/{number // 50}/{number}.py" for number in range(2000)]
        write(scratch / f"{files} files", {path: _source(number) for number, path in enumerate(paths)})
        checkpoints = opened[files] = Checkpoints(scratch / f"{files} files", watch=True)
        turn(checkpoints, {path: _source(number, 5, 25, 45) for number, path in enumerate(paths[:files])})
    for _round in range(3):
        for files in (20, 2000):
            asyncio.run(_use(opened[files], times, files, [NEXT_HUNK], [NEXT_HUNK, "o"] * 8))
    for key, name in (("o", "keep"), (NEXT_HUNK, "next hunk")):
        report(f"review, {name}: 2,000 files to 20", times[key, 2000], times[key, 20], 1.5, faster=False)
    for checkpoints in opened.values():
        checkpoints.close()
