"""The real dsh-TUI on a real terminal. Only the model is scripted."""

import json
import os
import subprocess
import sys
import time

import jsonschema
import pytest

from dsh_tui_checkpoints.host.install import SOURCE
from tests.support import TEXT, edited, eventually, git, state, store_of, write
from tests.testbed.hosts import Tui, kill_family, steps, tool

pytestmark = pytest.mark.host
ESCAPE, ENTER, DOWN = "\x1b", "\r", "\x1b[B"


@pytest.fixture
def host(home, model, project):
    write(project, {"a.txt": "one\n", "b.txt": "keep\n"})
    return Tui(home, model)


def rewind_last_turn(screen):
    screen.press(ESCAPE, ESCAPE)
    screen.wait_for("Pick a message")
    screen.press(ENTER)
    screen.wait_for("Rewind conversation to this message?")
    screen.press(ENTER)


def resume_flag(opened):
    return "--resume", next(row.session for row in opened().history() if row.kind == "post-turn")


def test_the_main_job(host, project, opened):
    host.install().install()
    start = state(project)
    with host.started(project, size=(80, 24)) as screen:
        screen.turn(1, "run: echo two >> a.txt; echo new > c.txt")
        after_first = state(project)
        screen.turn(2, "run: rm b.txt; echo more >> c.txt; mkdir d; touch d/e")
        after_second = state(project)
        assert "turn 2: 3 files +1 −1" in screen.text

        screen.open_panel()
        screen.press("j", "j", "j", "j")
        screen.wait_for("Changed since cp2 (before turn 1)")
        screen.press("r")
        screen.wait_for("Press r again")
        assert "put back b.txt" in screen.text
        time.sleep(3.3)
        screen.press("r", "\x1b[200~r\x1b[201~", "\x1b[200~rr\x1b[201~")
        screen.settle()
        assert state(project) == after_second

        screen.press("r", "r")
        screen.wait_for("to turn 1: run: echo two")
        assert state(project) == start
        assert b"safety-" in git(store_of(opened()), "branch")
        screen.press("g", "j")
        screen.wait_for("› ⟲ safety")
        screen.press("r", "r")
        eventually(lambda: state(project) == after_second)
        screen.wait_for("Put back 3 files. Deleted 1 file")
        screen.close_panel()

        write(project, {"b.txt": "by hand"})
        rewind_last_turn(screen)
        screen.wait_for("3 files would change, 1 edited")
        assert screen.text.index("Keep files") < screen.text.index("Restore files")
        screen.press(DOWN, ENTER)
        eventually(lambda: state(project) == after_first)
        screen.wait_for("Put back 2 files. Deleted 1 file")
        server = screen.server()
        screen.press("\x15")  # the host has put the prompt back
        screen.submit("/exit")
        eventually(lambda: not server.is_running() or server.status() == "zombie")

    host.run("uninstall")
    host.install()
    with host.started(project, *resume_flag(opened), size=(80, 24)) as screen:
        screen.open_panel()
        screen.wait_for("● turn 2")
        screen.close_panel()
        assert "Keep files" not in screen.text


def test_files_and_conversation_in_one_step(host, project):
    with host.install().started(project) as screen:
        start = state(project)
        screen.turn(1, "run: echo two >> a.txt")
        after_first = state(project)
        screen.turn(2, "run: rm b.txt")
        screen.open_panel()
        screen.press("j", "w", "w")
        screen.wait_for("back before turn 2. Taken back: run: rm b.txt")
        screen.settle()
        assert state(project) == after_first
        assert "Keep files" not in screen.text and "Bash(rm b.txt)" not in screen.text

        screen.press("\x15")  # the prompt has been put back
        screen.open_panel()
        screen.press("/", *"a.txt", ENTER, "G", "w", "w")
        screen.wait_for("back before turn 1")
        assert state(project) == start


def test_keeping_files_is_the_default_and_a_fork_asks_nothing(host, project):
    with host.install().started(project) as screen:
        screen.turn(1, "run: echo two >> a.txt")
        screen.turn(2, "run: rm b.txt")
        files = state(project)
        screen.submit("/fork")
        time.sleep(1)
        assert "Keep files" not in screen.text
        rewind_last_turn(screen)
        screen.wait_for("Keep files")
        screen.press(ENTER)
        screen.wait_until_gone("Keep files")
        screen.settle()
        assert state(project) == files


def test_undoing_a_turn_keeps_a_hand_edit_and_tells_the_model(host, project, tmp_path, opened):
    with host.install().started(project) as screen:
        screen.submit(f"after {tmp_path}/go run: echo agent >> a.txt")
        eventually(lambda: opened().status().running)
        write(project, {"b.txt": "by hand"})
        assert "is running in project" in host.run("-C", project, "restore", "cp1", "--yes", status=1)
        (tmp_path / "go").touch()
        screen.wait_for("turn 1: 1 file +1 −0")
        screen.open_panel()
        screen.press("j", "x")
        screen.wait_for("kept: changed during the turn")
        screen.press("x")
        screen.wait_for("Put back 1 file")
        assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["one\n", "by hand"]
        screen.close_panel()
        screen.turn(2, 'tool: write {"file_path": "c.txt", "content": "c"}')
        assert "Put back to another version: a.txt" in (tmp_path / "requests.jsonl").read_text()
        (change,) = opened().turn_changes(opened().history()[0].id)
        assert (change.path, change.doubtful) == ("c.txt", False)
        screen.submit("/checkpoints save 好 one")
        screen.wait_for("Saved cp")
        screen.submit("/exit")
        screen.exit_status()
    with host.started(project, *resume_flag(opened)) as screen:
        screen.turn(3, 'tool: workspace_checkpoint {"action": "list"}')
        assert "added c.txt" in (tmp_path / "requests.jsonl").read_text()


def test_a_turn_of_many_calls_is_taken_out_around_hand_edits_and_a_live_log(host, project, tmp_path):
    def edit(number):
        return tool("edit", file_path="f", old_string=f"line {number}\n", new_string=f"edit {number}\n")

    def edit_by_hand(number):
        write(project, {"f": edited(number, text=(project / "f").read_text())})

    write(project, {"f": TEXT, "app.log": ""})
    start, read = state(project, skip={"app.log", "f"}), tool("read", file_path="f")
    prompt = steps(
        tmp_path / "steps",
        read,
        edit(2),
        tool("write", file_path="new/made.txt", content="made\n"),
        f"after {tmp_path}/go {read}",
        edit(14),
        "run: sed -i 's/line 26$/edit 26/' f; rm b.txt; echo two >> a.txt; sleep 0.3",
    )
    count = "import itertools, time\nfor n in itertools.count(): print(n, flush=True); time.sleep(0.02)"
    with (project / "app.log").open("a") as log, subprocess.Popen([sys.executable, "-c", count], stdout=log) as writer:
        try:
            with host.install().started(project, size=(150, 40)) as screen:
                screen.submit(prompt)
                eventually((project / "new/made.txt").exists, explain=lambda: screen.text)
                edit_by_hand(8)
                (tmp_path / "go").touch()
                screen.wait_for("⟲ turn 1:")
                edit_by_hand(20)
                assert (project / "f").read_text() == edited(2, 8, 14, 20, 26)

                screen.open_panel()
                screen.press("j", "x")
                screen.wait_for("a running program is writing it")
                assert "app.log" in screen.text
                screen.press("x")
                screen.wait_for("Skipped app.log")
        finally:
            writer.kill()
        assert os.path.samestat(os.fstat(log.fileno()), (project / "app.log").stat())
    assert (project / "f").read_text() == edited(8, 20)
    assert state(project, skip={"app.log", "f"}) == start
    logged = (project / "app.log").read_text().split()
    assert logged and logged == list(map(str, range(len(logged))))


def test_edits_made_while_the_user_is_asked_are_not_the_turns(host, project, tmp_path, opened):
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It needs more"}
    prompt = steps(
        tmp_path / "steps",
        "run: echo agent > first # ask first",
        "run: echo agent > second # ask first",
        tool("bash", command="echo agent > third", description="Escalate", **wider),
        tool("interview", before=str(project / "fourth"), after=str(project / "fifth")),
    )
    waits = ["> first", "> second", "It needs more", "Shall the tool go on?"]
    with host.add_plugin("asker").install().started(project, DSH_PERMISSION_MODE="workspace-write") as screen:
        screen.submit(prompt)
        for number, text in enumerate(waits):
            screen.wait_for(text)
            screen.wait_for("Allow this operation?" if number < 3 else "Proceed")
            screen.settle()
            write(project, {f"mine{number}": "by hand"})
            screen.press(ENTER)
        screen.wait_for("⟲ turn 1:")
    last = opened().history()[0].id
    assert {change.path for change in opened().turn_changes(last)} == {"first", "second", "third", "fourth", "fifth"}
    opened().revert(last)
    assert set(state(project)) == {"a.txt", "b.txt", "mine0", "mine1", "mine2", "mine3"}


def test_every_tool_waits_for_the_checkpoint_before_it(host, project, tmp_path, opened):
    store = opened()._store
    prompt = steps(tmp_path / "steps", "run: touch first", f"after {tmp_path}/go run: touch second")
    with host.install().started(project) as screen:
        eventually(lambda: opened().history())
        for name, start in (("first", lambda: screen.submit(prompt)), ("second", (tmp_path / "go").touch)):
            with store.exclusive():
                start()
                screen.wait_for(f"touch {name}")
                time.sleep(1)
                assert not (project / name).exists()
            eventually((project / name).exists)
        screen.wait_for("⟲ turn 1: 2 files")


def test_the_mouse_a_resize_and_chinese(host, project):
    with host.install().started(project, DSH_TUI_LANG="zh") as screen:
        screen.submit("run: seq -f '%g .' 90 >> a.txt")
        screen.wait_for("⟲ 第 1 轮")
        screen.open_panel()
        line = next(y for y, text in enumerate(screen.text.splitlines(), 1) if "◦" in text)
        screen.press(f"\x1b[<0;30;{line}M", f"\x1b[<0;30;{line}m")
        screen.wait_for("M a.txt")
        screen.resize(170, 40)
        screen.wait_for("+ 1 ")
        screen.press(*["\x1b[<65;130;10M"] * 3)
        screen.wait_until_gone("+ 1 ")


def test_a_killed_server_is_replaced(host, project, tmp_path, opened):
    with host.install().started(project) as screen:
        screen.submit(f"after {tmp_path}/go run: echo two >> a.txt")
        eventually(lambda: opened().status().running)
        screen.server().kill()
        screen.wait_for("stopped (SIGKILL)")
        (tmp_path / "go").touch()
        screen.wait_for("turn 1: 1 file +1 −0")
        assert "stopped (SIGKILL)" in screen.text
        screen.turn(2, "run: rm b.txt")
        screen.wait_until_gone("stopped (SIGKILL)")


def test_a_frozen_server_delays_one_tool_and_its_checkpoint_is_marked_late(host, project, opened):
    with host.install(timeoutMs=700).started(project) as screen:
        eventually(lambda: opened().history())
        screen.server().suspend()
        screen.submit("run: echo two >> a.txt")
        screen.wait_for("went on without waiting")
        screen.wait_for("● done")
        screen.wait_for("not responding")
        screen.wait_for("⟲ turn 1:")
        screen.turn(2, "run: rm b.txt")
    checkpoints = opened()
    late = {(row.turn, row.kind): row.late for row in checkpoints.history()}
    assert late[1, "pre-turn"] and not late[2, "pre-turn"]
    assert "may hold some of the turn's edits" in checkpoints.plan("cp2").warnings[0]


def test_a_dead_hosts_turn_is_recovered(host, project, opened):
    with host.install().started(project) as screen:
        screen.submit("run: echo two >> a.txt; sleep 60")
        eventually(lambda: "two" in (project / "a.txt").read_text())
        kill_family(screen.pid)
    with host.started(project) as screen:
        screen.open_panel()
        screen.press("a")
        screen.wait_for("[recovered]")
    (row,) = (row for row in opened().history() if row.recovered)
    assert [change.path for change in opened().turn_changes(row.id)] == ["a.txt"]


def test_a_turn_is_closed_when_the_plugin_is_disposed(host, project, tmp_path, opened):
    with host.install().started(project) as screen:
        screen.submit(steps(tmp_path / "steps", "run: echo two >> a.txt", f"after {tmp_path}/never ok"))
        eventually(lambda: "two" in (project / "a.txt").read_text())
        host.configure(timeoutMs=20_000)
        last = eventually(lambda: next((row for row in opened().history() if row.kind == "post-turn"), None))
    assert not last.recovered
    assert [change.path for change in opened().turn_changes(last.id)] == ["a.txt"]


def test_the_agent_goes_on_without_python(host, project, home):
    host.install()
    location = home / ".dsh/checkpoints/plugin/location.json"
    location.write_text(json.dumps({"python": "/no/such/python", "source": "/no/such/source"}))
    with host.started(project) as screen:
        screen.wait_for("Checkpoints are off")
        screen.submit("run: echo two >> a.txt")
        screen.wait_for("● done")
        assert (project / "a.txt").read_text() == "one\ntwo\n"
    assert "install` again" in host.run("-C", project, "doctor", status=1)


def test_a_refused_workspace_and_a_bad_setting_are_told(host, home):
    with host.install(maxFileBytes="big").started(home, size=(200, 30)) as screen:
        screen.wait_for("is your home folder")
        screen.wait_for("Ignoring the setting maxFileBytes")
        screen.submit("run: touch made")
        eventually((home / "made").exists)


def test_a_stale_copy_of_the_plugin_is_refreshed(host, project, home):
    host.install()
    copy = home / ".dsh/checkpoints/plugin/events.js"
    copy.write_text("throw new Error('an older version')")
    with host.started(project) as screen:
        screen.turn(1, "run: echo two >> a.txt")
    assert copy.read_bytes() == (SOURCE / "events.js").read_bytes()


def test_install_notices_a_rival_plugin(host):
    manifest = json.loads((host.profile_folder / "package.json").read_text())
    manifest["dependencies"]["dsh-checkpoints"] = "1.0.0"
    (host.profile_folder / "package.json").write_text(json.dumps(manifest))
    assert "dsh plugin --profile dsh-tui remove dsh-checkpoints" in host.run("install", status=1)


def test_the_manifest_is_valid(host):
    package = host.profile_folder / "node_modules/@deepseek-harness-tui/dsh-tui"
    schema = package / "node_modules/@dsh-std/manifest/schema/dsh-plugin-0.15.schema.json"
    manifest = json.loads((SOURCE / "dsh-plugin.json").read_text())
    assert list(jsonschema.Draft202012Validator(json.loads(schema.read_text())).iter_errors(manifest)) == []


def test_a_first_checkpoint_that_outlasts_the_timeout(host, project, opened):
    store = opened()._store
    with host.install(timeoutMs=300).started(project) as screen:
        eventually(lambda: opened().history())
        with store.exclusive():  # as slow as any large workspace
            screen.submit("/new")
            screen.settle()
            screen.submit("run: echo two >> a.txt")
            screen.wait_for("● done")
        screen.wait_for("⟲ turn 1:")
        screen.open_panel()
        screen.wait_for("[late] session start")
        screen.wait_for("[late] before it")
