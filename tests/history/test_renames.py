"""A revert follows a file to where it has gone, and never to a file that only resembles it."""

import shutil

import pytest

from tests.support import TEXT, edited, refused, texts, turn, write


def module(number, alike, last="end"):
    lines = [f"shared line {line}\n" if alike else f"module {number}, line {line}\n" for line in range(20)]
    return "".join(lines) + f"{last}\n"


def with_edit(text):
    return text.replace("line 3\n", "line three\n")


@pytest.mark.parametrize("alike", [False, True])
@pytest.mark.parametrize("count", [3, 300, 1500])
@pytest.mark.needs("many files")
def test_a_folder_that_moved_with_a_line_changed_in_each_file(opened, project, count, alike):
    checkpoints, chosen = opened(), count // 4
    write(project, {f"old/m{n}.py": module(n, alike) for n in range(count)})
    row = turn(checkpoints, {f"old/m{chosen}.py": with_edit(module(chosen, alike))})
    moved = {f"new/m{n}.py": module(n, alike, "moved") for n in range(count)}
    shutil.rmtree(project / "old")
    write(project, moved | {f"new/m{chosen}.py": with_edit(moved[f"new/m{chosen}.py"])})
    assert checkpoints.revert(row.id).written == [f"new/m{chosen}.py"]
    assert texts(project) == moved
    assert {change.old_path for change in checkpoints.changes(row.id)} == {f"old/m{n}.py" for n in range(count)}


def test_equal_names_in_sibling_folders(opened, project):
    checkpoints = opened()
    write(project, {f"src/{name}/index.js": TEXT for name in "abc"})
    row = turn(checkpoints, {"src/b/index.js": edited(3), "src/c/index.js": edited(9)})
    (project / "src").rename(project / "lib")
    checkpoints.revert(row.id, ["lib/b"])
    assert texts(project) == {"lib/a/index.js": TEXT, "lib/b/index.js": TEXT, "lib/c/index.js": edited(9)}


def test_many_files_that_changed_name_and_content(opened, project):
    checkpoints = opened()
    write(project, {f"m{n}.js": module(n, False) for n in range(300)})
    row = turn(checkpoints, {"m77.js": with_edit(module(77, False))})
    write(project, {f"m{n}.js": None for n in range(300)} | {f"m{n}.ts": module(n, False, "typed") for n in range(300)})
    write(project, {"m77.ts": with_edit(module(77, False, "typed"))})
    assert checkpoints.revert(row.id).written == ["m77.ts"]


@pytest.mark.parametrize("last", ["end", "changed"])
def test_a_tie_is_a_conflict(opened, project, last):
    checkpoints = opened()
    write(project, {"f": module(0, True)})
    row = turn(checkpoints, {"f": with_edit(module(0, True))})
    write(project, {"f": None} | dict.fromkeys(["one", "other"], with_edit(module(0, True, last))))
    with refused("conflict", "f"):
        checkpoints.revert(row.id)


def test_a_copy_and_a_later_deletion_are_a_move(opened, project):
    checkpoints = opened()
    write(project, {"f": TEXT})
    row = turn(checkpoints, {"f": edited(3)})
    turn(checkpoints, {"g": edited(3)}, {"f": None})
    checkpoints.revert(row.id)
    assert texts(project) == {"g": TEXT}


def test_a_deleted_file_is_not_found_in_one_like_it_that_came_later(opened, project):
    checkpoints = opened()
    write(project, {"m1.py": module(1, True, "gone soon")})
    row = turn(checkpoints, {"m1.py": module(1, True)})
    turn(checkpoints, {"m1.py": None})
    turn(checkpoints, {"m2.py": "another module\n" + module(2, True)})
    with refused("conflict", "m1.py"):
        checkpoints.revert(row.id)


def test_an_empty_file_is_never_taken_for_another(opened, project):
    checkpoints = opened()
    row = turn(checkpoints, {"a/__init__.py": ""})
    write(project, {"a/__init__.py": None, "b/__init__.py": ""})
    assert {change.status for change in checkpoints.changes(row.id)} == {"added", "deleted"}
    assert checkpoints.revert(row.id).skipped == {}
    assert texts(project) == {"b/__init__.py": ""}


@pytest.mark.parametrize("content", [TEXT, edited(3)])
def test_no_file_is_deleted_on_a_guess(opened, project, content):
    checkpoints = opened()
    row = turn(checkpoints, {"a/LICENSE": TEXT})
    write(project, {"a/LICENSE": None, "b/LICENSE": content})
    assert checkpoints.revert(row.id).skipped == {"b/LICENSE": "moved"}
    assert texts(project) == {"b/LICENSE": content}


def test_a_file_that_an_operation_moved_back_is_shown_as_one(opened, project):
    checkpoints = opened()
    write(project, {"old": TEXT})
    turn(checkpoints, {"old": None, "new": edited(3)})
    safety = checkpoints.revert("last").safety
    assert [(each.old_path, each.path) for each in checkpoints.show(safety.id).changes.files] == [("new", "old")]
