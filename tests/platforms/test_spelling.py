"""On a disk that ignores case and Unicode normalisation, as a Mac's does. Windows ignores only case."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.support import captured, cli, commit_all, git, refused, state, stored, texts, turn, write
from tests.testbed.disks import mounted

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.fixture(scope="module")
def apfs(tmp_path_factory):
    """Other systems use their own disk."""
    with mounted("apfs") if sys.platform == "linux" else nullcontext(tmp_path_factory.mktemp("disk")) as folder:
        yield folder


@pytest.fixture
def project(apfs):
    folder = Path(tempfile.mkdtemp(dir=apfs), "App")
    folder.mkdir()
    return folder


def rename(root, *pairs):
    for old, new in pairs:
        os.rename(root / old, root / new)


RENAMES = {
    "file": [("src/a.py", "src/A.py")],
    "folder": [("src", "Src")],
    "deep folder": [("src/deep/er", "src/deep/ER")],
    "every level": [("src", "SRC"), ("SRC/deep", "SRC/Deep"), ("SRC/Deep/er/b.py", "SRC/Deep/er/B.py")],
    "normalisation": [(COMPOSED, DECOMPOSED), (f"{DECOMPOSED}/{DECOMPOSED}", f"{DECOMPOSED}/{COMPOSED}")],
}
FILES = {"src/a.py": "a\n", "src/deep/er/b.py": "b\n", f"{COMPOSED}/{DECOMPOSED}": "c\n", ".gitignore": "*.pyc\n"}


@pytest.mark.parametrize("pairs", RENAMES.values(), ids=RENAMES)
@pytest.mark.parametrize("ignored", [{}, {"src/deep/er/b.pyc": "x", "src/.DS_Store": "y"}], ids=["bare", "ignored"])
@pytest.mark.parametrize("action", ["restore", "revert"])
@pytest.mark.needs("renames by case")
def test_a_change_of_spelling_goes_back_and_forth_exactly(opened, project, pairs, ignored, action):
    write(project, FILES | ignored)
    checkpoints = opened()
    row, before = checkpoints.save(), state(project)
    with checkpoints.turn("rename", session="s1"), checkpoints.step("bash", "mv"):
        rename(project, *pairs)
    after, last = state(project), checkpoints.history()[0]
    assert after != before
    checkpoints.restore(row.id) if action == "restore" else checkpoints.revert(last.id)
    assert state(project) == before
    checkpoints.undo()
    assert state(project) == after


@pytest.mark.needs("renames by case")
def test_a_folder_that_only_ignored_files_keep_alive_goes_along(opened, project):
    write(project, FILES)
    checkpoints = opened()
    row = checkpoints.save()
    rename(project, ("src", "Src"))
    write(project, {"Src/new/n.py": "n", "Src/new/n.pyc": "compiled"})
    after = state(project)
    checkpoints.restore(row.id)
    assert texts(project) == FILES | {"src/new/n.pyc": "compiled"}
    checkpoints.undo()
    assert state(project) == after


RENAME, REMOVE = "rename the folder", "remove the folder"
AROUND_AN_IGNORED_FILE = {
    "renamed": [[RENAME]],
    "renamed, then deleted": [[RENAME], [{"src/data.local": None}]],
    "renamed, then deleted with its folder": [[RENAME], [REMOVE]],
    "deleted, then renamed": [[{"src/data.local": None}], [RENAME]],
    "renamed and overwritten at once": [[RENAME, {"src/data.local": "other"}]],
    "overwritten before and after": [[{"src/data.local": "other"}], [RENAME], [{"src/data.local": "third"}]],
}


@pytest.mark.parametrize("calls", AROUND_AN_IGNORED_FILE.values(), ids=AROUND_AN_IGNORED_FILE)
@pytest.mark.parametrize("action", ["restore", "revert"])
@pytest.mark.needs("renames by case")
def test_a_guarded_file_follows_its_folders_spelling(opened, project, calls, action):
    write(project, FILES | {".gitignore": "*.local", "src/data.local": "only copy"})
    checkpoints, before = opened(), state(project)
    with checkpoints.turn("work") as first:
        for call in calls:
            with checkpoints.step("bash"):
                for act in call:
                    if act == RENAME:
                        rename(project, ("src", "Src"))
                    elif act == REMOVE:
                        shutil.rmtree(project / "src")
                    else:
                        write(project, act)
    after = state(project)
    assert bool(checkpoints.rescued()) == (calls != [[RENAME]])
    assert getattr(checkpoints, action)(first.id).skipped == {}
    assert state(project) == before
    assert checkpoints.undo().skipped == {}
    assert state(project) == after


@pytest.mark.parametrize("content", [None, "other"])
@pytest.mark.needs("renames by case")
def test_a_rescued_file_comes_back_into_a_folder_that_the_user_has_respelled(opened, project, content):
    write(project, {".gitignore": "*.local", "src/a": "a", "src/data.local": "only copy"})
    checkpoints = opened()
    with checkpoints.turn("work") as first:
        write(project, {"src/data.local": content})
    rename(project, ("src", "Src"))
    assert checkpoints.revert(first.id).skipped == {}
    assert texts(project) == {".gitignore": "*.local", "Src/a": "a", "Src/data.local": "only copy"}


@pytest.mark.needs("renames by case")
def test_a_file_stays_if_its_other_spelling_cannot_be_written(opened, project):
    write(project, {"src/a": "a", "src/.hg/store": "history"})
    checkpoints = opened()
    row = checkpoints.save()
    rename(project, ("src", "Src"))
    with checkpoints.turn("work"):
        shutil.rmtree(project / "Src/.hg")
    checkpoints.restore(row.id)
    assert (project / "src/a").read_text() == "a"
    assert (project / "src/.hg/store").read_text() == "history"


def test_a_file_and_a_folder_can_swap_under_one_name(opened, project):
    write(project, {"build": "a script"})
    checkpoints = opened()
    row, before = checkpoints.save(), state(project)
    write(project, {"build": None, "Build/out": "output"})
    after = state(project)
    checkpoints.restore(row.id)
    assert state(project) == before
    checkpoints.undo()
    assert state(project) == after


@pytest.mark.needs("renames by case")
def test_restoring_one_path_replaces_its_other_spelling(opened, project):
    write(project, FILES)
    checkpoints = opened()
    row = checkpoints.save()
    rename(project, ("src", "Src"))
    write(project, {"Src/a.py": "edited\n", "Src/deep/er/b.py": "kept\n"})
    after = state(project)
    checkpoints.restore(row.id, ["src/a.py"])
    assert texts(project) == FILES | {"src/deep/er/b.py": "kept\n"}
    checkpoints.undo()
    assert state(project) == after


def test_a_file_that_is_not_saved_is_not_replaced_under_another_spelling(opened, project):
    write(project, {"data": "small"})
    checkpoints = opened(max_file_bytes=10)
    row = checkpoints.save()
    write(project, {"data": None, "Data": "far too large to save"})
    assert checkpoints.restore(row.id).skipped == {"data": "blocked", "Data": "too-large"}
    assert texts(project) == {"Data": "far too large to save"}


def test_a_workspace_has_one_history_however_it_is_spelled(opened, project):
    write(project, {"f": "one"})
    row = opened(project.with_name("app")).save()
    assert [each.id for each in opened(project).history()] == [row.id]
    write(project, {"f": "two"})
    opened(project).restore(row.id, [project.with_name("APP") / "f"])
    assert texts(project) == {"f": "one"}


@pytest.mark.needs("case")
def test_two_spellings_are_two_workspaces_where_the_disk_tells_them_apart(opened, tmp_path):
    write(tmp_path, {"App/f": "one", "app/f": "two"})
    opened(tmp_path / "App").save()
    assert opened(tmp_path / "app").history() == []


@pytest.mark.needs("renames by case")
def test_a_history_follows_a_workspace_whose_case_changed(opened, project):
    with opened() as checkpoints:
        row = checkpoints.save()
    rename(project.parent, ("App", "APP"))
    cli(project.with_name("APP"), "attach", project)
    assert [each.id for each in opened(project.with_name("APP")).history()] == [row.id]


def test_the_home_folder_is_refused_under_any_spelling(opened, project, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(project.with_name("app")))
    with refused("bad-workspace", "home"):
        opened(project.with_name("APP"))


def test_a_file_tool_owns_the_file_that_it_names_in_another_case(opened, project):
    write(project, {"README.md": "one\n"})
    time.sleep(0.05)  # A younger folder is listed again by every scan.
    checkpoints = opened()
    with checkpoints.turn("edit", session="s1"), checkpoints.step("edit", "readme", [project / "readme.md"]):
        write(project, {"readme.md": "two\n"})
    assert all(stored(checkpoints, row) == {"README.md"} for row in checkpoints.history(steps=True))
    checkpoints.revert(checkpoints.history()[0].id)
    assert texts(project) == {"README.md": "one\n"}


@pytest.mark.needs("renames by case")
def test_a_rescued_file_comes_back_after_its_folder_changed_case(opened, project):
    write(project, {".gitignore": ".env\n", "src/.env": "secret", "src/a.py": "a"})
    checkpoints = opened()
    row, before = checkpoints.save(), state(project)
    turn(checkpoints, {"src/.env": None})
    rename(project, ("src", "Src"))
    checkpoints.restore(row.id)
    assert state(project) == before


@pytest.mark.parametrize("ignore_case", ["true", "false"])
def test_rules_ignore_case_as_git_does(opened, project, ignore_case):
    write(project, {".gitignore": "build/\n*.LOG\n", "Build/out": "", "a.log": "", "b.py": ""})
    git(project, "init")
    git(project, "config", "core.ignoreCase", ignore_case)
    by_git = git(project, "ls-files", "--others", "--exclude-standard").decode().split()
    assert captured(opened()) == set(by_git)
    assert ("a.log" in by_git) == (ignore_case == "false")


@pytest.mark.parametrize("precompose", [True, False])
def test_rules_see_composed_names_as_git_does_on_macos(opened, project, precompose):
    """Git composes names only when it is built for macOS, so this cannot ask it."""
    write(project, {f"{COMPOSED}.tracked": ""})
    commit_all(project)
    git(project, "config", "core.precomposeUnicode", str(precompose))
    rename(project, (f"{COMPOSED}.tracked", f"{DECOMPOSED}.tracked"))
    rules = {".gitignore": f"/{COMPOSED}/out\n*.tracked\n", ".checkpointignore": f"{DECOMPOSED}.key\n"}
    write(project, rules | {f"{DECOMPOSED}/out": "", f"{DECOMPOSED}.key": ""})
    assert captured(opened()) - rules.keys() == {f"{DECOMPOSED}.tracked" if precompose else f"{DECOMPOSED}/out"}
