"""The command line, as a separate process."""

import json
import os
import signal
import subprocess
import sys

import pytest

from dsh_tui_checkpoints import Settings
from tests.support import COMMAND, cli, eventually, git, state, write
from tests.testbed.terminal import Terminal


def run(project, script, **options):
    return cli(project, "run", "--", "sh", "-c", script, **options)


def test_a_day_of_use(project):
    write(project, {"a": "1\n", "d/b": "1\n"})
    first = json.loads(cli(project, "save", "-m", "start", "--json").stdout)
    run(project, "echo 2 >> a; rm d/b; exit 7", status=7)
    assert [row["kind"] for row in json.loads(cli(project, "list", "--json").stdout)] == [
        "post-turn",
        "pre-turn",
        "manual",
    ]
    assert "2 files +1 −1" in cli(project, "diff", first["hash"][:7], "--stat").stdout
    assert "d/b" not in cli(project, "diff", "cp1", "cp3", "--", "a").stdout
    changed = state(project)
    cli(project, "restore", "cp1", "--dry-run")
    assert "--yes" in cli(project, "restore", "cp1", status=1).stderr
    assert state(project) == changed
    cli(project, "restore", "cp1", "--yes", "--", "./d/")
    assert [(project / name).read_text() for name in ("a", "d/b")] == ["1\n2\n", "1\n"]
    cli(project, "undo", "--yes")
    assert state(project) == changed
    assert [line["turn"] for line in json.loads(cli(project, "blame", "a", "--json").stdout)] == [None, 1]
    assert "echo 2 >> a" in cli(project, "log", "a").stdout
    cli(project, "revert", "cp3", "--yes")
    assert (project / "a").read_text() == "1\n"


def test_skipped_paths_and_conflicts_have_their_statuses(project):
    write(project, {"a": "1\n", "b": "1\n"})
    run(project, "echo 2 > a; echo 2 > b")
    run(project, "echo 3 > a")
    assert "later turns (2) conflict in a" in cli(project, "revert", "cp2", "--yes", status=1).stderr
    assert "Skipped a" in cli(project, "revert", "cp2", "--yes", "--skip-conflicts", status=3).stderr
    assert [(project / name).read_text() for name in "ab"] == ["3\n", "1\n"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["restore", "cp9", "--yes"], 1, "no checkpoint cp9"),
        (["diff", "\x1b[2J"], 1, r"\x1b[2J"),
        (["undo", "--yes"], 1, "no restore"),
        (["revert", "cp1", "--yes"], 1, "not part of a turn"),
        (["blame", "nothing"], 1, "not a captured file"),
        (["restore"], 2, "Usage"),
        (["run", "--", "no-such-program"], 127, "no-such-program"),
    ],
)
def test_mistakes_get_one_clear_message(project, arguments, status, words):
    cli(project, "save")
    assert words in cli(project, *arguments, status=status).stderr


def test_a_missing_folder_an_unwritable_store_and_an_ambiguous_id(project, tmp_path):
    assert "not a folder" in cli(tmp_path / "missing", "save", status=1).stderr
    write(tmp_path, {"file": ""})
    env = os.environ | {"DSH_HOME": str(tmp_path / "file")}
    assert "storeDir" in cli(project, "save", status=1, env=env).stderr
    run(project, "true")
    shared = json.loads(cli(project, "list", "--json").stdout)[0]["hash"]
    assert "cp1, cp2" in cli(project, "revert", shared, status=1).stderr


def test_looking_makes_no_store(project, home):
    assert cli(project, "list", "--json").stdout == "[]\n"
    cli(project, "status")
    assert not (home / ".dsh").exists()


def test_install_says_what_is_missing(project):
    said = cli(project, "install", status=1, env=os.environ | {"PATH": str(project)}).stderr
    assert "dsh is not on PATH" in said and "pnpm is not on PATH" in said


@pytest.mark.needs("any name", "posix")
def test_hostile_text_is_inert_on_a_terminal(project):
    cli(project, "save")
    write(project, {"\x1b]0;x\x07[b]\udcff": "\x1b[2Jwiped\n"})
    cli(project, "save", "-m", "\x1b[31mred \udcff")
    for arguments in (["list"], ["diff", "cp1"], ["diff", "cp1", "--stat"], ["restore", "cp1", "-n"]):
        terminal = Terminal([*COMMAND, *arguments], project, os.environ)
        assert terminal.exit_status() == 0
        assert r"\033]0;x\007[b]\377" in terminal.text or r"\x1b[31mred" in terminal.text
        assert terminal.screen.title == ""
    assert r"\033" in json.loads(cli(project, "diff", "cp1", "--json").stdout)[0]["path"]


@pytest.mark.needs("posix")
def test_on_a_terminal_it_asks_pages_and_opens_the_panel(project):
    run(project, "seq 100 > a")
    terminal = Terminal([*COMMAND, "diff", "cp1"], project, os.environ | {"PAGER": "sed s/^/paged:/"})
    terminal.wait_for("paged:")
    terminal = Terminal([*COMMAND, "restore", "cp1"], project, os.environ)
    terminal.wait_for("[y/N]")
    terminal.press("\r")
    assert terminal.exit_status() == 1 and (project / "a").exists()
    terminal = Terminal(COMMAND, project, os.environ)
    terminal.wait_for("● turn 1")
    terminal.press("j", "j", "r", "r")
    terminal.wait_for("Deleted 1 file. u u takes this back.")
    terminal.press("q")
    assert terminal.exit_status() == 0 and not (project / "a").exists()


@pytest.mark.needs("posix")
def test_bisect_prints_the_turn_and_survives_ctrl_c(project, tmp_path):
    for script in ("touch a", "echo bug > b", "touch c"):
        run(project, script)
    before = state(project)
    cli(project, "bisect", "--", "true", status=1)
    said = cli(project, "bisect", "--yes", "--", "test", "!", "-e", "b").stdout
    assert "echo bug > b" in said and "1 file +1 −0" in said
    script = f"test -e c && exit 1; touch {tmp_path}/waiting; exec sleep 60"
    for number, then in ((signal.SIGINT, []), (signal.SIGKILL, [["undo", "--yes"]])):
        process = subprocess.Popen(
            [*COMMAND, "bisect", "--yes", "--", "sh", "-c", script],
            cwd=project,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
        )
        eventually((tmp_path / "waiting").exists)
        os.killpg(process.pid, number)
        assert process.wait(20) != 0
        for arguments in then:
            assert "bisect has not finished" in cli(project, "list").stderr
            cli(project, *arguments)
        assert state(project) == before
        (tmp_path / "waiting").unlink()


def test_completion_offers_ids(project):
    cli(project, "save")
    env = {"_DSH_CHECKPOINTS_COMPLETE": "bash_complete", "COMP_WORDS": "dsh-checkpoints restore c", "COMP_CWORD": "2"}
    assert subprocess.check_output(COMMAND, cwd=project, env=os.environ | env, text=True) == "plain,cp1\n"


def test_list_loads_no_panel_and_no_git_program_is_run(project, tmp_path):
    git(project, "init")
    env = os.environ | {"PATH": str(tmp_path)}
    cli(project, "save", env=env)
    cli(project, "gc", env=env)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "list"]
    loaded = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True).stderr
    assert " click" in loaded and " textual" not in loaded and " rich" not in loaded


def test_the_demo_with_no_terminal(project, home):
    said = cli(project, "demo").stdout
    assert "● turn 4" in said and "tests/test_storage.py" in said and "To review: 5 files" in said
    assert "Put back 2 files" in said and "Nothing to review" in said
    assert not (home / ".dsh").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_settings(project, home, encoding):
    text = 'storeDir = "~/elsewhere"\r\nmaxFileBytes = 3\r\ntimeoutMs = -1\r\nplanTtlMs = true\r\nmaxFileByte = 1\r\n'
    write(home, {".dsh/checkpoints/config.toml": text.encode(encoding)})
    write(project, {"big": "1234"})
    said = cli(project, "save").stderr
    assert all(word in said for word in ("timeoutMs", "planTtlMs", "maxFileByte in", "big: over maxFileBytes"))
    assert "there is no such setting, and the closest is maxFileBytes." in said
    assert list(home.glob("elsewhere/repos/*.git"))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('maxFileBytes = "10 MB"', "it must be a whole number, 1 or more, with no quotes or unit"),
        ("rescueBytes = -1", "it must be a whole number, 0 or more, with no quotes or unit"),
        ("timeoutMs = 9999999999", "it must be less than 2147483648"),
        ("storeDir = 3", "it must be the path of a folder, in quotes"),
    ],
)
def test_a_wrong_setting_is_told_what_it_must_be(home, line, reason):
    write(home, {".dsh/checkpoints/config.toml": line})
    settings, (warning,) = Settings.load()
    assert settings == Settings() and warning.endswith(f": {reason}.")


@pytest.mark.parametrize("typo", ['maxTurnsPerSession = "900"', "maxTurnsPerSession = 900\nstoreDir = unquoted"])
def test_a_typo_in_the_settings_lowers_no_limit(project, home, typo):
    write(home, {".dsh/checkpoints/config.toml": typo})
    assert Settings.load()[0].max_turns_per_session >= 900
    write(project, {".gitignore": ".env", ".env": "key"})
    assert "Until it is fixed" in cli(project, "run", "--", sys.executable, "-c", "import os; os.remove('.env')").stderr
    for command in ("gc", "status", "rescue"):
        cli(project, command)
    assert ".env" in cli(project, "rescue", "--json").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, names do not depend on the locale.")
def test_a_setting_that_the_locale_cannot_spell(project, home):
    write(home, {".dsh/checkpoints/config.toml": 'storeDir = "störe"'})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "UTF-8 locale" in cli(project, "save", status=1, env=ascii_only).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Needs /dev/full.")
@pytest.mark.parametrize(
    ("redirection", "status", "said"), [(">&-", 0, ""), ("<&- 2>&-", 0, ""), (">/dev/full", 1, "The disk is full")]
)
def test_streams_that_are_closed_or_full(project, redirection, status, said):
    cli(project, "save")
    script = f'"$@" list {redirection}'
    done = subprocess.run(["sh", "-c", script, "sh", *COMMAND], cwd=project, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition(" (")[0]) == (status, said)


def test_ctrl_c_while_the_command_loads(project, tmp_path):
    write(tmp_path / "slow", {"click.py": "raise KeyboardInterrupt"})
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "slow")}
    done = subprocess.run([*COMMAND, "list"], cwd=project, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_undo_names_what_it_takes_back(project):
    run(project, "echo 1 > a")
    cli(project, "revert", "cp2", "--yes")
    assert cli(project, "undo", "--dry-run").stdout.startswith("Undo the revert of turn 1\n")


def test_the_outcome_says_what_was_put_back_deleted_and_left_and_how_to_undo_it(project):
    write(project, {"edited": "1\n", "gone": "old\n", "contested": "1\n"})
    run(project, "echo 2 > edited; rm gone; echo new > made; echo 2 > contested; mkdir void")
    run(project, "echo 3 > contested")
    before = state(project)
    said = cli(project, "revert", "t1", "--yes", "--skip-conflicts", status=3).stdout.splitlines()[-1]
    assert said == (
        "Put back 2 files (edited, gone). Deleted 1 file and 1 folder (made, void). Left 1 file (contested) alone. "
        "`dsh-checkpoints undo cp5` takes this back."
    )
    cli(project, "undo", "cp5", "--yes")
    assert state(project) == before
