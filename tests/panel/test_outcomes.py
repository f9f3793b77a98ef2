"""What the panel says and does when a plan leaves files out, writes nothing, or fails."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from dsh_tui_checkpoints import CheckpointError
from tests.panel.support import EDITED, TEXT, panel
from tests.support import Agent, eventually, state, write
from tests.testbed.terminal import Terminal

HOLDS_IT_OPEN = "log = open('app.log', 'a')\nwhile True: print('line', file=log, flush=True); time.sleep(0.02)"
REOPENS_IT = "while True:\n with open('app.log', 'a') as log: print('line', file=log)\n time.sleep(0.02)"
IN_USE = "Skipped app.log: a running program is writing it"


@contextmanager
def server(project, script):
    size = (project / "app.log").stat().st_size
    with subprocess.Popen([sys.executable, "-c", f"import time\n{script}"], cwd=project) as process:
        try:
            eventually(lambda: (project / "app.log").stat().st_size > size)
            yield
        finally:
            process.kill()


def overlapping_turn(agent, *, own_file):
    """A turn in which another session's command ran too, so that either may have written the files."""
    project, other = agent.checkpoints.path, Agent(agent.checkpoints, "s2")
    agent.begin("Overlapping")
    other.begin()
    with agent.tool(), other.tool():
        write(project, {"either.txt": "whose is this\n", "or.txt": "and this\n"})
    other.end()
    if own_file:
        with agent.tool():
            write(project, {"own.txt": "own\n"})
    agent.end()


@pytest.mark.parametrize("keys", ["x", "j x", "j enter asterisk x"], ids=["now", "turn", "all marked"])
async def test_optional_items_are_left_out_by_default(agent, project, keys):
    overlapping_turn(agent, own_file=True)
    agent.checkpoints.keep(["code.py", "new.txt", "old.txt"], session="s1")
    async with panel(agent, session="s1") as user:
        await user.sees("doubtful")
        await user.press(keys, "delete own.txt", "Left unless you press p: either.txt, or.txt", "leave    or.txt")
        await user.press("x", "Deleted 1 file")
    assert {"either.txt", "or.txt", "own.txt"} & state(project).keys() == {"either.txt", "or.txt"}


async def test_p_picks_an_optional_item(agent, project):
    overlapping_turn(agent, own_file=False)
    async with panel(agent, session="s1") as user:
        await user.press("j enter x x", "nothing will be written", "Left unless you press p: either.txt.")
        await user.press("p", "Press x again", "delete either.txt")
        await user.press("x", "Deleted 1 file")
    assert (project / "or.txt").exists() and not (project / "either.txt").exists()


async def test_a_plan_that_skips_everything_says_what_and_why(agent, project):
    agent.turn({"app.log": "started\n"})
    async with panel(agent) as user:
        with server(project, HOLDS_IT_OPEN):
            await user.press("j x", "Press x again", "nothing will be written", IN_USE)
            await user.press("x", "Nothing was written. " + IN_USE)
    assert (project / "app.log").read_text().startswith("started\nline\n")


@pytest.mark.parametrize("script", [HOLDS_IT_OPEN, REOPENS_IT], ids=["held open", "reopened"])
async def test_taking_out_a_turn_while_a_program_appends_to_a_log(agent, project, script):
    agent.turn({"app.log": "started\n", "code.py": TEXT})
    with server(project, script):
        async with panel(agent) as user:
            await asyncio.sleep(1)
            await user.press("j x x", "Put back 1 file", IN_USE)
            await user.press("G r", "Restore cp1", "leave    app.log")
    assert (project / "code.py").read_text() == EDITED
    assert (project / "app.log").read_text().startswith("started\nline\n")


async def test_a_slow_list_arrives_though_the_workspace_never_stops_changing(agent, project, monkeypatch):
    agent.turn({"app.log": "started\n"})
    compare = agent.checkpoints.compare
    monkeypatch.setattr(agent.checkpoints, "compare", lambda id: time.sleep(1.5) or compare(id))
    with server(project, HOLDS_IT_OPEN):
        async with panel(agent) as user:
            await user.press("G", "Changed since cp1", "M code.py")


async def test_undo_names_the_last_operation_whichever_safety_row_is_selected(agent, project):
    agent.checkpoints.revert("cp7")
    before = state(project)
    agent.checkpoints.revert("cp4")
    async with panel(agent) as user:
        await user.press("g j j", "› ⟲ safety   cp8")
        await user.press("u", "Press u again", "Undo the revert of turn 1: put back code.py, new.txt")
        await user.press("u", "Put back 2 files")
    assert state(project) == before


def interrupt_restore(checkpoints, monkeypatch):
    """The disk fills up at the restore's first write to the workspace."""
    replace = os.replace

    def failing(source, target, **options):
        if os.fsdecode(target).endswith("code.py"):
            raise OSError(28, "No space left on device")
        replace(source, target, **options)

    with monkeypatch.context() as patch, pytest.raises(CheckpointError):
        patch.setattr(os, "replace", failing)
        checkpoints.restore("cp1", ["code.py"])


def interrupt_bisect(checkpoints, _monkeypatch):
    """Its process dies during a trial, and the user then puts the files back."""
    code = "import os, sys, dsh_tui_checkpoints as d; d.Checkpoints(sys.argv[1]).bisect(lambda row: os._exit(0))"
    subprocess.run([sys.executable, "-c", code, checkpoints.path], check=True)
    (checkpoints.path / "old.txt").unlink(missing_ok=True)
    write(checkpoints.path, {"code.py": EDITED, "new.txt": "new\n"})


@pytest.mark.parametrize("interrupt", [interrupt_restore, interrupt_bisect])
async def test_undo_clears_an_interruption_that_left_nothing_to_write(agent, project, monkeypatch, interrupt):
    before = state(project)
    interrupt(agent.checkpoints, monkeypatch)
    assert agent.checkpoints.interrupted() and state(project) == before
    async with panel(agent) as user:
        await user.press("g", "[interrupted]")
        await user.press("u", "Press u again", "no file has to change")
        await user.press("u", "no longer counts as interrupted")
        await user.sees("[interrupted]", gone=True)
    assert agent.checkpoints.interrupted() is None and state(project) == before


@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("history", "R"),
        ("compare", "G"),
        ("blame", "b"),
        ("reviewer", "o"),
        ("check", "r"),
        ("apply", "r r"),
        ("save", "s enter"),
        ("fingerprint", ""),
    ],
)
async def test_an_unexpected_failure_is_explained_and_the_panel_goes_on(agent, monkeypatch, method, keys):
    async with panel(agent) as user:
        await user.press("j j", "Changed since cp5", "D old.txt")
        with monkeypatch.context() as patch:
            patch.setattr(agent.checkpoints, method, lambda *_given, **_options: 1 / 0)
            await user.press(keys, "Unexpected ZeroDivisionError")
        await user.press("R question_mark", "Keys")


def test_a_failure_while_drawing_exits_with_one_sentence(agent, project):
    code = (
        "from dsh_tui_checkpoints import Checkpoints; from dsh_tui_checkpoints.panel import app, diff\n"
        "diff.Diff.draw = lambda *given: 1 / 0\n"
        "app.Panel(Checkpoints()).run()"
    )
    terminal = Terminal([sys.executable, "-c", code], project, dict(os.environ))
    try:
        terminal.exit_status()
        assert "Unexpected ZeroDivisionError" in terminal.text and "division by zero" not in terminal.text
    finally:
        terminal.close()


async def test_a_file_with_too_many_lines_gets_words(agent):
    agent.turn({"a.csv": "1\n" * 1_000_001})
    agent.turn({"a.csv": "2\n" * 1_000_001})
    async with panel(agent) as user:
        await user.press("j enter", "Too large to show, though it restores")
        await user.press("b", "too many to compare")


async def test_a_rescued_file_is_listed_without_its_content_and_comes_back(opened, project):
    write(project, {".gitignore": ".env\n", ".env": "KEY=hunter2\n"})
    agent = Agent(opened(watch=True))
    agent.begin("Clean up")
    with agent.tool():
        (project / ".env").unlink()
    agent.end()
    async with panel(agent, session="s1", size=(160, 30)) as user:
        await user.press("", ".env", "rescued", "there are no lines to show")
        await user.press("x", "Take out turn 1: put back .env")
        await user.press("x", "Put back 1 file")
        assert (project / ".env").read_text() == "KEY=hunter2\n"
        await user.press("home j t", "revert of turn 1", "there are no lines to show")
        assert "hunter2" not in user.text
