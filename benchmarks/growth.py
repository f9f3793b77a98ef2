"""How costs grow with the history: each case runs at two sizes, ten times apart, and the two take turns."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from unittest import mock

import msgspec

from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from dsh_tui_checkpoints import Checkpoints, Settings
from dsh_tui_checkpoints.base.files import tree_size
from dsh_tui_checkpoints.recording.upkeep import Upkeep
from tests.support import COMMAND, TEXT, edited, store_of, turn, write

LONG, SHORT, NEW = 1000, 100, 50
SESSION_TURNS = 100
BUSY = "wide/busy.py"
CAPTURED = {"capture_output": True, "check": True}
LAUNCHER = """
import json, resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"peak": used.ru_maxrss, "seconds": used.ru_utime + used.ru_stime}))
"""
LAYOUTS = {
    "one folder": lambda number: f"{number}.py",
    "folders of 10": lambda number: f"src/{number // 100}/{number // 10}/{number}.py",
}


def _to_revert(checkpoints, paths):
    """One turn edits every file. Then each file has a later turn that conflicts, deletes, moves or edits elsewhere."""
    write(checkpoints.path, {path: path + TEXT.replace("this", path) for path in paths})
    texts = {path: edited(5, text=(checkpoints.path / path).read_text()) for path in paths}
    row = turn(checkpoints, texts)
    for number, (path, text) in enumerate(texts.items()):
        later = [
            {path: text.replace("edit 5", "clash")},
            {path: None},
            {path: None, f"{path}.moved": text},
            {path: edited(25, text=text)},
        ]
        with checkpoints.turn("later"):
            write(checkpoints.path, later[number % 4])
    return row


def _revert(scratch):
    for layout, path_of in LAYOUTS.items():
        times, rows = Times(), {}
        with ExitStack() as stack:
            for size in (400, 40):
                (root := scratch / f"revert {layout} {size}").mkdir()
                checkpoints = stack.enter_context(Checkpoints(root, watch=True))
                rows[size] = root, _to_revert(checkpoints, [path_of(number) for number in range(size)])
        time.sleep(2)  # A plan waits for files that have only just changed.
        for _round in range(7):
            for size, (root, row) in rows.items():
                with Checkpoints(root) as checkpoints:  # A new one has nothing in its caches.
                    checkpoints.fingerprint()
                    plan = times.run(size, checkpoints.plan_revert, row.id)
                    assert len(plan.conflicts) == size // 2
        report(f"planning a revert, 400 files and rows to 40, {layout}", times[400], times[40], 15, faster=False)


class _History:
    """Each turn edits a file of 5,000 lines in a folder of 1,000, and four others. Every third follows a hand edit."""

    def __init__(self, root):
        self.root, self._random = root, random.Random(0)
        self._others = make_tree(root, 600, longest=8192)
        self._lines = [f"value_{number} = {number}\n" for number in range(5000)]
        write(root, {f"wide/{number}.py": str(number) for number in range(1000)})
        self._edit_busy_file()

    def _edit_busy_file(self):
        self._lines[self._random.randrange(len(self._lines))] = f"value = {self._random.getrandbits(64)}\n"
        write(self.root, {BUSY: "".join(self._lines)})

    def record(self, turns, session=None):
        """Nothing repacks the store but what is measured."""
        with mock.patch.object(Upkeep, "_tick"), Checkpoints(self.root, watch=True) as checkpoints:
            self.store = store_of(checkpoints)
            for number in range(turns):
                if number % 3 == 0:
                    self._edit_busy_file()
                name = session or f"session {number // SESSION_TURNS}"
                with checkpoints.turn(f"prompt {number}", name), checkpoints.step("bash", "make"):
                    self._edit_busy_file()
                    edit(self._random.sample(self._others, 4), self._random)
                if number % 10 == 9:
                    checkpoints.keep()

    def upkeep(self, **settings):
        """The processor time of the process that a host starts, in seconds."""
        code = "import sys; from dsh_tui_checkpoints.recording.background import run; run(*sys.argv[1:])"
        command = [sys.executable, "-c", code, str(self.root), msgspec.json.encode(Settings(**settings)).decode()]
        return _usage(command, self.root)["seconds"]


def _usage(command, folder):
    """What the system counted for a process of its own. A small parent starts it, since Linux counts that one too."""
    return json.loads(subprocess.run([sys.executable, "-Sc", LAUNCHER, *command], cwd=folder, **CAPTURED).stdout)


def _memory(large, small):
    for arguments in (["log", BUSY], ["log", "--json", "."], ["blame", BUSY]):
        peaks = [_usage([*COMMAND, *arguments], each.root)["peak"] / 1024 for each in (large, small)]
        report(f"peak MiB of `{' '.join(arguments)}`, {LONG:,} turns to {SHORT}", *peaks, 2, faster=False)


def _upkeep(large, small, spare):
    """Each store has had a full `gc`, and gets the same new turns. It is put back as it was for each round."""
    times = Times()
    for each in (large, small):
        each.record(NEW, "session 0")
        shutil.copytree(each.store, spare / each.root.name)
    cases = {"upkeep": {}, "upkeep that prunes": {"max_turns_per_session": SESSION_TURNS}}
    for name, settings in cases.items():
        for each in (large, small) * 3:
            times.add((name, each), each.upkeep(**settings))
            shutil.rmtree(each.store)
            shutil.copytree(spare / each.root.name, each.store)
        label = f"{name} after {NEW} turns, {LONG:,} turns to {SHORT}"
        report(label, times[name, large], times[name, small], 2, faster=False)
    runs, sizes = [large.upkeep()], []
    for number in range(11):
        large.record(NEW, f"later {number}")
        runs.append(large.upkeep())
        sizes.append(tree_size(large.store))
    mean, light = statistics.mean(runs) * 1000, times["upkeep", small]
    report(f"  the mean of {len(runs)} in a row, full runs included", mean, light, 2, faster=False)
    report("  the longest of them", max(runs) * 1000, light, None, faster=False)
    _usage([*COMMAND, "gc"], large.root)
    report(
        "  the store's peak KiB after one, to after `gc`",
        max(sizes) / 1024,
        tree_size(large.store) / 1024,
        None,
        faster=False,
    )


def growth(scratch):
    _revert(scratch)
    large, small = (_History(scratch / name) for name in ("large", "small"))
    for each, turns in ((large, LONG), (small, SHORT)):
        each.record(turns)
        _usage([*COMMAND, "gc"], each.root)
    _memory(large, small)
    _upkeep(large, small, scratch / "spare")
