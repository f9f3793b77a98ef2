"""The reading of many files is shared with other processes, and gives the same checkpoint whatever becomes of those."""

import errno
import os
import sys
import threading

import psutil
import pytest

from dsh_tui_checkpoints import CheckpointError
from dsh_tui_checkpoints.base import helpers
from dsh_tui_checkpoints.store.objects import Objects
from dsh_tui_checkpoints.workspace import contents
from tests.support import git, shown, store_of, write

FILES = {f"{folder}/{name}": f"{folder % 50} {name}\n" * folder for folder in range(60) for name in ("a", "b", "é")}


@pytest.fixture
def delegated(project, monkeypatch):
    """Has the helpers take every batch that they can, and gives the list of the ids that they answered with."""
    monkeypatch.setattr(contents, "_FILES_IN_BATCH", 3)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)
    answered, put_entry = [], Objects.put_entry

    def helpers_first(work, asking):
        helpers.with_help(lambda: None, asking)
        work()

    monkeypatch.setattr(contents, "with_help", helpers_first)
    monkeypatch.setattr(Objects, "put_entry", lambda *given: answered.append(given[1]) or put_entry(*given))
    write(project, FILES)
    return answered


def before_each_question(monkeypatch, meddle):
    answers, mutex = helpers._Helper.answers, threading.Lock()

    def after_meddling(helper, questions):
        with mutex:
            meddle(helper)
        return answers(helper, questions)

    monkeypatch.setattr(helpers._Helper, "answers", after_meddling)


def assert_holds(checkpoints, row, files):
    checkpoints.export(row.id, copy := checkpoints.path.with_name("copy"))
    found = {path.relative_to(copy).as_posix(): path.read_bytes() for path in copy.rglob("*") if path.is_file()}
    assert found == {name: text.encode() for name, text in files.items()}
    git(store_of(checkpoints), "fsck", "--strict")


def test_the_helpers_read_every_small_file_and_end(opened, project, delegated):
    write(project, others := {"large": "x" * (2 << 20), "twin": FILES["1/a"]})
    before, checkpoints = set(psutil.Process().children()), opened()
    row = checkpoints.save()
    assert len(delegated) == len(FILES) + 1 and set(psutil.Process().children()) <= before
    assert_holds(checkpoints, row, FILES | others)


@pytest.mark.needs("symlinks")
def test_a_symlink_is_not_followed(opened, project, delegated):
    (project / "link").symlink_to("1/a")
    checkpoints = opened()
    assert shown(checkpoints, checkpoints.save(), "link") == b"1/a" and len(delegated) == len(FILES)


def test_files_that_change_once_they_are_listed(opened, project, delegated, monkeypatch):
    changes = [{"5/a": FILES["5/a"] * 2, "6/a": "", "7/a": None}]
    expected = {name: text for name, text in (FILES | changes[0]).items() if text is not None}
    before_each_question(monkeypatch, lambda _helper: changes and write(project, changes.pop()))
    checkpoints = opened()
    assert_holds(checkpoints, checkpoints.save(), expected)


def test_killed_helpers_fail_no_checkpoint(opened, delegated, monkeypatch):
    asked = []

    def kill_after_a_while(helper):
        asked.append(helper)
        if len(asked) > 4:
            helper._process.kill()

    before_each_question(monkeypatch, kill_after_a_while)
    checkpoints = opened()
    assert_holds(checkpoints, checkpoints.save(), FILES)
    assert 0 < len(delegated) < len(FILES)


def test_a_python_that_cannot_be_started_fails_no_checkpoint(opened, delegated, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "removed"))
    checkpoints = opened()
    assert_holds(checkpoints, checkpoints.save(), FILES)
    assert delegated == []


def test_a_users_start_up_code_does_not_disturb_them(opened, delegated, monkeypatch, tmp_path):
    write(tmp_path, {"start/sitecustomize.py": "print('something', flush=True)"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "start"))
    monkeypatch.syspath_prepend(tmp_path / "start")
    opened().save()
    assert len(delegated) == len(FILES)


def test_a_full_disk_stops_them_and_the_next_checkpoint_is_whole(opened, project, monkeypatch):
    monkeypatch.setattr(contents, "_FILES_IN_BATCH", 3)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)
    write(project, FILES)
    before, checkpoints = set(psutil.Process().children()), opened()

    def full(*_given):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(CheckpointError, match="No space left"):
        patch.setattr(contents, "_store", full)
        checkpoints.save()
    assert set(psutil.Process().children()) <= before
    assert_holds(checkpoints, checkpoints.save(), FILES)
