"""The upgrade meets a damaged store, a kill, a full disk, and other processes that upgrade too."""

import errno
import json
import os
import signal
import sqlite3
from contextlib import ExitStack, closing

import pytest

from dsh_tui_checkpoints import CheckpointError, Checkpoints
from tests.safety.faults import at_each_write
from tests.store.upgrading import WRITTEN, Backup, fsck, record_pending_undo, rows, stamped_format, store, texts
from tests.support import write

SAVE_ON_REQUEST = """
import sys
from dsh_tui_checkpoints import CheckpointError, Checkpoints
for request in sys.stdin:
    checkpoints = Checkpoints(sys.argv[1]) if request == "open\\n" else checkpoints
    try:
        print(checkpoints.save(request.strip()).id, flush=True)
    except CheckpointError as error:
        print(error.code, flush=True)
"""
SAY_WAITING = """
import sys
said = []
def hook(event, arguments):
    if event == "fcntl.flock" and not said:
        said.append(print("waiting", flush=True))
sys.addaudithook(hook)
"""


def ask(process, request):
    print(request, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def assert_whole(project, wanted):
    """The store has the rows `wanted`, and the undo that `record_pending_undo` left."""
    with Checkpoints(project) as checkpoints:
        found = [(row.id, row.hash, row.label, row.branch) for row in reversed(checkpoints.history(steps=True))]
        assert found == [(row["id"], row["hash"], row["label"], row["branch"]) for row in wanted]
        assert checkpoints.interrupted() is None
        checkpoints.undo()
    assert texts(project) == WRITTEN
    assert stamped_format() == 2
    assert not list(store().glob("catalog.sqlite*")) and not (store() / "records.jsonl").is_file()


def cut(name, size):
    write(store(), {name: (store() / name).read_bytes()[:size]})


def overwrite(name, offset, data):
    with open(store() / name, "r+b") as file:
        file.seek(offset)
        file.write(data)


def change_catalog(sql):
    with closing(sqlite3.connect(store() / "catalog.sqlite")) as db:
        db.executescript(sql)


DAMAGE = {
    "catalog lost": lambda: write(store(), {"catalog.sqlite": None}),
    "catalog empty": lambda: cut("catalog.sqlite", 0),
    "catalog cut": lambda: cut("catalog.sqlite", 6000),
    "catalog's header overwritten": lambda: overwrite("catalog.sqlite", 0, b"x" * 100),
    "catalog's version overwritten": lambda: overwrite("catalog.sqlite", 44, b"\xff" * 4),
    "catalog's rows overwritten": lambda: overwrite("catalog.sqlite", 4096, b"x" * 4096),
    "catalog's schema garbled": lambda: change_catalog("ALTER TABLE journals RENAME data TO dxta"),
    "catalog's schema not UTF-8": lambda: change_catalog(
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = CAST(x'43524541544520ff' AS TEXT)"
    ),
    "record garbled": lambda: change_catalog("UPDATE checkpoints SET data = substr(data, 9) WHERE number = 2"),
    "record blank": lambda: change_catalog("UPDATE journals SET data = NULL"),
    "catalog behind the log": lambda: change_catalog("DELETE FROM checkpoints WHERE number > 2; DELETE FROM journals"),
    "log lost": lambda: write(store(), {"records.jsonl": None}),
    "log behind the catalog": lambda: cut("records.jsonl", -700),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_either_the_catalog_or_the_log_is_enough(damage, old, project):
    before = record_pending_undo(old, project)
    DAMAGE[damage]()
    assert_whole(project, before)


def test_a_catalog_that_cannot_be_opened_for_now_is_not_taken_for_damaged(old, new, project):
    before = record_pending_undo(old, project)
    cut("records.jsonl", 0)
    (obstacle := store() / "catalog.sqlite-wal").mkdir()
    assert "Cannot use the checkpoint store" in new.run(project, "list", status=1).stderr
    obstacle.rmdir()
    assert_whole(project, before)


@pytest.mark.parametrize("also_lost", [None, "catalog.sqlite", "records.jsonl"])
def test_doctor_upgrades_a_store_that_has_lost_its_description(also_lost, old, new, project):
    before = record_pending_undo(old, project)
    write(store(), dict.fromkeys(filter(None, ["checkpoints.json", also_lost])))
    assert "doctor" in new.run(project, "list", status=1).stderr
    assert new.json(project, "doctor")["checkpoints"] == len(before)
    assert_whole(project, before)
    fsck()


def upgrade(project):
    with Checkpoints(project) as checkpoints:
        checkpoints.history()


@pytest.mark.parametrize("name", ["records.jsonl", "catalog.sqlite", "checkpoints.json"])
def test_a_file_that_cannot_be_looked_at_for_now_is_not_taken_for_lost(name, old, project, monkeypatch):
    before, stat = record_pending_undo(old, project), os.stat

    def failing(path, **options):
        if str(path).endswith(name):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return stat(path, **options)

    with monkeypatch.context() as patch, pytest.raises(CheckpointError, match="Input/output error"):
        patch.setattr(os, "stat", failing)
        upgrade(project)
    assert_whole(project, before)


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_the_upgrade_can_fail_at_any_write(fault, old, project, home, tmp_path):
    before = record_pending_undo(old, project)
    backup, formats = Backup(tmp_path / "backup", project, home), set()
    for _point in at_each_write(fault, backup.put_back, lambda: upgrade(project)):
        formats.add(stamped_format())
        assert_whole(project, before)
    assert formats == {1, 2}


def test_doctor_finds_the_format_wherever_the_upgrade_was_killed(old, project, home, tmp_path):
    before = record_pending_undo(old, project)
    backup = Backup(tmp_path / "backup", project, home)
    for _point in at_each_write("kill", backup.put_back, lambda: upgrade(project)):
        write(store(), {"checkpoints.json": None})
        if not (store() / "catalog-2.sqlite").exists():
            write(store(), {"catalog.sqlite-shm": ""})  # SQLite leaves this while the old program is running.
        with Checkpoints(project) as checkpoints:
            checkpoints.doctor()
        assert_whole(project, before)


def test_what_the_old_program_records_after_a_killed_upgrade_is_kept(old, new, project, home, tmp_path):
    """It is running all along, with its catalog open. It must either be refused or have its row kept."""
    before = record_pending_undo(old, project)
    backup, answers = Backup(tmp_path / "backup", project, home), set()
    with old.script(SAVE_ON_REQUEST, project) as running:

        def prepare():
            backup.put_back()
            assert ask(running, "open") == "cp5"

        for point in at_each_write("kill", prepare, lambda: upgrade(project)):
            answers.add(answer := ask(running, "afterwards"))
            with Checkpoints(project) as checkpoints:
                labels = [row.label for row in reversed(checkpoints.history())]
            assert labels[len(before) :] == ["open", "afterwards"][: 1 + (answer == "cp6")], point
            assert ask(running, "too late") == "newer-store", point
    assert answers == {"cp6", "newer-store"}


def test_processes_that_open_the_store_at_once_upgrade_it_once(old, new, project):
    before = record_pending_undo(old, project)
    with ExitStack() as stack:
        # The first is held in the middle of the upgrade, so that the others surely meet it there.
        first = stack.enter_context(new.stopped_at("os.rename", "records-2.jsonl", project, "save", "--json"))
        others = [stack.enter_context(new.start(project, "save", "--json", prelude=SAY_WAITING)) for _ in range(2)]
        assert [process.stdout.readline() for process in others] == ["waiting\n"] * 2
        first.send_signal(signal.SIGCONT)
        saved = [json.loads(process.communicate(timeout=60)[0])["id"] for process in (first, *others)]
    assert sorted(saved) == ["cp5", "cp6", "cp7"]
    after = rows(new, project)
    assert after[:-3] == before
    assert_whole(project, after)
    fsck()
