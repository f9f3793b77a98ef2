"""A key acts on what is on screen, and no filter hides a row without the user seeing why."""

import asyncio
import threading

import pytest

from dsh_tui_checkpoints.panel import double_press
from tests.panel.support import EDITED, TEXT, panel
from tests.support import Agent, state, write


@pytest.fixture
def plans_allowed(agent, monkeypatch):
    """While this is cleared, a restore's plan takes as long as it would in a huge workspace."""
    allowed, plan = threading.Event(), agent.checkpoints.plan
    monkeypatch.setattr(agent.checkpoints, "plan", lambda *given: allowed.wait(20) and plan(*given))
    allowed.set()
    yield allowed
    allowed.set()


async def test_a_log_ends_when_it_would_hide_the_row_that_a_write_made(agent, project):
    async with panel(agent) as user:
        await user.press("j j j enter", "What turn 1 changed")
        await user.press("L", "log of code.py", "Only the rows that changed code.py are listed")
        await user.press("r r", "Put back 1 file", "⟲ safety", "The filter is off, since it would hide cp8")
        assert "log of" not in user.text and (project / "old.txt").exists()


async def test_a_text_filter_ends_when_it_would_hide_a_saved_row(agent):
    async with panel(agent) as user:
        await user.press("slash T i d y enter", "/Tidy")
        await user.press("s o k enter", "Saved cp8: ok", "◆", "The filter is off")


async def test_a_log_ends_when_its_file_is_forgotten(agent):
    async with panel(agent) as user:
        await user.press("j", "What turn 2 changed")
        await user.press("L", "log of old.txt")
        agent.checkpoints.forget("old.txt")
        await user.sees("No checkpoint holds a change to old.txt", "Spell out")
        assert "log of" not in user.text


async def test_a_log_says_whose_rows_it_lists_and_leaves_the_list_as_it_was(agent):
    Agent(agent.checkpoints, "s2").turn({"code.py": TEXT}, "Elsewhere")
    async with panel(agent, session="s1") as user:
        await user.press("j j j", "M code.py")
        await user.press("L", "all sessions · log of code.py", "Elsewhere")
        await user.press("a", "this session · log of code.py")
        assert "Elsewhere" not in user.text
        await user.press("escape", "Tidy up", "this session", "What turn")


async def test_a_log_lists_restores_reverts_and_undos_with_what_they_wrote(agent):
    agent.checkpoints.revert("cp4")
    agent.checkpoints.undo()
    agent.checkpoints.restore("cp1", ["code.py"])
    async with panel(agent, size=(100, 30)) as user:
        await user.press("g j", "M code.py")
        await user.press("L", "log of code.py", "before restoring cp1", "before undoing", "before reverting", "Spell")
        assert user.text.count("⟲ safety") == 3
        await user.press("g j j", "What the revert of turn 1 wrote", "M code.py", "D new.txt")
        await user.press("enter", "'two'")


async def test_a_second_press_does_not_wait_long_for_a_plan_that_nobody_saw(agent, project, plans_allowed, monkeypatch):
    before = state(project)
    async with panel(agent) as user:
        plans_allowed.clear()
        monkeypatch.setattr(double_press, "ARMED_SECONDS", 0.3)
        user.burst("G r r")
        await asyncio.sleep(0.8)
        monkeypatch.setattr(double_press, "ARMED_SECONDS", 60)
        plans_allowed.set()
        await user.sees("Press r again within", "delete new.txt")
        assert state(project) == before
        await user.press("r", "Put back 2 files. Deleted 1 file")


async def test_a_change_after_the_first_press_does_not_replace_the_plan_on_screen(agent, project):
    async with panel(agent) as user:
        await user.press("G r", "Press r again")
        write(project, {"unseen.txt": "mine\n"})
        user.app.state.refresh()
        await user.press("r", "Put back ")
    assert (project / "unseen.txt").exists() and (project / "code.py").read_text() == TEXT


@pytest.fixture
def comparing_allowed(agent, monkeypatch):
    allowed, compare = threading.Event(), agent.checkpoints.compare
    monkeypatch.setattr(agent.checkpoints, "compare", lambda *given: allowed.wait(20) and compare(*given))
    yield allowed
    allowed.set()


async def test_a_mark_waits_for_a_loading_list_and_so_do_the_keys_after_it(agent, project, comparing_allowed):
    async with panel(agent) as user:
        user.burst("G enter space r r")
        await asyncio.sleep(0.3)
        comparing_allowed.set()
        await user.sees("Put back 1 file.")
    assert (project / "code.py").read_text() == TEXT and (project / "new.txt").exists()


async def test_keys_that_have_waited_too_long_are_dropped(agent, project, comparing_allowed, monkeypatch):
    before = state(project)
    monkeypatch.setattr(double_press, "ARMED_SECONDS", 0.2)
    async with panel(agent) as user:
        user.burst("G enter space r r")
        await user.sees("Some keys were ignored")
        comparing_allowed.set()
        await user.sees("M code.py")
    assert state(project) == before


async def test_a_key_that_is_held_down_writes_once(agent, project):
    async with panel(agent) as user:
        await user.press("]", "›@ hunk 1 of 2")
        user.burst("x x x x x x o")
        await user.sees("Put back 1 file", "To review: 3 files +2 −2")
    assert (project / "code.py").read_text() == EDITED.replace("'two'", "2")


async def test_marks_that_a_refresh_takes_off_do_not_restore_everything(agent, project):
    async with panel(agent) as user:
        await user.press("G enter enter", "hunk 1 of 2")
        await user.press("space", "✓ hunk 1")
        write(project, {"code.py": EDITED + "mine = 1\n"})
        before = state(project)
        await user.sees("hunk 1 of 3")
        await user.press("r", "the marks no longer apply")
    assert state(project) == before


async def test_nothing_is_taken_out_of_a_comparison(agent, project):
    async with panel(agent) as user:
        await user.press("G", "3 files")
        await user.press("c g j", "What changed from cp1 to cp7")
        await user.press("asterisk", "✓M code.py", "✓D old.txt")
        await user.press("x", "No turn made these changes")
    assert not (project / "old.txt").exists()


async def test_an_undo_shows_no_marks_since_it_ignores_them(agent):
    agent.checkpoints.restore("cp1")
    async with panel(agent) as user:
        await user.sees("What turn 2 changed")
        await user.press("j j", "M code.py")
        await user.press("enter space", "✓  M code.py")
        await user.press("u", "Press u again", "delete old.txt")
        assert "✓" not in user.text
        await user.press("escape", "✓  M code.py")


async def test_a_step_that_ended_at_another_sessions_row_takes_out_its_own_turn(agent, project):
    other = Agent(agent.checkpoints, "s2")
    agent.begin("Mine")
    with agent.tool("write", file_path=str(project / "mine.txt")):
        write(project, {"mine.txt": "mine\n"})
        other.begin("Theirs")
    with other.tool("write", file_path=str(project / "theirs.txt")):
        write(project, {"theirs.txt": "theirs\n"})
    other.end()
    agent.end()
    async with panel(agent, session="s1") as user:
        await user.press("j right", "write: ")
        await user.press("j x x", "Deleted 1 file")
    assert (project / "theirs.txt").exists() and not (project / "mine.txt").exists()
