"""What each kind of event does to the changes that are to be reviewed."""

import os
import shutil

import pytest

from dsh_tui_checkpoints.checkpoints import NAME_AND_MODE
from tests.review.support import change_line, hunk, hunks_in, keep_hunk, reject_hunk, unreviewed
from tests.support import TEXT, Agent, by_hand, edited, fsck, refused, state, store_of, stored_bytes, texts, turn, write

BOTH = {"f": ["this is edit 2\n", "this is edit 20\n"]}
SECOND = {"f": ["this is edit 20\n"]}


class TestEdits:
    def test_a_later_turn_on_the_same_lines_makes_one_hunk(self, checkpoints, project):
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        review = checkpoints.review()
        assert next(iter(hunks_in(review, review.files[0]).values())) == ("this is line 2\n", "this is again\n")
        assert (review.files[0].added, review.files[0].removed) == (2, 2)

    @pytest.mark.parametrize("number", [10, 3, 1])
    def test_a_hand_edit_elsewhere_is_not_shown_and_stays(self, checkpoints, project, number):
        write(project, {"f": edited(2, 20, number), "mine": "new"})
        assert unreviewed(checkpoints) == BOTH
        plan = checkpoints.plan_reject()
        assert plan.warnings == []
        checkpoints.apply(plan)
        assert texts(project) == {"f": edited(number), "mine": "new"}

    def test_a_hand_edit_between_steps_stays(self, checkpoints, project):
        turn(
            checkpoints, {"f": edited(2, 20, 6)}, by_hand({"f": edited(2, 20, 6, 12)}), {"f": edited(2, 20, 6, 12, 27)}
        )
        checkpoints.reject()
        assert texts(project) == {"f": edited(12)}

    def test_a_hand_edit_inside_a_hunk_is_shown_marked_and_warned_of(self, checkpoints, project):
        write(project, change_line(project, "edit 2\n", "mine\n"))
        reviewer = checkpoints.reviewer()
        review = reviewer.changes()
        assert unreviewed(checkpoints) == {"f": ["this is mine\n", "this is edit 20\n"]}
        assert review.files[0].outside
        assert "what you, or another session, edited" in reviewer.plan_reject([hunk(review, "mine")]).warnings[0]
        assert reviewer.plan_reject([hunk(review, "edit 20")]).warnings == []

    @pytest.mark.parametrize("how", ["reject", "by hand"])
    def test_an_earlier_content_that_returns_by_chance_hides_no_hunk(self, checkpoints, project, how):
        write(project, {"f": edited(2, 10, 20)})
        turn(checkpoints, {"f": edited(2, 20, 27)})  # It takes out the user's edit of line 10.
        if how == "reject":
            reject_hunk(checkpoints, "edit 27")
        else:
            write(project, {"f": edited(2, 20)})
        assert unreviewed(checkpoints) == {"f": ["this is edit 2\n", "this is line 10\n", "this is edit 20\n"]}
        checkpoints.reject()
        assert texts(project) == {"f": edited(10)}

    def test_putting_the_lines_back_removes_the_hunk_and_undoing_that_brings_it_back(self, checkpoints, project):
        write(project, {"f": edited(20)})
        checkpoints.save()
        assert unreviewed(checkpoints) == SECOND
        write(project, {"f": edited(2, 20)})
        assert unreviewed(checkpoints) == BOTH

    def test_putting_the_lines_back_while_changing_a_neighbour(self, checkpoints, project):
        write(project, {"f": edited(3, 20)})
        assert unreviewed(checkpoints) == SECOND
        checkpoints.reject()
        assert texts(project) == {"f": edited(3)}

    def test_a_line_added_after_one_that_had_no_ending(self, opened, project):
        write(project, {"f": "a\r\nb"})
        turn(checkpoints := opened(), {"f": "a\r\nc\r\n"})
        write(project, {"f": "a\r\nc\r\nmine\r\n"})
        checkpoints.reject()
        assert (project / "f").read_bytes() == b"a\r\nb\r\nmine\r\n"

    def test_a_file_that_the_user_deletes_is_not_brought_back(self, checkpoints, project):
        write(project, {"f": None})
        assert checkpoints.reject().written == []

    def test_a_running_turns_steps_are_shown(self, checkpoints, project):
        with checkpoints.turn("more", session="s1"), checkpoints.step("bash"):
            write(project, {"g": "new\n"})
            assert unreviewed(checkpoints) == BOTH | {"g": ["new\n"]}
            checkpoints.keep(["g"])
            write(project, {"g": "new\nmore\n"})
        assert unreviewed(checkpoints) == BOTH | {"g": ["more\n"]}


class TestOperations:
    @pytest.mark.parametrize("operation", ["restore", "revert", "reject"])
    def test_the_hunks_go_and_undo_brings_them_back(self, checkpoints, operation):
        getattr(checkpoints, operation)(*["cp1"] * (operation != "reject"))
        assert unreviewed(checkpoints) == {}
        checkpoints.undo()
        assert unreviewed(checkpoints) == BOTH
        checkpoints.undo()
        assert unreviewed(checkpoints) == {}

    def test_what_was_kept_meanwhile_stays_kept_after_an_undo(self, checkpoints):
        reject_hunk(checkpoints, "edit 20")
        keep_hunk(checkpoints, "edit 2\n")
        checkpoints.undo()
        assert unreviewed(checkpoints) == SECOND

    def test_a_restore_past_what_was_kept_shows_nothing(self, checkpoints, project):
        checkpoints.keep()
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        checkpoints.restore("cp1")
        assert unreviewed(checkpoints) == {}
        checkpoints.undo()
        checkpoints.reject()
        assert texts(project) == {"f": edited(2, 20)}

    def test_a_restore_forward_shows_what_was_unreviewed_then(self, checkpoints, project):
        first = checkpoints.history()[0]
        turn(checkpoints, {"f": edited(2, 10, 20)})
        checkpoints.restore("cp1")
        checkpoints.restore(first.id)
        assert unreviewed(checkpoints) == BOTH

    def test_conflict_markers_never_count_as_reviewed(self, checkpoints, project):
        turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
        checkpoints.revert("t1", markers=True)
        assert "<<<<<<<" in "".join(unreviewed(checkpoints)["f"])
        checkpoints.reject()
        assert texts(project) == {"f": TEXT}

    def test_a_bisect_changes_nothing(self, checkpoints):
        turn(checkpoints, {"g": "new\n"})
        checkpoints.bisect(lambda _row: "bad" if (checkpoints.path / "g").exists() else "good")
        assert unreviewed(checkpoints) == BOTH | {"g": ["new\n"]}

    def test_a_reject_has_a_safety_row_and_the_model_is_told(self, agent):
        agent.turn({"f": edited(2)})
        restored = agent.checkpoints.reject()
        assert (restored.safety.kind, restored.written) == ("safety", ["f"])
        assert [operation.kind for operation in agent.recorder.take_unreported()] == ["reject"]

    def test_a_hunk_of_a_file_that_has_changed_since_is_refused(self, checkpoints, project):
        pick = hunk(checkpoints.review(), "edit 20")
        write(project, {"f": "first\n" + edited(2, 20)})
        with refused("stale-plan", "f changed"):
            checkpoints.reviewer().plan_reject([pick])


class TestMoves:
    def test_a_move_by_the_user_is_followed(self, checkpoints, project):
        write(project, {"f": None, "src/g": edited(2, 20, 10)})
        assert unreviewed(checkpoints) == {"src/g": BOTH["f"]}
        checkpoints.reject()
        assert texts(project) == {"src/g": edited(10)}

    @pytest.fixture
    def moved(self, checkpoints):
        turn(checkpoints, {"f": None, "new/g": edited(2, 20)})
        (change,) = (review := checkpoints.review()).files
        assert (change.status, change.old_path, change.path) == ("renamed", "f", "new/g")
        return review.pick(change, [NAME_AND_MODE])

    def test_a_move_by_a_turn_is_taken_back_with_its_folder(self, checkpoints, project, moved):
        checkpoints.reject()
        assert (texts(project), os.listdir(project)) == ({"f": TEXT}, ["f"])
        checkpoints.undo()
        assert checkpoints.review().files[0].old_path == "f"

    def test_the_move_alone_is_rejected(self, checkpoints, moved):
        checkpoints.apply(checkpoints.reviewer().plan_reject([moved]))
        assert unreviewed(checkpoints) == BOTH

    def test_the_move_alone_is_kept(self, checkpoints, project, moved):
        checkpoints.reviewer().keep([moved])
        checkpoints.reject()
        assert texts(project) == {"new/g": TEXT}

    def test_a_keep_holds_when_an_undo_moves_the_file_and_is_taken_back_where_it_is_now(self, checkpoints, moved):
        checkpoints.apply(checkpoints.reviewer().plan_reject([moved]))
        assert [change.status for change in checkpoints.plan_undo().changes] == ["renamed"]
        checkpoints.undo()
        checkpoints.keep()
        checkpoints.undo()
        assert unreviewed(checkpoints) == {}
        checkpoints.reviewer().take_back()
        assert unreviewed(checkpoints) == BOTH
        checkpoints.undo()
        assert (unreviewed(checkpoints), checkpoints.review().files[0].old_path) == ({"new/g": BOTH["f"]}, "f")

    def test_a_moved_file_that_is_deleted_comes_back_at_its_first_path(self, checkpoints, project, moved):
        turn(checkpoints, {"new/g": None})
        assert [(change.path, change.status) for change in checkpoints.review().files] == [("f", "deleted")]
        checkpoints.reject()
        assert texts(project) == {"f": TEXT}

    def test_it_does_not_go_back_over_the_users_file(self, checkpoints, project, moved):
        write(project, {"f": "mine"})
        assert checkpoints.reject().skipped == {"new/g": "blocked"}
        assert texts(project) == {"f": "mine", "new/g": edited(2, 20)}

    def test_it_goes_back_over_a_turns_file(self, checkpoints, project, moved):
        turn(checkpoints, {"f": "another"})
        checkpoints.reject()
        assert texts(project) == {"f": TEXT}


class TestWholeFiles:
    @pytest.mark.needs("symlinks", "modes")
    def test_added_deleted_binary_links_and_modes(self, opened, project):
        write(project, {"dir/gone": "gone\n", "binary": b"\0a", "script": "run\n", "place": "file\n", "tree/leaf": "1"})
        (project / "dir").chmod(0o700)
        before, checkpoints = state(project), opened()
        with checkpoints.turn("all kinds"):
            shutil.rmtree(project / "dir")
            shutil.rmtree(project / "tree")
            write(project, {"place": None, "deep/er/new": "new\n", "binary": b"\0b", "tree": "a file"})
            write(project, {"place/inside": "now a folder"})
            (project / "script").chmod(0o755)
            (project / "link").symlink_to("script")
        assert {change.path: change.status for change in checkpoints.review().files} == {
            **dict.fromkeys(["deep/er/new", "link", "place/inside", "tree"], "added"),
            **dict.fromkeys(["dir/gone", "place", "tree/leaf"], "deleted"),
            "binary": "modified",
            "script": "mode",
        }
        after = state(project)
        checkpoints.reject()
        assert (state(project), unreviewed(checkpoints)) == (before, {})
        checkpoints.undo()
        assert (state(project), len(checkpoints.keep().paths), unreviewed(checkpoints)) == (after, 9, {})

    @pytest.mark.needs("modes")
    def test_a_mode_change_is_an_item_apart_from_the_lines(self, checkpoints, project):
        with checkpoints.turn("chmod", session="s1"):
            (project / "f").chmod(0o755)
        review = checkpoints.review()
        checkpoints.reviewer().keep([review.pick(review.files[0], [NAME_AND_MODE])])
        checkpoints.reject()
        assert state(project) == {"f": (0o100755, TEXT.encode())}

    def test_an_added_file_that_the_user_edits_is_marked(self, checkpoints, project):
        turn(checkpoints, {"g": "new\n"})
        write(project, {"g": "new\nmine\n"})
        assert checkpoints.review(["g"]).files[0].outside
        assert checkpoints.plan_reject(["g"]).warnings

    def test_a_file_too_large_to_save_is_named_and_left(self, opened, project):
        write(project, {"big": "small"})
        turn(checkpoints := opened(max_file_bytes=100), {"big": "x" * 200})
        assert [(change.status, change.reason) for change in checkpoints.review().files] == [("skipped", "too-large")]
        assert checkpoints.reject().skipped == {"big": "too-large"}
        checkpoints.keep()
        assert checkpoints.review().files == []

    def test_a_file_that_is_ignored_for_a_while_comes_back(self, checkpoints, project):
        turn(checkpoints, {".gitignore": "f\n"})
        assert list(unreviewed(checkpoints)) == [".gitignore"]
        checkpoints.reject()
        assert unreviewed(checkpoints) == BOTH


class TestKeep:
    def test_it_writes_no_file_and_the_next_turn_shows_only_what_is_new(self, checkpoints, project):
        before = os.stat(project / "f")
        assert checkpoints.keep().paths == ["f"]
        after = os.stat(project / "f")
        assert (after.st_ctime_ns, after.st_ino) == (before.st_ctime_ns, before.st_ino)
        turn(checkpoints, {"f": edited(2, 20, 10)})
        assert unreviewed(checkpoints) == {"f": ["this is edit 10\n"]}

    def test_it_keeps_only_what_was_shown(self, checkpoints, project):
        shown = checkpoints.review()
        turn(checkpoints, {"f": edited(2, 20, 10).replace("edit 2\n", "again\n")})
        checkpoints.reviewer().keep(shown.picks())
        assert unreviewed(checkpoints) == {"f": ["this is again\n", "this is edit 10\n"]}

    def test_each_is_taken_back_in_turn(self, checkpoints):
        keep_hunk(checkpoints, "edit 2\n")
        keep_hunk(checkpoints, "edit 20")
        checkpoints.reviewer().take_back()
        assert unreviewed(checkpoints) == SECOND
        checkpoints.reviewer().take_back()
        assert unreviewed(checkpoints) == BOTH
        with refused("nothing-to-undo", "no keep"):
            checkpoints.reviewer().take_back()

    def test_it_is_taken_back_after_more_work_on_the_file(self, checkpoints, project):
        checkpoints.keep()
        write(project, {"f": edited(2, 20, 10)})
        turn(checkpoints, {"f": edited(2, 20, 10, 27)})
        checkpoints.reviewer().take_back()
        checkpoints.reject()
        assert texts(project) == {"f": edited(10)}

    def test_a_file_that_has_gone_since_is_named(self, checkpoints, project):
        checkpoints.keep()
        write(project, {"f": None})
        assert checkpoints.reviewer().take_back().gone == ("f",)

    def test_the_list_can_be_revised_without_reading_it_again(self, checkpoints):
        turn(checkpoints, {"a": "1\n", "z": "2\n"})
        reviewer = checkpoints.reviewer()
        review = reviewer.changes()
        review = review.revised(reviewer.keep([review.pick(review.files[0]), hunk(review, "edit 20")]).files)
        assert review.counted() == checkpoints.review().files

    def test_a_path_that_does_not_exist_is_refused(self, checkpoints):
        with refused("bad-path", "typo"):
            checkpoints.keep(["typo"])

    def test_the_whole_workspace_can_be_named_also_with_nothing_to_review(self, checkpoints):
        assert checkpoints.keep(["."]).paths == ["f"]
        assert checkpoints.review(["."]).files == []
        assert checkpoints.reject(["."]).written == []

    def test_looking_makes_no_store(self, opened, tmp_path):
        (folder := tmp_path / "other").mkdir()
        checkpoints = opened(folder)
        assert (checkpoints.review().files, checkpoints.keep().paths) == ([], [])
        assert not store_of(checkpoints).exists()


class TestSessions:
    def test_another_sessions_unreviewed_work_is_neither_shown_nor_rejected(self, checkpoints, project):
        turn(checkpoints, {"g": TEXT})
        turn(checkpoints, {"f": edited(2, 20, 10).replace("edit 2\n", "other\n"), "g": edited(5)}, session="s2")
        assert unreviewed(checkpoints) == {"f": ["this is other\n", "this is edit 10\n"], "g": ["this is edit 5\n"]}
        assert [change.edited for change in checkpoints.review(session="s1").files] == ["others", "others"]
        checkpoints.reject()
        assert texts(project) == {"f": edited(2, 20), "g": TEXT}
        assert [change.edited for change in checkpoints.review(session="s1").files] == ["", ""]

    def test_a_keep_counts_among_all_sessions_and_the_reverse(self, checkpoints):
        turn(checkpoints, {"f": edited(2, 20, 10)}, session="s2")
        assert len(unreviewed(checkpoints, all_sessions=True)["f"]) == 3
        checkpoints.keep()
        assert unreviewed(checkpoints, all_sessions=True) == BOTH
        keep_hunk(checkpoints, "edit 2\n", all_sessions=True)
        assert unreviewed(checkpoints, session="s1") == SECOND

    def test_a_rewound_session_goes_on_with_its_parents_review(self, agent):
        agent.turn({"f": edited(2)})
        agent.turn({"f": edited(2, 20)})
        Agent(agent.checkpoints, "s2", parent="s1", inherited=20)
        assert unreviewed(agent.checkpoints, session="s2") == BOTH

    def test_an_old_session_catches_up_when_it_is_asked_for(self, checkpoints, project):
        for number in range(6):
            turn(checkpoints, {f"other{number}": str(number)}, session=f"later{number}")
        write(project, {"f": None, "g": edited(2, 20)})
        checkpoints.save()
        write(project, {"g": edited(20, 10)})
        assert unreviewed(checkpoints, session="s1") == {"g": SECOND["f"]}
        checkpoints.reject(session="s1")
        assert texts(project)["g"] == edited(10)

    def test_what_another_sessions_command_may_have_written_is_left_until_picked(self, checkpoints, project):
        ours, theirs = Agent(checkpoints, "a"), Agent(checkpoints, "b")
        ours.begin(), theirs.begin()
        with ours.tool(), theirs.tool():
            write(project, {"g": "whose?"})
        ours.end(), theirs.end()
        assert checkpoints.review(session="a").files[0].doubtful
        assert checkpoints.reject(session="a").skipped == {"g": "overlap"}
        assert checkpoints.reject(["g"], session="a").written == ["g"]

    def test_a_safety_row_is_listed_only_in_its_own_session(self, checkpoints):
        turn(checkpoints, {"g": "new"}, session="s2")
        safety = checkpoints.reject().safety
        assert safety in checkpoints.history("s2")
        assert safety not in checkpoints.history("s1")


class TestTheMarksLast:
    def test_through_a_restart_and_a_lost_catalog(self, checkpoints, opened):
        keep_hunk(checkpoints, "edit 2\n")
        checkpoints.reviewer().comments.add("f", 21, [b"this is edit 20\n"], "Why?")
        checkpoints.close()
        for file in store_of(checkpoints).glob("catalog-*"):
            file.unlink()
        again = opened()
        assert unreviewed(again) == SECOND
        assert [comment.text for comment in again.reviewer().comments.waiting()] == ["Why?"]
        again.reviewer().take_back()
        assert unreviewed(again) == BOTH

    def test_through_the_pruning_of_their_turns(self, opened, project):
        write(project, {"f": TEXT, "gone": "only copy\n"})
        agent = Agent(checkpoints := opened(max_turns_per_session=1))
        agent.turn({"f": edited(2, 20), "gone": None})
        write(project, {"f": edited(2, 20, 10)})
        keep_hunk(checkpoints, "edit 2\n")
        for number in range(3):
            agent.turn({"g": str(number)})
        assert checkpoints.gc().pruned
        assert len(checkpoints.turns("s1")) == 1
        fsck(checkpoints)
        checkpoints.reject()
        assert texts(project) == {"f": edited(2, 10), "gone": "only copy\n"}

    def test_through_a_checkpoint_that_is_damaged_before_it_is_taken_in(self, checkpoints, opened, project):
        packs = set(store_of(checkpoints).glob("objects/pack/*"))
        Agent(checkpoints).turn({"f": edited(2, 10, 20), "g": "new"})
        checkpoints.close()
        for file in set(store_of(checkpoints).glob("objects/pack/*")) - packs:
            file.chmod(0o600)
            file.unlink()
        write(project, {"f": edited(2, 20, 27), "g": None})
        turn(again := opened(), {"h": "later\n"})
        assert unreviewed(again) == BOTH | {"h": ["later\n"]}
        again.reject()
        assert texts(project) == {"f": edited(27)}

    def test_forget_takes_a_files_reviewed_text_and_comments_too(self, checkpoints, project):
        write(project, {"f": edited(2, 20, 10)})
        keep_hunk(checkpoints, "edit 2\n")
        checkpoints.reviewer().comments.add("f", 21, [b"this is edit 20\n"], "Why?")
        checkpoints.forget("f")
        assert (unreviewed(checkpoints), checkpoints.reviewer().comments.waiting()) == ({}, [])
        assert b"this is" not in stored_bytes(checkpoints)
        assert b"Why?" not in stored_bytes(checkpoints)
