"""The other ways in: the command line, the resident process and the real host."""

import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.baselines import TunedGit
from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from tests.support import ROOT, write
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


def _installed(folder):
    """An ordinary install, compiled. The development environment's own hooks would slow every start of Python alike."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", ROOT], check=True, capture_output=True)
    return folder / "bin/python", folder / "bin/dsh-checkpoints"


def command_line(scratch):
    times, generator, root = Times(), random.Random(), scratch / "tree"
    files = make_tree(root, 8000)
    git, (python, ours) = TunedGit(scratch / "git", root), _installed(scratch / "venv")
    floors = {"Python": "pass", "click": "import click", "the libraries of `list`": "import click, msgspec, sqlite3"}
    commands = {name: [python, "-c", code] for name, code in floors.items()}
    commands |= {name: [ours, name] for name in ("save", "list", "--help", "status")}
    options = {"cwd": root, "env": os.environ | {"PYTHONPATH": ""}, "capture_output": True, "check": True}
    for _round in range(21):
        edit(generator.sample(files, 10), generator)
        times.run("git", git.save)
        for name, command in commands.items():
            times.run(name, partial(subprocess.run, command, **options))
    for name, goal in (("list", 5), ("--help", 5), ("status", None)):
        report(f"cold `{name}`, to `python -c pass`", times[name], times["Python"], goal, faster=False)
    for name in list(floors)[1:]:
        report(f"  only importing {name}", times[name], times["Python"], None, faster=False)
    report("cold `save`, 10 of 8,000 files, to tuned git", times["save"], times["git"], None, faster=False)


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
