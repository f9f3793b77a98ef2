"""A path that a user names means what the disk finds under it, however the checkpoints spell it."""

import shutil

import pytest

from tests.platforms import test_spelling
from tests.platforms.test_spelling import COMPOSED, DECOMPOSED, rename
from tests.support import captured, cli, refused, stored, stored_bytes, texts, turn, write

apfs, project = test_spelling.apfs, test_spelling.project

SPELLINGS = [
    pytest.param("src/App.py", "src/app.py", id="name"),
    pytest.param("src/app.py", "SRC/app.py", id="folder"),
    pytest.param("\u00c4/\u00e4.py", "\u00e4/\u00c4.py", id="beyond ascii"),
    pytest.param(
        f"{COMPOSED}/{COMPOSED}",
        f"{DECOMPOSED}/{DECOMPOSED}",
        id="normalisation",
        marks=pytest.mark.skipif("sys.platform == 'win32'", reason="Windows tells the two forms apart."),
    ),
]
spellings = pytest.mark.parametrize(("real", "typed"), SPELLINGS)


def paths(changes):
    return [change.path for change in changes]


@spellings
@pytest.mark.parametrize("is_gone", [False, True], ids=["present", "gone"])
def test_forget_removes_a_path_under_every_spelling_and_keeps_it_out(opened, project, real, typed, is_gone):
    write(project, {real: "TOKEN-1", "other": "stays"})
    checkpoints = opened()
    first = checkpoints.save()
    turn(checkpoints, {real: "TOKEN-2"})
    checkpoints.keep()
    checkpoints.restore(first.id)
    top = real.partition("/")[0]
    if is_gone:
        shutil.rmtree(project / top, ignore_errors=True)
    assert checkpoints.forget(typed) >= 3
    assert b"TOKEN" not in stored_bytes(checkpoints)
    for spelling in (real, typed, real.upper()):
        shutil.rmtree(project / top, ignore_errors=True)
        write(project, {spelling: "TOKEN-3"})
        assert captured(checkpoints) == {"other"}
    turn(checkpoints, {real: None})
    assert b"TOKEN" not in stored_bytes(checkpoints)


@pytest.mark.needs("renames by case")
def test_forget_reaches_the_spelling_from_before_a_rename(opened, project):
    write(project, {"Secret.txt": "TOKEN"})
    checkpoints = opened()
    with checkpoints.turn("rename"), checkpoints.step("bash", "mv"):
        rename(project, ("Secret.txt", "secret.txt"))
    assert "Removed Secret.txt, secret.txt from" in cli(project, "forget", "secret.txt", "--yes").stdout
    assert b"TOKEN" not in stored_bytes(checkpoints)


def test_rescued_copies_are_found_and_forgotten_under_another_spelling(opened, project, tmp_path):
    write(project, {".gitignore": "local/\n", "local/Key": "TOKEN"})
    checkpoints = opened()
    last = turn(checkpoints, {"local/Key": None})
    assert checkpoints.rescue(last.id, tmp_path / "out", ["LOCAL/key"]).written == ["local/Key"]
    assert paths(touch.change for touch in checkpoints.log("LOCAL/key")) == ["local/Key"]
    assert paths(checkpoints.compare(f"{last.id}^", last.id, ["LOCAL/key"]).files) == ["local/Key"]
    assert checkpoints.revert(last.id, ["LOCAL/key"]).written == ["local/Key"]
    assert "No checkpoint held local/Key. Removed it" in cli(project, "forget", "LOCAL/key", "--yes").stdout
    turn(checkpoints, {"local/Key": None})
    assert b"TOKEN" not in stored_bytes(checkpoints)


def test_forget_says_how_much_it_found(opened, project):
    write(project, {"held": "one"})
    opened().save()
    write(project, {"new": "two"})
    assert "from 1 checkpoint and" in cli(project, "forget", "held", "--yes").stdout
    assert cli(project, "forget", "new", "--yes").stdout.startswith("Nothing was removed: no checkpoint holds new")
    assert captured(opened()) == set()


@spellings
@pytest.mark.parametrize("after", ["two\n", None], ids=["edited", "deleted"])
def test_every_method_finds_a_path_under_another_spelling(opened, project, tmp_path, real, typed, after):
    write(project, {real: "one\n", "other": "one\n"})
    checkpoints = opened()
    first = checkpoints.save()
    last = turn(checkpoints, {real: after, "other": "two\n"})
    assert checkpoints.read(first.id, typed) == b"one\n"
    assert checkpoints.export(first.id, tmp_path / "out", [typed]).written == [real]
    if after:
        assert [line.turn.id for line in checkpoints.blame(typed)] == [last.id]
    for name in (typed, typed.partition("/")[0]):
        assert paths(checkpoints.changes(first.id, None, [name])) == [real]
        assert paths(checkpoints.show(last.id, [name]).changes.files) == [real]
        assert paths(checkpoints.review([name]).files) == [real]
        assert paths(touch.change for touch in checkpoints.log(name) if touch.turn) == [real]
        assert paths(checkpoints.plan_revert(last.id, [name]).changes) == [real]
        assert paths(checkpoints.plan_reject([name]).changes) == [real]
    assert paths(checkpoints.plan(first.id).only([typed]).changes) == [real]
    assert checkpoints.keep([typed]).paths == [real]
    checkpoints.restore(first.id, [typed])
    assert texts(project) == {real: "one\n", "other": "two\n"}
    with refused("bad-path", "Check the spelling"):
        checkpoints.plan(first.id, [typed + "x"])


@pytest.mark.needs("renames by case")
@pytest.mark.parametrize("typed", ["src/a.py", "Src/a.py", "SRC/A.PY"])
def test_any_spelling_reaches_a_file_on_both_sides_of_a_rename(opened, project, typed):
    write(project, {"src/a.py": "one\n"})
    checkpoints = opened()
    first = checkpoints.save()
    turn(checkpoints, {"src/a.py": "two\n"})
    with checkpoints.turn("rename", session="s1"), checkpoints.step("bash", "mv"):
        rename(project, ("src", "Src"))
    turn(checkpoints, {"Src/a.py": "three\n"})
    log = [(touch.change.path, touch.change.status) for touch in checkpoints.log(typed) if touch.turn]
    assert log == [("Src/a.py", "modified"), ("Src/a.py", "renamed"), ("src/a.py", "modified")]
    checkpoints.restore(first.id, [typed])
    assert texts(project) == {"src/a.py": "one\n"}


@pytest.mark.needs("case")
@spellings
def test_two_spellings_are_two_paths_where_the_disk_tells_them_apart(opened, tmp_path, real, typed):
    write(root := tmp_path / "plain", {real: "one"})
    checkpoints = opened(root)
    first = checkpoints.save()
    turn(checkpoints, {real: None})
    assert checkpoints.log(typed) == []
    for method in (checkpoints.forget, checkpoints.review, lambda path: checkpoints.plan(first.id, [path])):
        with refused("bad-path"):
            method(typed)
    write(root, {real: "one", typed: "two"})
    checkpoints.save()
    assert checkpoints.forget(typed) == 1
    assert stored(checkpoints, checkpoints.get(first.id)) == captured(checkpoints) == {real}
