"""The history of one file."""

from tests.support import edited, write


def test_log_and_blame_follow_a_rename(agent, project):
    agent.turn({"f": edited(1)}, "first")
    agent.turn({"other": ""})
    write(project, {"f": edited(1, 2)})
    agent.turn({"f": None, "g": edited(1, 2, 3)}, "third")
    write(project, {"g": edited(1, 2, 3, 4)})
    log = [(touch.turn and touch.turn.label, touch.change.status) for touch in agent.checkpoints.log("g")]
    assert log == [(None, "modified"), ("third", "renamed"), (None, "modified"), ("first", "modified")]
    blamed = [line.turn and line.turn.label for line in agent.checkpoints.blame("g")]
    assert blamed == [None, "first", None, "third", *[None] * 26]


def test_blame_survives_a_restore(agent):
    row = agent.turn({"f": edited(0)}, "wrote it")
    agent.turn({"f": None})
    agent.checkpoints.restore(row.id)
    assert agent.checkpoints.blame("f")[0].turn.label == "wrote it"
