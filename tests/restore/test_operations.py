"""Restores, reverts and undos as things that the history knows of, and that can each be taken back."""

import dataclasses
import json

import pytest

from tests.support import TEXT, cli, edited, refused, state, texts, turn, write


def authors(checkpoints, path):
    return {n: line.turn.label for n, line in enumerate(checkpoints.blame(path)) if line.turn}


def marked(checkpoints, row):
    return {change.path for change in checkpoints.plan(row.id).changes if change.outside}


class TestUndo:
    def test_an_earlier_operation_by_its_id(self, checkpoints, project):
        rows = [turn(checkpoints, {name: name}) for name in "abc"]
        first, second, _third = [checkpoints.revert(row.id).safety for row in rows]
        cli(project, "undo", first.id, "--yes")
        assert texts(project) == {"a": "a"}
        checkpoints.undo(second.branch)
        assert texts(project) == {"a": "a", "b": "b"}
        checkpoints.undo()
        assert texts(project) == {"a": "a"}
        checkpoints.undo()
        assert texts(project) == {"a": "a", "b": "b"}

    def test_not_over_a_later_change_and_not_from_any_row(self, checkpoints, project):
        row = turn(checkpoints, {"a": "1"})
        safety = checkpoints.revert(row.id).safety
        write(project, {"a": "mine"})
        with refused("stale-plan", "a changed"):
            checkpoints.undo(safety.id)
        with refused("nothing-to-undo", row.id):
            checkpoints.undo(row.id)

    def test_a_restore_with_nothing_to_write_makes_no_row_and_leaves_undo_alone(self, checkpoints, project):
        row = checkpoints.save()
        write(project, {"a": "precious"})
        checkpoints.restore(row.id)
        rows = checkpoints.history(steps=True)
        assert checkpoints.restore(row.id) == (None, [], {})
        said = cli(project, "restore", row.id).stdout
        assert "Nothing was written" in said and "undo" not in said
        assert checkpoints.history(steps=True) == rows
        checkpoints.undo()
        assert texts(project) == {"a": "precious"}


class TestAPlanWorksOnce:
    @pytest.fixture
    def plan(self, checkpoints):
        return checkpoints.plan_revert(turn(checkpoints, {"a": "", "b": ""}).id)

    @pytest.mark.parametrize("order", [(0, 1), (1, 0), (1, 2), (3, 0), (0, 3)])
    def test_together_with_those_narrowed_from_it(self, checkpoints, project, plan, order):
        family = [plan, plan.only(["a"]), plan.only(["b"]), plan.without_conflicts()]
        checkpoints.apply(family[order[0]])
        checkpoints.undo()
        before = state(project)
        with refused("unknown-plan"):
            checkpoints.apply(family[order[1]])
        assert state(project) == before

    def test_and_only_in_its_own_workspace(self, opened, plan, tmp_path):
        write(tmp_path, {"other/a": ""})
        with refused("unknown-plan"):
            opened(tmp_path / "other").apply(plan)

    def test_it_cannot_be_changed(self, plan):
        with pytest.raises(dataclasses.FrozenInstanceError):
            plan.writes = ()


class TestInTheHistory:
    @pytest.fixture(autouse=True)
    def written_by_turns(self, checkpoints, project):
        write(project, {"f": TEXT})
        self.wrote = turn(checkpoints, {"f": edited(3)}, prompt="wrote")
        self.removed = turn(checkpoints, {"f": TEXT.replace("this is line 3\n", "")}, prompt="removed")
        self.later = turn(checkpoints, {"f": edited(20).replace("this is line 3\n", "")}, prompt="later")

    def test_log_shows_each_as_what_it_is(self, checkpoints, project):
        safety = checkpoints.revert(self.removed.id).safety
        write(project, {"f": edited(3, 10, 20)})
        checkpoints.restore(self.wrote.id)
        checkpoints.undo()
        log = json.loads(cli(project, "log", "f", "--json").stdout)
        assert [item.get("operation") for item in log] == ["undo", "restore", None, "revert", None, None, None]
        said = cli(project, "log", "f").stdout
        assert f"{safety.id:<7}⟲ revert of turn 2" in said and said.count("outside any turn") == 1

    def test_lines_that_a_revert_puts_back_keep_their_turn(self, checkpoints, project):
        checkpoints.revert(self.removed.id)
        assert authors(checkpoints, "f") == {3: "wrote", 20: "later"}
        write(project, {"f": edited(3, 10, 20)})
        turn(checkpoints, {"f": edited(3, 10, 20, 25)}, prompt="last")
        assert authors(checkpoints, "f") == {3: "wrote", 20: "later", 25: "last"}

    def test_so_do_those_of_a_restore_that_was_edited_at_once(self, checkpoints, project):
        checkpoints.restore(self.wrote.id)
        write(project, {"f": edited(3, 10)})
        assert authors(checkpoints, "f") == {3: "wrote"}

    def test_a_restore_during_a_call_is_not_that_calls_work(self, checkpoints, project):
        with checkpoints.turn("asks for a restore", "s1") as first, checkpoints.step("bash"):
            checkpoints.apply(checkpoints.plan(self.wrote.id), session="s1")
            write(project, {"g": ""})
        assert [change.path for change in checkpoints.turn_changes(first.id)] == ["g"]

    def test_bisect_leaves_no_trace(self, checkpoints, project):
        def views():
            log = [(touch.turn, touch.change.added, touch.change.removed) for touch in checkpoints.log("f")]
            return log, checkpoints.blame("f"), checkpoints.log("litter"), marked(checkpoints, self.wrote)

        def test(_row):
            write(project, {"litter": "", "f": (text := texts(project)["f"]) + "scribbled\n"})
            return "bad" if "edit 20" in text else "good"

        before = views()
        assert checkpoints.bisect(test).suspects == [self.later]
        assert views() == before
        row = turn(checkpoints, {"g": ""})
        assert views() == before
        assert checkpoints.revert(row.id).written == ["g"]


class TestAHandEditStaysMarked:
    @pytest.fixture(autouse=True)
    def start(self, checkpoints, project):
        write(project, {"f": TEXT})
        self.first = checkpoints.save()
        self.turn = turn(checkpoints, {"f": edited(3), "g": "1"})
        write(project, {"f": edited(3, 20)})

    def test_after_a_revert_has_merged_its_file(self, checkpoints):
        checkpoints.revert(self.turn.id)
        assert marked(checkpoints, self.first) == marked(checkpoints, self.turn) == {"f"}

    def test_after_a_restore_and_its_undo(self, checkpoints):
        checkpoints.restore(self.first.id)
        assert marked(checkpoints, self.turn) == set()
        checkpoints.undo()
        assert marked(checkpoints, self.first) == {"f"}

    def test_when_it_is_brought_back_from_before_the_target(self, checkpoints):
        safety = checkpoints.restore(self.first.id).safety
        clean = checkpoints.save()
        checkpoints.restore(safety.id)
        assert marked(checkpoints, clean) == {"f"}
