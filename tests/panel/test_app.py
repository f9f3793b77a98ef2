"""The panel, under Textual's pilot."""

import asyncio

import pytest
from textual import events

from dsh_tui_checkpoints.base.language import speaking
from dsh_tui_checkpoints.panel import double_press
from tests.panel.support import EDITED, TEXT, panel
from tests.support import Agent, state, write


async def test_everything_fits_in_80_by_24(agent, project):
    write(project, {"mine": "by hand\n"})
    async with panel(agent) as user:
        await user.sees("› ▶ now      To review: 3 files +3 −3", "M code.py", "value_2 = 'two'", "o keep all", "? help")
        await user.press("j j j", "What turn 1 changed", "A new.txt", "2 files +3 −2", "since: 2 files +1 −1")
        assert user.text.count("Spell out numbers") == 1 and "and more" not in user.text
        await user.press("j", "Changed since cp2 (before turn 1)", "A mine", "r r restore")
        await user.press("r", "put back code.py", "delete   mine", "edited outside a turn")
        await user.press("escape t", "What turn 1 changed")
        await user.press("question_mark", "Keys", "take out the hunk, file or row")


async def test_only_a_prompt_second_press_restores(agent, project, monkeypatch):
    before = state(project)
    async with panel(agent) as user:
        await user.press("j j r", "Press r again within", "old.txt")
        await user.press("y r escape")
        await user.sees("Press r again", gone=True)
        await user.press("r")
        user.app.post_message(events.Paste("r"))
        await user.sees("Press r again", gone=True)
        monkeypatch.setattr(double_press, "ARMED_SECONDS", 0.5)
        await user.press("r")
        while user.app.state.press.armed:
            await asyncio.sleep(0.02)
        assert state(project) == before
        monkeypatch.setattr(double_press, "ARMED_SECONDS", 60)
        await user.press("r r", "Put back 1 file", "to turn 2: Tidy up", "⟲ safety")
        assert (project / "old.txt").exists()
        await user.press("u u", "before undoing")
        assert state(project) == before


async def test_what_was_shown_is_what_is_done(agent, project):
    async with panel(agent) as user:
        await user.press("G r", "Press r again", "delete new.txt")
        write(project, {"new.txt": "typed just now"})
        await user.press("r", "new.txt changed after the preview")
        agent.begin("Still working")
        await user.press("r", "Still working")
        assert (project / "new.txt").read_text() == "typed just now"


async def test_marked_files_and_hunks(agent, project):
    async with panel(agent) as user:
        await user.press("G enter", "hunk 1 of 2", "'two'")
        await user.press("j j space K K ] ] space", "✓ hunk 2")
        await user.press("r r", "Put back 2 files")
    assert (project / "code.py").read_text() == TEXT.replace("= 2\n", "= 'two'\n")
    assert (project / "old.txt").exists() and (project / "new.txt").exists()


@pytest.mark.parametrize(("choice", "said"), [("m", "Conflict markers go into code.py"), ("l", "Skipped code.py")])
async def test_taking_out_a_turn_that_conflicts(agent, project, choice, said):
    write(project, {"code.py": EDITED.replace("'two'", "'deux'")})
    async with panel(agent) as user:
        await user.press("j j j x x", "In conflict: code.py", "conflicts with an edit outside", "Line 3 is now:")
        assert "value_2 = 'deux'" in user.text and "value_2 = 2" in user.text and (project / "new.txt").exists()
        await user.press(choice, "Press x again", said)
        await user.press("x", "Deleted 1 file", *["Resolve the conflict markers in code.py"] * (choice == "m"))
    assert ("<<<<<<<" in (project / "code.py").read_text()) == (choice == "m")
    assert not (project / "old.txt").exists() and not (project / "new.txt").exists()


async def test_rewinding_needs_a_host(agent, project):
    async with panel(agent) as user:
        await user.press("w", "Only dsh-TUI")
    async with panel(agent, session="s1") as user:
        await user.press("j w w")
        await user.closes()
    assert user.app.return_value.turn == 2 and (project / "old.txt").exists()


async def test_sessions_filter_compare_and_save(agent):
    Agent(agent.checkpoints, "s2").turn({}, "Elsewhere")
    async with panel(agent, session="s1") as user:
        assert "Elsewhere" not in user.text
        await user.press("a", "Elsewhere", "all sessions")
        await user.press("slash o l d full_stop enter", "/old.", "Tidy up")
        await user.sees("Spell out", gone=True)
        await user.press("escape", "Elsewhere")
        await user.press("c G", "What changed from cp1 to cp7", "3 files")
        await user.press("s r r q enter", "Saved cp11: rrq")
        await user.press("g", "◆")


async def test_steps_log_and_blame(agent, project):
    agent.begin("Many steps")
    for number in range(3):
        with agent.tool(command=f"step-{number}"):
            write(project, {"new.txt": f"new\n{number}\n"})
    agent.end()
    async with panel(agent, size=(100, 30)) as user:
        await user.press("j right j j j", "bash: step-0")
        await user.press("k r r", "Put back 1 file")
        assert (project / "new.txt").read_text() == "new\n1\n"
        await user.press("enter", "What a step of turn 3 changed", "M new.txt")
        await user.press("b", "blame", "turn 1 Spell out", "turn 3 Many steps")
        await user.press("L", "log of new.txt")
        assert "Tidy up" not in user.text


async def test_it_follows_the_disk_and_new_turns_without_moving_the_cursor(agent, project):
    async with panel(agent) as user:
        await user.press("j j", "cp5 (before turn 2)")
        write(project, {"fresh": ""})
        await user.sees("A fresh")
        agent.turn({}, "A third")
        await user.sees("A third", "› ◦ turn 2")


@pytest.mark.needs("any name", "modes")
async def test_hostile_text_binary_files_and_modes(agent, project):
    files = {"[locale]/page.tsx": "[bold]x[/]\x1b[2J\n", "\x1b[31m\udcff": b"\xff\n", "z.bin": b"\0"}
    agent.turn(files, "[red]prompt\x1b[0m")
    (project / "code.py").chmod(0o755)
    async with panel(agent) as user:
        await user.press("j t", r"[red]prompt\x1b[0m", "mode 644 → 755")
        await user.press("t enter", "[locale]/page.tsx", r'"\033[31m\377"', r"\xff")
        await user.press("j", r"[bold]x[/]\x1b[2J")
        assert "\x1b" not in user.text
        await user.press("j", "A binary file")


async def test_side_by_side_with_changed_words_and_syntax(agent, monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    async with panel(agent, size=(140, 30), shade="dark") as user:
        await user.press("j j j enter", "'two'")
        line = next(strip for strip in user.strips if "'two'" in strip.text)
        styles = {segment.text.strip(): segment.style for segment in line}
        assert "value_2 = 2" in line.text
        assert styles["two"].color.name == "yellow" and styles["two"].bgcolor != styles["value_2 ="].bgcolor
        await user.press("v plus plus", "value_7 ")


async def test_no_color_and_the_mouse(agent, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with panel(agent) as user:
        await user.pilot.click("#rows", offset=(10, 4))
        await user.sees("› ● turn 1", "M code.py")
        colours = {
            each for strip in user.strips for _, style, _ in strip if style for each in (style.color, style.bgcolor)
        }
        assert not {colour for colour in colours if colour and not colour.is_default}


@pytest.mark.needs("many files")
async def test_a_huge_turn(agent):
    agent.turn({"big.py": "x = 1\n" * 100_000 + "the_end\n"} | {f"many/{number}": "1\n" for number in range(5000)})
    async with panel(agent, size=(100, 30)) as user:
        await user.press("j", "5001 files +105001")
        await user.press("enter", "x = 1")
        await user.press("enter slash t h e underscore enter", "the_end")


async def test_chinese(agent):
    with speaking("zh"):
        async with panel(agent) as user:
            await user.press("j j r", "第 2 轮", "恢复", "txt。")


@pytest.mark.parametrize(("keys", "deleted"), [("jjrjr", False), ("jjjxx", True)])
async def test_keys_that_arrive_in_a_burst_keep_their_order(agent, project, keys, deleted):
    async with panel(agent) as user:
        for key in keys:
            user.app.post_message(events.Key(key, key))
        await user.sees("Put back 1 file. Deleted 1 file" if deleted else "Press r again")
    assert not (project / "old.txt").exists() and (project / "new.txt").exists() != deleted
