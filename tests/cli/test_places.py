"""Finding the workspace, and the paths in it."""

import json
import os
import subprocess

import pytest

from tests.support import COMMAND, cli, refused, texts, turn, write


def inside(folder, *arguments, status=0):
    """Run a command in a folder, with no -C."""
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, encoding="utf-8", input="")
    assert done.returncode == status, (done.stdout, done.stderr)
    return done


@pytest.fixture
def recorded(opened, project):
    write(project, {"a": "1\n", "sub/a": "1\n", "sub/b": "1\n"})
    turn(checkpoints := opened(), {"a": "2\n", "sub/a": "2\n", "sub/b": "2\n"})
    return checkpoints


@pytest.mark.parametrize(("command", "status"), [(("log", "sub"), 0), (("restore", "cp1"), 1), (("save",), 1)])
def test_a_folder_that_was_only_looked_at_or_refused_does_not_claim_those_in_it(project, home, command, status):
    write(home, {".dsh/checkpoints/config.toml": "maxWorkspaceFiles = 2"} if command == ("save",) else {})
    write(project, {"a": "1", "b": "1", "sub/c": "1"})
    inside(project, *command, status=status)
    inside(project / "sub", "save")
    assert "No checkpoints" in inside(project, "list").stderr
    assert "1 checkpoint checked" in inside(project / "sub", "doctor").stdout


def test_in_a_subfolder_commands_use_the_store_above(recorded, project, home):
    inside(project / "sub", "save", "-m", "here")
    assert recorded.get("here") and len(list(home.glob(".dsh/checkpoints/repos/*"))) == 1
    assert [item["path"] for item in json.loads(inside(project / "sub", "log", "a", "--json").stdout)] == ["sub/a"]
    said = inside(project / "sub", "restore", "last^", "--yes", "--", "b", "../a")
    assert str(project) in said.stderr
    assert texts(project) == {"a": "1\n", "sub/a": "2\n", "sub/b": "1\n"}
    inside(project / "sub", "run", "--", "touch", "made")
    assert [change.path for change in recorded.turn_changes("last")] == ["sub/made"]
    assert "not a path inside" in inside(project / "sub", "log", "../..", status=1).stderr


def test_show_reads_from_the_current_folder_and_helps_someone_who_meant_the_top(recorded, project):
    assert inside(project / "sub", "show", "t1^:b").stdout == "1\n"
    assert f"mean {recorded.get('t1').id}:b?" in inside(project / "sub", "show", "t1:sub/b", status=1).stderr


def test_a_named_folder_is_the_workspace_and_the_nearest_store_wins(recorded, project):
    inside(project / "sub", "-C", ".", "save", "-m", "own")
    assert [row["label"] for row in json.loads(inside(project / "sub", "list", "--json").stdout)] == ["own"]
    assert "a/a" in inside(project / "sub", "-C", "..", "diff", "t1^", "--", "a").stdout


def test_saving_in_a_folder_that_the_workspace_leaves_out_says_so(recorded, project):
    write(project, {".gitignore": "sub/\n"})
    assert "leave this folder out" in inside(project / "sub", "save").stderr


@pytest.mark.needs("removing open files")
def test_a_folder_that_was_removed_under_the_shell_comes_back(recorded, project):
    script = 'cd sub && "$@" run -- rm -r ../sub && "$@" revert last --yes'
    subprocess.run(["bash", "-c", script, "bash", *COMMAND], cwd=project, check=True, capture_output=True)
    assert texts(project / "sub") == {"a": "2\n", "b": "2\n"}


def test_bisect_runs_where_it_was_typed(recorded, project):
    turn(recorded, {"sub/bug": ""}, prompt="the culprit")
    turn(recorded, {"c": ""})
    assert "the culprit" in inside(project / "sub", "bisect", "--yes", "--", "test", "!", "-e", "bug").stdout


def test_attach_is_for_the_current_folder(recorded, opened, project, tmp_path):
    write(tmp_path / "former", {"x": ""})
    opened(tmp_path / "former").save("moved")
    (tmp_path / "former").rename(project / "moved")
    inside(project / "moved", "attach", tmp_path / "former")
    assert opened(project / "moved").get("moved") and recorded.get("last")


@pytest.mark.needs("symlinks")
def test_absolute_paths_inside_the_workspace_are_fine(recorded, project, tmp_path):
    (tmp_path / "alias").symlink_to(project)
    (project / "link").symlink_to("sub")
    cli(project, "restore", "t1^", "--yes", "--", tmp_path / "alias/sub/a")
    recorded.restore("t1^", [project / "a"])
    assert [(project / name).read_text() for name in ("a", "sub/a", "sub/b")] == ["1\n", "1\n", "2\n"]
    assert recorded.blame(project / "sub/b")[0].turn == recorded.get("t1")
    assert recorded.changes("t1^", paths=[project]) == recorded.changes("t1^")
    for path in (tmp_path / "project-2/a", project / "link/a", project / "../home", project / ".git/x", os.sep):
        with refused("bad-path"):
            recorded.plan("t1", [path])
