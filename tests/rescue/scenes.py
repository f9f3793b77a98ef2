"""A project with every kind of guarded path, and the ways in which a turn can run in it."""

import io
import itertools
import os
import subprocess
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.cli.commands import cli
from dsh_tui_checkpoints.presenting import messages, rescue_words
from tests.platforms.limits import IS_WINE, has
from tests.support import Agent, commit_all, git, store_of, write

SECRET = "KEY=correct-horse-battery-staple\n"
IGNORED = ".env\n/data/\n*.db\n*.db-*\ndist\n*.log\n*.link\n"
_sessions = itertools.count()


def furnish(project):
    write(project, {".gitignore": IGNORED, "a.txt": "one\n", ".env": SECRET, "dev.db": "rows\n"})
    write(project, {"data/raw/a.csv": "1,2\n", "data/run.sh": "true\n"})
    (project / "data/empty").mkdir(0o750)
    if has("symlinks"):
        (project / "data/latest").symlink_to("raw/a.csv")
    (project / "data/run.sh").chmod(0o751)
    (project / ".env").chmod(0o600)
    commit_all(project)


def shell(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(checkpoints, *scripts, way="steps"):
    """One turn, with one call for each script. Gives its last row."""
    if way == "host":
        agent = Agent(checkpoints, f"session-{next(_sessions)}")
        agent.begin()
        for script in scripts:
            with agent.tool(command=script):
                shell(checkpoints.path, script)
        return agent.end()
    with checkpoints.turn("prompt"):
        for script in scripts:
            if way == "block":
                shell(checkpoints.path, script)
            else:
                with checkpoints.step("bash", "command"):
                    shell(checkpoints.path, script)
    return checkpoints.history()[0]


def before(row):
    return f"cp{row.turn_start}"


class Said(NamedTuple):
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


def command(folder, *arguments, status=0):
    """The command line, run in this process, which is many times faster than starting another."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _each in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            cli.main(["-C", str(folder), *map(str, arguments)])
        except SystemExit as end:
            code = end.code
    said = Said(*(stream.buffer.getvalue().decode().replace(os.linesep, "\n") for stream in (out, err)))
    assert code == status, said
    return said


def status_line(checkpoints, row):
    return messages.turn_status(row, checkpoints.turn_changes(row.id))


def listen(notices):
    """An `on_rescue` that collects the notices that a user would see."""
    return lambda first, changes: notices.extend(filter(None, [rescue_words.notice(changes, first.id)]))


def by_path(changes):
    return {change.path: change for change in changes}


def holders(checkpoints, text=SECRET):
    """Where a text is found in the home folder, which has the store and the log.

    The answers are `rescued`, `objects`, or the name of any other file.
    """
    found, wanted = set(), text.strip().encode()
    if wanted in git(store_of(checkpoints), "cat-file", "--batch-all-objects", "--batch"):
        found.add("objects")
    # Another process does the reading, since closing a file here would drop this one's locks on the catalog.
    search = subprocess.run(["grep", "-rlF", wanted, Path.home()], capture_output=True)
    assert search.returncode in (0, 1), search.stderr
    # Wine shows Linux a deleted file, such as the guard's spool, for as long as it is open.
    paths = [path for path in search.stdout.decode().splitlines() if not (IS_WINE and "/guards/tmp" in path)]
    return found | {"rescued" if "/rescued/" in path else path for path in paths}


def age(checkpoints, days):
    """Make all that is rescued so many days old."""
    then = time.time() - days * 24 * 3600
    for path in (store_of(checkpoints) / "rescued").rglob("*"):
        os.utime(path, (then, then))
