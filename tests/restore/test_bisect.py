"""Finding the first bad checkpoint."""

import os

from tests.support import refused, state, turn, write


class TestBisect:
    def test_it_finds_the_turn_and_puts_everything_back(self, agent, project):
        write(project, {".gitignore": "deps", "deps": "needed"})
        rows = [agent.turn({"f": str(number), f"made{number}": ""}) for number in range(9)]
        write(project, {"unsaved": "by hand"})
        before = state(project)

        def test(_row):
            write(project, {"litter": (project / "deps").read_text()})
            return "bad" if (project / "made6").exists() else "good"

        assert agent.checkpoints.bisect(test).suspects == [rows[6]]
        assert state(project) == before
        assert agent.checkpoints.interrupted() is None
        with refused("nothing-to-undo"):
            agent.checkpoints.undo()

    def test_a_test_that_gives_no_verdict_stops_it(self, agent, project):
        agent.turn({"f": "1"})
        with refused("bad-request", "True"):
            agent.checkpoints.bisect(lambda _row: True)
        assert (project / "f").read_text() == "1"

    def test_its_trials_keep_no_old_state_from_being_pruned(self, opened):
        checkpoints = opened(max_store_bytes=1000)
        for _turn in range(4):
            turn(checkpoints, {"big": os.urandom(200_000)})
        checkpoints.bisect(lambda _row: "bad")
        checkpoints.gc()
        assert checkpoints.status().protected_bytes < 300_000

    def test_skipped_checkpoints_stay_suspects(self, agent, project):
        rows = [agent.turn({"f": verdict}) for verdict in ("good", "skip", "bad")]
        found = agent.checkpoints.bisect(lambda _row: (project / "f").read_text(), since=rows[0].id)
        assert found == (rows[0], rows[1:])

    def test_a_file_that_old_rules_did_not_ignore_survives(self, agent, project):
        for number in range(3):
            agent.turn({"f": str(number)})
        agent.turn({".gitignore": ".env", ".env": "secret"})
        before = state(project)
        agent.checkpoints.bisect(lambda _row: "bad")
        assert state(project) == before
