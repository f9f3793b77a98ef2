"""A command loads only what it uses, since loading is most of the time that it takes."""

import subprocess
import sys

from dsh_tui_checkpoints.store.catalog import Catalog
from tests.support import cli, counted_calls, turn

PROGRAM = """
import atexit, sys
from dsh_tui_checkpoints.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def loaded(project, *arguments):
    """The libraries, and our packages and modules, without our own package's name."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", PROGRAM, *arguments], cwd=project, capture_output=True, check=True
    )
    assert done.stdout
    return {name.removeprefix("dsh_tui_checkpoints.") for name in done.stderr.decode().split()}


def test_help_loads_no_subcommand_and_no_store(project):
    modules = loaded(project, "--help")
    assert "cli.commands" in modules
    assert not modules & {"cli.root", "presenting", "store", "msgspec", "sqlite3"}


def test_list_loads_only_the_store(opened, project):
    checkpoints = opened()
    turn(checkpoints, {"a": "1"})
    checkpoints.revert("last")
    modules = loaded(project, "list")
    assert "store.catalog" in modules
    assert not modules & {"checkpoints", "history", "restore", "review", "rescue", "workspace.scan", "pygit2", "psutil"}


def test_status_and_save_load_no_libgit2_and_no_panel(opened, project):
    turn(opened(), {"a": "1"})
    for command in ("status", "save"):
        assert not loaded(project, command) & {"pygit2", "rich", "textual", "cli.showing"}


def test_the_newest_rows_are_listed_alike_without_the_older_operations(opened, project):
    checkpoints = opened()
    for number in range(3):
        turn(checkpoints, {"a": str(number)})
        checkpoints.revert("last")
    checkpoints.undo()
    lines = cli(project, "list", "--steps").stdout.splitlines()
    for count in (2, 5, 6):
        assert cli(project, "list", "--steps", "-n", str(count)).stdout.splitlines() == lines[:count]
    with counted_calls(Catalog, "rows") as loads:
        assert len(checkpoints.history(limit=2)) == 2
    assert not loads
