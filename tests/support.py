"""Helpers that know nothing of how the product works inside."""

import hashlib
import io
import itertools
import os
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from dsh_tui_checkpoints import CheckpointError
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.host.events import SessionInfo, ToolCall, step_of
from dsh_tui_checkpoints.recording import background
from tests.platforms.limits import IS_WINE

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-P", "-m", "dsh_tui_checkpoints"]


def write(root, files):
    """Text or bytes for a file, None to delete it."""
    for name, content in files.items():
        path = Path(root, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def state(root, skip=()):
    """Every path below `root`, with its mode and its bytes."""
    found, folders = {}, [""]
    while folders:
        folder = folders.pop()
        for name in os.listdir(os.path.join(root, folder)):
            path = os.path.join(root, folder, name)
            mode = os.lstat(path).st_mode
            if name in skip:
                continue
            if stat.S_ISDIR(mode):
                folders.append(f"{folder}{name}/")
            data = os.readlink(os.fsencode(path)) if stat.S_ISLNK(mode) else None
            found[folder + name] = mode, Path(path).read_bytes() if stat.S_ISREG(mode) else data
    return found


def git(folder, *arguments, check=True, input=None):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"]
    done = subprocess.run(["git", *who, "-C", folder, *arguments], capture_output=True, input=input)
    assert not (check and done.returncode), done.stderr + done.stdout
    return done.stdout


def store_of(checkpoints):
    """The store's folder, by the rule in docs/store-format.md."""
    name = hashlib.sha256(os.fsencode(checkpoints.path)).hexdigest()[:24]
    return checkpoints.settings.store_root / "repos" / f"{name}.git"


def fsck(checkpoints):
    git(store_of(checkpoints), "fsck", "--strict", "--full")


def upkeep(checkpoints):
    """The automatic `gc`, in this process."""
    checkpoints._keep_review_current()
    return background.keep_up(checkpoints._store, checkpoints.settings)


def stored(checkpoints, row):
    """The paths that plain git finds in a checkpoint."""
    names = git(store_of(checkpoints), "ls-tree", "-rz", "--name-only", row.hash)
    return set(map(os.fsdecode, names.split(b"\0")[:-1]))


def shown(checkpoints, row, path):
    return git(store_of(checkpoints), "cat-file", "blob", f"{row.hash}:{path}")


def _in_this_process(arguments):
    """Under Wine, starting Python takes far longer than the command does."""
    from dsh_tui_checkpoints.cli import main

    streams = {
        name: io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for name in ("stdin", "stdout", "stderr")
    }
    argv = ["dsh-checkpoints", *map(str, arguments)]
    with mock.patch.multiple(sys, argv=argv, **streams), pytest.raises(SystemExit) as end:
        main()
    said = (streams[name].buffer.getvalue().decode().replace("\r\n", "\n") for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(arguments, end.value.code, *said)


def cli(folder, *arguments, status=0, **options):
    command = [*COMMAND, "-C", folder, *arguments]
    if IS_WINE and not options:
        done = _in_this_process(command[len(COMMAND) :])
    else:
        encoding = "utf-8" if options.get("text", True) else None
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, encoding=encoding, **options)
    assert done.returncode == status, (done.stdout, done.stderr)
    assert "Traceback" not in str(done.stderr)
    return done


@contextmanager
def refused(code, *words):
    with pytest.raises(CheckpointError) as caught:
        yield
    assert caught.value.code == code, caught.value
    assert all(word in str(caught.value) for word in words), caught.value


@contextmanager
def counted_calls(owner, name):
    """Gives a list that collects the arguments of each call of a function or method, which still does its work."""
    calls, original = [], getattr(owner, name)

    def counting(*arguments, **options):
        calls.append(arguments)
        return original(*arguments, **options)

    with mock.patch.object(owner, name, counting):
        yield calls


def eventually(condition, seconds=20, explain=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return result


class Agent:
    """Plays a host's events to the recorder, while it really edits the files."""

    def __init__(self, checkpoints, session="s1", pid=None, **fields):
        self.checkpoints = checkpoints
        self.info = SessionInfo(session, str(checkpoints.path), **fields)
        self.recorder = checkpoints.recorder(self.info.conversation, Process.of(pid or os.getpid()))
        self.cut = self.recorder.open()
        self.turns = 0
        self._calls = itertools.count()

    def begin(self, prompt="prompt"):
        self.turns += 1
        self.recorder.begin_turn(self.turns, seq=10 * self.turns)
        self.recorder.set_prompt(prompt)

    def end(self):
        return self.recorder.end_turn()

    @contextmanager
    def tool(self, name="bash", **arguments):
        call = ToolCall(f"{self.info.id}.{next(self._calls)}", name, arguments or {"command": "make"})
        if step := step_of(call, self.info, self.checkpoints.path):
            self.recorder.begin_step(*step)
        yield
        self.recorder.end_step(call.id)

    def turn(self, files, prompt="prompt"):
        """One turn of one shell command. Gives its last row."""
        self.begin(prompt)
        with self.tool():
            write(self.checkpoints.path, files)
        return self.end()


def version_control(project):
    return {path: found for path, found in state(project).items() if ".git" in path.split("/")}


@contextmanager
def restoring(checkpoints):
    """Save; run the block's first part; restore; run its checks; and see that undo and every `.git` are right."""
    project, row = checkpoints.path, checkpoints.save()
    seen = {}

    def restore():
        seen["before"], seen["git"] = state(project), version_control(project)
        return checkpoints.restore(row.id)

    yield restore
    assert version_control(project) == seen["git"]
    checkpoints.undo()
    assert state(project) == seen["before"]
    fsck(checkpoints)


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "all", "--allow-empty")


def captured(checkpoints):
    return stored(checkpoints, checkpoints.save())


TEXT = "".join(f"this is line {number}\n" for number in range(30))


def edited(*numbers, text=TEXT):
    for number in numbers:
        text = text.replace(f"line {number}\n", f"edit {number}\n")
    return text


def turn(checkpoints, *steps, prompt="prompt", session="s1"):
    """One turn. Each step is the files that a command writes, or `by_hand(files)` between two. Gives its last row."""
    with checkpoints.turn(prompt, session=session):
        for step in steps:
            if callable(step):
                step(checkpoints.path)
            else:
                with checkpoints.step("bash", "make"):
                    write(checkpoints.path, step)
    return checkpoints.history()[0]


def by_hand(files):
    return lambda root: write(root, files)


def texts(root):
    """Each file below `root`, as text."""
    return {path: data.decode() for path, (_mode, data) in state(root, {".git"}).items() if data is not None}


def stored_bytes(checkpoints):
    """Every object in the store, unpacked, and every file of it as it is."""
    folder = store_of(checkpoints)
    files = (path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".sqlite" not in path.name)
    return git(folder, "cat-file", "--batch-all-objects", "--batch") + b"".join(files)


@contextmanager
def running(code, *arguments):
    """A Python program that has printed its first line, and runs until the block ends."""
    command = [sys.executable, "-u", "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()
