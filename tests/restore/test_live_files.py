"""A restore goes ahead beside running programs, and leaves alone what they are writing."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import Agent, cli, eventually, refused, running, state, turn, write

SERVERS = {
    "holds it open": """
import sys, time
with open(sys.argv[1], "a", buffering=1) as log:
    for number in range(10**6):
        print(number, file=log), number or print("ready")
        time.sleep(0.005)
""",
    "opens it for each line": """
import sys, time
for number in range(10**6):
    with open(sys.argv[1], "a") as log:
        print(number, file=log), number or print("ready")
    time.sleep(0.05)
""",
}
DATABASE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute(f"PRAGMA journal_mode = {sys.argv[2]}")
db.execute("CREATE TABLE IF NOT EXISTS t (n)")
print("ready")
for line in sys.stdin:
    db.execute("INSERT INTO t VALUES (?)", [int(line)])
    print("done")
"""


def insert(program, *numbers):
    for number in numbers:
        print(number, file=program.stdin, flush=True)
        assert program.stdout.readline()


def rows(path):
    with closing(sqlite3.connect(path)) as db:
        return [number for (number,) in db.execute("SELECT n FROM t")]


def grows(path):
    size = path.stat().st_size
    eventually(lambda: path.stat().st_size > size)


def has_every_line(path):
    numbers = list(map(int, path.read_text().split()))
    return numbers == list(range(len(numbers)))


@pytest.mark.parametrize("server", SERVERS)
class TestALogThatKeepsGrowing:
    def test_the_other_files_go_back(self, project, server):
        write(project, {"a": "1"})
        with running(SERVERS[server], project / "app.log"):
            cli(project, "save")
            write(project, {"a": "2"})
            assert "Skipped app.log: a running program" in cli(project, "restore", "cp1", "--yes", status=3).stderr
            grows(project / "app.log")
        assert (project / "a").read_text() == "1" and has_every_line(project / "app.log")

    def test_after_a_preview_whatever_its_name(self, checkpoints, project, server):
        write(project, {"a": "1"})
        with running(SERVERS[server], project / "output"):
            row = checkpoints.save()
            write(project, {"a": "2"})
            grows(project / "output")
            plan = checkpoints.plan(row.id)
            grows(project / "output")
            restored = checkpoints.apply(plan)
        assert (restored.written, restored.skipped) == (["a"], {"output": "in-use"})
        assert has_every_line(project / "output")

    def test_it_is_no_conflict_for_a_revert(self, checkpoints, project, server):
        with running(SERVERS[server], project / "output"):
            with checkpoints.turn("edit") as first:
                write(project, {"a": "new"})
                grows(project / "output")
            grows(project / "output")
            restored = checkpoints.revert(first.id)
        assert (restored.written, restored.skipped) == (["a"], {"output": "in-use"})

    def test_a_quiet_file_that_was_edited_still_refuses_the_plan(self, checkpoints, project, server):
        with running(SERVERS[server], project / "app.log"):
            row = checkpoints.save()
            write(project, {"a": "2"})
            plan = checkpoints.plan(row.id)
            write(project, {"a": "2, and more"})
            with refused("stale-plan", ": a changed"):
                checkpoints.apply(plan)


class TestADatabase:
    @pytest.mark.parametrize("mode", ["WAL", pytest.param("DELETE", marks=pytest.mark.needs("leases"))])
    def test_one_in_use_is_left_alone_and_named(self, project, mode):
        write(project, {"a": "1"})
        with running(DATABASE, project / "app.db", mode) as program:
            insert(program, 1)
            cli(project, "save")
            insert(program, 2)
            write(project, {"a": "2"})
            said = cli(project, "restore", "cp1", "--yes", status=3).stderr
            insert(program, 3)
            assert rows(project / "app.db") == [1, 2, 3]
        assert "Skipped app.db" in said and "stop that program" in said
        assert (project / "a").read_text() == "1"

    @pytest.mark.needs("leases")
    def test_one_that_was_opened_after_the_preview(self, checkpoints, project):
        with running(DATABASE, project / "app.db", "DELETE") as program:
            insert(program, 1)
            row = checkpoints.save()
            insert(program, 2)
        plan = checkpoints.plan(row.id)
        with running(DATABASE, project / "app.db", "DELETE"):
            assert checkpoints.apply(plan).written == []

    @pytest.fixture
    def crashed(self, checkpoints, project):
        """A row at which the database was closed, and since then a program that died with rows in its log."""
        with closing(sqlite3.connect(project / "app.db")) as db:
            db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        row = checkpoints.save()
        with running(DATABASE, project / "app.db", "WAL") as program:
            insert(program, 2)
        return row

    @pytest.mark.parametrize("path", ["app.db", "app.db-wal"])
    def test_its_files_go_back_together(self, checkpoints, project, crashed, path):
        assert checkpoints.restore(crashed.id, [path]).written == ["app.db", "app.db-shm", "app.db-wal"]
        assert rows(project / "app.db") == [1]
        checkpoints.undo()
        assert rows(project / "app.db") == [1, 2]

    def test_or_not_at_all(self, checkpoints, project, crashed):
        write(project, {".git/info/exclude": "*-wal"})
        before = state(project)
        assert checkpoints.restore(crashed.id).skipped["app.db"] == "database"
        assert checkpoints.restore(crashed.id, ["app.db"]).written == []
        assert state(project) == before

    def test_a_revert_does_not_take_it_from_under_a_later_log(self, checkpoints, project):
        with checkpoints.turn("make it") as first, closing(sqlite3.connect(project / "app.db")) as db:
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
        with running(DATABASE, project / "app.db", "WAL") as program:
            insert(program, 1)
        assert checkpoints.revert(first.id).skipped == {"app.db": "database"}
        assert rows(project / "app.db") == [1]

    def test_files_that_only_have_such_names_are_not_tied(self, checkpoints, project):
        row = turn(checkpoints, {"travel": "1", "travel-journal": "1"})
        assert checkpoints.revert(row.id, ["travel"]).written == ["travel"]


class TestATurnInAnotherWorkspace:
    @pytest.fixture
    def nested(self, opened, project):
        write(project, {"top": "1", "sub/a": "1"})
        outer, inner = opened(), opened(project / "sub")
        outer.save(), inner.save()
        write(project, {"top": "2", "sub/a": "2"})
        return outer, inner

    def test_one_in_a_subfolder_refuses_a_restore_of_its_paths(self, nested):
        outer, inner = nested
        (agent := Agent(inner, "below")).begin("Refactor")
        with refused("turn-running", "below", "Refactor"):
            outer.restore("cp1")
        assert outer.restore("cp1", ["top"]).written == ["top"]
        agent.end()
        assert outer.restore("cp1").written == ["sub/a"]

    def test_one_in_a_folder_above_does_too(self, nested):
        outer, inner = nested
        Agent(outer, "above").begin()
        with refused("turn-running", "above"):
            inner.restore("cp1")
