"""What is pruned, and what never is."""

import os
import time

from dsh_tui_checkpoints.base.files import tree_size
from dsh_tui_checkpoints.recording import upkeep
from dsh_tui_checkpoints.store import gc, retention
from tests.support import Agent, cli, eventually, fsck, git, refused, store_of, write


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
        for turn in range(4):
            agent.begin()
            for data in (os.urandom(250_000), str(turn)):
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
