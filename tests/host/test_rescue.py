"""What `serve` says about guarded files and git refs."""

import shutil

import pytest

from tests.host.guarded import GIT, ROUTINE, SECRET, fill, secret_is_back, whole_history
from tests.support import git, write


@pytest.fixture
def client(connect, project):
    fill(project)
    return connect()


def run_turn(client, *commands):
    client.begin()
    client.event("turn.prompt", text="go")
    for command in commands:
        client.run(command)
    client.event("turn.end")
    return client.listed_turns()[-1]


def running_notice(client):
    return client.http("notice", sessionId="s1")[1]["notice"]


def test_the_notice_comes_with_the_call_and_grows_into_one_line(client, project):
    write(project, {"data/raw.csv": "1,2\n"})
    client.begin()
    client.run("rm .env")
    assert ".env" in client.notices[-1] and "x x" in client.notices[-1]
    assert ".env" in running_notice(client) and "x x" not in running_notice(client)
    client.event("turn.prompt", text="a message into the running turn")
    client.run("rm data/raw.csv")
    client.run("echo more >> a.txt")
    assert client.event("turn.end")["result"]["complete"]
    assert len(client.notices) == 2 and "\n" not in client.notices[-1]
    assert client.notices[-1].count(".env") == 1 and "data/raw.csv" in client.notices[-1]
    assert client.http("turns", sessionId="s1")[1]["problem"] is None

    client.turn({"a.txt": "a turn that the user did not type"})
    assert ".env" in client.notices[-1]
    run_turn(client)
    assert client.notices[-1] is None and running_notice(client) is None


def test_routine_work_raises_no_notice(client):
    turn = run_turn(client, *ROUTINE)
    assert not any(client.notices) and running_notice(client) is None and turn["notice"] is None


def test_a_row_keeps_its_notice_until_the_file_is_back(client, connect, project):
    run_turn(client, "rm .env")
    client.leave()
    client = connect()
    [turn] = client.listed_turns()
    assert ".env" in turn["notice"] and "rescued" in turn["notes"][0] and turn["canRevert"]
    client.http("restore", {"planId": client.plan(1)["planId"]})
    assert secret_is_back(project) and client.listed_turns()[0]["notice"] is None


def test_a_file_that_could_not_be_kept_is_named_as_lost(connect, project):
    fill(project)
    write(project, {"data/large": "x" * 100_000})
    client = connect({"rescueBytes": 50_000})
    turn = run_turn(client, "echo less > data/large")
    assert "lost" in turn["notes"][0] and "data/large" in turn["notes"][0] and turn["canRevert"]
    assert [(file["path"], file["lost"]) for file in client.plan(1)["files"]] == [("data/large", "over-budget")]


def test_refs_are_told_of_but_are_no_files(client, project):
    committed = run_turn(client, f"git checkout -qb side && {GIT} commit -q --allow-empty -m side")
    assert (committed["fileCount"], committed["canRevert"]) == (0, False) and committed["notes"]
    commit = git(project, "rev-parse", "side").decode().strip()
    lost = run_turn(client, "git checkout -q main && git branch -D side")
    assert (lost["fileCount"], lost["canRevert"]) == (0, True)
    assert commit in lost["notice"] and commit in client.notices[-1]
    plan = client.plan(2)
    assert plan["fileCount"] == 0 and commit in " ".join(plan["files"][0]["notes"])


def test_the_question_after_a_rewind_counts_rescued_files(client, project):
    run_turn(client, "rm .env; echo more >> a.txt")
    fork = {"id": "s2", "cwd": str(project), "parent": "s1", "inherited": 1}
    client.call("terminal.found")
    (question,) = client.call("session.created", session=fork)["result"]
    about = question["options"][1]["description"]
    assert "2 files" in question["title"] and all(word in about for word in ("rescued", ".env", "a.txt"))
    client.call("rewind.apply", session=fork, plan=question["options"][1]["plan"])
    assert secret_is_back(project) and client.notices[-1] is None


def test_a_removed_workspace_comes_back_after_a_restart(client, connect, project):
    history = whole_history(project)
    client.begin()
    client.start_step()
    shutil.rmtree(project)
    client.end_step()
    assert client.event("turn.end")["result"]["complete"]
    client.leave()
    client = connect()
    assert client.http("restore", {"planId": client.plan(1)["planId"]})[0] == 200
    assert secret_is_back(project) and whole_history(project) == history


@pytest.mark.parametrize("command", ["rm .env", "echo KEY=todo > .env"])
def test_no_message_holds_a_rescued_files_text(client, project, home, command):
    run_turn(client, f"{command}; echo more >> a.txt")
    plan = client.plan(1)["planId"]
    status, diff = client.http("diff", planId=plan, path=".env")
    assert (status, diff["diff"], diff["rescued"]) == (200, "", True)
    undo_id = client.http("restore", {"planId": plan})[1]["undoId"]
    assert secret_is_back(project)
    assert ".env" in client.event("model.note")["result"]["text"]
    client.http("diff", planId=client.plan(1, side="end")["planId"], path=".env")
    assert ".env" in client.http("undo", {"undoId": undo_id})[1]["written"]

    assert ".env" in client.tool(action="list")["text"]
    plan, _text = client.preview(1)
    assert "rescued" in client.tool(action="diff", planId=plan, path=".env")["text"]
    assert "wrote .env" in client.approve(plan) and secret_is_back(project)
    client.event("command", input="list")
    client.leave()
    assert SECRET.encode() not in b"".join([*client.heard, *(log.read_bytes() for log in home.glob("**/*.log"))])
