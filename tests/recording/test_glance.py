"""Without a watcher, a file tool costs a look at its own paths. Nothing that a full scan would tell is lost by that."""

import os
import time

import pytest

from tests.support import TEXT, edited, shown, stored, texts, write


@pytest.fixture
def scanning(opened, project):
    write(project, {"src/a": TEXT, "src/b": TEXT, "far/c": "c", "far/away/d": "d"})
    time.sleep(0.05)  # A younger file is read again by every scan.
    return opened()


def edit(checkpoints, files):
    with checkpoints.step("edit", paths=list(files)):
        write(checkpoints.path, files)
    return checkpoints.history(steps=True)[0]


def changed(checkpoints, row):
    return {change.path: change.status for change in checkpoints.turn_changes(row.id)}


def test_a_file_tool_looks_at_no_other_folder(scanning, monkeypatch):
    looked_at = []

    def spying(call):
        return lambda path, *more, **named: looked_at.append(os.fsencode(path)) or call(path, *more, **named)

    with scanning.turn("p") as first, monkeypatch.context() as patch:
        for name in ("open", "stat", "lstat", "listdir"):
            patch.setattr(os, name, spying(getattr(os, name)))
        for files in ({"src/a": "1"}, {"src/new/deep/e": "2"}, {"src/b": None}):
            edit(scanning, files)
    assert any(path.endswith(b"src/a") for path in looked_at)
    assert not any(b"project/far" in path.replace(b"\\", b"/") for path in looked_at)
    assert changed(scanning, first) == {"src/a": "modified", "src/new/deep/e": "added", "src/b": "deleted"}


@pytest.mark.parametrize("then", ["a command", "the end"])
def test_a_hand_edit_elsewhere_is_found_later_and_stays_the_users(scanning, project, then):
    with scanning.turn("p") as first:
        edit(scanning, {"src/a": "1"})
        write(project, {"far/c": "mine"})
        edit(scanning, {"src/a": "2"})
        if then == "a command":
            with scanning.step("bash"):
                pass
    assert shown(scanning, scanning.get("last"), "far/c") == b"mine"
    assert changed(scanning, first) == {"src/a": "modified"}
    scanning.revert(first.id)
    assert texts(project) == {"src/a": TEXT, "src/b": TEXT, "far/c": "mine", "far/away/d": "d"}


def test_a_hand_edit_to_the_tools_own_file_is_not_the_tools(scanning, project):
    with scanning.turn("p") as first:
        write(project, {"src/a": edited(2)})
        edit(scanning, {"src/a": edited(2, 15)})
    scanning.revert(first.id)
    assert texts(project)["src/a"] == edited(2)


@pytest.mark.parametrize("target", ["far/away/a", "moved/a"])
def test_a_move_by_hand_that_the_tool_sees_one_half_of_is_recorded_whole(scanning, project, target):
    with scanning.turn("p") as first:
        edit(scanning, {"src/a": edited(2)})
        os.renames(project / "src/a", project / target)
        step = edit(scanning, {"src/b": "1"})
        assert {target, "src/a"} & stored(scanning, step) == {target}
    scanning.revert(first.id)
    assert texts(project)[target] == TEXT


@pytest.mark.parametrize("rules", [".gitignore", "src/.gitignore"])
@pytest.mark.parametrize("had_rules", [False, True])
def test_a_rule_that_was_added_by_hand_keeps_the_tools_file_out(scanning, project, rules, had_rules):
    write(project, {rules: "*.log\n"} if had_rules else {})
    time.sleep(0.05)
    with scanning.turn("p"):
        write(project, {rules: "secret\n"})
        edit(scanning, {"src/secret": "key"})
    assert not any("src/secret" in stored(scanning, row) for row in scanning.history(steps=True))


def test_a_tool_that_names_a_folder_owns_all_that_changes_in_it(scanning, project):
    with scanning.turn("p") as first, scanning.step("format", paths=["far"]):
        write(project, {"far/away/d": "formatted"})
    assert changed(scanning, first) == {"far/away/d": "modified"}


@pytest.mark.parametrize("by", ["this process", "another"])
def test_a_restore_between_two_tools_is_in_the_next_row(scanning, opened, project, by):
    saved = scanning.save()
    write(project, {"far/c": "later"})
    with scanning.turn("p"):
        restoring = scanning if by == "this process" else opened()
        restoring.apply(restoring.plan(saved.id), session="run")
        assert shown(scanning, edit(scanning, {"src/a": "1"}), "far/c") == b"c"


def test_what_another_process_has_recorded_is_not_taken_back(scanning, opened, project):
    with scanning.turn("p"):
        write(project, {"far/c": "mine"})
        opened().save()
        assert shown(scanning, edit(scanning, {"src/a": "1"}), "far/c") == b"mine"
