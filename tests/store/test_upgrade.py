"""The program of format 1 records a history, and this one must say the same of it, but for the differences named."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dsh_tui_checkpoints import Checkpoints
from tests.store.upgrading import (
    ROW_FIELDS,
    WRITTEN,
    Backup,
    fsck,
    record_saves,
    rows,
    stamped_format,
    store,
    texts,
)
from tests.support import TEXT, edited, git, state, write

KILL_BISECT_IN_AN_OLD_STATE = ("sh", "-c", "grep -q two b || kill -KILL $PPID; exit 1")


def picked(items, *names):
    return [tuple(item[name] for name in names) for item in items]


def account(program, project, paths):
    """All that a program says of the history, and what its undo and its restores then do to the files."""
    listed = rows(program, project)
    told = {"rows": listed, "refs": git(store(), "for-each-ref")}
    told["interrupted"] = "undo" in program.run(project, "list").stderr
    told["diff"] = program.run(project, "diff", listed[0]["id"], listed[-1]["id"]).stdout
    for path in paths:
        told[f"log {path}"] = picked(program.json(project, "log", path), "id", "turn", "added", "removed")
        told[f"blame {path}"] = picked(program.json(project, "blame", path), "text", "id")
    for row in listed:
        if row["kind"] == "post-turn":
            done = program.run(project, "revert", row["id"], "--dry-run", "--json", status=None)
            told[f"revert {row['label']}"] = picked(json.loads(done.stdout), "path", "status", "added", "removed")
    told["undo"] = program.run(project, "undo", "--yes", status=None).status, state(project)
    for row in {row["hash"]: row for row in listed if row["kind"] != "step"}.values():
        program.run(project, "restore", row["id"], "--yes", status=None)
        told[f"restore {row['id']}"] = state(project)
    return told


@pytest.fixture
def differences(old, new, project, home, tmp_path):
    """Gives what this version says where the old one says otherwise. Leaves the store of format 1 as it was."""

    def compare(*paths):
        backup = Backup(tmp_path / "backup", project, home)
        before = account(old, project, paths)
        assert stamped_format() == 1
        backup.put_back()
        after = account(new, project, paths)
        assert stamped_format() == 2
        fsck()
        new.run(project, "gc")
        fsck()
        assert new.json(project, "doctor")["damaged"] == []
        backup.put_back()
        return {key: after.get(key) for key in before | after if after.get(key) != before.get(key)}

    return compare


@contextmanager
def short_lived_process():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process.pid
        process.kill()


# Turns


def test_turns_of_two_sessions_a_fork_and_a_subagent(old, new, project, differences):
    write(project, {"a": TEXT, "run.sh": "", os.fsdecode(b"caf\xe9"): b"\xff\0", ".gitignore": "*.log", "x.log": ""})
    (project / "run.sh").chmod(0o750)
    (project / "empty").mkdir()
    (project / "link").symlink_to("a")
    with old.host(project) as host:
        first, second = host.session("s1"), host.session("s2")
        first.begin("one")
        first.edit("a", edited(1))
        write(project, {"a": edited(1, 10)})
        first.call({"src/made": "made\n"}, command="make")
        first.end()
        first.begin("two")
        second.begin("beside")
        command = second.start_call(command="generate")
        first.edit("deep/er/b", "b\n")
        write(project, {"c": "c\n"})
        second.ask("tool.end", call=command)
        second.end()
        subagent = host.session("sub", parent="s1", subagent=True)
        subagent.turn("help", {"d": "d\n"})
        first.end()
        host.session("fork", parent="s1", inherited=15).turn("again", {"a": edited(1, 10, 20)})
    old.run(project, "run", "--", "sh", "-c", "mv c moved")
    in_fork = old.json(project, "list", "--session", "fork")
    turns = {"route": "turns", "query": {"sessionId": "fork"}}
    with old.host(project) as host:
        inherited = json.loads(host.ask("http", **turns)["body"])["turns"]

    # A file that is only guessed to be the turn's, under a new name, is not deleted.
    assert differences("a", "d", "moved") == {
        "revert beside": [("deep/er/b", "kept", None, None), ("moved", "skipped", 0, 1)]
    }
    assert picked(new.json(project, "list", "--session", "fork"), *ROW_FIELDS) == picked(in_fork, *ROW_FIELDS)
    with new.host(project) as host:
        found = json.loads(host.ask("http", **turns)["body"])["turns"]
    assert picked(found, "turn", "prompt") == picked(inherited, "turn", "prompt") == [(1, "one"), (1, "again")]


def test_a_file_tool_owns_only_the_path_that_it_named(old, project, differences):
    with old.host(project) as host:
        session = host.session()
        session.begin("one")
        session.call({"named": "agent\n", "other": "user\n"}, "write", file_path="named")
        session.end()
    assert differences("named", "other") == {
        "log other": [("cp3", None, 1, 0)],
        "blame other": [("user\n", None)],
        "revert one": [("named", "deleted", 0, 1), ("other", "kept", None, None)],
    }


def test_a_turn_whose_tools_were_released(old, project, differences):
    write(project, {"a": TEXT})
    with old.host(project) as host:
        session = host.session()
        session.begin("slow")
        session.edit("b", "b\n")
        session.ask("turn.release", first=True)
        write(project, {"a": edited(1)})
        old.run(project, "save")
        write(project, {"c": "c\n"})
        session.end()
        session.turn("next", {"a": edited(1, 20)})
    assert differences("a", "b", "c") == {}


def test_a_store_whose_turns_and_steps_were_pruned(old, project, differences):
    write(project, {"a": TEXT})
    with old.host(project) as host:
        session = host.session()
        for number in (1, 10, 20):
            session.begin(f"line {number}")
            session.call({"large": os.urandom(300_000)})
            session.call({"large": None, "a": edited(number, text=(project / "a").read_text())})
            session.end()
    write(store().parent.parent, {"config.toml": "maxTurnsPerSession = 2\nmaxStoreBytes = 500000"})
    old.run(project, "gc")
    (store().parent.parent / "config.toml").unlink()
    assert [(row["turn"], row["kind"]) for row in rows(old, project)][1:4] == [
        (2, "pre-turn"),
        (2, "post-turn"),
        (3, "pre-turn"),
    ]
    assert differences("a") == {}


@pytest.mark.parametrize("released", [False, True], ids=["held", "released"])
def test_a_turn_whose_host_died_is_closed_with_its_changes(released, old, new, project):
    write(project, {"a": TEXT})
    with short_lived_process() as pid, old.host(project, pid) as host:
        session = host.session()
        session.begin("cut short")
        if released:
            session.ask("turn.release", first=False)
            write(project, {"early": "agent\n"})
        session.edit("b", "b\n")
        session.start_call(command="make")
        write(project, {"a": edited(1)})
    before = rows(old, project)
    new.run(project, "save")
    *kept, end, _saved = rows(new, project)
    assert kept == before
    assert (end["kind"], end["label"]) == ("post-turn", "cut short")
    assert "may hold later edits" in new.run(project, "revert", end["id"], "--yes").stdout
    assert texts(project) == {"a": TEXT}
    fsck()


def test_a_turn_whose_closing_failed_takes_no_later_work(old, new, project):
    write(project, {"a": TEXT})
    with old.host(project, maxWorkspaceFiles=5) as host:
        session = host.session()
        session.begin("unclosed")
        session.edit("a", edited(1))
        write(project, {f"many{number}": "" for number in range(9)})
        session.end()
        write(project, {f"many{number}": None for number in range(9)} | {"mine": "user\n"})
        session.turn("later", {"a": edited(1, 20)})
    before = rows(old, project)
    assert [row["label"] for row in before if row["kind"] == "post-turn"] == ["later"]
    assert rows(new, project) == before
    write(project, {"mine too": "user\n"})
    assert "may hold later edits" in new.run(project, "revert", before[1]["id"], "--yes").stdout
    assert texts(project) == {"a": edited(20), "mine": "user\n", "mine too": "user\n"}


# Operations


def record_three_turns(old, project):
    """They end at cp2, cp4 and cp6, and change lines 1, 10 and 20 of `a`, and each makes a file."""
    write(project, {"a": TEXT})
    for number in (1, 10, 20):
        edit = f"sed 's/line {number}$/edit {number}/' a > new; mv new a; echo {number} > b{number}"
        old.run(project, "run", "--", "sh", "-c", edit)


def test_a_merged_revert_a_restore_and_an_undo(old, new, project, differences):
    record_three_turns(old, project)
    old.run(project, "revert", "cp4", "--yes")
    assert texts(project)["a"] == edited(1, 20)
    old.run(project, "restore", "cp2", "--yes")
    old.run(project, "undo", "--yes")
    old.run(project, "gc")
    assert differences("a").keys() == {"log a"}
    assert picked(new.json(project, "log", "a"), "id", "operation", "turn") == [
        *(("cp9", "undo", None), ("cp8", "restore", None), ("cp7", "revert", None)),
        *(("cp6", None, 3), ("cp4", None, 2), ("cp2", None, 1)),
    ]
    assert "revert of turn 2" in new.run(project, "log", "a").stdout
    new.run(project, "gc")
    with Checkpoints(project) as checkpoints:
        checkpoints.undo("cp7")
    assert texts(project)["a"] == edited(1, 10, 20)


def test_the_model_hears_once_of_a_restore_from_before_the_upgrade(old, new, project):
    with old.host(project) as host:
        session = host.session()
        session.turn("one", {"heard": "x", "unheard": "x"})
        old.run(project, "restore", "cp1", "--yes", "--", "heard")
        assert "heard" in session.ask("model.note")
        old.run(project, "restore", "cp1", "--yes")
    with new.host(project) as host:
        session = host.session()
        assert "Deleted: unheard." in session.ask("model.note")["text"]
        assert session.ask("model.note") is None


def test_an_undo_removes_the_ignored_file_that_its_restore_made(old, new, project):
    write(project, {"made": "x"})
    old.run(project, "save")
    write(project, {"made": None, ".gitignore": "made"})
    old.run(project, "restore", "cp1", "--yes", "--", "made")
    new.run(project, "undo", "--yes")
    assert texts(project) == {".gitignore": "made"}


def test_a_restore_that_wrote_nothing_does_not_use_up_undo(old, project, differences):
    record_saves(old, project)
    written = state(project)
    old.run(project, "restore", "cp1", "--yes")
    old.run(project, "restore", "cp1", "--yes")
    assert differences() == {"undo": (0, written)}


def test_an_interrupted_restore_can_be_undone_or_finished(old, new, project, differences):
    record_saves(old, project)
    old.kill_at("os.rename", "b", project, "restore", "cp1", "--yes")
    assert [texts(project)[path] for path in "ab"] == [TEXT, "two\n"]
    assert differences() == {}
    new.run(project, "restore", "--finish", "--yes")
    assert texts(project) == {"a": TEXT, "b": "one\n", "c": "one\n"}
    new.run(project, "undo", "--yes")
    assert texts(project) == WRITTEN


def test_an_interrupted_restore_that_needed_no_write_to_be_undone_stays_settled(old, new, project):
    record_saves(old, project)
    old.kill_at("os.rename", "a", project, "restore", "cp1", "--yes")
    old.run(project, "undo", "--yes")
    assert old.run(project, "list").stderr == ""
    assert new.run(project, "list").stderr == ""
    new.run(project, "restore", "--finish", "--yes", status=1)
    assert texts(project) == WRITTEN


def test_a_restore_that_was_finished_after_its_interruption_is_undone_whole(old, project, differences):
    record_saves(old, project)
    old.kill_at("os.rename", "b", project, "restore", "cp1", "--yes")
    old.run(project, "restore", "--finish", "--yes")
    assert differences() == {}


def test_a_finished_revert_still_names_its_turn(old, new, project):
    record_three_turns(old, project)
    old.kill_at("os.rename", "a", project, "revert", "cp4", "--yes")
    old.run(project, "restore", "--finish", "--yes")
    assert new.run(project, "list").stderr == ""
    assert "revert of turn 2" in new.run(project, "log", "a").stdout
    new.run(project, "undo", "--yes")
    assert texts(project)["a"] == edited(1, 10, 20)


def test_the_trials_of_a_bisect_leave_no_trace(old, new, project, differences):
    record_three_turns(old, project)
    before = picked(old.json(project, "log", "a"), "id", "turn", "added", "removed")
    old.run(project, "bisect", "--yes", "--", "test", "!", "-e", "b10")
    assert differences("a") == {"log a": before}
    assert picked(new.json(project, "list"), "id") == [(f"cp{number}",) for number in range(7, 0, -1)]


def test_a_killed_bisect_can_be_undone(old, new, project, differences):
    record_saves(old, project)
    old.run(project, "bisect", "--yes", "--", *KILL_BISECT_IN_AN_OLD_STATE, status=-signal.SIGKILL)
    assert texts(project) != WRITTEN
    assert differences() == {}
    assert "undo" in new.run(project, "list").stderr
    new.run(project, "undo", "--yes")
    assert texts(project) == WRITTEN
    assert new.run(project, "list").stderr == ""


def test_a_killed_bisect_that_needed_no_write_to_be_undone_stays_settled(old, new, project):
    record_saves(old, project)
    old.run(project, "bisect", "--yes", "--", "sh", "-c", "kill -KILL $PPID", status=-signal.SIGKILL)
    old.run(project, "undo", "--yes")
    write(project, {"later": "user\n"})
    assert new.run(project, "list").stderr == ""
    new.run(project, "undo", "--yes", status=1)
    assert texts(project) == WRITTEN | {"later": "user\n"}


# Care of the store


def test_a_forgotten_path_stays_forgotten(old, new, project, differences):
    with old.host(project) as host:
        session = host.session()
        session.turn("one", {"a": TEXT, "secret": "hunter2\n"})
        session.turn("two", {"a": edited(1), "secret": "hunter3\n"})
    old.run(project, "restore", "cp4", "--yes")
    old.run(project, "forget", "secret", "--yes")
    assert differences("a").keys() == {"log a"}
    assert picked(new.json(project, "log", "a"), "operation", "turn") == [("restore", None), (None, 2), (None, 1)]
    new.run(project, "save")
    assert b"hunter" not in git(store(), "cat-file", "--batch-all-objects", "--batch")


def test_a_moved_workspace_attaches_its_history(old, new, project, tmp_path):
    record_saves(old, project)
    old.run(project, "restore", "cp1", "--yes")
    before = rows(old, project)
    moved = project.rename(tmp_path / "moved")
    new.run(moved, "attach", project)
    assert rows(new, moved) == before
    new.run(moved, "undo", "--yes")
    assert texts(moved) == WRITTEN
    fsck()
