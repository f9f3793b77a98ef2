"""A whole turn of 15 file tools and 5 shell calls, with rescue on, beside tuned git's 21 checkpoints."""

import random
import time

from benchmarks.baselines import TunedGit
from benchmarks.operations import Ours, assert_same_files
from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from tests.support import write

TARGETS = {
    ("a whole turn", "scanning"): {8000: 3, 80_000: 3},
    ("a whole turn", "watching"): {8000: 20, 80_000: 100},
    ("a turn up to its last checkpoint", "watching"): {},
    ("no change", "scanning"): {8000: 1.2, 80_000: 1.2},
}
CALLS = ["file tool", "file tool", "file tool", "shell"] * 5


class _Stopwatch:
    """Leaves out the time of the tools' own writing."""

    def __init__(self, files, generator):
        self._files, self._generator = files, generator
        self._began = time.perf_counter()

    def choose(self, call, number):
        """A file tool writes one file. Every other shell call writes three, and the rest, like a test run, none."""
        return self._generator.sample(self._files, 1 if call == "file tool" else 3 * (number % 8 == 3))

    def write(self, paths):
        paused = time.perf_counter()
        edit(paths, self._generator)
        self._began += time.perf_counter() - paused

    def seconds(self):
        return time.perf_counter() - self._began


def our_turn(checkpoints, watch):
    """Also gives the time up to the end of the last call, which is all that an agent in a host waits for."""
    with checkpoints.turn("prompt"):
        for number, call in enumerate(CALLS):
            paths = watch.choose(call, number)
            with checkpoints.step(call, paths=paths if call == "file tool" else None):
                watch.write(paths)
        waited = watch.seconds()
    return watch.seconds(), waited


def _gits_turn(git, watch):
    git.save()
    for number, call in enumerate(CALLS):
        watch.write(watch.choose(call, number))
        git.save()
    return watch.seconds(), watch.seconds()


def whole_turn(scratch, count):
    times, generator, root = Times(), random.Random(), scratch / "tree"
    files = make_tree(root, count)
    write(root, {".env": "KEY=1\n"} | {f"logs/{number}.so": str(number) for number in range(20)})
    ours = {name: Ours(scratch / name, root, watch=name == "watching") for name in ("scanning", "watching")}
    git = TunedGit(scratch / "git", root)
    for _round in range(9 if count < 20_000 else 3):
        for name, side in (*ours.items(), ("git", git)):
            time.sleep(1.1)  # Each side catches up with the others' edits once they are too old to be doubted.
            side.save()
            times.run(("no change", name), side.save)
            watch = _Stopwatch(files, generator)
            whole, waited = _gits_turn(git, watch) if side is git else our_turn(side.checkpoints, watch)
            times.add(("a whole turn", name), whole)
            times.add(("a turn up to its last checkpoint", name), waited)
    assert_same_files({**ours, "git": git})
    for (what, name), targets in TARGETS.items():
        report(f"{count} files: {what}, {name}", times[what, name], times[what, "git"], targets.get(count))
    for side in ours.values():
        side.checkpoints.close()


def file_tool_wait(scratch):
    """Both checkpoints around a tool that edits one file, with no watcher."""
    times, generator, sides = Times(), random.Random(), {}
    for count in (8000, 80_000):
        files = make_tree(scratch / str(count), count)
        sides[count] = files, Ours(scratch / f"store{count}", scratch / str(count), watch=False).checkpoints
    for _round in range(5):
        for count, (files, checkpoints) in sides.items():
            with checkpoints.turn("prompt"):
                for path in generator.sample(files, 30):
                    watch = _Stopwatch(files, generator)
                    with checkpoints.step("edit", paths=[path]):
                        watch.write([path])
                    times.add(count, watch.seconds())
    report("a file tool's wait, scanning, 80,000 files to 8,000", times[80_000], times[8000], 1.5, faster=False)
    for _files, checkpoints in sides.values():
        checkpoints.close()
