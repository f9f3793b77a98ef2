"""`serve`, spoken to as the plugin speaks: the protocol, the routes and the tool."""

import itertools
import json
import re
import subprocess
import time

import pytest

from tests.support import COMMAND, cli, state, write


class Client:
    def __init__(self, folder, config=None):
        self.process = subprocess.Popen([*COMMAND, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session, self.folder = {"id": "s1", "cwd": str(folder)}, folder
        self.told, self.turns, self._ids = [], 0, itertools.count(1)
        self.hello = self.call("hello", config=config)["result"]

    def raw(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()
        while "method" in (message := json.loads(self.process.stdout.readline())):
            self.told.append(message["params"].get("text"))
        return message

    def call(self, method, **params):
        return self.raw(json.dumps({"id": next(self._ids), "method": method, "params": params}).encode())

    def event(self, method, **params):
        return self.call(method, session=self.session, **params)

    def begin(self):
        self.turns += 1
        self.event("turn.start", turn=self.turns, seq=self.turns)

    def turn(self, files):
        self.begin()
        self.event("tool.start", call={"id": "c", "name": "bash"})
        write(self.folder, files)
        self.event("tool.end", call={"id": "c", "name": "bash"})
        self.event("turn.end")

    def http(self, route, body=None, **query):
        reply = self.call("http", route=route, query=query, body=body if isinstance(body, str) else json.dumps(body))
        return reply["result"]["status"], json.loads(reply["result"]["body"])

    def plan(self, turn, **more):
        return self.http("plan", {"sessionId": "s1", "turn": turn, **more})[1]

    def tool(self, mode=None, **arguments):
        reply = self.event("model.tool", arguments=arguments, mode=mode)
        return reply.get("result") or reply["error"]["message"]


@pytest.fixture
def connect(project, monkeypatch):
    monkeypatch.setenv("DSH_TUI_LANG", "en")
    clients = []
    yield lambda config=None: clients.append(Client(project, config)) or clients[-1]
    for client in clients:
        client.process.communicate(timeout=20)
        assert client.process.returncode == 0


@pytest.fixture
def client(connect):
    client = connect()
    client.turn({"a": "1\n"})
    client.turn({"a": "2\n", "d/caf\udce9": "x\n"})
    return client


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
    assert client.call("ping")["result"] is True


def test_resent_events_record_nothing_twice(client, opened):
    before = len(opened().history())
    for method, params in [("turn.start", {"turn": 3, "seq": 3})] * 2 + [("turn.end", {})] * 2:
        client.event(method, **params)
    assert len(opened().history()) == before + 2


def test_a_host_with_no_scenes_gets_text(client):
    assert "● turn 2" in client.event("command")["result"]["text"]


def test_a_failure_is_told_once_and_not_logged_with_content(connect, home):
    client = connect({"maxWorkspaceBytes": 5})
    for number in range(3):
        client.turn({"a": f"private words {number}"})
    assert sum("maxWorkspaceBytes" in (text or "") for text in client.told) == 1
    assert "maxWorkspaceBytes" in client.http("turns", sessionId="s1")[1]["problem"]
    assert "private words" not in next(home.glob("**/checkpoints.log")).read_text()
    write(client.folder, {"a": None})
    client.turn({"b": ""})
    assert client.told[-1].startswith("⟲ turn 4: 1 file")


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
    before, plan = state(project), re.search(r'"planId": "(.+?)"', client.tool(action="preview", turn=2)["text"])[1]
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
    assert "Deleted: a" in client.event("model.note")["result"]
    assert client.event("model.note")["result"] is None
