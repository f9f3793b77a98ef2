"""What is pruned, and what never is."""

import os
import time

import pytest

from dsh_tui_checkpoints import Checkpoints
from dsh_tui_checkpoints.base.files import tree_size
from dsh_tui_checkpoints.panel.app import Panel
from dsh_tui_checkpoints.recording import upkeep
from dsh_tui_checkpoints.store import gc, retention
from tests.panel.support import User
from tests.support import TEXT, Agent, by_hand, cli, edited, eventually, fsck, git, refused, store_of, turn, write


class TestRetention:
    def test_old_turns_go_and_ids_stay(self, opened, project):
        checkpoints = opened(max_turns_per_session=3)
        other, agent = Agent(checkpoints, "other").turn({"a": "other"}), Agent(checkpoints)
        named = checkpoints.save("milestone")
        rows = [agent.turn({"a": str(number)}) for number in range(8)]
        checkpoints.gc()
        assert [row for row in checkpoints.history() if row.kind in ("post-turn", "manual")] == [
            *rows[:4:-1],
            named,
            other,
        ]
        with refused("pruned", rows[0].id):
            checkpoints.restore(rows[0].id)
        assert not git(store_of(checkpoints), "cat-file", "-t", rows[0].hash, check=False)
        checkpoints.restore(f"cp{rows[5].turn_start}")
        assert (project / "a").read_text() == "4"
        fsck(checkpoints)

    def test_steps_go_before_turns(self, opened, project):
        checkpoints = opened(max_store_bytes=600_000)
        agent, rows = Agent(checkpoints), []
        for number in range(4):
            agent.begin()
            for data in (os.urandom(250_000), str(number)):
                with agent.tool():
                    write(project, {"a": data})
            rows.append(agent.end())
        checkpoints.gc()
        assert tree_size(store_of(checkpoints)) < 600_000
        assert [checkpoints.get(row.id).hash for row in rows] == [row.hash for row in rows]
        (change,) = checkpoints.turn_changes(rows[0].id)
        assert (change.status, change.origins[0].doubt) == ("added", "coarse")

    def test_what_is_protected_stays_and_the_user_is_told(self, opened, project, home, monkeypatch):
        write(home, {".dsh/checkpoints/config.toml": "maxStoreBytes = 100000\nplanTtlMs = 50"})
        checkpoints, rows = opened(max_store_bytes=100_000, plan_ttl_ms=500), {}
        for label in ("named", "", "last"):
            write(project, {"a": os.urandom(150_000)})
            rows[label] = checkpoints.save(label)
        write(project, {"a": os.urandom(150_000)})
        safety = checkpoints.restore(rows["last"].id).safety
        newest = checkpoints.save()
        assert "never pruned" in cli(project, "gc").stderr
        assert checkpoints.history() == [newest, safety, rows["last"], rows["named"]]
        month_later = time.time() + 31 * 24 * 3600
        monkeypatch.setattr(retention.time, "time", lambda: month_later)
        checkpoints.gc()
        assert safety not in checkpoints.history() and b"safety" not in git(store_of(checkpoints), "branch")

    def test_an_open_plan_survives_gc(self, opened, project):
        checkpoints = opened()
        agent = Agent(checkpoints)
        rows = [agent.turn({"a": str(number)}) for number in range(4)]
        write(project, {"a": "never saved"})
        plan = checkpoints.plan(rows[0].id)
        assert opened(max_turns_per_session=1).gc().pruned
        checkpoints.apply(plan)
        assert (project / "a").read_text() == "0"
        checkpoints.undo()
        assert (project / "a").read_text() == "never saved"

    def test_it_happens_by_itself_when_idle(self, opened, monkeypatch):
        monkeypatch.setattr(upkeep, "QUIET_SECONDS", 0.05)
        checkpoints = opened(watch=True, max_turns_per_session=2)
        agent = Agent(checkpoints)
        for number in range(5):
            agent.turn({"a": str(number)})
        eventually(lambda: sum(row.kind == "post-turn" for row in checkpoints.history()) == 2)
        eventually(lambda: gc.last_run(checkpoints._store).number)


@pytest.mark.parametrize("budget", [1_000_000, 100_000])
def test_history_that_would_free_next_to_nothing_stays(opened, project, budget):
    checkpoints = opened(max_store_bytes=budget)
    write(project, {"large": os.urandom(3_000_000)})
    checkpoints.save("named")
    write(project, {"large": None})
    rows = [turn(checkpoints, {"a": f"line {number}\n"}) for number in range(30)]
    assert checkpoints.gc().pruned == 0
    assert [checkpoints.get(row.id) for row in rows] == rows


def test_steps_that_tell_a_turn_from_a_hand_edit_stay_as_long_as_it_does(opened, project):
    checkpoints = opened(max_store_bytes=700_000)
    write(project, {"f": TEXT})
    mixed = turn(checkpoints, {"f": edited(3), "tmp": os.urandom(250_000)}, by_hand({"f": edited(3, 9)}), {"tmp": None})
    for number in range(3):
        turn(checkpoints, {"a": os.urandom(250_000)}, {"a": str(number)})
    assert checkpoints.gc().pruned
    checkpoints.revert(mixed.id)
    assert (project / "f").read_text() == edited(9)


def test_a_step_outlives_the_pruned_turn_whose_row_ended_it(opened, project):
    slow, busy = Agent(opened(), "slow"), Agent(checkpoints := opened(max_turns_per_session=1), "busy")
    slow.begin()
    with slow.tool("write", file_path="made"):
        write(project, {"made": "1"})
        busy.turn({"other": "1"})
    row = slow.end()
    for _run in range(2):
        busy.turn({"other": os.urandom(4)})
        checkpoints.gc()
    assert [change.path for change in checkpoints.turn_changes(row.id)] == ["made"]
    assert [each.turn for each in checkpoints.history("busy") if each.kind == "pre-turn"] == [3]


async def test_no_view_of_a_kept_row_is_damaged(opened, project):
    checkpoints = opened(max_turns_per_session=1)
    turn(checkpoints, {"f": "1\n"})
    write(project, {"f": "2\n"})
    checkpoints.save("named")
    turn(checkpoints, {"f": "3\n"})
    assert checkpoints.gc().pruned
    async with Panel(checkpoints).run_test() as pilot:
        await (user := User(pilot)).sees("named")
        await user.press("G t", "No files differ.")
        assert "damaged" not in user.text


def test_log_says_where_history_was_pruned(opened, project):
    checkpoints = opened(max_turns_per_session=1)
    checkpoints.save("named")
    for text in "12":
        turn(checkpoints, {"f": text})
    checkpoints.gc()
    said = cli(project, "log", "f").stdout
    assert "history that was pruned" in said and "outside any turn" not in said


@pytest.mark.parametrize("make_plan", [Checkpoints.plan, Checkpoints.plan_revert])
def test_an_open_plan_can_be_read_after_gc(opened, watch, project, make_plan):
    checkpoints = opened(watch=watch, max_turns_per_session=1)
    write(project, {"f": TEXT})
    row = turn(checkpoints, {"f": edited(3)})
    for number in range(3):
        turn(checkpoints, {"g": str(number)})
    write(project, {"f": edited(3, 20)})
    plan = make_plan(checkpoints, f"cp{row.number - 2}")
    assert checkpoints.gc().pruned
    assert plan.changes[0].path == "f" and plan.changes[0].added
    assert "f" in checkpoints.apply(plan).written
