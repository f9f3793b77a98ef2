"""The guard against races, leaks and the limits of the system."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.recording import upkeep
from dsh_tui_checkpoints.rescue import guard, inventory
from tests.platforms.limits import has
from tests.support import Agent, cli, commit_all, eventually, git, state, stored_bytes, write


@pytest.fixture(autouse=True)
def ignored(project):
    write(project, {".gitignore": ".env\ndata\n*.db", ".env": "KEY=secret", "code": "one"})


def outcomes(checkpoints):
    """For each destroyed path: "rescued", or why it was lost."""
    return {change.path: change.lost or "rescued" for entry in checkpoints.rescued() for change in entry.files}


def open_below(folder):
    """The files under `folder` that this process has open, nameless ones too."""
    targets = (os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))
    return [target for target in targets if target.startswith(f"{folder}/")]


def command(agent, action):
    agent.begin()
    with agent.tool():
        action()
    return agent.end()


@pytest.mark.parametrize("replaced", ["..", ".", "app", "app/one", "app/one/data"])
def test_a_folder_that_is_replaced_by_a_lookalike(opened, tmp_path, watch, replaced):
    project = tmp_path / "above" / "project"
    write(project, {".gitignore": "data", "app/one/data/a": "first"})
    agent, folder = Agent(opened(project, watch=watch)), (project / replaced).resolve()

    def swap():
        shutil.copytree(folder.rename(tmp_path / "moved"), folder)
        write(project, {"app/one/data/a": "second"})

    for action, former in ((swap, "first"), (lambda: write(project, {"app/one/data/a": "third"}), "second")):
        agent.checkpoints.revert(command(agent, action).id)
        assert (project / "app/one/data/a").read_text() == former
        write(project, {"app/one/data/a": "second"})


@pytest.mark.needs("inotify")
def test_a_watcher_that_overflows(opened, project):
    write(project, {"data/a": "mine", "data/b": "", "data/c": ""})
    agent = Agent(opened(watch=True))

    def flood():
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
            os.utime(project / "data" / "bc"[number % 2])
        write(project, {"data/a": None})

    command(agent, flood)
    assert outcomes(agent.checkpoints) == {"data/a": "rescued"}


@pytest.mark.needs("inotify")
def test_a_watcher_that_runs_out_of_watches(opened, project, monkeypatch):
    def refuse(*_arguments):
        raise OSError(28, "No space left on device")

    agent = Agent(opened(watch=True))
    agent.turn({"code": "two"})
    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    write(project, {"data/a": "mine"})
    agent.turn({"data/a": "theirs", ".env": None})
    assert outcomes(agent.checkpoints) == {"data/a": "rescued", ".env": "rescued"}


def test_a_file_that_stops_being_ignored_as_it_is_overwritten(checkpoints, project):
    checkpoints.revert(Agent(checkpoints).turn({".gitignore": "", ".env": "KEY=todo"}).id)
    assert (project / ".env").read_text() == "KEY=secret"


def test_a_git_object_whose_time_git_has_renewed(checkpoints, project):
    commit_all(project)
    agent = Agent(checkpoints)
    command(agent, lambda: git(project, "hash-object", "-w", "code"))
    checkpoints.revert(command(agent, lambda: remove_tree(project / ".git")).id)
    git(project, "fsck", "--strict")
    assert git(project, "show", "HEAD:code") == b"one"


@pytest.mark.needs("linux")
def test_a_store_on_another_file_system(opened, project):
    commit_all(project)
    before = state(project)
    others = [each for each in ("/dev/shm", "/tmp") if os.stat(each).st_dev != project.stat().st_dev]
    with tempfile.TemporaryDirectory(dir=others[0]) as folder, opened(store_dir=folder) as checkpoints:
        checkpoints.revert(command(Agent(checkpoints), lambda: shutil.rmtree(project)).id)
    assert state(project) == before


@pytest.mark.needs("linux")
def test_few_descriptors_go_to_the_largest_files_and_none_stays_open(opened, project, watch):
    import resource

    write(project, {f"data/{number}": "x" * 20 for number in range(400)} | {"large.db": "y" * 5000})
    agent, limits = Agent(opened(watch=watch, rescue_bytes=10)), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        agent.begin()
        for files in ({"code": "two"}, {"large.db": None}):
            with agent.tool():
                assert len(open_below(project)) == 64
                write(project, files)
            assert open_below(project) == []
        with agent.tool("write", file_path=str(project / "data/1")):
            assert len(open_below(project)) == 1
        assert open_below(project) == []
        agent.end()
        with agent.checkpoints.turn("prompt"), agent.checkpoints.step("edit", paths=["code"]):
            assert open_below(project) == []
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert outcomes(agent.checkpoints) == {"large.db": "rescued"}


@pytest.mark.parametrize("budget", [10, 1 << 20], ids=["held", "copied"])
@pytest.mark.needs("posix")
def test_the_programs_own_lock_stays(opened, project, budget):
    intruder = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin exclusive')"
    database = sqlite3.connect(project / "dev.db", isolation_level=None)
    database.execute("create table t (a)")
    database.execute("begin exclusive")
    with opened(rescue_bytes=budget) as checkpoints:
        Agent(checkpoints).turn({".env": None})
    attempt = subprocess.run([sys.executable, "-c", intruder, project / "dev.db"], capture_output=True, text=True)
    database.close()
    assert "locked" in attempt.stderr


def test_a_program_that_never_closes_leaves_no_copies(project, tmp_path):
    write(project, {f"many/{number}": str(number) for number in range(500)})
    commit_all(project)
    code = (
        "import glob, sys\n"
        "from dsh_tui_checkpoints import Checkpoints, Settings\n"
        "from tests.support import Agent\n"
        "Agent(Checkpoints(sys.argv[1], watch=True, settings=Settings(store_dir=sys.argv[2])))\n"
        "while not glob.glob(sys.argv[2] + '/guards/*/*'): pass"
    )
    subprocess.run([sys.executable, "-c", code, project, tmp_path / "store"], check=True, timeout=60)
    assert list((tmp_path / "store/guards").iterdir()) == []


@pytest.mark.needs("linux")
def test_forgetting_the_whole_store_drops_the_copies(opened, project, monkeypatch):
    monkeypatch.setattr(upkeep, "QUIET_SECONDS", 0.05)
    commit_all(project)
    agent = Agent(opened(watch=True))
    agent.turn({"code": "two"})
    guards = agent.checkpoints.settings.store_root / "guards"
    assert open_below(guards) and list(guards.iterdir())
    cli(project, "forget", "--yes")
    eventually(lambda: not open_below(guards) and not list(guards.iterdir()))
    agent.turn({".env": None})
    assert outcomes(agent.checkpoints) == {".env": "rescued"}


def test_a_path_that_is_forgotten_during_the_call_is_not_kept(checkpoints, project):
    with checkpoints.turn("prompt"):
        cli(project, "forget", "--yes", ".env")
        write(project, {".env": None})
    assert b"KEY=secret" not in stored_bytes(checkpoints)


def test_many_tiny_files_do_not_take_the_place_of_one_near_the_top(checkpoints, project, monkeypatch):
    monkeypatch.setattr(guard, "MOST_COPIES", 10)
    write(project, {f"data/{number}": "x" for number in range(30)})
    Agent(checkpoints).turn({".env": "KEY=todo"})
    assert outcomes(checkpoints) == {".env": "rescued"}


class TestAFolderTooLargeToList:
    @pytest.fixture
    def agent(self, checkpoints, project, monkeypatch):
        monkeypatch.setattr(inventory, "MOST_LISTED", 20)
        write(project, {f"data/{number}": "x" for number in range(30)})
        return Agent(checkpoints)

    def test_is_named_as_lost_and_does_not_crowd_out_the_rest(self, agent, project):
        command(agent, lambda: (shutil.rmtree(project / "data"), write(project, {".env": None})))
        assert outcomes(agent.checkpoints) == {"data": "over-budget", ".env": "rescued"}

    def test_is_named_when_a_file_in_it_goes(self, agent):
        last = agent.turn({"data/1": None})
        assert [change.path for change in agent.checkpoints.turn_of(last.id).changes().counted()] == ["data"]

    def test_is_guarded_once_it_has_shrunk(self, agent, project):
        agent.begin()
        for files in ({f"data/{number}": None for number in range(1, 30)}, {"data/0": None}):
            with agent.tool():
                write(project, files)
        agent.checkpoints.revert(agent.end().id)
        assert (project / "data/0").read_text() == "x"


@pytest.mark.parametrize("reopens", [False, True])
def test_a_restarted_server_blames_the_call_for_nothing_older(opened, project, watch, reopens):
    write(project, {"data/a": "mine"})
    first = Agent(opened(watch=watch))
    first.turn({"code": "two"})
    write(project, {".env": "KEY=edited by hand"})
    first.begin()
    first.recorder.begin_step("call", "bash", "make", None)
    first.checkpoints.close()
    checkpoints = opened(watch=watch)
    recorder = checkpoints.recorder(first.info.conversation)
    if reopens:
        recorder.open()
    recorder.end_step("call")
    recorder.end_turn(steps_lost=True)
    assert outcomes(checkpoints) == {}


def test_a_step_that_is_sent_twice_keeps_its_first_copy(checkpoints, project):
    agent = Agent(checkpoints)
    agent.begin()
    for text in ("KEY=one", "KEY=two"):
        agent.recorder.begin_step("call", "write", "", [".env"])
        write(project, {".env": text})
    agent.recorder.end_step("call")
    checkpoints.revert(agent.end().id)
    assert (project / ".env").read_text() == "KEY=secret"


def test_a_file_tool_is_guarded_without_waiting_for_the_set_up(checkpoints, project, monkeypatch):
    is_stuck, may_go_on, real_link = threading.Event(), threading.Event(), os.link

    def slow_link(*arguments):
        is_stuck.set()
        assert may_go_on.wait(20)
        real_link(*arguments)

    commit_all(project)
    monkeypatch.setattr(os, "link", slow_link)
    agent = Agent(checkpoints)
    assert is_stuck.wait(20)
    began = time.monotonic()
    agent.begin()
    with agent.tool("write", file_path=str(project / ".env")):
        write(project, {".env": "KEY=todo"})
    agent.end()
    waited = time.monotonic() - began
    may_go_on.set()
    assert waited < 10
    assert outcomes(checkpoints) == {".env": "rescued"}


def test_closing_at_any_point_of_the_set_up_leaves_no_copies(project, tmp_path, caplog):
    write(project, {f"{folder}/{number}": str(number) for number in range(300) for folder in ("data", "many")})
    commit_all(project)
    for delay in range(0, 60, 4):
        with Checkpoints(project, watch=True, settings=Settings(store_dir=str(tmp_path / "store"))) as checkpoints:
            Agent(checkpoints)
            time.sleep(delay / 1000)
        assert not list(tmp_path.glob("store/guards/*"))
        assert not has("linux") or not open_below(tmp_path / "store/guards")
    assert not caplog.records
