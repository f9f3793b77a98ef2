"""The panel's state on its own: real checkpoints, but no Textual, no threads and a clock that the test moves."""

import subprocess
import sys

import pytest

from dsh_tui_checkpoints.panel import file_listing, reading, writing
from dsh_tui_checkpoints.panel.row_listing import RowLister, RowListing
from dsh_tui_checkpoints.panel.state import PanelState
from tests.support import write


@pytest.fixture
def patient():
    """These tests move the clock themselves, so the countdown keeps its true length."""


class Bench:
    """Answers the state's queries when the test says so, in place of the panel's jobs."""

    def __init__(self, checkpoints):
        self.checkpoints, self.reviewer, self.now = checkpoints, checkpoints.reviewer(), 0.0
        self.state = PanelState(clock=lambda: self.now)
        self.state.resize_diff(80)
        self.read()

    def files(self):
        return file_listing.read(self.checkpoints, self.reviewer, self.state.file_query)

    def read(self):
        state = self.state
        state.show_rows(RowLister(self.checkpoints).read(state.rows.scope, self.reviewer, lambda: False))
        state.show_files(self.files())
        if query := state.diff_query:
            state.show_diff(query, reading.read(self.checkpoints, state.shown.listing.changes, state.shown.file, query))
        if state.press.armed and not state.press.offer:
            state.press.show_offer(writing.offer(self.checkpoints, self.reviewer, None, state.press.armed.request), 0)

    def written(self):
        return [change.path for change in self.state.press.writing.plan.changes]


@pytest.fixture
def bench(agent):
    """The cursor is on the oldest row, since which code.py, new.txt and old.txt have changed."""
    bench = Bench(agent.checkpoints)
    bench.state.move(100)
    bench.read()
    return bench


@pytest.fixture
def state(bench):
    return bench.state


def test_the_state_and_its_jobs_do_not_load_textual():
    code = "import sys, dsh_tui_checkpoints.panel.jobs; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cursors_stay_on_their_row_and_file(bench, state, agent):
    state.move(1, "files")
    agent.turn({"a.txt": "first in the list\n"})
    bench.read()
    assert (state.rows.row.id, state.view.file.path, state.view.index) == ("cp1", "new.txt", 2)


def test_an_answer_to_an_earlier_query_is_dropped(bench, state):
    late = bench.files()
    state.move(-100)
    bench.read()
    state.show_files(late)
    assert state.view.listing.query.mode == "review"


def test_escape_leaves_one_thing_at_a_time(bench, state):
    def inside():
        return [
            state.entry,
            state.zoomed,
            state.pane != "rows",
            state.rows.scope.text,
            state.rows.base,
            not state.closed,
        ]

    state.toggle_comparison()
    state.start_finding()
    state.submit_text("code")
    state.step_in()
    state.toggle_zoom()
    state.start_naming()
    for left in range(6):
        assert list(map(bool, inside())) == [False] * left + [True] * (6 - left)
        state.step_back()
    assert state.closed


@pytest.mark.parametrize(("seconds", "writes"), [(2.9, True), (3.1, False)])
def test_the_countdown_runs_from_when_the_offer_is_shown(bench, state, seconds, writes):
    state.press_write_key("restore")
    bench.now += 10
    bench.read()
    bench.now += seconds
    state.press_write_key("restore")
    assert bool(state.press.writing) == writes


@pytest.mark.parametrize(("seconds", "writes"), [(2.9, True), (3.1, False)])
def test_an_early_second_press_holds_only_for_the_countdown(bench, state, seconds, writes):
    state.move(-2)
    state.press_write_key("take out")
    state.press_write_key("take out")
    assert state.press.is_busy and not state.press.writing
    bench.now += seconds
    bench.read()
    assert bool(state.press.writing) == state.press.is_busy == writes


@pytest.mark.parametrize(("key", "is_handled"), [("j", False), (None, False), ("escape", True)])
def test_any_other_input_disarms(state, key, is_handled):
    state.press_write_key("restore")
    assert not state.note_input("r") and state.press.armed
    assert state.note_input(key) == is_handled and not state.press.armed


def test_a_refresh_between_the_presses_waits(bench, state, project):
    state.press_write_key("restore")
    bench.read()
    write(project, {"unseen.txt": ""})
    bench.read()
    state.press_write_key("restore")
    assert bench.written() == ["code.py", "new.txt", "old.txt"]


def test_a_row_that_goes_between_the_presses_disarms(bench, state):
    state.press_write_key("restore")
    state.press_write_key("restore")
    state.show_rows(RowListing(state.rows.scope, state.rows.rows[:-1]))
    assert not (state.press.armed or state.press.is_busy) and "selection changed" in state.notice.text


def test_keys_wait_for_a_filter_that_was_typed_before_them(bench, state):
    state.start_finding()
    state.submit_text("Tidy")
    assert state.is_busy
    bench.read()
    assert state.is_settled and state.rows.row.label == "Tidy up"


def test_keys_wait_for_the_list_that_follows_a_write(bench, state):
    state.press_write_key("restore")
    bench.read()
    state.press_write_key("restore")
    state.finish_write(writing.carry_out(bench.checkpoints, None, state.press.writing))
    assert state.view.files and not state.is_settled


def test_a_marked_file_narrows_a_write_but_is_not_carried_to_another_row(bench, state):
    state.move(-2)
    bench.read()
    state.step_in()
    state.mark()
    state.press_write_key("take out")
    bench.read()
    assert [change.path for change in state.press.offer.plan.changes] == ["code.py"]
    state.note_input(None)
    state.move(1, "rows")
    assert not (state.marks or state.press.armed)


def test_keys_do_not_act_through_the_diff_of_another_file(state):
    state.focus("diff")
    assert state.is_settled
    state.move(1, "files")
    assert not state.is_settled


def test_recut_hunks_lose_their_marks_and_the_next_press_is_refused(bench, state):
    state.focus("diff")
    state.mark()
    state.toggle_side_by_side()
    assert state.marks.hunks.keys() == {"code.py"}
    state.move(1, "files")
    state.add_context(20)
    assert not state.marks and "taken off" in state.notice.text
    state.press_write_key("restore")
    assert not state.press.armed
    state.press_write_key("restore")
    assert state.press.armed


def test_a_log_keeps_its_file_selected_and_restores_the_mode(bench, state):
    state.move(1, "files")
    state.open_log()
    bench.read()
    assert [row.id for row in state.rows.rows] == ["cp4"]
    assert (state.view.file.path, state.file_query.mode) == ("new.txt", "work")
    state.step_back()
    bench.read()
    assert (state.rows.row.id, state.rows.logged_path, state.file_query.mode) == ("cp4", None, "work")
