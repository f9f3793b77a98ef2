"""Kills the process, or fills the disk, at each call that writes.

CRASH_ROUNDS sets how many workspaces are tried. Without it there is one, and a revert and an undo, which write as a
restore does, are stopped only at some of their calls.
"""

import os
import random
import shutil

import pytest

from dsh_tui_checkpoints import CheckpointError, Checkpoints, Settings
from dsh_tui_checkpoints.base import helpers
from dsh_tui_checkpoints.store import repacking
from dsh_tui_checkpoints.workspace import contents
from tests.review.support import keep_hunk
from tests.safety.faults import at_each_write, spared
from tests.safety.stores import fsck, holds, store_folder
from tests.support import TEXT, edited, state, turn, upkeep, write

ROUNDS = int(os.environ.get("CRASH_ROUNDS", "1"))
SECRET = b"a password that must be forgotten"


class Scenario:
    """A workspace that goes from an `old` state, held by cp1, to a `new` one, and an action that is interrupted."""

    saves = 1
    quick_stride = 1

    def __init__(self, scratch, seed):
        self.project, self.store_dir = scratch / "project", scratch / "store"
        self.store = store_folder(self.store_dir, self.project)
        self.seed = seed
        self.many = [f"d{(seed + number) % 3}/f{number}" for number in range(2 + seed % 5)]

    def open(self):
        return Checkpoints(self.project, settings=Settings(store_dir=str(self.store_dir)))

    def prepare(self):
        for folder in (self.project, self.store_dir):
            shutil.rmtree(folder, ignore_errors=True)
        self.random = random.Random(self.seed)
        self._write_random([*self.many, "to-folder", "to-file/x", "gone/y", ".gitignore"])
        write(self.project, {"secret": SECRET})
        (self.project / "link").symlink_to("old")
        (self.project / "gone").chmod(0o750)
        self.old = state(self.project)
        with self.open() as checkpoints:
            self.record(checkpoints)
        self.start = state(self.project)

    def _write_random(self, names):
        write(self.project, {name: self.random.randbytes(200) for name in names})

    def change(self):
        for folder in ("to-file", "gone"):
            shutil.rmtree(self.project / folder)
        write(self.project, {"to-folder": None, "link": None, ".gitignore": "*.tmp"})
        self._write_random([*self.many, "to-folder/z", "to-file", "link", "new/w"])
        self.new = state(self.project)

    def record(self, checkpoints):
        """Make the history that the action starts from."""
        for number in range(self.saves):
            checkpoints.save()
            write(self.project, {self.many[0]: str(number)})
        self.change()

    def run(self):
        with self.open() as checkpoints:
            self.act(checkpoints)

    def recover(self, checkpoints, finish):
        """Check what the action left. Where a user has two ways to go on, `finish` chooses."""
        assert checkpoints.interrupted() is None
        assert state(self.project) == self.start

    def check(self, finish):
        if self.store.exists():
            fsck(self.store)
        with self.open() as checkpoints:
            self.recover(checkpoints, finish)
            present, row = state(self.project), checkpoints.save()
            if self.saves:
                checkpoints.restore("cp1")
                assert state(self.project) == self.old
            shutil.rmtree(self.project / "d0", ignore_errors=True)
            checkpoints.restore(row.id)
            assert state(self.project) == present
            assert checkpoints.doctor().damaged == []
        assert not list(self.store.glob("objects/pack/tmp*"))


class FirstCheckpoint(Scenario):
    """The checkpoint that makes the store."""

    saves = 0

    def act(self, checkpoints):
        checkpoints.save()


class SharedCheckpoint(FirstCheckpoint):
    """The same with a helper that reads some of the files, as in a large workspace."""

    quick_stride = 3

    def act(self, checkpoints):
        # This runs in a child process, so the changes end with it.
        contents._FILES_IN_BATCH, helpers._BATCHES_PER_HELPER, os.process_cpu_count = 2, 2, lambda: 2
        checkpoints.save()


class LaterCheckpoint(FirstCheckpoint):
    """The checkpoint that also joins the small packs."""

    saves = 11


class Gc(Scenario):
    """Repacking."""

    saves = 3

    def act(self, checkpoints):
        checkpoints.gc()


class Upkeep(Scenario):
    """The automatic run that packs only what is new, and then joins the layers of the earlier ones."""

    def record(self, checkpoints):
        checkpoints.save()
        checkpoints.gc()
        for number in range(6):
            write(self.project, {self.many[0]: str(number)})
            checkpoints.save()
            repacking.repack_new(checkpoints._store, 0)
        self.change()
        checkpoints.save()

    def act(self, checkpoints):
        upkeep(checkpoints)

    def recover(self, checkpoints, finish):
        if finish:
            upkeep(checkpoints)
        super().recover(checkpoints, finish)


class Restore(Scenario):
    """A write to the workspace, which can be finished or undone wherever it stops."""

    def act(self, checkpoints):
        checkpoints.restore("cp1")

    def recover(self, checkpoints, finish):
        goal = self.old if self.start == self.new else self.new
        interrupted = checkpoints.interrupted()
        assert not [path for path in state(self.project) if ".dsh-checkpoints-" in path]
        assert interrupted or state(self.project) in (self.start, goal)
        if interrupted and finish:
            checkpoints.apply(checkpoints.plan_finish())
            assert state(self.project) == goal
        if state(self.project) != self.start or interrupted:
            checkpoints.undo()
        super().recover(checkpoints, finish)


class Revert(Restore):
    """The same change, taken out as a turn's."""

    quick_stride = 3

    def record(self, checkpoints):
        checkpoints.save()
        with checkpoints.turn("prompt") as self.turn, checkpoints.step("bash"):
            self.change()

    def act(self, checkpoints):
        checkpoints.revert(self.turn.id)


class Undo(Restore):
    """The same change, made again by undoing its restore."""

    quick_stride = 3

    def record(self, checkpoints):
        super().record(checkpoints)
        checkpoints.restore("cp1")

    def act(self, checkpoints):
        checkpoints.undo()


class TurnWithSteps(Scenario):
    """A command, a hand edit and a file tool. What a step wrote is the turn's, however the recording ends."""

    def act(self, checkpoints):
        with checkpoints.turn("prompt"):
            with checkpoints.step("bash"), spared():
                write(self.project, {"by-command": "one"})
            with spared():
                write(self.project, {"by-hand": "two"})
            with checkpoints.step("edit", paths=["by-tool"]), spared():
                write(self.project, {"by-tool": "three"})

    def recover(self, checkpoints, finish):
        present = state(self.project)
        if finish:
            checkpoints.save()
        if written := present.keys() & {"by-command", "by-tool"}:
            [first] = [row for row in checkpoints.history() if row.kind == "pre-turn"]
            plan = checkpoints.plan_revert(first.id)
            assert plan.warnings or any(row.kind == "post-turn" for row in checkpoints.history())
            checkpoints.apply(plan)
            removed = present.keys() - state(self.project).keys()
            assert removed == written or (plan.warnings and removed == written | {"by-hand"})


class Keep(Scenario):
    """Keeping one hunk of two, which makes a reviewed text that no checkpoint holds. It is all or nothing."""

    def record(self, checkpoints):
        write(self.project, {"text": TEXT})
        self.old = state(self.project)
        checkpoints.save()
        turn(checkpoints, {"text": edited(2, 20)})
        write(self.project, {"text": edited(2, 10, 20)})

    def act(self, checkpoints):
        keep_hunk(checkpoints, "edit 2\n", "text")

    def recover(self, checkpoints, finish):
        super().recover(checkpoints, finish)
        if finish:
            checkpoints.gc()
        checkpoints.reject()
        assert (self.project / "text").read_text() in (edited(10), edited(2, 10))


class Forget(Scenario):
    """Forgetting a file, which a second run must finish."""

    saves = 2

    def act(self, checkpoints):
        checkpoints.forget("secret")

    def recover(self, checkpoints, finish):
        if finish:
            checkpoints.save()
        try:
            checkpoints.forget("secret")
        except CheckpointError as error:
            assert error.code == "bad-path"  # The first run had got to the end.
        assert not holds(self.store, SECRET)
        super().recover(checkpoints, finish)


SCENARIOS = [
    FirstCheckpoint,
    SharedCheckpoint,
    LaterCheckpoint,
    Gc,
    Upkeep,
    Restore,
    Revert,
    Undo,
    TurnWithSteps,
    Keep,
    Forget,
]
CASES = [(scenario, fault) for scenario in SCENARIOS for fault in ("kill", "full disk")] + [(Forget, "ctrl-c")]


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_nothing_is_lost(tmp_path, kind, fault, seed):
    scenario, points = kind(tmp_path, seed), []
    every = 1 if "CRASH_ROUNDS" in os.environ else kind.quick_stride
    for point in at_each_write(fault, scenario.prepare, scenario.run, every):
        points.append(point)
        try:
            scenario.check(finish=(len(points) + seed) % 2)
        except Exception as error:
            error.add_note(f"After {fault} at: {point}")
            raise
    print(f"\n{kind.__name__}, {fault}: {len(points)} faults")
    # Each way of finding a write must find some, or it has stopped seeing what the product does.
    assert every > 1 or {point.split()[0] for point in points} >= {"open", "write", "os.rename", "sql"}
    assert len(points) > 10
