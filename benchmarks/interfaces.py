"""The other ways in: the command line, the panel, the resident process and the real host."""

import asyncio
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.baselines import TunedGit
from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from dsh_tui_checkpoints import Checkpoints
from dsh_tui_checkpoints.panel.app import Panel
from tests.support import COMMAND, Agent, write
from tests.testbed.hosts import Tui, scripted_model

STOPWATCH = """
import { appendFileSync } from 'node:fs'
export function apply(ctx, { file }) {
  let began
  ctx.on('tools/pre-execute', (_exec, next) => ((began = performance.eventLoopUtilization()), next()))
  ctx.on('tools/execute', (_exec, next) => {
    const { idle, active } = performance.eventLoopUtilization(began)
    appendFileSync(file, `${idle + active} ${idle}\\n`)
    return next()
  })
}
"""


def command_line(scratch):
    times, generator, root = Times(), random.Random(), scratch / "tree"
    files = make_tree(root, 8000)
    git = TunedGit(scratch / "git", root)
    commands = {"import": [sys.executable, "-c", "import pygit2"]}
    commands |= {name: [*COMMAND, name] for name in ("save", "list", "--help")}
    for _round in range(21):
        edit(generator.sample(files, 10), generator)
        times.run("git", git.save)
        for name, command in commands.items():
            times.run(name, lambda command=command: subprocess.run(command, cwd=root, capture_output=True, check=True))
    for name in ("list", "--help"):
        report(f"cold `{name}`, to importing pygit2", times[name], times["import"], 2, faster=False)
    report("cold `save`, 10 of 8,000 files, to tuned git", times["save"], times["git"], None, faster=False)


async def _use_panel(checkpoints, times, key, before, keys):
    """Times from the start, and from each key, to the frame that shows the result."""

    class Timed(Panel):
        CSS_PATH = Path(sys.modules[Panel.__module__].__file__).with_name("panel.tcss")

        def post_display_hook(self):
            painted.set()

    async def until(condition):
        while True:
            painted.clear()
            await painted.wait()
            if condition():
                return

    painted, began = asyncio.Event(), time.perf_counter()
    async with (panel := Timed(checkpoints)).run_test(size=(120, 40)) as pilot:
        if not panel.state.rows:
            await until(lambda: panel.state.rows)
        times.add(("open", key), time.perf_counter() - began)
        await asyncio.sleep(0.6)  # until all rows are in
        for name in before:
            await pilot.press(name)
            await asyncio.sleep(1.5)
        for name in keys:
            pane = panel.focused
            cursor, began = pane.cursor, time.perf_counter()
            panel.simulate_key(name)
            await until(lambda pane=pane, cursor=cursor: pane.cursor != cursor)
            times.add(("key", key), time.perf_counter() - began)
            await asyncio.sleep(0.05)


def panel(scratch):
    times, opened = Times(), {}
    for turns in (5, 5000):
        make_tree(scratch / str(turns), 100)
        agent = Agent(opened.setdefault(turns, Checkpoints(scratch / str(turns), watch=True)))
        for number in range(turns):
            agent.turn({"notes": str(number)}, f"prompt {number}")
    for _round in range(7):
        for turns, checkpoints in opened.items():
            asyncio.run(_use_panel(checkpoints, times, turns, [], "jjjjkkkk"))
    for what in ("open", "key"):
        report(f"panel, {what}: 10,000 rows to 10", times[what, 5000], times[what, 5], 1.5, faster=False)
    for size, (lines, files) in {"small": (2000, 200), "large": (100_000, 5000)}.items():
        contents = {"a.py": "".join(f"{size}_{n} = {n}\n" for n in range(lines))}
        Agent(opened[5], size).turn(contents | {f"{size}/{n}": str(n) for n in range(files)})
        asyncio.run(_use_panel(opened[5], times, ("files", size), ["t", "enter"], ["pagedown"] * 15))
        asyncio.run(_use_panel(opened[5], times, ("diff", size), ["t", "enter", "enter"], ["pagedown"] * 15))
    for pane, name in (("files", "5,000 files to 200"), ("diff", "100,000 lines to 2,000")):
        report(
            f"panel, page down: {name}", times["key", (pane, "large")], times["key", (pane, "small")], 1.5, faster=False
        )
    for checkpoints in opened.values():
        checkpoints.close()


def _in_host(scratch, root, action):
    with scripted_model(scratch / "requests.jsonl") as model:
        host = Tui(scratch / "home", model)
        stopwatch = {"id": "stopwatch", "name": "./stopwatch.mjs", "config": {"file": str(scratch / "waits")}}
        own_flush = {"id": "session-checkpoint-policy", "disabled": True}  # It would count as part of our wait.
        host.repairs = (*host.repairs, own_flush, {"insert": [stopwatch]})
        write(host.profile_folder, {"stopwatch.mjs": STOPWATCH})
        with host.install().started(root) as screen:
            action(screen)


def host_wait(scratch):
    """The scripted model answers at once, so no thinking time hides the checkpoint before the turn."""
    times, root = Times(), scratch / "tree"
    make_tree(root, 8000)
    git = TunedGit(scratch / "git", root)
    git.save()

    def turns(screen):
        for number in range(1, 22):
            screen.turn(number, "run: true")
            time.sleep(0.3)
            times.run("git", git.save)

    _in_host(scratch, root, turns)
    for line in (scratch / "waits").read_text().splitlines()[1:]:
        for key, wait in zip(("wait", "idle"), line.split(), strict=True):
            times.add(key, float(wait) / 1000)
    report("a tool's wait in dsh-TUI, to tuned git, 8,000 files", times["wait"], times["git"], 0.2, faster=False)
    report("  the part in which the host is not busy itself", times["idle"], times["git"], None, faster=False)


def resident(scratch):
    make_tree(scratch / "tree", 80_000)

    def measure(screen):
        screen.wait_for("Saving files")
        screen.turn(1, "run: echo 1 > new")
        screen.open_panel()
        screen.press("j", "\r", "q")
        server = screen.server()
        time.sleep(15)
        before = sum(server.cpu_times()[:2])
        time.sleep(30)
        print(f"idle CPU at 80,000 files: {(sum(server.cpu_times()[:2]) - before) / 30:.2%}")
        peak = next(line for line in Path(f"/proc/{server.pid}/status").read_text().splitlines() if "VmHWM" in line)
        report("peak MiB at 80,000 files, panel included, to 150", int(peak.split()[1]) / 1024, 150, 1, faster=False)

    _in_host(scratch, scratch / "tree", measure)
