"""diff, show and export."""

import json
import os

import pytest

from tests.support import COMMAND, by_hand, cli, git, refused, state, texts, turn, write
from tests.testbed.terminal import Terminal


@pytest.fixture
def recorded(opened, project):
    write(project, {"a": "1\n", "d/b": b"\xff\r\n\0", ".gitignore": ".env\n", ".env": "secret"})
    checkpoints = opened()
    turn(checkpoints, {"c": "other\n"}, prompt="elsewhere", session="old")
    with checkpoints.turn("Count up\n--- a/a\nto two", session="new"):
        with checkpoints.step("edit", "a", paths=["a"]):
            write(project, {"a": "2\n"})
        write(project, {"mine": "by hand\n"})
        with checkpoints.step("bash", "rm .env"):
            write(project, {".env": None})
    write(project, {"a": "3\n"})
    return checkpoints


def test_a_bare_diff_is_the_newest_turns_own_work(recorded, project):
    said = cli(project, "diff")
    assert said.stdout == recorded.diff().decode() and "-1\n+2\n" in said.stdout and "mine" not in said.stdout
    assert said.stderr.startswith(".env: rescued")
    assert [file["path"] for file in json.loads(cli(project, "diff", "--json", "--session", "old").stdout)] == ["c"]
    assert cli(project, "diff", "--stat", "--", "d").stdout == "No files differ.\n"
    assert cli(project, "diff", "t1^..t1").stdout == cli(project, "diff", "t1^", "t1").stdout != said.stdout
    assert "typo" in cli(project, "diff", "--", "typo", status=1).stderr


def test_show_gives_the_prompt_the_calls_and_a_patch_that_applies(recorded, project, tmp_path):
    said = cli(project, "show", "last").stdout
    assert "    Count up\n    --- a/a\n    to two\n" in said and "    edit: a\n    bash: rm .env\n" in said
    assert "secret" not in said
    write(tmp_path / "copy", {"a": "1\n"})
    git(tmp_path / "copy", "apply", input=said.encode())
    assert texts(tmp_path / "copy") == {"a": "2\n"}
    shown = json.loads(cli(project, "show", "t1", "--session", "old", "--json").stdout)
    assert (shown["label"], shown["calls"]) == ("elsewhere", [{"tool": "bash", "summary": "make"}])
    recorded.save("by name")
    assert "-2\n+3\n" in cli(project, "show", "by name").stdout
    said = cli(project, "show", recorded.restore("last^").safety.id)
    assert "-3\n+1\n" in said.stdout and ".env: rescued" in said.stderr and "secret" not in said.stdout


def test_show_gives_a_files_exact_bytes(recorded, project):
    recorded.save("v1: a..b")
    (project / "d/b").unlink()
    (project / "d").rmdir()
    (project / "d").symlink_to(".")
    assert cli(project, "show", "last:d/b", text=False).stdout == b"\xff\r\n\0"
    names = ("last^:a", f"last:{project}/a", "v1: a..b:a", "t1:")
    assert [cli(project, "show", name).stdout for name in names] == [
        "1\n",
        "2\n",
        "3\n",
        ".gitignore\na\nc\nd/\nmine\n",
    ]
    for path, words in (("typo", "holds no typo"), (".env", "left .env out"), ("../x", "not a path inside")):
        with refused("bad-path", words):
            recorded.read("last^", path)


@pytest.mark.needs("posix")
def test_on_a_terminal_a_file_is_only_text(opened, project):
    turn(opened(), {"a": "\x1b]0;x\x07\n", "b": b"\0"}, prompt="one\n\x1b]0;y\x07")
    for name, words in (("last:a", r"\x1b]0;x"), ("last:b", "A binary file"), ("last", r"\x1b]0;y")):
        terminal = Terminal([*COMMAND, "show", name], project, os.environ)
        assert terminal.exit_status() == 0 and words in terminal.text and terminal.screen.title == ""


@pytest.mark.needs("symlinks", "modes", "any name")
def test_export_gives_the_exact_state(opened, project, tmp_path, unprivileged):
    write(project, {"a": "1\r\n", "shut/key": "k", 'odd"\n\udcff': "", "run": "r"})
    (project / "void").mkdir()
    (project / "link").symlink_to("shut")
    for name, mode in (("run", 0o777), ("shut/key", 0o400), ("shut", 0o500)):
        (project / name).chmod(mode)
    checkpoints, whole = opened(), state(project)
    turn(checkpoints, {"a": "2"}, by_hand({"b": ""}))
    assert checkpoints.export("last^", tmp_path / "new/copy") == (["a", "link", 'odd"\n\udcff', "run", "shut/key"], {})
    assert state(tmp_path / "new/copy") == whole
    (project / "empty").mkdir()
    assert "Copied 1 file" in cli(project, "export", "last", "--to", project / "empty", "--", "shut/key").stdout
    assert texts(project / "empty") == {"shut/key": "k"}


def test_export_overwrites_nothing_and_names_what_was_not_saved(opened, project, tmp_path, home):
    write(home, {".dsh/checkpoints/config.toml": "maxFileBytes = 5"})
    write(project, {"a": "1", "large": "x" * 9, ".git/HEAD": ""})
    cli(project, "save")
    before = state(project)
    for folder, words in (
        (project, "not empty"),
        (project / "a", "Cannot use"),
        (project / ".git/x", "version control"),
    ):
        assert words in cli(project, "export", "cp1", "--to", folder, status=1).stderr
    assert state(project) == before
    assert "Skipped large" in cli(project, "export", "cp1", "--to", tmp_path / "out", status=3).stderr
    assert texts(tmp_path / "out") == {"a": "1"}
    cli(project, "export", "cp1", status=2)


def test_list_gives_the_newest_rows(recorded, project):
    assert cli(project, "list", "-n", "3").stdout.splitlines() == cli(project, "list").stdout.splitlines()[:3]
    assert cli(project, "list", "-n", "0").stderr == ""
    cli(project, "list", "-n", "-1", status=2)


@pytest.mark.parametrize("environment", [{}, {"LESS": "-i"}, {"PAGER": "less -S"}], ids=str)
def test_less_shows_no_escape_codes(opened, project, environment):
    turn(opened(), {"a": "".join(f"line {number}\n" for number in range(100))})
    usual = {name: value for name, value in os.environ.items() if name not in ("LESS", "PAGER")}
    terminal = Terminal([*COMMAND, "diff"], project, usual | environment)
    terminal.wait_for("+line 20")
    assert "ESC" not in terminal.text and "line 99" not in terminal.text
    assert (terminal.screen.buffer[10][0].fg == "green") == ("LESS" not in environment)
    terminal.press("q")
    assert terminal.exit_status() == 0


@pytest.mark.needs("any name")
def test_status_quotes_a_path_once(project, home):
    write(home, {".dsh/checkpoints/config.toml": "maxFileBytes = 20"})
    write(project, {".gitignore": "*.key\n", 'a"b.key': "", "big\tone": "x" * 30, "x\n.key": "1"})
    cli(project, "run", "--", "rm", "x\n.key")
    said = cli(project, "status").stdout
    assert all(name in said for name in (r' "a\"b.key"', r' "big\tone"', r' "x\n.key"')) and "\\\\" not in said
    assert set(json.loads(cli(project, "status", "--json").stdout)[0]["leftOut"]) == {r'"a\"b.key"', r'"big\tone"'}
