"""A turn whose end could not be recorded when it happened."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.platforms.limits import require
from tests.support import Agent, cli, refused, shown, texts, turn, write


@contextmanager
def disk_fills_up():
    """Gives a function after which no file of this process can grow, until the block ends."""
    require("posix")
    import resource

    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


class TestTheClosingCheckpointFails:
    @pytest.fixture(params=["a block", "a step"])
    def first(self, request, checkpoints, project):
        write(project, {"a": "1"})
        with refused("io"), disk_fills_up() as fill, checkpoints.turn("prompt") as first:
            if request.param == "a block":
                write(project, {"a": "2"})
                fill()
            else:
                with checkpoints.step("bash"):
                    write(project, {"a": "2"})
                    fill()
        return first

    def test_every_list_marks_it(self, first, project):
        assert "[not closed] prompt" in cli(project, "list").stdout
        assert json.loads(cli(project, "list", "--json").stdout)[0]["unclosed"]

    def test_a_revert_takes_out_its_changes_and_warns(self, first, project):
        said = cli(project, "revert", first.id, "--yes").stdout
        assert "was not closed" in said and "No files differ" not in said
        assert texts(project) == {"a": "1"}
        assert cli(project, "list").stdout.count("[not closed]") == 2

    def test_later_hand_edits_are_not_its_work(self, first, checkpoints, project):
        write(project, {"mine": "by hand"})
        turn(checkpoints, {"b": ""})
        write(project, {"mine too": ""})
        assert checkpoints.revert(first.id).skipped == {"mine": "after-turn"}
        assert texts(project) == {"a": "1", "b": "", "mine": "by hand", "mine too": ""}

    def test_while_the_disk_is_full_there_is_no_answer(self, first, checkpoints):
        with disk_fills_up() as fill, refused("io"):
            fill()
            checkpoints.turn_changes(first.id)


def test_edits_long_after_a_host_died_are_not_its_turns(opened, project, monkeypatch):
    checkpoints = opened()
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]) as host:
        agent = Agent(checkpoints, pid=host.pid)
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda now=time.time: now() - 3600)
            agent.begin()
            (call := agent.tool()).__enter__()
        host.kill()
    write(project, {"mine": "an hour later"})
    assert checkpoints.revert("cp2").skipped == {"mine": "after-turn"}
    del call


def test_a_turn_that_was_running_when_the_catalog_was_lost(checkpoints, project):
    agent = Agent(checkpoints)
    agent.begin()
    agent.recorder.begin_step("call", "bash", "make", None)
    write(project, {"a": ""})
    checkpoints.close()
    for file in checkpoints._store.folder.glob("catalog*"):
        file.unlink()
    assert "was not closed" in cli(project, "revert", "cp2", "--yes").stdout
    assert texts(project) == {}


@pytest.mark.needs("inotify")
def test_a_turns_last_checkpoint_has_a_write_that_no_watcher_heard_of(opened, project, tmp_path):
    write(project, {f"d/{number}": "1" for number in range(3000)})
    checkpoints = opened(watch=True)
    checkpoints.save()
    time.sleep(0.05)  # Files as young as a checkpoint would be read again anyway.
    with checkpoints.turn("prompt"):
        for name in range(0, 3000, 100):
            os.link(project / f"d/{name}", tmp_path / "link")
            write(tmp_path, {"link": "2"})
            (tmp_path / "link").unlink()
    row = checkpoints.history()[0]
    assert {shown(checkpoints, row, f"d/{name}") for name in range(0, 3000, 100)} == {b"2"}
