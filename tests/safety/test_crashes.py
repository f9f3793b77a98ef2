"""Kills the process, or fills the disk, at each call that writes. CRASH_ROUNDS sets how many workspaces are tried."""

import errno
import io
import itertools
import os
import random
import shutil
import signal
import sqlite3
import sys
import traceback

import pytest

from dsh_tui_checkpoints import CheckpointError, Checkpoints, Settings
from tests.support import fsck, state, write

ROUNDS = int(os.environ.get("CRASH_ROUNDS", "1"))
WRITES = {"open", "write", "replace", "rename", "unlink", "mkdir", "rmdir", "chmod", "symlink", "fsync"}
FINISHED, REFUSED = 10, 11


def is_write(frame, function):
    if function.__name__ == "execute":
        return not frame.f_locals.get("sql", "").startswith("SELECT")
    if function is os.open:
        return frame.f_code.co_name == "_replace"
    is_system = function.__module__ in ("posix", "io", "_io") or isinstance(function.__self__, io.IOBase)
    return is_system and function.__name__ in WRITES and "filelock" not in frame.f_code.co_filename


def interrupt(step, fault, open_, action):
    """Run `action` in a child process whose `step`th write fails. False once there are no more writes to fail."""
    if (pid := os.fork()) == 0:
        count = itertools.count()

        def spy(frame, event, function):
            if event == "c_call" and is_write(frame, function) and next(count) == step:
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if function.__name__ == "execute":
                    raise sqlite3.OperationalError("database or disk is full")
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        status = REFUSED
        try:
            sys.setprofile(spy)
            with open_() as checkpoints:
                action(checkpoints)
            status = FINISHED if next(count) <= step else REFUSED
        except CheckpointError:
            pass
        except BaseException:
            traceback.print_exc()
            status = 1
        os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (FINISHED, REFUSED, -signal.SIGKILL), f"an unexplained failure at step {step}"
    return status != FINISHED


def prepare(project, open_, seed, saves):
    """An old state, saved as cp1, and a new one on disk."""
    generator = random.Random(seed)
    many = [f"d{generator.randrange(3)}/f{number}" for number in range(2 + seed % 5)]
    write(
        project, {name: generator.randbytes(200) for name in [*many, "to-folder", "to-file/x", "gone/y", ".gitignore"]}
    )
    (project / "link").symlink_to("old")
    (project / "gone").chmod(0o750)
    old = state(project)
    with open_() as checkpoints:
        for number in range(saves):
            checkpoints.save()
            write(project, {many[0]: str(number)})
    for folder in ("to-file", "gone"):
        shutil.rmtree(project / folder)
    write(project, {"to-folder": None, "link": None, ".gitignore": "*.tmp"})
    write(project, {name: generator.randbytes(200) for name in [*many, "to-folder/z", "to-file", "link", "new/w"]})
    return old, state(project)


ACTIONS = {
    "first checkpoint": (0, Checkpoints.save),
    "checkpoint": (11, Checkpoints.save),  # the one that also joins packs
    "restore": (1, lambda checkpoints: checkpoints.restore("cp1")),
    "gc": (3, Checkpoints.gc),
}


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("name", ACTIONS)
def test_nothing_is_lost(tmp_path, name, fault):
    project, (saves, action), faults = tmp_path / "project", ACTIONS[name], 0

    def open_():
        return Checkpoints(project, settings=Settings(store_dir=str(tmp_path / "store")))

    for seed in range(ROUNDS):
        for step in itertools.count():
            for folder in ("project", "store"):
                shutil.rmtree(tmp_path / folder, ignore_errors=True)
            old, new = prepare(project, open_, seed, saves)
            if not interrupt(step, fault, open_, action):
                break
            faults += 1
            with open_() as checkpoints:
                check_recovery(checkpoints, old, new, finish=(step + seed) % 2, has_old=saves > 0)
    print(f"\n{name}, {fault}: {faults} faults")
    assert faults > 10


def check_recovery(checkpoints, old, new, finish, has_old):
    project = checkpoints.path
    if checkpoints.store.exists():
        fsck(checkpoints)
    interrupted = checkpoints.interrupted()
    assert not [path for path in state(project) if ".dsh-checkpoints-" in path]
    assert interrupted or state(project) in (old, new)
    if interrupted and finish:
        checkpoints.apply(checkpoints.plan_finish())
        assert state(project) == old
    if state(project) != new or interrupted:
        checkpoints.undo()
    assert state(project) == new
    assert checkpoints.interrupted() is None
    row = checkpoints.save()
    if has_old:
        checkpoints.restore("cp1")
        assert state(project) == old
    shutil.rmtree(project / "d0", ignore_errors=True)
    checkpoints.restore(row.id)
    assert state(project) == new
    assert checkpoints.doctor().damaged == []
    assert not list(checkpoints.store.folder.glob("objects/pack/tmp*"))
