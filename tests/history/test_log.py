"""The history of a folder, of what was rescued, and of changes that two turns may have made."""

import json

from tests.support import TEXT, Agent, cli, edited, turn, write


def told(touches):
    causes = (
        each.turn.label if each.turn else each.change.operation and each.change.operation.kind for each in touches
    )
    return [(cause, each.change.status, each.change.path) for cause, each in zip(causes, touches, strict=True)]


def test_a_folder_has_the_changes_of_all_that_is_or_was_in_it(opened, project):
    write(project, {"src/a": TEXT, "src2/b": "", "far": "moved in\n"})
    checkpoints = opened()
    turn(checkpoints, {"src/a": edited(1), "src/t": "t"}, {"src/a": edited(1, 2), "src/t": None}, prompt="edit")
    turn(checkpoints, {"src2/b": "1"}, prompt="elsewhere")
    turn(checkpoints, {"far": None, "src/deep/near": "moved in\n", "src/a": None, "out": edited(1, 2)}, prompt="move")
    write(project, {"src/deep/near": None})
    (project / "src/deep").rmdir()
    assert told(checkpoints.log("src")) == [
        (None, "deleted", "src/deep/near"),
        ("move", "renamed", "out"),
        ("move", "renamed", "src/deep/near"),
        ("edit", "modified", "src/a"),
    ]
    assert checkpoints.log("src")[-1].change.added == 2
    assert len(checkpoints.log("src/deep")) == 2 and len(checkpoints.log(".")) == 5
    assert cli(project, "log", "src/").stdout.count("  move\n") == 1


def test_a_name_that_was_a_folder_and_then_a_file(opened, project):
    checkpoints = opened()
    turn(checkpoints, {"x/a": "1"}, prompt="folder")
    with checkpoints.turn("file"):
        write(project, {"x/a": None})
        (project / "x").rmdir()
        write(project, {"x": "2"})
    assert told(checkpoints.log("x")) == [
        ("file", "added", "x"),
        ("file", "deleted", "x/a"),
        ("folder", "added", "x/a"),
    ]


def test_rescued_files_and_folders_with_their_reverts(opened, project):
    write(project, {".gitignore": "data/\n", "data/a": "secret", "data/b": "secret", "large": "x" * 99})
    checkpoints = opened(max_file_bytes=50)
    turn(checkpoints, {"data/a": None, "data/b": "other"}, prompt="wreck")
    checkpoints.revert("last")
    checkpoints.undo()
    expected = [("undo", "deleted", "data/a"), ("revert", "added", "data/a"), ("wreck", "deleted", "data/a")]
    assert told(checkpoints.log("data/a")) == expected
    folder = checkpoints.log("data")
    assert told(folder)[::2] == expected and {path for *_rest, path in told(folder)[1::2]} == {"data/b"}
    assert all(touch.change.rescued and not touch.change.has_content for touch in folder)
    with checkpoints.turn("append"), open(project / "large", "a") as file:
        file.write("more")
    assert [touch.change.reason for touch in checkpoints.log("large")] == ["too-large"]


def test_both_turns_are_named_where_their_calls_overlapped(agent, project):
    other = Agent(agent.checkpoints, "s2")
    agent.begin("mine")
    other.begin("theirs")
    with agent.tool(), other.tool():
        write(project, {"f": edited(0)})
    with agent.tool():
        write(project, {"f": edited(0, 1)})
    mine, theirs = agent.end(), other.end()
    expected = [(mine, (theirs,)), (mine, ())]
    assert [(touch.turn, touch.other_turns) for touch in agent.checkpoints.log("f")] == expected[::-1]
    assert [(line.turn, line.other_turns) for line in agent.checkpoints.blame("f")[:2]] == expected
    assert f"or {theirs.id}" in cli(project, "log", "f").stdout
    assert cli(project, "blame", "f").stdout.startswith(f"{mine.id} turn 1 or {theirs.id} turn 1")
    assert json.loads(cli(project, "blame", "f", "--json").stdout)[0]["otherTurns"][0]["prompt"] == "theirs"
