"""Reviewing in the panel: keeping, rejecting and commenting on what has the focus."""

import pytest

from tests.panel.support import EDITED, panel
from tests.review.support import unreviewed
from tests.support import Agent, commit_all, state, texts, write

THREE_HUNKS = EDITED.replace("= 16\n", "= 'sixteen'\n")


class TestOpening:
    @pytest.mark.parametrize("size", [(80, 24), (160, 50)])
    async def test_on_now_with_the_list_focused_and_the_first_diff_on_screen(self, agent, size):
        async with panel(agent, size=size) as user:
            await user.sees(
                "━ Checkpoints", "› ▶ now      To review: 3 files +3 −3", "- value_2 = 2", "+ value_2 = 'two'"
            )

    async def test_on_the_newest_turn_if_there_is_nothing_to_review(self, agent):
        agent.checkpoints.keep()
        agent.checkpoints.save("later")
        async with panel(agent) as user:
            await user.sees("now      Nothing to review", "› ● turn 2", "What turn 2 changed")

    async def test_a_commit_empties_the_review_while_it_is_open(self, agent, project):
        async with panel(agent) as user:
            await user.press("enter G o", "To review: 2 files")
            commit_all(project)
            await user.sees("Nothing to review", "has been kept or rejected")


class TestHunks:
    @pytest.mark.parametrize("in_one_burst", [False, True])
    async def test_five_keys_settle_three_hunks(self, agent, project, in_one_burst):
        agent.turn({"code.py": THREE_HUNKS})
        async with panel(agent) as user:
            if in_one_burst:
                user.burst("] o x x o")
            else:
                await user.press("] o x", "Reject 1 line at code.py:17: put back code.py")
                await user.press("x o")
            await user.sees("To review: 2 files", "›@ the whole file", "+ new")
        assert (project / "code.py").read_text() == EDITED
        assert list(unreviewed(agent.checkpoints)) == ["new.txt", "old.txt"]

    async def test_brackets_cross_files_both_ways(self, agent):
        async with panel(agent) as user:
            await user.press("] ]", "›@ hunk 2 of 2")
            await user.press("] ]", "› D old.txt", "›@ the whole file")
            await user.press("]", "This is the last hunk")
            await user.press("[ [", "› M code.py", "›@ hunk 2 of 2")

    async def test_after_the_last_hunk_come_those_that_were_passed_over(self, agent):
        async with panel(agent) as user:
            await user.press("] ] o o o", "To review: 1 file +1 −1", "›@ hunk 1 of 1, line 3")
            await user.press("o", "━ Checkpoints", "Nothing to review")

    async def test_a_keep_and_a_reject_are_taken_back(self, agent, project):
        async with panel(agent) as user:
            await user.press("] o", "Kept 1 line at code.py:3", "+2 −2")
            await user.press("O", "To review again: code.py", "›@ hunk 1 of 2", "O unkeep")
            await user.press("x x", "Put back 1 file", "hunk 1 of 1")
            await user.press("] u", "+ value_2 = 'two'", "what this writes")
            await user.press("u", "› M code.py", "›@ hunk 1 of 2")
        assert (project / "code.py").read_text() == EDITED

    async def test_a_hand_edit_inside_is_marked_and_a_hasty_reject_stops_at_its_warning(self, agent, project):
        write(project, {"code.py": EDITED.replace("'two'", "'deux'")})
        async with panel(agent) as user:
            await user.press("]", "hunk 1 of 2, line 3 · you edited this")
            user.burst("x x")
            await user.sees("This also takes out what you", "Press x again")
        assert "'deux'" in (project / "code.py").read_text()

    async def test_o_after_half_a_reject_only_disarms(self, agent):
        async with panel(agent) as user:
            await user.press("x", "Press x again")
            await user.press("o ]", "›@ hunk 1 of 2", "To review: 3 files")

    @pytest.mark.needs("modes")
    async def test_a_new_mode_is_an_item_of_its_own(self, agent, project):
        agent.begin()
        with agent.tool():
            (project / "code.py").chmod(0o755)
        agent.end()
        async with panel(agent) as user:
            await user.press("] x", "Reject the new mode of code.py")
            await user.press("x", "hunk 1 of 2, line 3")
        assert state(project)["code.py"] == (0o100644, EDITED.encode())


class TestOtherFocuses:
    async def test_files_then_the_whole_row(self, agent, project):
        async with panel(agent) as user:
            await user.press("enter o", "Kept code.py", "› A new.txt")
            await user.press("x x", "Deleted 1 file", "› D old.txt")
            await user.press("escape x", "Reject all that is unreviewed: put back old.txt")
            await user.press("x", "Nothing to review")
        assert texts(project) == {"code.py": EDITED, "old.txt": "old\n"}

    async def test_what_is_marked(self, agent, project):
        async with panel(agent) as user:
            await user.press("] ] space ] space x", "Reject what is marked in 2 files")
            await user.press("x", "Put back 1 file. Deleted 1 file")
        assert texts(project) == {"code.py": EDITED.replace("'thirty'", "30")}

    async def test_a_turns_row_then_the_next(self, agent, project):
        async with panel(agent) as user:
            await user.press("j o", "Kept turn 2", "› ● turn 1", "To review: 2 files")
            await user.press("x x", "[taken out]", "Nothing to review")
            await user.press("u u")
            await user.sees("[taken out]", gone=True)
        assert list(unreviewed(agent.checkpoints)) == ["code.py", "new.txt"]

    async def test_a_hunk_of_an_earlier_turn(self, agent, project):
        async with panel(agent, size=(160, 50)) as user:
            await user.press("j j j ] x", "Take 1 line at code.py:3 out of turn 1")
            await user.press("x", "Put back 1 file", "›@ hunk 2 of 2")
            await user.press("o escape escape", "[partly taken out]", "To review: 2 files")
        assert (project / "code.py").read_text() == EDITED.replace("'two'", "2")

    async def test_a_hunk_of_what_has_changed_since_a_row(self, agent, project):
        async with panel(agent) as user:
            await user.press("G ] x x", "Put back 1 file", "›@ hunk 1 of 1, line 31")
        assert (project / "code.py").read_text() == EDITED.replace("'two'", "2")

    async def test_a_step(self, agent, project):
        agent.begin("Two steps")
        for name in "ab":
            with agent.tool(command=f"make {name}"):
                write(project, {name: name})
        agent.end()
        async with panel(agent) as user:
            await user.press("j", "bash: make a", "bash: make b")
            assert "doubtful" not in user.text
            await user.press("right j o", "Kept a step of turn 3", "›   ·")
            await user.press("x", "Take out a step of turn 3: delete a")
            await user.press("x", "Deleted 1 file")
        assert (project / "b").exists() and unreviewed(agent.checkpoints).keys().isdisjoint("ab")

    async def test_a_turn_whose_steps_are_shown_is_left_with_them(self, agent, project):
        agent.begin("Two steps")
        for name in "ab":
            with agent.tool(command=f"make {name}"):
                write(project, {name: name})
        agent.end()
        async with panel(agent) as user:
            await user.press("j", "bash: make a")
            await user.press("right o", "Kept turn 3", "› ● turn 2")

    async def test_a_marked_run_of_turns(self, agent, project):
        agent.turn({"code.py": THREE_HUNKS})
        write(project, {"mine": "by hand"})
        async with panel(agent, size=(100, 40)) as user:
            await user.press("j space j j space", "What turns 2 to 3 changed", "✓● turn 3", "✓● turn 2")
            await user.press("x", "Take out turns 2 to 3: put back code.py, old.txt")
            await user.press("x", "Put back 2 files")
        assert texts(project) == {"code.py": EDITED, "new.txt": "new\n", "old.txt": "old\n", "mine": "by hand"}


class TestRows:
    async def test_a_turn_that_was_rewound_away_is_marked(self, agent):
        Agent(agent.checkpoints, "s2", parent="s1", inherited=20)
        async with panel(agent, session="s2") as user:
            await user.sees("[rewound] Tidy up")
            assert user.text.count("[rewound]") == 1

    async def test_another_sessions_safety_row_and_changes_stay_out(self, agent):
        Agent(agent.checkpoints, "s2").turn({"theirs": "1\n"})
        async with panel(agent, session="s2") as user:
            await user.press("x x", "⟲ safety")
        async with panel(agent, session="s1") as user:
            assert "safety" not in user.text
            await user.press("a", "⟲ safety")

    async def test_a_run_of_rejects_is_one_row(self, agent):
        async with panel(agent) as user:
            for path in ("code.py", "new.txt", "old.txt"):
                agent.checkpoints.reject([path])
            await user.sees("[3 rejects", "● turn 2")
            await user.press("j right")
            await user.sees("[3 rejects", gone=True)
            assert user.text.count("⟲ safety") == 3

    async def test_a_switches_the_review_to_all_sessions(self, agent):
        Agent(agent.checkpoints, "s2").turn({"theirs": "1\n"})
        async with panel(agent) as user:
            await user.sees("To review: 1 file")
            await user.press("a", "To review: 4 files +4 −3 · all sessions")


class TestComments:
    async def test_two_are_shown_as_one_message_and_handed_over(self, agent):
        async with panel(agent, session="s1") as user:
            await user.press("] c", "Comment on code.py:3")
            await user.types("Use a digit", "✎ Use a digit")
            await user.press("] j j j j c", "Comment on code.py:31 (removed lines)")
            await user.types("[b]Why?", "✎ [b]Why?", "S send 2")
        async with panel(agent, session="s1") as user:
            await user.sees("2 comments")
            await user.press("S", "1. code.py:3", "> value_2 = 'two'", "Use a digit", "> value_30 = 30", "[b]Why?")
            await user.press("escape")
            await user.sees("Enter sends it", gone=True)
            assert not user.app.state.closed
            await user.press("S", "Enter sends it")
            await user.press("enter")
            await user.closes()
        assert [comment.text for comment in user.app.state.comments_to_send] == ["Use a digit", "[b]Why?"]

    async def test_one_is_changed_and_deleted_where_it_was_made(self, agent):
        async with panel(agent) as user:
            await user.press("] c", "Comment on")
            await user.types("one", "✎ one")
            await user.press("c", "An empty one is deleted")
            await user.types(" more", "✎ one more")
            await user.press("c", "An empty one is deleted")
            await user.press("ctrl+u enter")
            await user.sees("✎", gone=True)
            await user.press("S", "There are no comments to send")

    async def test_it_stays_with_its_line_when_the_file_changes(self, agent, project):
        agent.checkpoints.reviewer().comments.add("code.py", 3, [b"value_2 = 'two'\n"], "Here")
        write(project, {"code.py": "first = 1\n" + EDITED})
        async with panel(agent) as user:
            await user.sees("4 + value_2 = 'two' ✎ Here")
