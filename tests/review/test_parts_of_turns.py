"""Keeping and taking out a turn, a step, a run of turns, or some of their hunks."""

import pytest

from dsh_tui_checkpoints.checkpoints import NAME_AND_MODE
from tests.review.support import change_line, hunk, unreviewed
from tests.support import TEXT, edited, refused, texts, turn, write


def keep_all_of(checkpoints, work):
    return checkpoints.reviewer().keep(work.changes().picks(), work)


class TestKeep:
    def test_an_earlier_turn_leaves_what_a_later_one_made_of_its_lines(self, checkpoints, project):
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        keep_all_of(checkpoints, checkpoints.turn_of("t1"))
        assert unreviewed(checkpoints) == {"f": ["this is again\n"]}
        checkpoints.reject()
        assert texts(project) == {"f": edited(2, 20)}

    def test_a_later_turn_leaves_the_earlier_ones_lines_beside_its_own(self, checkpoints):
        turn(checkpoints, {"f": edited(2, 3, 20)})
        keep_all_of(checkpoints, checkpoints.turn_of("t2"))
        assert unreviewed(checkpoints) == {"f": ["this is edit 2\n", "this is edit 20\n"]}

    @pytest.mark.parametrize("before", ["revert", "supersede"])
    def test_a_turn_with_nothing_left_to_review_changes_nothing(self, checkpoints, project, before):
        if before == "revert":
            checkpoints.revert("t1")
        else:
            turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
            checkpoints.keep()
        turn(checkpoints, change_line(project, "line 3\n", "third\n"))
        assert keep_all_of(checkpoints, checkpoints.turn_of("t1")).paths == []
        assert unreviewed(checkpoints) == {"f": ["this is third\n"]}

    def test_the_turn_that_added_a_file_but_not_the_one_that_went_on_with_it(self, checkpoints):
        turn(checkpoints, {"g": "one\n"})
        turn(checkpoints, {"g": "one\ntwo\n"})
        assert keep_all_of(checkpoints, checkpoints.turn_of("t3")).paths == []
        keep_all_of(checkpoints, checkpoints.turn_of("t2"))
        assert unreviewed(checkpoints)["g"] == ["two\n"]

    def test_a_hunk_of_a_turn_says_whether_it_is_unreviewed(self, checkpoints):
        work, reviewer = checkpoints.turn_of("t1"), checkpoints.reviewer()
        picks = [hunk(work.changes(), text) for text in ("edit 2\n", "edit 20")]
        reviewer.keep(picks[:1], work)
        assert reviewer.are_unreviewed(picks, work) == [False, True]


class TestTakeOut:
    def test_one_hunk_of_an_earlier_turn(self, checkpoints, project):
        turn(checkpoints, {"f": "first\n" + edited(2, 20), "g": "new"})
        work = checkpoints.turn_of("t1")
        checkpoints.apply(checkpoints.plan_take_out(work, [hunk(work.changes(), "edit 20")]))
        assert texts(project) == {"f": "first\n" + edited(2), "g": "new"}
        assert checkpoints.operations()[-1].is_partial

    def test_a_hunk_beside_one_that_conflicts(self, checkpoints, project):
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        work = checkpoints.turn_of("t1")
        (conflict,) = checkpoints.plan_take_out(work).changes
        assert (conflict.turns, conflict.clashes) == ((2,), ((3, b"this is again\n", b"this is line 2\n"),))
        assert not checkpoints.plan_take_out(work, [hunk(work.changes(), "edit 20")]).conflicts

    @pytest.mark.parametrize("part", ["name", "lines"])
    def test_the_name_or_the_lines_of_a_moved_file(self, checkpoints, project, part):
        turn(checkpoints, {"f": None, "d/g": edited(2, 20, 10)})
        changes = (work := checkpoints.turn_of("t2")).changes()
        pick = changes.pick(changes.files[0], [NAME_AND_MODE]) if part == "name" else hunk(changes, "edit 10", "d/g")
        checkpoints.apply(checkpoints.plan_take_out(work, [pick]))
        assert texts(project) == ({"f": edited(2, 20, 10)} if part == "name" else {"d/g": edited(2, 20)})

    def test_one_step(self, checkpoints, project):
        turn(checkpoints, {"a": "1"}, {"f": edited(2, 20, 10), "b": "2"}, {"f": edited(2, 20, 10, 27)})
        whole = checkpoints.turn_of("t2")
        step = whole.step_ending_at(whole.steps()[1][0])
        assert [change.path for change in step.changes().files] == ["b", "f"]
        checkpoints.apply(checkpoints.plan_take_out(step))
        assert texts(project) == {"a": "1", "f": edited(2, 20, 27)}

    def test_a_run_of_turns_keeps_hand_edits_and_other_sessions(self, checkpoints, project):
        write(project, {"f": edited(2, 20, 10)})
        turn(checkpoints, {"theirs": "1"}, session="s2")
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        last = turn(checkpoints, {"g": "new"})
        checkpoints.apply(checkpoints.plan_revert("cp1", through=last.id))
        assert texts(project) == {"f": edited(10), "theirs": "1"}
        operation = checkpoints.operations()[-1]
        assert (len(operation.turns), operation.is_partial) == (3, False)

    def test_a_run_across_conversations_is_refused(self, checkpoints):
        other = turn(checkpoints, {"f": TEXT}, session="s2")
        with refused("bad-request", "not turns of one conversation"):
            checkpoints.plan_revert("cp1", through=other.id)
