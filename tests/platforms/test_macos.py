"""What macOS does around a workspace. Its own flags and calls are played here, from its documentation."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from dsh_tui_checkpoints.base import descriptors, system
from tests.support import captured, commit_all, texts, turn, write


@pytest.mark.parametrize("tracked", [False, True])
def test_finder_does_not_spoil_a_plan(opened, project, tracked):
    write(project, {"f": "one", ".DS_Store": "first"})
    if tracked:
        commit_all(project)
    checkpoints = opened()
    row = checkpoints.save()
    assert (".DS_Store" in captured(checkpoints)) == tracked
    write(project, {"f": "two", ".DS_Store": "second", "new/g": "g"})
    plan = checkpoints.plan(row.id)
    write(project, {".DS_Store": "the third", "new/.DS_Store": "new"})
    checkpoints.apply(plan)
    assert texts(project) == {"f": "one", ".DS_Store": "the third", "new/.DS_Store": "new"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"st_flags": 0x4000_0020}, True),
        ({"st_flags": 0x20}, False),
        ({"st_file_attributes": 0x40_0020}, True),
        ({"st_file_attributes": 0x8_0420}, False),
    ],
    ids=["dataless", "compressed", "recalled on access", "pinned"],
)
def test_a_placeholder_is_known_by_its_flags(fields, expected):
    assert system.is_placeholder(SimpleNamespace(**fields)) == expected


def test_a_placeholder_is_named_and_never_read(opened, project, monkeypatch):
    write(project, {"report": "local", ".gitignore": "private\n"})
    checkpoints = opened()
    row = checkpoints.save()
    write(project, {"report": "in the cloud", "private": "in the cloud"})
    evicted, read = {(project / name).stat().st_ino for name in ("report", "private")}, []
    open_to_read = descriptors.open_to_read
    monkeypatch.setattr(system, "HAS_PLACEHOLDERS", True)
    monkeypatch.setattr(system, "is_placeholder", lambda status: status.st_ino in evicted)
    monkeypatch.setattr(descriptors, "open_to_read", lambda path: read.append(path) or open_to_read(path))
    turn(checkpoints, {"other": "new"})
    assert checkpoints.left_out()["report"] == "placeholder"
    assert checkpoints.restore(row.id).skipped == {"report": "placeholder"}
    assert {os.path.basename(path) for path in read} & {b"report", b"private", b"other"} == {b"other"}
    evicted.clear()
    assert "report" in captured(checkpoints)


def test_a_restore_empties_the_drives_cache_once_before_it_writes(opened, project, monkeypatch):
    write(project, {"f": "one"})
    checkpoints = opened()
    row = checkpoints.save()
    write(project, {"f": "two"})
    events, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append("fsync") or fsync(descriptor))
    monkeypatch.setattr(system, "empty_drive_cache", lambda _path: events.append(texts(project)))
    checkpoints.restore(row.id)
    assert set(events[:-1]) == {"fsync"}
    assert events[-1] == {"f": "two"}


WITH_FEW_DESCRIPTORS = """
import resource, shutil, sys
from pathlib import Path
from dsh_tui_checkpoints import Checkpoints, Settings

resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
root = Path(sys.argv[1])
with Checkpoints(root, watch=False, settings=Settings(rescue_bytes=1000)) as checkpoints:
    first = checkpoints.save()
    with checkpoints.turn("work", session="s"):
        for number in range(300):
            with checkpoints.step("write", "f", [f"src/{number}/f"]):
                (root / f"src/{number}/f").write_bytes(b"edited %d" % number)
        with checkpoints.step("bash", "rm"):
            shutil.rmtree(root / "src")
    assert len(checkpoints.restore(first.id).written) == 300
    checkpoints.gc()
    checkpoints.undo()
    checkpoints.restore(first.id)
    assert set(checkpoints.left_out().values()) == {"ignored"}
"""


@pytest.mark.needs("posix")
def test_everything_works_with_256_open_files(project):
    """More folders, checkpoints and guarded files with no copy than the process may have open."""
    files = {f"src/{n}/f": f"file {n}" for n in range(300)} | {f"data/{n}": "x" * 2000 for n in range(300)}
    write(project, files := files | {".gitignore": "data\n"})
    subprocess.run([sys.executable, "-c", WITH_FEW_DESCRIPTORS, project], check=True)
    assert texts(project) == files
