"""A long history costs no more than it must. These tests count work and memory, never time."""

import gc
import tracemalloc

import pytest

from dsh_tui_checkpoints.history import timeline
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.review.commits import Commit
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.objects import Objects
from tests.support import TEXT, by_hand, counted_calls, edited, git, turn, write


def test_a_revert_reads_each_later_state_once(opened, project):
    """However many of its files conflict or are missing."""
    checkpoints, paths = opened(), [f"f{number}" for number in range(30)]
    write(project, {path: path + TEXT for path in paths})
    row = turn(checkpoints, {path: path + edited(5) for path in paths})
    for number, path in enumerate(paths):
        turn(checkpoints, {path: path + edited(5).replace("edit", "clash") if number % 2 else None})
    trees = {each.snapshot.tree for each in checkpoints.history() if each.number > row.number}
    with counted_calls(Objects, "fetch") as reads:
        plan = opened().plan_revert(row.id)
    assert len(plan.conflicts) == 30
    assert len([oid for _objects, oid in reads if oid in trees]) <= len(trees) + 2


@pytest.mark.parametrize("at_a_time", [1, 2, 5])
def test_log_and_blame_read_a_few_rows_at_a_time(opened, project, monkeypatch, at_a_time):
    """The answers are the same wherever the pieces end: at an operation, inside a bisect, or in pruned history."""
    checkpoints = opened(max_turns_per_session=4)
    write(project, {"d/a": TEXT})
    rows = [turn(checkpoints, {"d/a": edited(*range(n))}, by_hand({"d/b": str(n)})) for n in range(1, 7)]
    checkpoints.gc()
    checkpoints.bisect(lambda row: "bad" if row.number >= rows[-2].number else "good")
    checkpoints.restore(rows[-3].id)
    turn(checkpoints, {"d/a": None, "d/c": edited(*range(4), 20)})
    checkpoints.revert("last")
    checkpoints.undo()
    write(project, {"d/c": edited(*range(4), 20, 25)})
    expected = checkpoints.log("d/c"), checkpoints.log("d"), checkpoints.blame("d/c")
    monkeypatch.setattr(timeline, "_ROWS_AT_A_TIME", at_a_time)
    with counted_calls(Catalog, "rows") as reads:
        assert (checkpoints.log("d/c"), checkpoints.log("d"), checkpoints.blame("d/c")) == expected
    assert len(expected[0]) > 6
    assert max(until - since for _catalog, since, until in reads) < checkpoints.history()[0].number / 2


def test_blame_keeps_no_copy_of_a_file_for_each_hand_edit(opened, project):
    checkpoints, peaks = opened(), []
    for count in (4, 36):
        for number in range(count):
            write(project, {"f": f"{count} {number}\n" + "\n" * 20_000})
            checkpoints.save()
        tracemalloc.start()
        checkpoints.blame("f")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_turn_is_found_without_reading_the_whole_history(opened):
    checkpoints = opened()
    rows = [turn(checkpoints, {"a": str(number)}) for number in range(3)]
    with counted_calls(Catalog, "rows") as loads:
        assert [checkpoints.get(name) for name in ("t1", "last")] == [rows[0], rows[2]]
        assert checkpoints.get("last^").number == rows[2].turn_start
    assert not loads


def test_a_turn_leaves_nothing_for_the_garbage_collector(opened, project):
    """A full collection is rare, so until then a cycle would hold its texts, or the project's git packs."""
    write(project, {"f": TEXT})
    git(project, "init")
    checkpoints = opened()

    def held():
        return sum(type(each) in (Contents, Commit) for each in gc.get_objects())

    gc.collect()
    before = held()
    gc.disable()
    try:
        for number in range(3):
            turn(checkpoints, {"f": edited(number)})
            git(project, "add", "f")
            git(project, "commit", "-m", "kept")
        assert checkpoints.review().files == []
        assert held() == before
    finally:
        gc.enable()
