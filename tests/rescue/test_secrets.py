"""A guarded file's content is nowhere, unless a call destroyed it; and then only among the rescued."""

import pytest

from tests.rescue.scenes import SECRET, age, before, command, holders, run, shell
from tests.support import state, write


def everything_said(checkpoints, row):
    """All that the commands and the API tell about a turn."""
    first, last = before(row), row.id
    asked = [["list", "--steps"], ["diff", first, last], ["diff", first], ["diff", first, "--stat"], ["log", ".env"]]
    asked += [["revert", last, "-n"], ["restore", first, "-n"], ["status"], ["rescue"]]
    said = [command(checkpoints.path, *each, *form).text for each in asked for form in ([], ["--json"])]
    lists = [checkpoints.compare(first), checkpoints.compare(last, first), checkpoints.leading_to(last)]
    lists += [
        checkpoints.turn_of(last).changes(),
        checkpoints.plan_revert(last).preview,
        checkpoints.plan(first).preview,
    ]
    said += [(each, some.sides(each), some.patch(each, binary=True)) for some in lists for each in some.counted()]
    return repr([said, checkpoints.diff(first), checkpoints.rescued(), checkpoints.log(".env")])


def test_an_untouched_secret_is_nowhere(guarded, watch):
    checkpoints = guarded(watch=watch)
    row = run(checkpoints, "echo two > a.txt; rm dev.db", way="host")
    assert SECRET.strip() not in everything_said(checkpoints, row)
    checkpoints.close()
    assert holders(checkpoints) == set()


@pytest.mark.parametrize("script", ["rm .env", "echo KEY=todo > .env", "rm .gitignore .env", "cd ..; rm -rf project"])
def test_a_destroyed_secret_is_only_among_the_rescued(guarded, script):
    checkpoints = guarded(watch=True)
    row = run(checkpoints, script)
    assert SECRET.strip() not in everything_said(checkpoints, row)
    for action in (lambda: checkpoints.revert(row.id), checkpoints.undo, checkpoints.undo, checkpoints.gc):
        action()
        checkpoints.save()
        assert holders(checkpoints) == {"rescued"}
    assert (checkpoints.path / ".env").read_text() == SECRET
    assert SECRET.strip() not in everything_said(checkpoints, row)
    age(checkpoints, 15)
    command(checkpoints.path, "list")
    assert holders(checkpoints) == set()


@pytest.mark.parametrize(
    ("path", "forgotten"), [(".env", ".env"), ("data/raw/key", "data/raw/key"), ("data/key", "data")]
)
def test_forget_removes_every_copy_and_only_those(guarded, project, path, forgotten):
    write(project, {".env": "other\n"} | {path: SECRET})
    checkpoints = guarded()
    row = run(checkpoints, "git clean -fdXq")
    checkpoints.revert(row.id)
    checkpoints.undo()
    command(project, "forget", forgotten, "--yes")
    assert holders(checkpoints) == set()
    checkpoints.revert(row.id)
    assert (project / "dev.db").read_text() == "rows\n"
    assert not (project / path).exists()


def test_a_secret_is_not_put_back_where_no_rule_ignores_it(guarded, project):
    checkpoints = guarded()
    row = run(checkpoints, "rm .env dev.db")
    write(project, {".gitignore": "/data/\n*.db\n"})
    assert "No ignore rule covers .env" in command(project, "revert", row.id, "--yes", status=3).out
    checkpoints.save()
    assert holders(checkpoints) == {"rescued"}
    shell(project, "git checkout .gitignore")
    assert checkpoints.revert(row.id).written == [".env"]


def test_a_secret_is_not_picked_without_its_rule(guarded):
    checkpoints = guarded()
    row = run(checkpoints, "rm .env .gitignore")
    assert checkpoints.plan_revert(row.id).warnings == []
    plan = checkpoints.plan_revert(row.id, [".env"])
    assert not plan.writes
    assert "No ignore rule covers .env" in plan.warnings[0]


def test_a_restore_that_takes_the_rule_away_does_not_put_the_secret_back(guarded, project):
    write(project, {".env": None, ".gitignore": "/data/\n*.db\n"})
    checkpoints = guarded()
    early = checkpoints.save()
    write(project, {".env": SECRET, ".gitignore": "/data/\n*.db\n.env\n"})
    run(checkpoints, "rm .env")
    assert checkpoints.restore(early.id)[1:] == ([".gitignore"], {".env": "unignored"})
    checkpoints.save()
    assert holders(checkpoints) == {"rescued"}


@pytest.mark.parametrize("rule", [{"keys/.gitignore": "*\n"}, {".git/info/exclude": "keys\n"}])
def test_a_rule_that_is_itself_rescued_counts(guarded, project, rule):
    write(project, {"keys/.api": SECRET} | rule)
    checkpoints, whole = guarded(), state(project)
    checkpoints.revert(run(checkpoints, "rm -rf keys .git").id)
    checkpoints.save()
    assert (state(project), holders(checkpoints)) == (whole, {"rescued"})
