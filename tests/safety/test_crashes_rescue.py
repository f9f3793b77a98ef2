"""Kills the process, or fills the disk, at each write that has to do with guarded files.

With CRASH_ROUNDS set, every write is tried. Without it, only some are.
"""

import os
import shutil

import pytest

from dsh_tui_checkpoints import CheckpointError, Checkpoints, Settings
from tests.safety.faults import at_each_write, spared
from tests.safety.stores import fsck, holds, store_folder
from tests.support import commit_all, state, write

SECRET = b"KEY=a password that a call destroys"
UNTOUCHED = b"a password that no call touches"
GUARDED = {".env": SECRET, "data/raw/a.csv": b"1,2,3", "large": b"x" * 3000}


def is_temporary(path):
    return ".dsh-checkpoints-" in path


class Scenario:
    """A repository with guarded files, in its `old` state, and an action that is interrupted."""

    quick_stride = 3

    def __init__(self, scratch, fault):
        self.fault = fault
        self.project, self.store_dir, self.template = scratch / "project", scratch / "store", scratch / "template"
        self.store = store_folder(self.store_dir, self.project)
        write(self.template, {".gitignore": ".env\ndata\n*.key\nlarge", "code": "one"})
        commit_all(self.template)
        shutil.rmtree(self.template / ".git/hooks")  # Each sample would be several more writes.
        write(self.template, GUARDED | {"untouched.key": UNTOUCHED, "later.key": "later"})
        (self.template / ".env").chmod(0o600)

    def open(self):
        return Checkpoints(self.project, settings=Settings(store_dir=str(self.store_dir), max_file_bytes=2000))

    def prepare(self):
        for folder in (self.project, self.store_dir):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.template, self.project)
        self.old = state(self.project)
        with self.open() as checkpoints:
            checkpoints.save()
            self.record(checkpoints)
        self.start = state(self.project)

    def destroy(self):
        write(self.project, {".env": "KEY=todo", "large": None, "code": "two"})
        for folder in ("data", ".git"):
            shutil.rmtree(self.project / folder)

    def record(self, checkpoints):
        """Make the history that the action starts from."""
        with checkpoints.turn("prompt") as self.turn:
            self.destroy()

    def run(self):
        with self.open() as checkpoints:
            self.act(checkpoints)

    def check(self, finish):
        fsck(self.store)
        with self.open() as checkpoints:
            assert not list(self.store_dir.glob("guards/*"))
            assert not holds(self.store, UNTOUCHED)
            self.recover(checkpoints, finish)
            assert checkpoints.doctor().damaged == []

    def recover(self, checkpoints, finish):
        """Check what the action left. Where a user has two ways to go on, `finish` chooses."""
        checkpoints.revert(self.turn.id)
        assert state(self.project) == self.old


class DestroyingTurn(Scenario):
    """The turn itself. A kill takes the protective copies along, but one failed write must cost nothing unsaid."""

    def record(self, checkpoints):
        pass

    def act(self, checkpoints):
        with checkpoints.turn("prompt"), checkpoints.step("bash"), spared():
            self.destroy()

    def recover(self, checkpoints, finish):
        if state(self.project) == self.start:
            return
        checkpoints.save()
        turn = next(row for row in checkpoints.history() if row.kind == "pre-turn")
        listed = [change for entry in checkpoints.rescued() for change in entry.files]
        if not listed and self.fault == "kill":
            return
        assert {change.path for change in listed} >= {*GUARDED, ".git"}
        lost = {change.path: change.lost for change in listed if change.lost}
        assert list(lost.values()) in ([], ["no-room"])
        checkpoints.revert(turn.id)
        present = state(self.project)
        assert {path for path in self.old if present.get(path) != self.old[path]} == lost.keys()


class SecondTurn(Scenario):
    """A later turn, which must not harm what an earlier one rescued."""

    def act(self, checkpoints):
        with checkpoints.turn("prompt"), checkpoints.step("bash"), spared():
            write(self.project, {"later.key": None})

    def recover(self, checkpoints, finish):
        listed = {change.path for entry in checkpoints.rescued() for change in entry.files if change.rescued}
        is_gone = not (self.project / "later.key").exists()
        assert "later.key" in listed or not is_gone or self.fault == "kill"
        checkpoints.restore(self.turn.id)
        if is_gone and "later.key" not in listed:
            del self.old["later.key"]
        assert state(self.project) == self.old


class Revert(Scenario):
    """Bringing it all back, which can be finished or undone wherever it stops."""

    quick_stride = 5

    def act(self, checkpoints):
        checkpoints.revert(self.turn.id)

    def recover(self, checkpoints, finish):
        interrupted = checkpoints.interrupted()
        assert not any(map(is_temporary, state(self.project)))
        assert interrupted or state(self.project) in (self.start, self.old)
        if interrupted and finish:
            checkpoints.apply(checkpoints.plan_finish())
            assert state(self.project) == self.old
        if interrupted or state(self.project) != self.start:
            checkpoints.undo()
        assert state(self.project, skip={".git"}) == self.start
        super().recover(checkpoints, finish)


class Forget(Scenario):
    """Forgetting one rescued file, which a second run must finish and which must spare the others."""

    def act(self, checkpoints):
        checkpoints.forget(".env")

    def recover(self, checkpoints, finish):
        try:
            checkpoints.forget(".env")
        except CheckpointError as error:
            assert error.code == "bad-path"  # The first run had got to the end.
        assert not holds(self.store, SECRET)
        self.old[".env"] = self.start[".env"]
        super().recover(checkpoints, finish)


class Gc(Scenario):
    """Repacking, with a rescue that is not yet due."""

    def act(self, checkpoints):
        checkpoints.gc()


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("kind", [DestroyingTurn, SecondTurn, Revert, Forget, Gc])
def test_nothing_rescued_is_lost(tmp_path, kind, fault):
    scenario, points = kind(tmp_path, fault), []
    every = 1 if "CRASH_ROUNDS" in os.environ else kind.quick_stride
    for point in at_each_write(fault, scenario.prepare, scenario.run, every):
        points.append(point)
        try:
            scenario.check(finish=len(points) % 2)
        except Exception as error:
            error.add_note(f"After {fault} at: {point}")
            raise
    print(f"\n{kind.__name__}, {fault}: {len(points)} faults")
    assert len(points) * every > 10
