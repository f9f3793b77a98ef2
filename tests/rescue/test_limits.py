"""What is not guarded, what cannot be kept, and when rescued files go."""

import os
import re

import pytest

from dsh_tui_checkpoints.rescue import scope
from tests.rescue.scenes import SECRET, age, by_path, holders, run, status_line
from tests.support import ROOT, refused, state, write


@pytest.mark.parametrize("script", ["rm big.db", "echo new > other; mv other big.db"])
@pytest.mark.needs("removing open files")
def test_a_file_beyond_the_budget_survives_being_deleted_or_replaced(guarded, project, script, watch):
    write(project, {"big.db": os.urandom(300_000)})
    checkpoints, whole = guarded(watch=watch, rescue_bytes=200_000), state(project)
    assert checkpoints.guarded().in_part == ["big.db"]
    checkpoints.revert(run(checkpoints, script).id)
    assert state(project) == whole


def test_a_file_beyond_the_budget_that_is_overwritten_is_named_as_lost(guarded, project):
    write(project, {"big.db": os.urandom(300_000)})
    checkpoints = guarded(rescue_bytes=200_000)
    row = run(checkpoints, "echo new > big.db; rm .env")
    assert "rescued: .env · lost: big.db" in status_line(checkpoints, row)
    assert checkpoints.revert(row.id)[1:] == ([".env"], {"big.db": "over-budget"})


def test_a_file_that_only_grew_is_not_kept(guarded, watch):
    checkpoints = guarded(watch=watch)
    row = run(checkpoints, "echo more >> .env")
    assert "not saved: .env" in status_line(checkpoints, row)
    assert (checkpoints.rescued(), holders(checkpoints)) == ([], set())


@pytest.mark.parametrize("path", [".env", "data/key"])
@pytest.mark.parametrize("how", [".checkpointignore", "forget"])
def test_an_excluded_file_is_never_copied_but_is_named(guarded, project, path, how):
    write(project, {".env": "other\n"} | {path: SECRET})
    checkpoints = guarded()
    checkpoints.save()
    if how == "forget":
        checkpoints.forget(path)
    else:
        write(project, {".checkpointignore": f"/{path}\n"})
    with checkpoints.turn("prompt"):
        write(project, {path: None})
    row = checkpoints.history()[0]
    assert f"lost: {path}" in status_line(checkpoints, row)
    assert checkpoints.revert(row.id).skipped == {path: "excluded"}
    assert holders(checkpoints) == set()


def test_build_folders_are_not_guarded_and_do_not_fail_a_revert(guarded, project, notices):
    rebuilt = ["dist/a.js", "node_modules/p/a.js", "data/.cache/a", "debug.log"]
    write(project, dict.fromkeys(rebuilt, "made by a build"))
    checkpoints = guarded()
    assert checkpoints.guarded().not_at_all == ["debug.log", "dist", "node_modules"]
    row = run(checkpoints, "rm -r dist node_modules data/.cache debug.log")
    plan = checkpoints.plan_revert(row.id)
    assert {change.path for change in plan.changes} == {"dist", "node_modules", "data/.cache", "debug.log"}
    assert checkpoints.apply(plan).skipped == {}
    assert (notices, holders(checkpoints, "made by a build")) == ([], set())


def test_a_build_name_that_is_not_ignored_is_guarded(guarded, project):
    write(project, {"build/model.o": "x" * 2000})
    checkpoints, whole = guarded(max_file_bytes=1000), state(project)
    checkpoints.revert(run(checkpoints, "rm -r build").id)
    assert state(project) == whole


def test_rescue_can_be_turned_off(guarded):
    checkpoints = guarded(rescue_bytes=0)
    assert checkpoints.guarded().not_at_all == [".env", ".git", "data", "dev.db"]
    row = run(checkpoints, "rm .env")
    assert checkpoints.revert(row.id).skipped == {".env": "ignored"}
    assert (checkpoints.rescued(), holders(checkpoints)) == ([], set())


def test_rescued_files_expire(guarded, tmp_path):
    checkpoints = guarded()
    row = run(checkpoints, "rm -rf .env .git")
    age(checkpoints, 13)
    assert [entry.row for entry in checkpoints.rescued()] == [row]
    age(checkpoints, 15)
    checkpoints.gc()
    assert (checkpoints.rescued(), holders(checkpoints)) == ([], set())
    assert checkpoints.revert(row.id)[1:] == ([], {".env": "expired", ".git": "expired"})
    with refused("unknown-id"):
        checkpoints.rescue(row.id, tmp_path / "out")


def test_the_oldest_go_first_when_the_store_is_over_its_budget(guarded, project):
    files = {f"{number}.db": os.urandom(400_000) for number in range(4)}
    write(project, files)
    checkpoints = guarded(max_store_bytes=1_100_000)
    rows = [run(checkpoints, f"rm {name}") for name in files]
    checkpoints.gc()
    assert [list(by_path(entry.files)) for entry in checkpoints.rescued()] == [["3.db"], ["2.db"]]
    checkpoints.revert(rows[2].id)
    assert (project / "2.db").read_bytes() == files["2.db"]


def test_a_turn_outlives_the_turn_limit_while_its_files_are_kept(guarded, project):
    checkpoints = guarded(max_turns_per_session=1)
    row = run(checkpoints, "rm .env")
    run(checkpoints, "echo 2 > a.txt")
    checkpoints.gc()
    assert checkpoints.revert(row.id).written == [".env"]


def test_the_manual_lists_the_rebuilt_names():
    manual = (ROOT / "docs/rescue.md").read_text()

    def listed(kind):
        return {name.encode() for name in re.findall("`(.+?)`", re.search(rf"^\| {kind} \|.*", manual, re.M)[0])}

    assert listed("Folders") == scope.REBUILT_FOLDERS
    assert listed("Files") == scope.REBUILT_FILES
    assert listed("Endings") == set(scope.REBUILT_ENDINGS)
