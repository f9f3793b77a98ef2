"""What the tests of the upgrade share: a small history in format 1, and ways to look at its store."""

import json
import shutil
from pathlib import Path

from tests.support import TEXT, edited, git, state, write

ROW_FIELDS = ("id", "kind", "hash", "time", "label", "session", "turn", "late", "recovered", "branch")
WRITTEN = {"a": edited(1, 20), "b": "two\n", "c": "two\n"}


def store():
    """The only store in the test's home folder."""
    (folder,) = Path.home().glob(".dsh/checkpoints/repos/*.git")
    return folder


def stamped_format():
    return json.loads((store() / "checkpoints.json").read_text())["format"]


def fsck():
    git(store(), "fsck", "--strict", "--full")


def rows(program, project):
    """Oldest first, with the fields that every version has."""
    return [{name: row[name] for name in ROW_FIELDS} for row in reversed(program.json(project, "list", "--steps"))]


def texts(project):
    return {path: data.decode() for path, (_mode, data) in state(project).items() if data is not None}


def record_saves(program, project):
    """cp1 to cp3. The last holds `WRITTEN`, which is also what the workspace is left with."""
    for label, files in (
        ("first", {"a": TEXT, "b": "one\n", "c": "one\n"}),
        ("", {"a": edited(1)}),
        ("última 保存", WRITTEN),
    ):
        write(project, files)
        program.run(project, "save", "-m", label)


def record_pending_undo(program, project):
    """As `record_saves`, and then a restore whose undo brings `WRITTEN` back. Gives the rows."""
    record_saves(program, project)
    program.run(project, "restore", "cp1", "--yes")
    return rows(program, project)


class Backup:
    """A copy of some folders. A store is tied to its workspace's path, so two versions must take turns in one place."""

    def __init__(self, place, *folders):
        self._copies = {folder: place / str(number) for number, folder in enumerate(folders)}
        for folder, copy in self._copies.items():
            shutil.copytree(folder, copy, symlinks=True)

    def put_back(self):
        for folder, copy in self._copies.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder, symlinks=True)
