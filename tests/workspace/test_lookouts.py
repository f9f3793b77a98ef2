"""A scan of many files is shared with other processes, and gives the same answer whatever becomes of those."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from dsh_tui_checkpoints.base import helpers, identities
from dsh_tui_checkpoints.workspace import lookouts
from tests.support import eventually, running, shown, write

FILES = {f"{folder}/{name}": "0" for folder in range(60) for name in ("a", "b", "é")}


@pytest.fixture
def shared(opened, project, monkeypatch):
    monkeypatch.setattr(lookouts, "_NAMES_IN_BATCH", 4)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)
    write(project, FILES)
    time.sleep(0.05)  # A younger file is read again by every scan.
    checkpoints = opened()
    checkpoints.save()
    return checkpoints


def processes(checkpoints):
    return [helper._process for helper in checkpoints._tracker.scanner.suspects._lookouts._helpers._running]


def assert_finds_every_change(checkpoints, text):
    before = checkpoints.save()
    files = {f"{folder}/{name}": text for folder in range(0, 60, 2) for name in ("é", f"new {text}")}
    write(checkpoints.path, files)
    assert {change.path for change in checkpoints.changes(before.id)} == set(files)


def test_every_change_is_found(shared):
    assert_finds_every_change(shared, "11")
    assert len(processes(shared)) == 2


def test_a_lookout_computes_the_same_stamps(shared, project):
    shared.save()
    folder, lookout = shared._tracker.scanner.folders[b"0/"], helpers._Helper((identities.__file__,))
    question = shared._tracker.scanner.suspects._lookouts._question(folder)
    try:
        assert lookout.answers([question]) == [None]
        write(project, {"0/b": "22"})
        assert lookouts._differing(folder, *lookout.answers([question])) == [b"b"]
        write(project, {"0/a": None})
        assert lookouts._differing(folder, *lookout.answers([question])) == [identities.ITSELF]
    finally:
        lookout.close()


def test_a_folder_is_asked_about_as_it_was_last_found(shared, project):
    for files in ({"0/new": "1"}, {"0/new": "22"}, {"0/a": None}, {"0/new": "333"}, {"0/a": "4444"}):
        before = shared.save()
        write(project, files)
        time.sleep(0.05)
        assert [change.path for change in shared.changes(before.id)] == list(files)


def test_killed_lookouts_fail_no_checkpoint(shared):
    shared.save()
    for process in processes(shared):
        process.kill()
        process.wait()
    assert_finds_every_change(shared, "11")
    assert_finds_every_change(shared, "222")


def test_a_python_that_cannot_be_started_fails_no_checkpoint(shared, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "removed"))
    assert_finds_every_change(shared, "11")
    assert processes(shared) == []


def test_they_end_when_the_workspace_is_closed(shared):
    shared.save()
    started = processes(shared)
    shared.close()
    assert [process.poll() is None for process in started] == [False, False]


def test_they_end_when_our_process_is_killed():
    code = "lookout = helpers._Helper((identities.__file__,)); print(lookout.answers([])); input()"
    with running(f"from dsh_tui_checkpoints.base import helpers, identities; {code}") as program:
        children = psutil.Process(program.pid).children(recursive=True)
        program.kill()
    assert children
    eventually(lambda: not any(map(_is_at_work, children)))


def _is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_program_can_save_as_it_exits(shared, project):
    code = f"""
import atexit, os, pathlib
from dsh_tui_checkpoints import Checkpoints
from dsh_tui_checkpoints.workspace import lookouts
lookouts._NAMES_IN_BATCH, os.process_cpu_count = 4, lambda: 3
checkpoints = Checkpoints({str(project)!r})
checkpoints.save()
pathlib.Path({str(project)!r}, "29/a").write_text("last")
atexit.register(checkpoints.save, "on exit")
"""
    shared.close()
    subprocess.run([sys.executable, "-c", code], check=True)
    assert shown(shared, shared.get("on exit"), "29/a") == b"last"


def test_a_small_workspace_starts_none(opened, project):
    write(project, FILES)
    checkpoints = opened()
    checkpoints.save()
    checkpoints.save()
    assert processes(checkpoints) == []
