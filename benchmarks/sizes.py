"""Review, rescue and `show` of a large turn beside a small one, on the command line and in the panel."""

import asyncio
import shutil
import subprocess
import time
from contextlib import ExitStack
from functools import partial

from benchmarks.panel import opened_panel
from benchmarks.timing import Times, report
from dsh_tui_checkpoints import Checkpoints
from tests.support import COMMAND, TEXT, edited, turn, write

SIZES = 5000, 50


def _record(root, size, *, guarded):
    """One turn that edits `size` captured files, or deletes as many ignored ones. The workspace has 5,000 of them."""
    paths = [f"data/{number // 50}/{number}.py" for number in range(max(SIZES))]
    write(root, {".gitignore": "data/\n" * guarded, **{path: path + TEXT for path in paths}})
    with Checkpoints(root) as checkpoints:
        turn(checkpoints, {path: None if guarded else path + edited(5) for path in paths[:size]})
        assert len(checkpoints.rescued()[0].files if guarded else checkpoints.review().files) >= size
    return root


def _commands(roots, target):
    cases = {
        "edited": [["review"], ["review", "--stat"], ["reject", "--dry-run"], ["show", "last"]],
        "rescued": [["rescue"], ["rescue", "last", "--to", target], ["revert", "last", "--dry-run"]],
    }
    for kind, commands in cases.items():
        for arguments in commands:
            times = Times()
            for size in SIZES * 5:
                command = [*COMMAND, *arguments]
                times.run(
                    size, partial(subprocess.run, command, cwd=roots[kind, size], capture_output=True, check=True)
                )
                shutil.rmtree(target, ignore_errors=True)
            shown = " ".join(each for each in arguments if each != target)
            report(f"cold `{shown}`, 5,000 {kind} files to 50", *(times[size] for size in SIZES), None, faster=False)


async def _use_panel(checkpoints, times, name):
    """With nothing to review, the panel opens on the newest turn."""
    async with opened_panel(checkpoints, times, name) as panel:
        began = time.perf_counter()
        panel.simulate_key("x")
        await asyncio.wait_for(panel.until(lambda: panel.state.press.offer), 30)
        times.add(("plan", name), time.perf_counter() - began)


def _panel(roots):
    times = Times()
    with ExitStack() as stack:
        opened = {size: stack.enter_context(Checkpoints(roots["rescued", size], watch=True)) for size in SIZES}
        for size in SIZES * 5:
            asyncio.run(_use_panel(opened[size], times, size))
    for stage, text in (("open", "opens"), ("plan", "offers to put back")):
        report(f"panel {text}, 5,000 rescued files to 50", *(times[stage, size] for size in SIZES), None, faster=False)


def sizes(scratch):
    roots = {
        (kind, size): _record(scratch / f"{kind} {size}", size, guarded=kind == "rescued")
        for kind in ("edited", "rescued")
        for size in SIZES
    }
    _commands(roots, scratch / "out")
    _panel(roots)
