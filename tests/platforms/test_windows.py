"""What Windows does differently: it keeps open and read-only files in place, and has code pages and `.cmd` files."""

import os
import stat
import subprocess
import sys
import time

import pytest

from dsh_tui_checkpoints.base import system
from tests.support import COMMAND, cli, fsck, git, refused, running, store_of, stored_bytes, texts, write

windows = pytest.mark.skipif(sys.platform != "win32", reason="`make test-windows` runs this.")
SECRET = b"hunter2-hunter2"


@pytest.fixture
def with_secret(opened, project):
    write(project, {"key": SECRET, "f": "one"})
    checkpoints = opened()
    checkpoints.save()
    return checkpoints


def packs_of(checkpoints):
    return sorted(store_of(checkpoints).glob("objects/pack/*.pack"))


def test_gc_and_forget_replace_read_only_packs(with_secret, project):
    for text in ("two", "three"):
        write(project, {"f": text})
        row = with_secret.save()
        with_secret.gc()
        assert len(packs_of(with_secret)) == 1
    git(store_of(with_secret), "repack", "-adk")
    write(project, {"f": "four"})
    with_secret.restore(row.id)
    with_secret.forget("key")
    assert SECRET not in stored_bytes(with_secret)
    fsck(with_secret)


READER = """
import sys
from dsh_tui_checkpoints import Checkpoints
checkpoints = Checkpoints(sys.argv[1])
assert checkpoints.restore(checkpoints.history()[-1].id).written == ["f"]
checkpoints.gc()
print("open")
sys.stdin.read()
"""


def test_forget_works_while_another_process_has_the_store_open(with_secret, project):
    write(project, {"f": "two"})
    with running(READER, project):
        with_secret.forget("key")
        assert SECRET not in stored_bytes(with_secret)


@windows
def test_forget_reports_no_success_while_an_old_pack_stays(with_secret):
    with packs_of(with_secret)[0].open("rb"), refused("io", "still holds"):
        with_secret.forget("key")
    with_secret.forget("key")
    assert SECRET not in stored_bytes(with_secret)


@pytest.fixture
def edited(opened, project):
    """A read-only file that was saved, and has changed since."""
    write(project, {"f": "one"})
    (project / "f").chmod(stat.S_IREAD)
    checkpoints = opened()
    row = checkpoints.save()
    (project / "f").chmod(stat.S_IREAD | stat.S_IWRITE)
    write(project, {"f": "edited", "new": "new"})
    for name in ("f", "new"):
        (project / name).chmod(stat.S_IREAD)
    return checkpoints, row


def test_read_only_files_are_replaced_and_deleted(edited, project):
    checkpoints, row = edited
    assert checkpoints.restore(row.id).skipped == {}
    assert texts(project) == {"f": "one"}
    assert not (project / "f").stat().st_mode & stat.S_IWRITE


@windows
def test_an_open_file_is_skipped_and_named(edited, project):
    checkpoints, row = edited
    with (project / "f").open("rb"):
        assert checkpoints.restore(row.id).skipped == {"f": "in-use"}
    assert texts(project) == {"f": "edited"}


@pytest.fixture
def opened_late(project, monkeypatch):
    """The handles of a program that opens `f` at the last moment before it is replaced."""
    handles, replace = [], system.replace

    def open_first(source, target, *check):
        if os.path.basename(os.fsdecode(target)) == "f":
            handles.append((project / "f").open("rb"))
        replace(source, target, *check)

    monkeypatch.setattr(system, "replace", open_first)
    yield handles
    for handle in handles:
        handle.close()


@windows
def test_a_file_that_is_opened_at_the_last_moment_leaves_nothing_behind(edited, project, opened_late):
    checkpoints, row = edited
    assert checkpoints.restore(row.id).skipped == {"f": "denied"}
    assert texts(project) == {"f": "edited"}
    assert not (project / "f").stat().st_mode & stat.S_IWRITE


@windows
def test_a_file_that_a_scanner_holds_briefly_is_restored(edited, project, opened_late, monkeypatch):
    checkpoints, row = edited
    monkeypatch.setattr(time, "sleep", lambda _seconds: [handle.close() for handle in opened_late])
    assert checkpoints.restore(row.id).skipped == {}
    assert opened_late
    assert texts(project) == {"f": "one"}


def test_the_repository_of_the_current_folder_is_not_the_workspaces(opened, project, tmp_path, monkeypatch):
    write(tmp_path, {"other/.git/HEAD": "ref: refs/heads/elsewhere\n"})
    monkeypatch.chdir(tmp_path / "other")
    assert opened().save().head is None


def test_the_demo_names_every_encoding(project):
    strict = {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "error::EncodingWarning", "PYTHONUTF8": "0"}
    assert "reject" in cli(project, "demo", env=os.environ | strict).stdout


def test_a_pipe_gets_utf_8(project):
    write(project, {"f": "one"})
    cli(project, "save", "-m", "说明 ✓")
    assert "说明 ✓".encode() in cli(project, "list", text=False).stdout


@windows
def test_run_finds_a_cmd_file_and_leaves_its_arguments_alone(project):
    write(project, {"tools/say.cmd": "@echo %*\r\n", "a.py": ""})
    assert cli(project, "run", "--", "tools/say", "*.py", "~", cwd=project).stdout.strip() == "*.py ~"


@windows
def test_install_finds_cmd_files_under_a_path_with_a_space(tmp_path, home):
    programs, calls = tmp_path / "Program Files", tmp_path / "calls"
    write(programs, {"dsh.cmd": f'@echo %*>>"{calls}"\r\n', "pnpm.cmd": "@echo off\r\n"})
    write(home, {".dsh/profiles/web/package.json": "{}"})
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*COMMAND, "install", "--profile", "web"], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"plugin --profile web add link:" in calls.read_bytes()
