"""What Windows does differently: it keeps open and read-only files in place, and has code pages and `.cmd` files."""

import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.files import remove_tree
from tests.support import (
    COMMAND,
    cli,
    commit_all,
    fsck,
    git,
    refused,
    running,
    state,
    store_of,
    stored_bytes,
    texts,
    write,
)

windows = pytest.mark.skipif(sys.platform != "win32", reason="This needs Windows, or Wine and `make test-windows`.")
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
    os.chmod(project / "f", stat.S_IREAD | stat.S_IWRITE)  # `Path.chmod` opens the file, which Wine refuses.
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
def scanner(project, monkeypatch):
    """The handles of a program that opens each of the workspace's files just before it is replaced or deleted."""
    handles = []

    def open_first(change, target_index):
        def changed(*arguments):
            target = Path(os.fsdecode(arguments[target_index]))
            if target.name in ("f", "new"):
                handles.append(target.open("rb"))
            change(*arguments)

        return changed

    monkeypatch.setattr(system, "replace", open_first(system.replace, 1))
    monkeypatch.setattr(system, "unlink", open_first(system.unlink, 0))
    yield handles
    close_all(handles)


def close_all(handles):
    for handle in handles:
        handle.close()


@windows
def test_a_file_that_is_opened_at_the_last_moment_leaves_nothing_behind(edited, project, scanner):
    checkpoints, row = edited
    assert checkpoints.restore(row.id).skipped == {"f": "denied", "new": "denied"}
    assert texts(project) == {"f": "edited", "new": "new"}
    assert not any(path.stat().st_mode & stat.S_IWRITE for path in project.iterdir())


@windows
@pytest.mark.parametrize("during_the_plan", [False, True])
def test_files_that_a_scanner_holds_briefly_are_restored(edited, project, scanner, monkeypatch, during_the_plan):
    checkpoints, row = edited
    if during_the_plan:
        scanner.extend(path.open("rb") for path in project.iterdir())
    monkeypatch.setattr(time, "sleep", lambda _seconds: close_all(scanner))
    assert checkpoints.restore(row.id).skipped == {}
    assert len(scanner) == (4 if during_the_plan else 2)
    assert texts(project) == {"f": "one"}


@windows
def test_the_guard_keeps_no_call_from_deleting_a_file(opened, project):
    """Elsewhere a file beyond the budget is held open, which here would make the call fail."""
    write(project, {".gitignore": ".env\n*.db\n", ".env": "secret", "big.db": "x" * 300_000})
    commit_all(project)
    checkpoints, whole = opened(rescue_bytes=200_000), state(project, {"big.db"})
    with checkpoints.turn("prompt"), checkpoints.step("bash", "rm"):
        remove_tree(project)
    assert checkpoints.revert(checkpoints.history()[0].id).skipped == {"big.db": "over-budget"}
    assert state(project) == whole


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
