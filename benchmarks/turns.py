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


def our_turn(checkpoints, watch, times=None, name=None):
    with checkpoints.turn("prompt"):
        for number, call in enumerate(CALLS):
            paths, began = watch.choose(call, number), time.perf_counter()
            with checkpoints.step(call, paths=paths if call == "file tool" else None):
                if times:
                    times.add((call, name), time.perf_counter() - began)
                watch.write(paths)
    return watch.seconds()


def _gits_turn(git, watch):
    git.save()
    for number, call in enumerate(CALLS):
        watch.write(watch.choose(call, number))
        git.save()
    return watch.seconds()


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
            seconds = _gits_turn(git, watch) if side is git else our_turn(side.checkpoints, watch, times, name)
            times.add(("a whole turn", name), seconds)
    assert_same_files({**ours, "git": git})
    for (what, name), targets in TARGETS.items():
        report(f"{count} files: {what}, {name}", times[what, name], times[what, "git"], targets.get(count))
    report(
        f"{count} files: a file tool's wait, scanning", times["file tool", "scanning"], times["no change", "git"], None
    )
    for side in ours.values():
        side.checkpoints.close()
