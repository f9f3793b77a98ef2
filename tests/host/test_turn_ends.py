"""Turns that do not end in the usual way: the host goes, the disk is full, or the end is heard of late."""

import subprocess
import sys
import time

import psutil
import pytest

from tests.host.disk import refusing_writes
from tests.support import state, write


def own_files(turn):
    return [file["path"] for file in turn["files"]]


class TestTheHostGoes:
    def check_that_a_later_edit_is_the_users(self, connect, project):
        write(project, {"mine": "by hand"})
        client = connect()
        client.event("session.created")
        (turn,) = client.listed_turns()
        assert own_files(turn) == ["theirs"]
        assert client.http("restore", {"planId": client.plan(1)["planId"]})[0] == 200
        assert set(state(project)) == {"mine"}
        return turn

    def begin_a_command(self, client):
        client.begin()
        client.start_step()
        write(client.folder, {"theirs": "1"})

    def test_the_plugin_is_disposed(self, connect, project):
        self.begin_a_command(client := connect())
        client.leave()
        assert not self.check_that_a_later_edit_is_the_users(connect, project)["recovered"]

    def test_the_host_is_killed(self, connect, project):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as host:
            self.begin_a_command(client := connect(host=host.pid))
            host.kill()
        client.leave()
        assert self.check_that_a_later_edit_is_the_users(connect, project)["recovered"]

    def test_the_server_had_not_seen_the_turn_begin(self, connect, project):
        connect().begin()
        client = connect()
        client.start_step()
        write(project, {"theirs": "1"})
        client.leave()
        self.check_that_a_later_edit_is_the_users(connect, project)

    def test_a_subagent_ends_too_but_not_another_hosts_turn(self, connect, project, opened):
        ours, theirs = connect(), connect()
        theirs.session["id"] = "theirs"
        theirs.begin()
        ours.call("session.created", session=theirs.session)
        ours.begin()
        ours.call("turn.start", session=ours.session | {"id": "sub", "parent": "s1", "subagent": True}, turn=1, seq=1)
        assert sorted(opened().status().running) == ["s1", "sub", "theirs"]
        ours.leave()
        assert opened().status().running == ["theirs"]


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")
class TestTheDiskIsFull:
    def full_disk(self, client):
        return refusing_writes(psutil.Process(client.process.pid))

    @pytest.mark.parametrize("step_fails", [False, True])
    def test_the_turn_is_marked_in_every_view(self, client, project, step_fails):
        client.begin()
        client.step({"early": "1"})
        with self.full_disk(client):
            if step_fails:
                client.step({"late": "1"})
            client.event("turn.end")
            assert "[not closed]" in client.event("command", input="list")["result"]["lines"][0]
        write(project, {"mine": "by hand"})

        assert sum("Checkpoints are failing" in (text or "") for text in client.told) == 1
        assert [turn["unclosed"] for turn in client.listed_turns()] == [False, False, True]
        assert "[not closed]" in client.tool(action="list")["text"].splitlines()[0]
        assert "[not closed]" in client.event("command", input="list")["result"]["lines"][0]
        assert "was not closed" in client.preview(3)[1]
        assert "was not closed" in client.plan(3, side="end")["warnings"][0]
        plan = client.plan(3)
        assert "was not closed" in plan["warnings"][0]
        client.http("restore", {"planId": plan["planId"]})
        assert {"early", "late", "mine"} & set(state(project)) == {"mine"}

    def test_a_turn_that_lost_only_a_step_is_closed_but_doubtful(self, client):
        client.begin()
        with self.full_disk(client):
            client.step({"lost": "1"})
        client.event("turn.end")
        turn = client.listed_turns()[-1]
        assert (turn["unclosed"], own_files(turn)) == (False, ["lost"])
        assert "the turn's steps are not known" in turn["files"][0]["notes"][0]


def host_time():
    """A monotonic clock, in milliseconds, that does not start where the server's does."""
    return time.monotonic() * 1000 + 5e9


class TestLateness:
    def end(self, client, opened, happened_at, sent_at):
        client.event("turn.end", happenedAt=happened_at, sentAt=sent_at)
        return opened().history()[0]

    @pytest.mark.parametrize("seconds", [-3600, 3600])
    def test_a_step_of_the_wall_clock_changes_nothing(self, connect, opened, tmp_path, seconds):
        stepped = tmp_path / "stepped"
        program = (
            "import os, runpy, time; real = time.time\n"
            f"time.time = lambda: real() + {seconds} * os.path.exists({str(stepped)!r})\n"
            "runpy.run_module('dsh_tui_checkpoints', run_name='__main__')"
        )
        client = connect(command=[sys.executable, "-c", program])
        client.begin()
        stepped.touch()
        assert not self.end(client, opened, host_time(), host_time()).late
        client.begin()
        assert self.end(client, opened, host_time() - 60_000, host_time()).late

    def test_an_end_that_waited_for_a_new_server(self, connect, opened, project):
        client = connect({"timeoutMs": 200})
        client.begin()
        client.start_step()
        write(project, {"theirs": "1"})
        time.sleep(0.05)
        ended = host_time()
        time.sleep(0.3)
        write(project, {"mine": "by hand"})
        assert self.end(client, opened, ended, host_time()).late
        assert {file["path"]: file["optional"] for file in client.plan(1)["files"]} == {"mine": True, "theirs": False}

    def test_an_end_that_waited_in_the_pipe(self, connect, opened):
        client = connect({"timeoutMs": 1000})
        client.event("turn.start", turn=1, seq=1, happenedAt=host_time(), sentAt=host_time())
        ended = host_time()
        time.sleep(1.2)
        assert self.end(client, opened, ended, ended).late
