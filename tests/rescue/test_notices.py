"""Which calls raise a notice, and whether its advice leads anywhere."""

import sqlite3

import pytest

from tests.rescue.scenes import SECRET, command, holders, run, shell
from tests.support import state, write


def test_the_deletion_of_an_excluded_file_is_told_as_a_loss(guarded, project, notices):
    write(project, {".checkpointignore": ".env\n"})
    run(guarded(), "git clean -fdXq")
    assert "The agent deleted .env, which could not be rescued." in notices[0]


def test_removing_a_worktree_loses_no_branch(guarded, project, notices):
    write(project, {".git/info/exclude": ".worktrees\n"})
    shell(project, "git worktree add -q .worktrees/x")
    checkpoints = guarded()
    row = run(checkpoints, "git worktree remove .worktrees/x")
    assert not any(change.refs for change in checkpoints.turn_changes(row.id))
    assert "lost" not in " ".join(notices)


@pytest.mark.parametrize(("action", "is_told"), [("pop", False), ("drop", True)])
@pytest.mark.parametrize("work", ["echo two >> a.txt", "rm a.txt", "echo new > untracked"])
def test_a_stash_of_an_earlier_turn_is_only_lost_if_it_was_not_applied(guarded, notices, work, action, is_told):
    checkpoints = guarded()
    run(checkpoints, f"{work}; git stash -qu")
    run(checkpoints, f"git stash {action} -q")
    assert ["lost a stash" in notice for notice in notices] == [True] * is_told


def test_closing_a_database_raises_no_notice(guarded, project, notices):
    database = sqlite3.connect(project / "app.db")
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
    checkpoints = guarded()
    with checkpoints.turn("query"), checkpoints.step("bash"):
        database.close()
    assert not (project / "app.db-wal").exists()
    assert notices == []


def test_results_in_a_guarded_folder_are_not_taken_for_build_output(guarded, project):
    write(project, {"data/out/results.csv": "1\n", "data/coverage/map": "2\n", "data/model.obj": "mesh\n"})
    checkpoints, files = guarded(), state(project, skip=[".git"])
    checkpoints.revert(run(checkpoints, "rm -rf data").id)
    assert state(project, skip=[".git"]) == files


@pytest.mark.parametrize(
    ("first", "second", "status"), [("rm .env", "echo x > .env", 1), ("rm -rf .git", "git init", 3)]
)
def test_what_cannot_go_back_names_the_command_that_copies_it_out(guarded, project, first, second, status):
    checkpoints = guarded()
    row = run(checkpoints, first)
    run(checkpoints, second)
    said = command(project, "revert", row.id, "--yes", status=status).err
    assert f"rescue cp{row.turn_start} --to DIR" in said
    assert "--markers" not in said


def test_a_rescued_repository_can_be_forgotten_and_stays_guarded(guarded, project):
    write(project, {".git/token": SECRET})
    checkpoints = guarded()
    checkpoints.revert(run(checkpoints, "rm -rf .git").id)
    assert holders(checkpoints) == {"rescued"}
    assert "still guarded" in command(project, "forget", ".git", "--yes").out
    assert holders(checkpoints) == set()
    checkpoints.revert(run(checkpoints, "rm -rf .git").id)
    assert (project / ".git/token").read_text() == SECRET
