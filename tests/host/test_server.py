"""`serve`, spoken to as the plugin speaks: the protocol, the routes and the tool."""

import json
import time

import pytest

from tests.support import Agent, cli, state, write


def test_bad_messages_get_errors_and_the_server_goes_on(client):
    lines = {
        b"{": -32700,
        b"\xff\xfe\xfd": -32700,
        b"[" * 100_000: -32700,
        b"[]": -32600,
        b"x" * 40_000_000: -32600,
        b'{"id": 1, "method": "nope"}': -32601,
        b'{"id": 1, "method": "turn.start", "params": {"session": 3}}': -32602,
    }
    assert [client.raw(line)["error"]["code"] for line in lines] == list(lines.values())
    client.begin()
    assert "result" in client.event("turn.prompt", text="half an emoji \ud83d")
    assert "result" in client.call("ping")


def test_resent_events_record_nothing_twice(client, opened):
    before = len(opened().history())
    for method, params in [("turn.start", {"turn": 3, "seq": 3})] * 2 + [("turn.end", {})] * 2:
        client.event(method, **params)
    assert len(opened().history()) == before + 2


def test_a_host_with_no_scenes_gets_text(client):
    assert "● turn 2" in client.event("command")["result"]["lines"][0]


def test_a_failure_is_told_once_and_not_logged_with_content(connect, home, project):
    write(project, {"a": "over the limit from the start"})
    client = connect({"maxWorkspaceBytes": 5})
    for number in range(3):
        client.turn({"a": f"private words {number}"})
    assert sum("maxWorkspaceBytes" in (text or "") for text in client.told) == 1
    assert "maxWorkspaceBytes" in client.http("turns", sessionId="s1")[1]["problem"]
    assert "private words" not in next(home.glob("**/checkpoints.log")).read_text()
    write(client.folder, {"a": None})
    client.turn({"b": ""})
    assert client.told[-1].startswith("⟲ turn 4: 1 file")


def test_a_workspace_that_outgrows_its_limit_is_still_recorded(connect):
    client = connect({"maxWorkspaceBytes": 10})
    client.turn({"small": "1"})
    client.turn({"small": "2", "large": "over the limit"})
    assert "not saved: large" in client.told[-1]
    assert client.http("turns", sessionId="s1")[1]["problem"] is None


def test_profile_settings_win_and_the_command_line_finds_the_store(connect, project, home, tmp_path):
    write(home, {".dsh/checkpoints/config.toml": "timeoutMs = 5\nplanTtlMs = 1"})
    client = connect({"storeDir": str(tmp_path / "custom"), "timeoutMs": 7000, "maxDiffBytes": "lots"})
    assert client.hello["timeoutMs"] == 7000 and "maxDiffBytes" in client.told[0]
    client.turn({"a": "1"})
    assert list(tmp_path.glob("custom/repos/*.git")) and "turn 1" in cli(project, "list").stdout
    plan = client.plan(1)
    time.sleep(0.01)
    assert client.http("restore", {"planId": plan["planId"]})[1]["code"] == "expired-plan"


def test_the_routes_after_a_restart(client, connect, project):
    client, before = connect(), state(project)
    assert [turn["fileCount"] for turn in client.http("turns", sessionId="s1")[1]["turns"]] == [1, 2]
    plan = client.plan(2)
    odd = plan["files"][1]["path"]
    assert odd == r'"d/caf\351"' and "-x" in client.http("diff", planId=plan["planId"], path=odd)[1]["diff"]
    assert state(project) == before
    status, done = client.http("restore", {"planId": plan["planId"], "paths": [odd]})
    assert (status, set(state(project))) == (200, {"a"})
    assert client.http("restore", {"planId": plan["planId"]})[0] == 404
    assert client.http("undo", {"undoId": done["undoId"]})[0] == 200
    assert client.http("undo", {"undoId": done["undoId"]})[0] == 404
    assert state(project) == before


def test_bad_requests_write_nothing(client, project):
    before, good = state(project), {"sessionId": "s1", "turn": 2}
    bodies = ["", "{", "[]", "[" * 100_000, {}, good | {"turn": "2"}, good | {"turn": True}, good | {"turn": 10**30}]
    bodies += [good | {"side": "up"}, good | {"paths": "a"}, good | {"paths": ["/etc"]}, good | {"paths": ["../a"]}]
    cases = [("plan", body, 400) for body in bodies] + [
        ("plan", good | {"turn": 9}, 404),
        ("plan", good | {"sessionId": "../other"}, 404),
        ("plan", good | {"paths": ["a" * 2_000_000]}, 413),
        ("restore", {"planId": "guess"}, 404),
        ("undo", {"undoId": "guess"}, 404),
        ("undo", {"undoId": "cp1@s1"}, 404),
        ("turns", None, 400),
    ]
    for route, body, wanted in cases:
        status, reply = client.http(route, body)
        assert (status, set(reply)) == (wanted, {"code", "message"}), (route, body)
    assert state(project) == before


def test_replies_are_bounded(connect):
    client = connect({"outputMaxBytes": 3000, "maxDiffBytes": 500})
    client.turn({f"file{number}": "line\n" * 500 for number in range(100)})
    turns = client.http("turns", sessionId="s1")[1]
    assert turns["truncated"] and turns["turns"][0]["fileCount"] == 100 and len(json.dumps(turns)) <= 3000
    assert client.plan(1)["code"] == "too-large"
    diff = client.http("diff", planId=client.plan(1, paths=["file1"])["planId"], path="file1")[1]
    assert diff["truncated"] and len(diff["diff"]) <= 500
    assert len(client.tool(action="preview", turn=1)["text"].encode()) <= 3000


def test_the_tool_fails_closed(client, project):
    client.begin()
    before, plan = state(project), client.preview(2)[0]
    assert "-2" in client.tool(action="diff", planId=plan, path="a")["text"]
    for arguments in (
        {},
        {"action": "wipe"},
        {"action": "preview"},
        {"action": "list", "cwd": "/"},
        {"action": "restore"},
    ):
        assert "Bad arguments" in client.tool(**arguments)
    assert "read-only" in client.tool("read-only", action="restore", planId=plan)
    assert "d/caf" in client.tool(action="restore", planId=plan)["question"]
    for outcome in ("rejected", "cancelled", "unavailable", None, True):
        assert "did not approve" in client.event("model.approval", plan=plan, outcome=outcome)["error"]["message"]
    stranger = {"id": "s2", "cwd": str(project)}
    assert "error" in client.call("model.approval", session=stranger, plan=plan, outcome="allowed-once")
    assert client.http("restore", {"planId": plan})[1]["code"] == "turn-running"
    assert state(project) == before
    assert "wrote a" in client.event("model.approval", plan=plan, outcome="allowed-once")["result"]["text"]
    assert client.event("model.note")["result"] is None


def test_the_model_hears_of_a_restore_once(client, connect, project):
    cli(project, "restore", "cp1", "--yes")
    client = connect()
    assert "Deleted: a" in client.event("model.note")["result"]["text"]
    assert client.event("model.note")["result"] is None


def test_a_file_tool_writes_where_its_session_has_moved(connect, project):
    client, call = connect(), {"id": "c", "name": "write", "arguments": {"file_path": "f"}}
    client.begin()
    client.call("tool.start", session=client.session | {"directory": str(project / "sub")}, call=call)
    write(project, {"sub/f": "by the tool", "f": "by hand"})
    client.event("turn.end")
    assert [file["path"] for file in client.listed_turns()[0]["files"]] == ["sub/f"]


def test_a_restore_with_nothing_to_write_has_no_undo_id_and_makes_no_row(client, opened):
    rows = opened().history(steps=True)
    status, done = client.http("restore", {"planId": client.plan(2, side="end")["planId"]})
    assert (status, done["undoId"], done["written"]) == (200, None, [])
    assert client.approve(client.preview(2, side="end")[0]) == '{"undoId": null}\nNothing was written.'
    assert opened().history(steps=True) == rows
    assert [turn["undoId"] for turn in client.listed_turns()] == [None, None]


def test_a_plan_and_its_parts_work_once_between_them(client, project):
    plan = client.plan(2)
    first, second = ([file["path"]] for file in plan["files"])
    assert client.http("restore", {"planId": plan["planId"], "paths": ["unplanned"]})[0] == 400
    assert client.http("restore", {"planId": plan["planId"], "paths": first})[0] == 200
    after = state(project)
    for paths in (first, second, None):
        assert client.http("restore", {"planId": plan["planId"], "paths": paths})[1]["code"] == "unknown-plan"
    assert "has been used" in client.tool(action="restore", planId=plan["planId"])
    assert state(project) == after


def test_a_bisect_changes_no_list_and_is_no_news_to_the_model(client, opened, project):
    turns, listed = client.listed_turns(), client.tool(action="list")
    found = opened().bisect(lambda _row: "bad" if (project / "d").exists() else "good")
    assert [row.turn for row in found.suspects] == [2]
    assert (client.listed_turns(), client.tool(action="list")) == (turns, listed)
    assert client.event("model.note")["result"] is None


def test_a_file_with_too_many_lines_is_refused_a_diff_but_restores(client, project):
    client.turn({"long": "\n" * 1_000_001})
    plan = client.plan(3)["planId"]
    status, refusal = client.http("diff", planId=plan, path="long")
    assert (status, refusal["code"]) == (413, "too-large")
    assert "long has over 1,000,000 lines" in refusal["message"]
    assert client.tool(action="diff", planId=plan, path="long") == refusal["message"]
    assert client.http("restore", {"planId": plan})[1]["written"] == ["long"]


class TestAFileThatAnotherSessionMayHaveWritten:
    @pytest.fixture(autouse=True)
    def third_turn(self, client, opened):
        other = Agent(opened(), "other")
        client.begin()
        client.step({"ours": "1\n"})
        other.begin()
        with other.tool():
            client.step({"either": "1\n"})
        other.end()
        client.event("turn.end")

    def test_it_is_listed_and_left(self, client, project):
        plan = client.plan(3)
        assert {file["path"]: (file["optional"], file["reason"]) for file in plan["files"]} == {
            "either": (True, "overlap"),
            "ours": (False, None),
        }
        assert "-1" in client.http("diff", planId=plan["planId"], path="either")[1]["diff"]
        done = client.http("restore", {"planId": plan["planId"]})[1]
        assert (done["written"], [each["path"] for each in done["skipped"]]) == (["ours"], ["either"])
        assert (project / "either").exists()

    def test_a_restore_can_pick_it(self, client, project):
        done = client.http("restore", {"planId": client.plan(3)["planId"], "paths": ["either"]})[1]
        assert done["written"] == ["either"] and not (project / "either").exists()

    def test_the_tool_leaves_it_until_paths_names_it(self, client, project):
        plan, text = client.preview(3)
        assert "left unless you pick it" in text and "`paths`" in text
        assert "skipped either" in client.approve(plan) and (project / "either").exists()
        assert "wrote either" in client.approve(client.preview(3, paths=["either"])[0])
        assert not (project / "either").exists()
