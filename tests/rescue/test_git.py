"""Repositories that a call deletes, refs that it loses, and routine work that is neither."""

import os
import re
import subprocess
import sys

import pytest

from tests.rescue.scenes import before, command, run, shell, status_line
from tests.support import commit_all, git, state, version_control, write

HISTORY = """
export GIT_AUTHOR_DATE=2020-01-01T00:00:00
git branch merged; git tag light; git tag -m note v1
git switch -qc side; echo side > side.txt; git add side.txt; git commit -qm side; git switch -q main
export GIT_AUTHOR_DATE=2020-01-02T00:00:00
echo two >> a.txt; git commit -qam two
echo first >> a.txt; git stash -q; echo second >> a.txt; git stash -q
"""


@pytest.fixture(params=["files", "reftable"])
def repository(request, furnished):
    """Branches, tags and two stashes, in each of git's formats for refs."""
    if request.param == "reftable":
        migration = subprocess.run(
            ["git", "refs", "migrate", "--ref-format=reftable"], cwd=furnished, capture_output=True
        )
        if migration.returncode:
            pytest.skip("This git cannot write reftables. `make test-reftable` installs one that can.")
    shell(furnished, HISTORY)
    return furnished


def held(folder):
    """Each object that a ref or a stash names."""
    return set(shell(folder, "git for-each-ref --format='%(objectname)'; git stash list --format=%H").split())


def printed_commands(text):
    return re.findall("`(git .+?)` brings it back", text)


def test_a_deleted_repository_comes_back_whole(guarded, repository, watch):
    shell(repository, "git gc -q; echo staged > b; git add b; git config my.key value")
    write(repository, {".git/hooks/pre-commit": "#!/bin/sh\n"})
    (repository / ".git/hooks/pre-commit").chmod(0o755)
    checkpoints, whole = guarded(watch=watch), state(repository)
    checkpoints.revert(run(checkpoints, "rm -rf .git").id)
    assert state(repository) == whole
    git(repository, "fsck", "--strict", "--full")
    assert len(git(repository, "stash", "list").splitlines()) == 2


def test_a_repository_comes_back_with_what_the_turn_committed_before(guarded, project, watch):
    checkpoints = guarded(watch=watch)
    row = run(checkpoints, "git commit -q --allow-empty -m later", "rm -rf .git")
    checkpoints.revert(row.id)
    git(project, "fsck", "--strict", "--full")
    assert git(project, "log", "--format=%s").split() == [b"later", b"all"]


@pytest.mark.parametrize("script", ["rm -rf lib/.git data/clone/.git hg/.hg", "rm -rf lib data hg"])
def test_nested_repositories(guarded, project, script, watch):
    write(project, {"lib/a": "a", "data/clone/b": "b", "hg/.hg/store/00changelog.i": "log", "hg/c": "c"})
    commit_all(project / "lib")
    commit_all(project / "data/clone")
    checkpoints, whole = guarded(watch=watch), state(project)
    assert checkpoints.revert(run(checkpoints, script).id).skipped == {}
    assert state(project) == whole
    repositories = version_control(project)
    assert checkpoints.undo().skipped == {}
    assert version_control(project) == repositories
    assert (project / "hg/.hg/store/00changelog.i").exists()


def test_a_linked_worktree_gets_its_link_back(guarded, project, tmp_path):
    git(project, "worktree", "add", linked := tmp_path / "linked")
    checkpoints, whole = guarded(linked), state(linked)
    checkpoints.revert(run(checkpoints, "rm .git").id)
    assert state(linked) == whole


LOSSES = {
    "branch": "git branch -D side",
    "tags": "git tag -d light v1",
    "moved-tag": "git tag -f light side",
    "stash": "git stash drop -q 'stash@{1}'",
    "stashes": "git stash clear",
    "reset": "git stash clear; git reset -q --hard HEAD~1",
    "forced": "git branch -f side main",
}


@pytest.mark.parametrize("script", LOSSES.values(), ids=LOSSES)
def test_the_printed_commands_bring_lost_refs_back(guarded, repository, script):
    checkpoints, former = guarded(), held(repository)
    row = run(checkpoints, script)
    assert "lost " in status_line(checkpoints, row)
    untouched = version_control(repository)
    commands = printed_commands(command(repository, "revert", row.id, "--yes", status=3).out)
    assert version_control(repository) == untouched
    shell(repository, "\n".join(commands))
    assert held(repository) >= former
    assert checkpoints.plan_revert(row.id).skipped == {}


@pytest.mark.parametrize("place", ["linked", "subfolder", "nested"])
def test_lost_refs_of_a_repository_that_is_not_at_the_top(guarded, project, tmp_path, place, notices, watch):
    shell(project, HISTORY + "git worktree add -q ../linked; mkdir sub; git clone -q . 'a clone'")
    shell(project / "a clone", "git branch side origin/side; git remote remove origin")
    workspace = {"linked": tmp_path / "linked", "subfolder": project / "sub", "nested": project}[place]
    inner = "-C 'a clone'" if place == "nested" else ""
    commit = shell(workspace, f"git {inner} rev-parse side")
    run(guarded(workspace, watch=watch), f"git {inner} branch -D side")
    (notice,) = notices
    assert "lost branch side" in notice
    shell(workspace, printed_commands(notice)[0])
    assert shell(workspace, f"git {inner} rev-parse side") == commit


def test_commits_left_on_a_detached_head(guarded, project, notices):
    commit = shell(project, "git switch -q --detach; git commit -q --allow-empty -m lone; git rev-parse HEAD").strip()
    run(guarded(), "git switch -q main")
    shell(project, printed_commands(notices[0])[0])
    assert commit in held(project)


def test_a_command_fits_the_repository_as_it_is_now(guarded, repository):
    checkpoints, former = guarded(), held(repository)
    row = run(checkpoints, "git branch -D side")
    shell(repository, "git branch side main")
    shell(repository, printed_commands(command(repository, "revert", row.id, "-n").out)[0])
    assert held(repository) >= former


PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.mark.parametrize(
    "scripts",
    [["git stash clear; git gc -q --prune=now"], ["git branch -D side", PRUNE], ["rm -rf .git; git init -q"]],
    ids=["stashes", "pruned-later", "replaced"],
)
def test_pruned_commits_are_in_the_former_repository(guarded, repository, tmp_path, scripts, notices):
    checkpoints, former = guarded(), held(repository)
    row = run(checkpoints, *scripts)
    assert f"rescue {before(row)} --to DIR" in notices[-1]
    plan = command(repository, "revert", row.id, "-n").out
    assert ("no longer has" in plan, printed_commands(plan)) == (True, [])
    command(repository, "rescue", before(row), "--to", tmp_path / "out")
    git(tmp_path / "out", "fsck", "--full")
    for commit in former:
        git(tmp_path / "out", "cat-file", "-e", commit)


def test_a_new_repository_is_never_written_over(guarded, project):
    checkpoints = guarded()
    row = run(checkpoints, "rm -rf .git")
    git(project, "init")
    new = version_control(project)
    assert checkpoints.revert(row.id).skipped == {".git": "blocked"}
    assert version_control(project) == new


ROUTINE = {
    "commit": (["echo x > b; git add b; git commit -qm b"], "made commits on branch main"),
    "amend": (["git commit -q --amend -m other", "git gc -q"], "made commits on branch main"),
    "rebase": (["git rebase -q side"], "made commits on branch main"),
    "fetch": (["git fetch -q . side:refs/remotes/origin/side"], "updated ref remotes/origin/side"),
    "switch": (["git switch -q side"], "switched to branch side"),
    "new-branch": (["git switch -qc topic"], "switched to branch topic"),
    "stash": (["echo x >> a.txt; git stash -q", "git stash pop -q", "git gc -q --prune=now"], "made a stash"),
    "merged": (["git branch -d merged"], "lost branch merged"),
    "gc": (["git gc -q"], "no files changed"),
    "build": (["mkdir dist; echo 1 > dist/a; echo 1 > a.log", "rm -r dist; mkdir dist; echo 2 > a.log"], ""),
    "tests": (["echo 1 > test.db", "rm test.db"], ""),
}


@pytest.mark.parametrize(("scripts", "words"), ROUTINE.values(), ids=ROUTINE)
def test_routine_work_raises_no_notice_and_keeps_no_repository(guarded, repository, notices, scripts, words):
    checkpoints = guarded(watch=True)
    row = run(checkpoints, *scripts, way="host")
    assert notices == []
    assert not any(change.rescued for change in checkpoints.turn_changes(row.id) if change.path == ".git")
    assert words in status_line(checkpoints, row)


KILLED_INSIDE_THE_REPOSITORY = """
import os, sys
from dsh_tui_checkpoints import Checkpoints

def die(event, details):
    if event == "os.mkdir" and os.fsdecode(details[0]).endswith(".tmp/refs"):
        os._exit(9)

sys.addaudithook(die)
Checkpoints(sys.argv[1]).revert(sys.argv[2])
"""


@pytest.mark.parametrize("ending", ["finish", "undo"])
def test_an_interrupted_repository_is_absent_or_whole(guarded, project, ending):
    checkpoints, whole = guarded(), state(project)
    row = run(checkpoints, "rm -rf .git .env .gitignore")
    wrecked = state(project)
    assert subprocess.run([sys.executable, "-c", KILLED_INSIDE_THE_REPOSITORY, project, row.id]).returncode == 9
    assert not os.path.lexists(project / ".git")
    checkpoints.apply(checkpoints.plan_finish() if ending == "finish" else checkpoints.plan_undo())
    assert state(project) == (whole if ending == "finish" else wrecked)
    assert checkpoints.interrupted() is None
