"""The panel's state on its own: real checkpoints, but no Textual, no threads and a clock that the test moves."""

import subprocess
import sys

import pytest

from dsh_tui_checkpoints.panel import document, file_listing, writing
from dsh_tui_checkpoints.panel.row_listing import RowLister, RowListing
from dsh_tui_checkpoints.panel.state import PanelState
from tests.support import write


class Bench:
    """Answers the state's queries when the test says so, in place of the panel's jobs."""

    def __init__(self, checkpoints):
        self.checkpoints, self.now = checkpoints, 0.0
        self.state = PanelState(clock=lambda: self.now)
        self.state.resize_diff(80)
        self.read()

    def read_rows(self):
        self.state.show_rows(RowLister(self.checkpoints).read(self.state.scope, lambda: False))

    def files(self):
        return file_listing.read(self.checkpoints, None, self.state.file_query)

    def read(self):
        state = self.state
        self.read_rows()
        state.show_files(self.files())
        if query := state.diff_query:
            state.show_diff(query, document.read(self.checkpoints, state.file_listing.changes, state.file, query))
        if listing := state.listing_to_write:
            state.show_offer(writing.offer(self.checkpoints, state.armed.action, listing, state.armed.marks))

    def written(self):
        return [change.path for change in self.state.writing.plan.changes]


@pytest.fixture
def bench(agent):
    """The cursor is on the oldest row, and the plan to restore it lists code.py, new.txt and old.txt."""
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
    assert (state.row.id, state.file.path, state.file_index) == ("cp1", "new.txt", 2)


def test_an_answer_to_an_earlier_query_is_dropped(bench, state):
    late = bench.files()
    state.move(-100)
    bench.read()
    state.show_files(late)
    assert state.file_listing.query.row.id == "cp7"


def test_escape_leaves_one_thing_at_a_time(bench, state):
    def inside():
        return [state.entry, state.zoomed, state.pane != "rows", state.scope.text, state.base, not state.closed]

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
    state.press("restore")
    bench.now += 10
    bench.read()
    bench.now += seconds
    state.press("restore")
    assert bool(state.writing) == writes


@pytest.mark.parametrize(("seconds", "writes"), [(2.9, True), (3.1, False)])
def test_an_early_second_press_holds_only_for_the_countdown(bench, state, seconds, writes):
    state.move(-2)
    state.press("revert")
    state.press("revert")
    assert state.is_busy and not state.writing
    bench.now += seconds
    bench.read()
    assert bool(state.writing) == state.is_busy == writes


@pytest.mark.parametrize(("key", "is_handled"), [("j", False), (None, False), ("escape", True)])
def test_any_other_input_disarms(state, key, is_handled):
    state.press("restore")
    assert not state.note_input("r") and state.armed
    assert state.note_input(key) == is_handled and not state.armed


def test_a_refresh_between_the_presses_waits(bench, state, project):
    state.press("restore")
    write(project, {"unseen.txt": ""})
    bench.read()
    state.press("restore")
    assert bench.written() == [change.path for change in state.files] == ["code.py", "new.txt", "old.txt"]


def test_a_row_that_goes_between_the_presses_disarms(bench, state):
    state.press("restore")
    state.press("restore")
    state.show_rows(RowListing(state.scope, state.rows[:-1]))
    assert not (state.armed or state.is_busy) and "selection changed" in state.notice.text


def test_a_write_waits_for_a_filter_that_was_typed_before_it(bench, state):
    state.start_finding()
    state.submit_text("Tidy")
    state.press("restore")
    assert state.listing_to_write is None
    bench.read()
    assert state.armed is None and state.row.label == "Tidy up"


def test_a_used_plan_is_not_offered_again(bench, state):
    state.press("restore")
    bench.read()
    state.press("restore")
    state.finish_write(writing.carry_out(bench.checkpoints, None, state.writing))
    state.press("restore")
    assert state.files and state.listing_to_write is None


def test_a_marked_file_carries_over_to_another_view_of_its_row_but_not_to_another_row(bench, state):
    state.move(-2)
    state.switch_mode()
    bench.read()
    state.step_in()
    state.mark()
    state.press("revert")
    bench.read()
    assert [change.path for change in state.armed.offer.plan.changes] == ["code.py"]
    state.move(1, "rows")
    assert not (state.marks or state.armed)


def test_space_does_not_mark_through_the_diff_of_another_file(state):
    state.focus("diff")
    state.move(1, "files")
    state.mark()
    assert not state.marks and "still loading" in state.notice.text


def test_recut_hunks_lose_their_marks_and_the_next_press_is_refused(bench, state):
    state.focus("diff")
    state.mark()
    state.toggle_side_by_side()
    assert state.marks.hunks.keys() == {"code.py"}
    state.move(1, "files")
    state.add_context(20)
    assert not state.marks and "taken off" in state.notice.text
    state.press("restore")
    assert not state.armed
    state.press("restore")
    assert state.armed


def test_a_log_keeps_its_file_selected_and_restores_the_mode(bench, state):
    state.move(1, "files")
    state.open_log()
    bench.read()
    assert [row.id for row in state.rows] == ["cp4"]
    assert (state.file.path, state.file_query.mode) == ("new.txt", "turn")
    state.step_back()
    bench.read()
    assert (state.row.id, state.logged_path, state.file_query.mode) == ("cp4", None, "restore")
