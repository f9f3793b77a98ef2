"""What the server makes of the hosts' tools, and of turns that the user did not type."""

import pytest

from dsh_tui_checkpoints.host.events import SessionInfo, ToolCall, step_of
from tests.support import write


@pytest.mark.parametrize(
    "name", ["todo_write", "skill", "lsp", "session_search", "create_goal", "exit_plan_mode", "working_directory"]
)
def test_an_edit_made_while_a_tool_that_writes_nothing_runs_is_not_the_turns(connect, project, name):
    client, call = connect(), {"id": "c", "name": name}
    client.begin()
    client.event("tool.start", call=call)
    write(project, {"mine": "by hand"})
    client.event("tool.end", call=call)
    client.event("turn.end")
    assert client.listed_turns()[0]["files"] == []


@pytest.mark.parametrize(
    ("headers", "paths"),
    [
        ("*** Begin Patch\r\n*** Add File: a b \r\n  *** Delete File: sub/c\r\n*** End Patch", ["a b", "sub/c"]),
        ("*** Update File: old\n*** Move to: new\n*** End of File", ["old", "new"]),
        ("", None),
        ("*** Add File: a\n*** Add File: \0", None),
    ],
)
def test_a_patch_is_a_file_tool_unless_its_paths_cannot_be_read(project, headers, paths):
    session = SessionInfo("s", "/elsewhere", directory=str(project))
    step = step_of(ToolCall("c", "apply_patch", {"input": headers}), session, project)
    assert step.paths == (paths and [str(project / path) for path in paths])
    assert step.summary == ", ".join(paths or ())


def test_a_turn_is_labelled_by_its_cause_only_if_it_has_no_typed_prompt(connect):
    client = connect()
    for causes, typed in [(["skill-catalog", "goal"], None), (["subagent-settled"], "typed"), (["unheard-of"], None)]:
        client.begin()
        for kind in causes:
            client.event("turn.cause", kind=kind)
        if typed:
            client.event("turn.prompt", text=typed)
        client.step({"f": str(causes)})
        client.event("turn.prompt", text="sent into the running turn")
        client.event("turn.end")
    assert [turn["prompt"] for turn in client.listed_turns()] == ["(goal round)", "typed", "(no typed prompt)"]
