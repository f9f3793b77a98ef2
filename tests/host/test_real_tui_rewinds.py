"""Rewinding the conversation in the real dsh-TUI, and what then becomes of the files."""

import re

import pytest

from tests.host.tui import (
    CLEAR_PROMPT,
    ENTER,
    UP,
    choose,
    last_request,
    rewind,
    rewind_in_panel,
    wait_for_files,
)
from tests.support import TEXT, edited, eventually, write
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


def test_the_panel_rewinds_to_a_cleared_turn_and_gives_its_prompt_back(tui, project, tmp_path):
    with tui.install().started(project) as screen:
        screen.turn(1, "run: echo 1 > first")
        screen.press("\x1b[200~run: echo 2 > second\necho 二 >> second\x1b[201~")
        screen.turn(2, "")
        screen.submit("/clear")
        screen.wait_for("Session cleared")
        screen.turn(3, "run: echo 3 > third")

        rewind_in_panel(screen, 2)
        wait_for_files(project, {"first": "1\n"}, screen)
        screen.wait_for("echo 二 >> second")
        screen.turn(2, "; echo edited >> second")
        wait_for_files(project, {"first": "1\n", "second": "2\n二\nedited\n"}, screen)
    sent = last_request(tmp_path)
    assert "echo 1 > first" in sent and "third" not in sent and sent.count("run: echo 2 > second") == 1


def test_a_goal_round_has_a_label_and_can_be_rewound(tui, project, tmp_path, recorded):
    tui.repairs += ({"id": "tool-goal", "disabled": False},)
    with tui.install().started(project) as screen:
        screen.turn(2, tool("create_goal", objective="run: echo goal > round", max_goal_rounds=1))
        screen.turn(3, "run: echo 3 > third")
        assert [row.label for row in recorded.history() if row.turn == 2] == ["(goal round)"] * 2

        rewind_in_panel(screen, 2)
        wait_for_files(project, {}, screen)
        screen.turn(2, "run: echo again > after")
    sent = last_request(tmp_path)
    assert "<goal_round>" not in sent and "third" not in sent


def test_the_tree_can_cut_a_turn_at_a_call(tui, project, tmp_path):
    prompt = steps(tmp_path / "steps", "run: echo 1 > kept", "run: echo 2 >> kept; touch dropped")
    with tui.install().started(project) as screen:
        screen.turn(1, prompt)
        screen.turn(2, "run: echo 3 > later")
        write(project, {"mine": "by hand"})
        screen.submit("/tree")
        screen.wait_for("> kept")
        screen.press(*[UP] * 5, ENTER)
        screen.wait_for("Fork here")
        screen.press(ENTER)
        screen.wait_for("Enter to confirm")
        screen.press(ENTER)
        screen.wait_for("to that step? 4 files would change")
        choose(screen, "Take out only")
        wait_for_files(project, {"kept": "1\n", "mine": "by hand"}, screen)


def test_a_fork_that_is_resumed_later_has_the_turns_it_copied(tui, project, recorded):
    with tui.install().started(project) as screen:
        screen.turn(1, "run: echo 1 > first")
        screen.turn(2, "run: echo 2 > second")
        screen.submit("/fork")
        fork = eventually(lambda: re.search(r"Forked \((\S+)\)", screen.text), explain=lambda: screen.text)[1]
        screen.turn(3, "run: echo 3 > third")
    with tui.started(project, "--resume", fork) as screen:
        screen.submit("/checkpoints list")
        screen.wait_for("● turn 2")
        assert [turn.first.turn for turn in recorded.turns(fork)] == [1, 2] and "Keep files" not in screen.text
        rewind(screen)
        screen.wait_for("before turn 2?")
        choose(screen, "Restore files")
        wait_for_files(project, {"first": "1\n"}, screen)


def test_a_rewind_to_the_first_prompt_can_be_asked_about_again(tui, project):
    with tui.install().started(project) as screen:
        screen.turn(1, "run: echo 1 > first")
        rewind(screen)
        screen.wait_for("before turn 1?")
        choose(screen, "Keep files")
        screen.submit("/checkpoints back")
        choose(screen, "Restore files")
        wait_for_files(project, {}, screen)
        screen.submit("/checkpoints back")
        screen.wait_for("The files match the conversation already.")
        screen.turn(1, "run: true")
        screen.submit("/checkpoints back")
        screen.wait_for("only after a rewind or /new")


class TestForksThatNameNoParent:
    def test_a_rewind_is_recognised_through_several_generations(self, tui, project):
        with tui.add_plugin("newer-host").install().started(project) as screen:
            for number in (1, 2, 3):
                screen.turn(number, f"run: touch {number}")
            rewind(screen)
            choose(screen, "Restore files")
            wait_for_files(project, {"1": "", "2": ""}, screen)
            screen.turn(3, "run: touch other")
            rewind(screen, back=2)
            screen.wait_for("before turn 2?")
            choose(screen, "Restore files")
            wait_for_files(project, {"1": ""}, screen)

    def test_a_rewind_to_the_first_prompt_says_how_to_take_the_files_back(self, tui, project):
        with tui.add_plugin("newer-host").install().started(project) as screen:
            screen.turn(1, "run: touch first")
            rewind(screen)
            screen.wait_for("/checkpoints back takes them back")
            screen.press(CLEAR_PROMPT)
            screen.submit("/checkpoints back")
            choose(screen, "Restore files")
            wait_for_files(project, {}, screen)

            screen.turn(1, "run: touch second")
            rewind_in_panel(screen, 1)
            wait_for_files(project, {}, screen)
            assert "/checkpoints back takes" not in screen.text


def test_taking_out_only_the_agents_changes_keeps_hand_edits(tui, project):
    write(project, {"f": TEXT, "contested": "0\n"})
    with tui.install().started(project, size=(80, 24)) as screen:
        screen.turn(1, "run: sed -i 's/line 2$/edit 2/' f")
        screen.turn(2, "run: sed -i 's/line 8$/edit 8/' f; echo agent > contested")
        write(project, {"f": edited(2, 8, 14), "mine": "by hand", "contested": "by hand\n"})
        screen.turn(3, "run: sed -i 's/line 20$/edit 20/' f; touch made")
        rewind(screen, back=2)
        screen.wait_for("and so does all of contested · Changes f")
        choose(screen, "Take out only")
        wait_for_files(project, {"f": edited(2, 14), "mine": "by hand", "contested": "by hand\n"}, screen)
        screen.wait_for("Put back 1 file. Deleted 1 file.")
        rewind(screen)
        choose(screen, "Keep files")
        screen.wait_until_gone("Put back 1 file.")
