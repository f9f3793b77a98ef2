"""What a call destroys outside the checkpoints comes back, and nothing newer is lost for it."""

import os
import sqlite3
from contextlib import closing

import pytest

from dsh_tui_checkpoints.base.files import remove_tree
from tests.platforms.limits import require
from tests.rescue.scenes import SECRET, before, by_path, run, shell, status_line
from tests.support import Agent, refused, running, state, write

DISASTERS = {
    "overwritten": "echo KEY=todo > .env",
    "deleted": "rm .env",
    "replaced": "echo x > new; mv new .env",
    "cleaned": "git clean -fdXq",
    "emptied": "rm dev.db; touch dev.db",
    "relinked": "ln -sf run.sh data/latest",
    "file-to-link": "rm .env; ln -s a.txt .env",
    "repository": "rm -rf .git",
    "workspace": "cd ..; rm -rf project",
}


@pytest.mark.parametrize("script", DISASTERS.values(), ids=DISASTERS)
@pytest.mark.parametrize(("way", "watch"), [("block", False), ("steps", False), ("steps", True), ("host", True)])
def test_a_revert_and_a_restore_bring_everything_back(guarded, project, script, way, watch):
    if "ln -s" in script:
        require("symlinks")
    checkpoints, whole = guarded(watch=watch), state(project)
    row = run(checkpoints, script, way=way)
    assert "rescued: " in status_line(checkpoints, row)
    assert checkpoints.revert(row.id).skipped == {}
    assert state(project) == whole
    row = run(checkpoints, script, way=way)
    assert checkpoints.restore(before(row)).skipped == {}
    assert state(project) == whole


@pytest.mark.parametrize("name", ["overwritten", "deleted", "cleaned", "file-to-link"])
def test_undo_and_redo(guarded, project, name):
    checkpoints, whole = guarded(), state(project)
    row = run(checkpoints, DISASTERS[name])
    wrecked = state(project)
    checkpoints.revert(row.id)
    checkpoints.undo()
    assert state(project) == wrecked
    checkpoints.undo()
    assert state(project) == whole


def test_a_folder_comes_back_in_place_of_a_file_that_checkpoints_hold(guarded, project, watch):
    checkpoints, whole = guarded(watch=watch), state(project)
    assert checkpoints.revert(run(checkpoints, "rm -r data; echo x > data").id).skipped == {}
    assert state(project) == whole
    checkpoints.undo()
    assert (project / "data").read_text() == "x\n"


def test_an_ignored_folder_in_place_of_a_rescued_file_is_never_deleted(guarded, project):
    checkpoints = guarded()
    row = run(checkpoints, "rm .env; mkdir .env; echo x > .env/new")
    assert checkpoints.revert(row.id).skipped == {".env": "blocked"}
    assert (project / ".env/new").exists()


def test_a_file_tool_is_guarded_too(guarded, project, watch):
    checkpoints, whole = guarded(watch=watch), state(project)
    agent = Agent(checkpoints)
    agent.begin()
    for path in (".env", "data/raw/a.csv"):
        with agent.tool("write", file_path=path):
            write(project, {path: "new\n"})
    checkpoints.revert(agent.end().id)
    assert state(project) == whole


def test_large_files(guarded, project):
    write(project, {"app.sqlite": os.urandom(1000) * 40_000, "take.wav": os.urandom(1000) * 110_000})
    checkpoints, sums = guarded(), shell(project, "cksum app.sqlite take.wav")
    row = run(checkpoints, "rm app.sqlite; printf silence | dd of=take.wav conv=notrunc")
    assert checkpoints.revert(row.id).written == ["app.sqlite", "take.wav"]
    assert shell(project, "cksum app.sqlite take.wav") == sums
    checkpoints.close()
    for folder in (project, checkpoints.settings.store_root):
        remove_tree(folder)  # Pytest keeps the folders of its last runs.


def test_a_large_file_that_was_cut_short(guarded, project):
    write(project, {"big": "x" * 2000})
    checkpoints, whole = guarded(max_file_bytes=1000), state(project)
    row = run(checkpoints, "echo short > big")
    assert checkpoints.revert(row.id).skipped == {}
    assert state(project) == whole
    checkpoints.undo()
    assert (project / "big").read_text() == "short\n"


@pytest.mark.parametrize(
    "scripts",
    [
        ("echo 1 > .env", "echo 2 > .env"),
        ("rm .env", "echo 2 > .env"),
        ("echo 1 > .env", "echo 2 >> .env"),
        ("echo 1 > .env", "rm .env"),
        ("rm -r data", "mkdir -p data/raw; echo 1 > data/raw/a.csv", "rm -r data"),
    ],
)
def test_several_calls_on_one_file_go_back_to_before_the_first(guarded, project, scripts, watch):
    checkpoints, whole = guarded(watch=watch), state(project)
    checkpoints.revert(run(checkpoints, *scripts).id)
    assert state(project) == whole


def test_a_restore_goes_back_past_a_turn_that_was_reverted(guarded, project):
    checkpoints = guarded()
    first = run(checkpoints, "echo 1 > .env")
    checkpoints.revert(run(checkpoints, "echo 2 > .env").id)
    assert checkpoints.restore(before(first)).skipped == {}
    assert (project / ".env").read_text() == SECRET


def test_a_file_that_changed_since_is_left_and_named(guarded, project):
    checkpoints = guarded()
    row = run(checkpoints, "rm .env dev.db")
    write(project, {".env": "mine\n"})
    with refused("conflict", ".env"):
        checkpoints.revert(row.id)
    assert checkpoints.restore(before(row))[1:] == (["dev.db"], {".env": "changed"})
    assert (project / ".env").read_text() == "mine\n"


def test_an_edit_between_two_calls_is_a_conflict(guarded, project):
    checkpoints = guarded()
    with checkpoints.turn("prompt"):
        for text in ("1", "2"):
            with checkpoints.step("bash"):
                write(project, {".env": text})
            if text == "1":
                write(project, {".env": "mine"})
    assert by_path(checkpoints.plan_revert(checkpoints.history()[0].id).changes)[".env"].status == "conflict"


def test_what_a_call_made_or_appended_to_stays_and_is_named(guarded, project, watch, notices):
    checkpoints = guarded(watch=watch)
    row = run(checkpoints, "echo more >> .env; echo new > new.db; echo x > tmp.db", "rm tmp.db")
    after = state(project)
    for plan in (checkpoints.plan_revert(row.id), checkpoints.plan(before(row))):
        assert {change.path: change.status for change in plan.changes} == {".env": "kept", "new.db": "kept"}
        assert checkpoints.apply(plan).skipped == {}
    assert state(project) == after
    assert notices == []


def test_one_path_can_be_picked(guarded, project):
    checkpoints = guarded()
    row = run(checkpoints, "rm -rf .env data .git")
    assert checkpoints.revert(row.id, ["data/raw/a.csv"]).written == ["data/raw/a.csv"]
    assert checkpoints.revert(row.id, [".git"]).written == [".git"]
    assert not (project / ".env").exists()


def test_what_two_sessions_may_have_destroyed_waits_to_be_picked(guarded, project):
    checkpoints = guarded(watch=True)
    one, two = Agent(checkpoints, "one"), Agent(checkpoints, "two")
    one.begin()
    two.begin()
    with one.tool(), two.tool():
        write(project, {".env": None})
    rows = one.end(), two.end()
    for row in rows:
        change = by_path(checkpoints.plan_revert(row.id).changes)[".env"]
        assert (change.optional, change.reason, change.rescued) == (True, "overlap", True)
    checkpoints.revert(rows[0].id, [".env"])
    assert (project / ".env").read_text() == SECRET


def test_another_sessions_file_tool_is_not_blamed_on_a_command(guarded, project):
    checkpoints = guarded(watch=True)
    one, two = Agent(checkpoints, "one"), Agent(checkpoints, "two")
    one.begin()
    two.begin()
    with one.tool(), two.tool("write", file_path=".env"):
        write(project, {".env": "new\n"})
    rows = one.end(), two.end()
    assert [list(by_path(checkpoints.turn_changes(row.id))) for row in rows] == [[], [".env"]]


HOLD_OPEN = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("pragma journal_mode=wal; create table if not exists newer (x)")
print("open"); sys.stdin.read()
"""


@pytest.fixture
def database(furnished):
    path = furnished / "app.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("create table older (x); insert into older values (1)")
    return path


def test_a_database_in_use_is_left_and_named(guarded, database):
    checkpoints, former = guarded(), database.read_bytes()
    row = run(checkpoints, "rm app.db; touch app.db")
    with running("import sys; held = open(sys.argv[1], 'r+'); print('open'); sys.stdin.read()", database):
        assert checkpoints.revert(row.id)[1:] == ([], {"app.db": "in-use"})
    checkpoints.revert(row.id)
    assert database.read_bytes() == former


def test_a_database_never_arrives_beside_a_newer_log(guarded, database):
    checkpoints = guarded()
    row = run(checkpoints, "rm app.db")
    with running(HOLD_OPEN, database):
        assert checkpoints.restore(before(row)).written == []
    database.unlink()
    assert checkpoints.revert(row.id)[1:] == ([], {"app.db": "database"})


def test_a_database_comes_back_with_its_log(guarded, database):
    with running(HOLD_OPEN, database):
        pass
    checkpoints = guarded()
    assert checkpoints.revert(run(checkpoints, "rm app.db*").id).skipped == {}
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("select count(*) from older, sqlite_schema where name = 'newer'").fetchone() == (1,)
