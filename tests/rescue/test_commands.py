"""What the command line says to someone who has just lost a file."""

import json
import re

import pytest

from tests.platforms.limits import has
from tests.rescue.scenes import SECRET, command
from tests.support import cli, state, write


def turn(project, script):
    """Gives what `run` said, and the id of the turn's last row."""
    said = command(project, "run", "--", "sh", "-c", script)
    return said.err, json.loads(command(project, "list", "--json").out)[0]["id"]


def test_git_clean_from_the_notice_to_the_revert(furnished):
    whole = state(furnished)
    write(furnished, {"dist/a.js": "built"})
    notice = cli(furnished, "run", "--", "git", "clean", "-fdXq").stderr
    assert notice == "The agent deleted .env, data/, dev.db. Rescued: `dsh-checkpoints revert cp1` brings it back.\n"
    said = cli(furnished, "revert", "cp1", "--yes").stdout
    assert "not brought back: a command makes it again" in said
    files = 5 if has("symlinks") else 4
    assert f"{files} files · 1 folder · {files + 1} rescued\nPut back {files} files and 1 folder (" in said
    assert state(furnished) == whole


def test_a_removed_workspace(furnished):
    whole = state(furnished)
    _notice, last = turn(furnished, "cd ..; rm -rf project")
    assert "The workspace is gone" in command(furnished, "status").out
    assert not furnished.exists()
    assert ") and .git. " in command(furnished, "restore", "cp1", "--yes").out
    assert state(furnished) == whole
    assert "Nothing was written" in command(furnished, "revert", last, "--yes").out
    assert "stays: undo never removes a repository" in command(furnished, "undo", "--yes").out
    assert [path.name for path in furnished.iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("script", "path"),
    [("git commit -q --allow-empty -m x", ".git"), ("echo more >> .env", ".env"), ("echo other > .env", ".env")],
)
def test_no_command_says_that_nothing_changed(furnished, script, path):
    _notice, last = turn(furnished, script)
    asked = [["revert", last, "-n"], ["restore", "cp1", "-n"], ["diff", "cp1", last], ["diff", "cp1", "--stat"]]
    for arguments in asked:
        said = command(furnished, *arguments).text
        assert path in said
        assert "No files differ" not in said


def test_log_lists_the_turns_that_touched_a_guarded_file(furnished):
    ids = [turn(furnished, script)[1] for script in ("echo more >> .env", "echo x > a.txt", "rm .env")]
    touches = json.loads(command(furnished, "log", ".env", "--json").out)
    assert [(each["id"], each["rescued"]) for each in touches] == [(ids[2], True), (ids[0], False)]


def test_status_names_each_rescued_path_once(furnished):
    write(furnished, {"dist/a.js": "built"})
    for text in ("1", "2"):
        turn(furnished, f"echo {text} > .env")
    (described,) = json.loads(command(furnished, "status", "--json").out)
    assert described["rescued"] == {"files": 1, "bytes": len(SECRET) + 2}
    said = command(furnished, "status").out
    assert "  guarded: .env, .git, data, dev.db\n  not guarded: dist\n" in said
    assert said.endswith("says more): .env\n")


def test_rescue_lists_and_copies_out(furnished, tmp_path):
    former, secret = state(furnished / "data"), state(furnished)[".env"]
    assert "Nothing is rescued" in (turn(furnished, "true") and command(furnished, "rescue").out)
    older, newer = (turn(furnished, script)[1] for script in ("rm -r data dev.db", "rm .env"))
    assert [entry["id"] for entry in json.loads(command(furnished, "rescue", "--json").out)] == [newer, older]
    write(furnished, {".env": "mine\n"})
    advised = re.search(r"rescue (cp\d+) --to DIR", command(furnished, "revert", newer, "-n", status=1).out)[1]
    command(furnished, "rescue", advised, "--to", tmp_path / "one")
    assert state(tmp_path / "one") == {".env": secret}
    assert (tmp_path / "one").stat().st_mode & 0o077 == 0 or not has("modes")
    command(furnished, "rescue", older, "--to", tmp_path / "two", "--", "data")
    assert [path.name for path in (tmp_path / "two").iterdir()] == ["data"]
    assert state(tmp_path / "two/data") == former


def test_rescue_refuses(furnished, tmp_path):
    harmless, last = (turn(furnished, script)[1] for script in ("echo x > a.txt", "rm .env"))
    write(tmp_path, {"full/file": "mine"})
    for arguments, words in (
        ([last, "--to", furnished / "out"], "inside the workspace"),
        ([last, "--to", tmp_path / "full"], "is not empty"),
        ([last, "--to", tmp_path / "full/file"], "Cannot use that folder"),
        ([last, "--to", tmp_path / "out", "--", "dev.db"], "dev.db: not rescued"),
        ([harmless, "--to", tmp_path / "out"], "Nothing rescued"),
    ):
        assert words in command(furnished, "rescue", *arguments, status=1).err
    command(furnished, "rescue", last, status=2)
    assert not (tmp_path / "out").exists()
    assert not (furnished / "out").exists()


@pytest.mark.needs("symlinks")
def test_rescue_refuses_a_link_into_the_workspace(furnished, tmp_path):
    _notice, last = turn(furnished, "rm .env")
    (tmp_path / "link").symlink_to(furnished)
    assert "inside the workspace" in command(furnished, "rescue", last, "--to", tmp_path / "link/out", status=1).err
    assert not (furnished / "out").exists()
