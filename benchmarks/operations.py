"""Checkpoints, diffstats and restores against git, through the Python API."""

import os
import random
import shutil
import subprocess
import time

from benchmarks.baselines import PlainGit, TunedGit
from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from dsh_tui_checkpoints import Checkpoints, Settings
from dsh_tui_checkpoints.base.files import tree_size
from tests.support import Agent, store_of

TARGETS = {
    "first checkpoint": {600: 3, 8000: 4, 80_000: 4},
    "no change": {600: 5, 8000: 30, 80_000: 200},
    "10 files edited": {600: 3, 8000: 8, 80_000: 30},
    "diffstat, 10 files": {600: 3, 8000: 8, 80_000: 30},
    "restore of 10 files": {600: 2, 8000: 4, 80_000: 15},
}


class Ours:
    def __init__(self, folder, workspace, watch=True):
        self.checkpoints = Checkpoints(workspace, watch=watch, settings=Settings(store_dir=str(folder)))
        self.changes, self.restore = self.checkpoints.changes, self.checkpoints.restore

    def save(self):
        return self.checkpoints.save().id

    def files(self, id):
        command = ["git", "--git-dir", store_of(self.checkpoints), "ls-tree", "-r", self.checkpoints.get(id).hash]
        return subprocess.check_output(command)


SIDES = {"ours": Ours, "plain": PlainGit, "tuned": TunedGit}


def first_checkpoints(scratch, root, times, rounds):
    sides = {}
    for _round in range(rounds):
        for name, kind in SIDES.items():
            if name == "ours" and sides:
                sides[name].checkpoints.close()
            shutil.rmtree(scratch / name, ignore_errors=True)
            os.sync()
            began = time.perf_counter()
            sides[name] = kind(scratch / name, root)
            sides[name].save()
            times.add(("first checkpoint", name), time.perf_counter() - began)
    os.sync()
    return sides


def assert_same_files(sides):
    assert len({side.files(side.save()) for side in sides.values()}) == 1


def against_git(scratch, count):
    """Each side gets edits of its own just before its call, and catches up with the others' outside the timing."""
    times, generator, root = Times(), random.Random(), scratch / "tree"
    files = make_tree(root, count)
    sides = first_checkpoints(scratch, root, times, 5 if count < 20_000 else 3)
    sides["scan"] = Ours(scratch / "scan", root, watch=False)
    time.sleep(1.1)  # git doubts files as young as its index
    assert_same_files(sides)
    for _round in range(15 if count < 20_000 else 5):
        for name, side in sides.items():
            side.save()
            times.run(("no change", name), side.save)
            edit(generator.sample(files, 10), generator)
            before = times.run(("10 files edited", name), side.save)
            edit(generator.sample(files, 10), generator)
            assert len(times.run(("diffstat, 10 files", name), side.changes, before)) == 10
            before = side.save()
            contents = {path: path.read_bytes() for path in generator.sample(files, 10)}
            edit(contents, generator)
            times.run(("restore of 10 files", name), side.restore, before)
            assert contents == {path: path.read_bytes() for path in contents}
    assert_same_files(sides)

    def better(operation):
        return min(times[operation, "plain"], times[operation, "tuned"])

    for operation, targets in TARGETS.items():
        report(f"{count} files: {operation}", times[operation, "ours"], better(operation), targets.get(count))
    report(
        f"{count} files: 10 edited, no watcher", times["10 files edited", "scan"], times["10 files edited", "tuned"], 1
    )
    if count >= 8000:
        for _round in range(3):
            for name in SIDES:
                sides[name].save()
                edit(generator.sample(files, 5000), generator)
                times.run(("large turn", name), sides[name].save)
        report(f"{count} files: 5,000 edited", times["large turn", "ours"], better("large turn"), 2)
    for name in ("ours", "scan"):
        sides[name].checkpoints.close()


def long_history(scratch):
    """1,000 turns of 10 files, one of them always the same, recorded by both sides."""
    times, generator, root = Times(), random.Random(), scratch / "tree"
    files = make_tree(root, 600)
    busy, ours, git = (
        max(files[:50], key=os.path.getsize),
        Ours(scratch / "ours", root),
        PlainGit(scratch / "git", root),
    )
    checkpoints, young = ours.checkpoints, Ours(scratch / "young", root)
    agent = Agent(checkpoints)
    git.save()

    def turn(agent, key):
        began = time.perf_counter()
        agent.begin()
        with agent.tool():
            paused = time.perf_counter()
            edit([busy, *generator.sample(files, 9)], generator)
            began += time.perf_counter() - paused
        agent.end()
        times.add(key, time.perf_counter() - began)

    for number in range(1, 1001):
        turn(agent, "early")
        git.save()
        if number == 250:
            checkpoints.gc()
            shutil.copytree(git.folder, scratch / "packed")
            subprocess.run(["git", "--git-dir", scratch / "packed", "gc", "-q"], check=True)
            sizes = tree_size(checkpoints._store.root), tree_size(scratch / "packed")
            report("KiB after 250 turns and gc, to git's", *(size / 1024 for size in sizes), 1.5, faster=False)
    for label, path in (("1,000", busy), ("a few", files[-1])):
        name = str(path.relative_to(root))
        for _round in range(5):
            blamed = times.run((label, "ours"), checkpoints.blame, name)
            assert len(blamed) == times.run((label, "git"), git.git, "blame", name).count(b"\n")
        report(
            f"blame, {label} of 1,000 turns, to git blame", times[label, "ours"], times[label, "git"], 2, faster=False
        )
    newcomer = Agent(young.checkpoints)
    for _round in range(20):
        for each, key in ((newcomer, "10th"), (agent, "1000th")):
            each.checkpoints._tracker.record_change()
            turn(each, key)
    report("the 1,000th turn, to the 10th", times["1000th"], times["10th"], 1.3, faster=False)
    agent.begin()
    for _round in range(200):
        times.run("save", checkpoints.save)
        call = agent.tool()
        times.run("call", call.__enter__)
        call.__exit__(None, None, None)
    report("hold of a tool that changes nothing, to a checkpoint", times["call"], times["save"], 1, faster=False)
    checkpoints.close()
    young.checkpoints.close()


def scaling(scratch):
    """Files are cut to 1 KiB, which keeps 800,000 of them under maxWorkspaceBytes."""
    times, generator = Times(), random.Random()
    for count in (80_000, 800_000):
        files = make_tree(scratch / str(count), count, longest=1024)
        side = Ours(scratch / f"store{count}", scratch / str(count))
        times.run(("first checkpoint", count), side.save)
        for _round in range(15):
            edit(generator.sample(files, 10), generator)
            times.run(("10 files edited", count), side.save)
        side.checkpoints.close()
    for operation, target in (("first checkpoint", 12), ("10 files edited", 10)):
        report(
            f"800,000 files to 80,000: {operation}",
            times[operation, 800_000],
            times[operation, 80_000],
            target,
            faster=False,
        )
