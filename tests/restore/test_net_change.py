"""A revert takes out a turn's net change: not the states that it passed through, and nobody else's work."""

import subprocess

import pytest

from tests.support import TEXT, by_hand, cli, commit_all, edited, refused, state, texts, turn, write

LOGGED = TEXT.replace("line 5\n", "line 5\nlog()\n")


@pytest.fixture(autouse=True)
def files(project):
    write(project, {"f": TEXT})


class TestStatesThatTheTurnPassedThrough:
    def test_a_file_that_it_made_and_deleted(self, checkpoints, project):
        row = turn(checkpoints, {"notes.md": "plan"}, {"notes.md": None, "f": edited(1)})
        write(project, {"notes.md": "plan"})
        assert checkpoints.revert(row.id).written == ["f"]
        assert texts(project) == {"f": TEXT, "notes.md": "plan"}

    def test_a_line_that_it_added_and_removed(self, checkpoints, project):
        row = turn(checkpoints, {"f": LOGGED}, {"f": edited(20)})
        write(project, {"f": edited(20, text=LOGGED)})
        checkpoints.revert(row.id)
        assert texts(project) == {"f": LOGGED}

    def test_a_file_that_it_deleted_and_made_again(self, checkpoints, project):
        row = turn(checkpoints, {"f": None}, {"f": TEXT, "g": ""})
        write(project, {"f": None})
        checkpoints.revert(row.id)
        assert texts(project) == {}

    def test_a_move_there_and_back(self, checkpoints, project):
        row = turn(checkpoints, {"f": None, "g": TEXT}, {"g": None, "f": edited(3)})
        write(project, {"g": TEXT})
        checkpoints.revert(row.id)
        assert texts(project) == {"f": TEXT, "g": TEXT}

    def test_stash_and_pop(self, checkpoints, project):
        commit_all(project)
        write(project, {"f": edited(3)})
        with checkpoints.turn("try the tests on HEAD") as first:
            for command in ("stash", "stash pop"):
                with checkpoints.step("bash", command):
                    who = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
                    subprocess.run(["git", *who, *command.split(), "-q"], cwd=project, check=True)
        write(project, {"f": edited(3, 4)})
        for changes in (checkpoints.plan_revert(first.id).changes, checkpoints.turn_changes(first.id)):
            assert [(change.path, change.is_written) for change in changes] == [(".git", False)]
        assert checkpoints.revert(first.id)[1:] == ([], {})

    def test_a_hand_edit_right_beside_a_line_that_it_took_back(self, checkpoints, project):
        row = turn(checkpoints, {"f": LOGGED}, by_hand({"f": edited(6, text=LOGGED)}), {"f": edited(6, 20)})
        checkpoints.revert(row.id)
        assert texts(project) == {"f": edited(6)}


class TestEditsBetweenSteps:
    def test_they_are_in_no_view_of_the_turn(self, checkpoints):
        row = turn(
            checkpoints, {"f": edited(3)}, by_hand({"f": edited(3, 10, 11, 12)}), {"f": edited(3, 10, 11, 12, 20)}
        )
        assert [(change.added, change.removed) for change in checkpoints.turn_changes(row.id)] == [(2, 2)]

    def test_one_to_a_file_that_the_turn_had_moved(self, checkpoints, project):
        row = turn(checkpoints, {"f": None, "g": TEXT}, by_hand({"g": edited(10)}), {"g": edited(10, 20)})
        checkpoints.revert(row.id)
        assert texts(project) == {"f": edited(10)}

    def test_a_move_of_a_file_that_the_turn_goes_on_editing(self, checkpoints, project):
        row = turn(checkpoints, {"f": edited(3)}, by_hand({"f": None, "g": edited(3)}), {"g": edited(3, 20)})
        checkpoints.revert(row.id)
        assert texts(project) == {"g": TEXT}

    def test_a_line_that_it_took_back_after_the_user_moved_the_file(self, checkpoints, project):
        row = turn(checkpoints, {"f": LOGGED}, by_hand({"f": None, "g": LOGGED}), {"g": TEXT})
        write(project, {"g": LOGGED})
        assert checkpoints.revert(row.id).written == []

    def test_a_file_that_it_deleted_comes_back_into_a_folder_that_it_made(self, checkpoints, project):
        row = turn(checkpoints, {"d/made": ""}, by_hand({"d/mine": "1"}), {"d/mine": None})
        checkpoints.revert(row.id)
        assert texts(project) == {"f": TEXT, "d/mine": "1"}

    def test_one_to_the_turns_own_line_is_a_conflict(self, checkpoints, project):
        mine = edited(3).replace("edit 3", "mine 3")
        row = turn(checkpoints, {"f": edited(3)}, by_hand({"f": mine}), {"f": edited(20, text=mine)})
        (change,) = checkpoints.plan_revert(row.id).changes
        assert (change.status, change.turns, change.outside) == ("conflict", (), True)
        checkpoints.revert(row.id, markers=True)
        assert all(part in texts(project)["f"] for part in ("<<<<<<<", "mine 3", "line 3\n", "line 20\n"))


class TestOtherWriters:
    def test_a_file_saved_while_a_file_tool_ran_on_another(self, checkpoints, project):
        with checkpoints.turn("edit") as first, checkpoints.step("write", paths=["new/deep/a"]):
            write(project, {"new/deep/a": "the agent's", "f": edited(3), "g": "mine"})
        assert [change.path for change in checkpoints.turn_changes(first.id)] == ["new/deep/a"]
        assert (
            [line.turn for line in checkpoints.blame("g")] == [touch.turn for touch in checkpoints.log("g")] == [None]
        )
        checkpoints.revert(first.id)
        assert state(project).keys() == {"f", "g"} and texts(project)["f"] == edited(3)

    @pytest.fixture
    def overlapped(self, opened, project):
        """A shell call during which another session ran a file tool, and then a shell call."""
        ours, theirs = opened(), opened()
        with ours.turn("ours", "s1") as first, theirs.turn("theirs", "s2"), ours.step("bash"):
            with theirs.step("write", paths=["named"]):
                write(project, {"named": "theirs"})
            with theirs.step("bash"):
                write(project, {"out/either": "1", "out/or": "2"})
            write(project, {"ours": ""})
        return ours, first

    def test_what_either_session_may_have_written_is_listed_and_left(self, overlapped, project):
        checkpoints, first = overlapped
        listed = {change.path: (change.status, change.reason) for change in checkpoints.plan_revert(first.id).changes}
        left = ("skipped", "overlap")
        assert listed == {"named": ("kept", ""), "ours": ("deleted", ""), "out/either": left, "out/or": left}
        said = cli(project, "revert", first.id, "--yes", status=3)
        assert "another session's tool may have written it" in said.stderr
        assert texts(project).keys() == {"f", "named", "out/either", "out/or"}

    def test_it_goes_once_it_is_picked(self, overlapped, project):
        checkpoints, first = overlapped
        assert checkpoints.revert(first.id, ["out"]).written == []
        assert checkpoints.revert(first.id, ["out/either"]).written == ["out/either"]
        checkpoints.apply(checkpoints.plan_revert(first.id).only(["out/or"]))
        assert state(project).keys() == {"f", "named", "ours"}

    def test_the_command_line_can_pick_them_all(self, overlapped, project):
        cli(project, "revert", overlapped[1].id, "--yes", "--include-optional")
        assert state(project).keys() == {"f", "named"}


class TestWhoAConflictNames:
    def conflict(self, checkpoints, row):
        (change,) = checkpoints.plan_revert(row.id).changes
        assert change.status == "conflict"
        return change.turns, change.outside

    def test_only_the_turn_on_the_reverted_lines(self, checkpoints):
        row = turn(checkpoints, {"f": edited(3)})
        turn(checkpoints, {"f": edited(3, 20)})
        turn(checkpoints, {"f": edited(3, 4, 20)})
        turn(checkpoints, {"f": edited(3, 4, 20, 25)})
        assert self.conflict(checkpoints, row) == ((3,), False)
        with refused("conflict", "(3)"):
            checkpoints.revert(row.id)

    def test_no_turn_when_a_hand_edit_is_what_conflicts(self, checkpoints, project):
        row = turn(checkpoints, {"f": edited(3)})
        turn(checkpoints, {"f": edited(3, 20)})
        write(project, {"f": edited(3, 4, 20)})
        assert self.conflict(checkpoints, row) == ((), True)

    def test_the_hand_edit_to_a_file_that_the_turn_then_moved(self, checkpoints):
        mine = edited(3).replace("edit 3", "mine 3")
        row = turn(checkpoints, {"f": edited(3)}, by_hand({"f": mine}), {"f": None, "g": mine})
        turn(checkpoints, {"g": edited(20, text=mine)})
        assert self.conflict(checkpoints, row) == ((), True)

    def test_not_a_turn_that_has_been_taken_out_since(self, checkpoints):
        row = turn(checkpoints, {"f": edited(3)})
        checkpoints.revert(turn(checkpoints, {"f": edited(3, 4)}).id)
        turn(checkpoints, {"f": edited(2, 3)})
        assert self.conflict(checkpoints, row) == ((3,), False)
