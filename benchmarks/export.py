"""`show` and `export`, beside the git commands that do the same on a repository of the same history."""

import random
import shutil
import subprocess

from benchmarks.baselines import PlainGit
from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from dsh_tui_checkpoints import Checkpoints
from tests.support import COMMAND

TURNS = 20


def _record(checkpoints, git, files, per_turn):
    generator = random.Random(0)
    git.save()
    for number in range(TURNS):
        with checkpoints.turn(f"prompt {number}"):
            edit(generator.sample(files, per_turn), generator)
        git.save()
    git.git("repack", "-adq")


def _compare(scratch, count, per_turn):
    root, target = scratch / f"tree{count}", scratch / "out"
    files = make_tree(root, count)
    git, path = PlainGit(scratch / f"git{count}", root), str(files[-1].relative_to(root))
    with Checkpoints(root) as checkpoints:
        _record(checkpoints, git, files, per_turn)
        cases = {
            "show ID": (lambda: checkpoints.diff(), ["show", "last"], ["show", "--binary"]),
            "show ID:PATH": (
                lambda: checkpoints.read("last", path),
                ["show", f"last:{path}"],
                ["show", f"HEAD:{path}"],
            ),
            "export --to": (
                lambda: checkpoints.export("last", target),
                ["export", "last", "--to", target],
                ["checkout-index", "--all", f"--prefix={target}/"],
            ),
            "export --patches": (
                lambda: checkpoints.export_patches("t1", "last"),
                ["export", "--patches", "t1..last"],
                ["format-patch", "--stdout", f"-{TURNS}"],
            ),
        }
        print(f"{count:,} files, {TURNS} turns of {per_turn} each, to git")
        for name, (method, ours, theirs) in cases.items():
            times = Times()
            ways = {
                "API": method,
                "cold": lambda ours=ours: subprocess.run([*COMMAND, *ours], cwd=root, capture_output=True, check=True),
                "git": lambda theirs=theirs: git.git(*theirs),
            }
            for _round in range(5):
                for way, action in ways.items():
                    times.run(way, action)
                    shutil.rmtree(target, ignore_errors=True)
            for way in ("API", "cold"):
                report(f"  `{name}`, {way}", times[way], times["git"], None, faster=False)


def export(scratch):
    _compare(scratch, 100, 3)
    _compare(scratch, 8000, 100)
