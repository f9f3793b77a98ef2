"""The program of format 1 refuses a store of format 2, and leaves it as it is, also if it was running already."""

import signal

import pytest

from tests.store.upgrading import WRITTEN, fsck, record_pending_undo, record_saves, rows, stamped_format, store, texts
from tests.support import eventually, state, write

REFUSAL = "Upgrade dsh-tui-checkpoints"
COMMANDS = [
    *("", "list", "diff cp1", "diff cp1 cp2", "log a", "blame a", "status", "doctor", "gc", "save", "run -- touch ran"),
    *("restore cp1 -y", "restore --finish -y", "revert cp2 -y", "undo -y", "bisect -y -- touch ran", "forget a -y"),
]
RESIDENT = """
import logging, sys, time
from dsh_tui_checkpoints import CheckpointError, Checkpoints, upkeep
logging.getLogger("dsh_tui_checkpoints").addHandler(logging.FileHandler(sys.argv[2]))
upkeep.QUIET_SECONDS = 0.05
with Checkpoints(sys.argv[1], watch=True) as checkpoints:
    checkpoints.save()
    plan = checkpoints.plan("cp2")
    upkeep._VERIFY_SECONDS = 0
    print("ready", flush=True)
    for request in sys.stdin:
        try:
            print(eval(request), flush=True)
        except CheckpointError as error:
            print(error.code, flush=True)
"""
CALLS = [
    *("save()", "turn('prompt').__enter__()", "history()", "changes('cp1')", "log('a')", "left_out()", "apply(plan)"),
    *("restore('cp1')", "undo()", "bisect(print)", "gc()", "doctor()", "forget('a')"),
]


def upgraded(new, project):
    """Upgrade the store, and record a row that only format 2 knows of. Gives all files as they then are."""
    write(project, {"added": "after the upgrade"})
    new.run(project, "save")
    return everything(project)


def everything(project):
    return state(project), state(store(), skip=["repacking"])


@pytest.mark.parametrize("maker", ["old", "new"])
def test_every_command_refuses(maker, old, new, project, tmp_path, request):
    record_pending_undo(request.getfixturevalue(maker), project)
    before = upgraded(new, project)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for command in COMMANDS:
        assert REFUSAL in old.run(project, *command.split(), status=1).stderr, command
    assert REFUSAL in old.run(elsewhere, "attach", project, status=1).stderr
    old.run(elsewhere, "status")
    assert everything(project) == before


@pytest.mark.parametrize(("maker", "catalog_is_lost"), [("old", True), ("new", False)])
def test_its_doctor_cannot_claim_a_store_with_no_description(maker, catalog_is_lost, old, new, project, request):
    """It would find no rows there, and its `gc` would then remove every object."""
    record_pending_undo(request.getfixturevalue(maker), project)
    before = rows(new, project)
    write(store(), {"checkpoints.json": None})
    for command in ("doctor", "save", "gc"):
        old.run(project, command, status=1)
    if catalog_is_lost:
        write(store(), {"catalog-2.sqlite": None})
    assert rows(new, project) == before
    assert new.json(project, "doctor")["damaged"] == []
    assert stamped_format() == 2
    new.run(project, "undo", "--yes")
    assert texts(project) == WRITTEN
    fsck()


def test_its_forget_removes_the_whole_history_and_leaves_no_half_store(old, new, project):
    """That command asks first, and never looks inside the store, so it is the one that a format cannot stop."""
    record_saves(new, project)
    old.run(project, "forget", "--yes")
    assert rows(new, project) == []
    assert new.json(project, "save")["id"] == "cp1"
    assert texts(project) == WRITTEN


def test_an_open_object_with_its_upkeep_thread(old, new, project, tmp_path):
    record_pending_undo(old, project)
    log = tmp_path / "upkeep.log"
    with old.script(RESIDENT, project, log) as running:
        assert running.stdout.readline() == "ready\n"
        before = upgraded(new, project)
        # The thread touches the store once after each use, and may have done so before the upgrade.
        print("setattr(checkpoints.tracker, 'last_used', time.monotonic())", file=running.stdin, flush=True)
        assert running.stdout.readline() == "None\n"
        eventually(lambda: REFUSAL in log.read_text(), explain=log.read_text)
        answers, _errors = running.communicate("".join(f"checkpoints.{call}\n" for call in CALLS), timeout=30)
        assert answers.split() == ["newer-store"] * len(CALLS)
        assert running.returncode == 0
    assert everything(project) == before


def test_a_server_in_the_middle_of_a_turn(old, new, project):
    record_saves(old, project)
    with old.host(project) as host:
        session = host.session()
        session.begin("cut short")
        session.edit("b", "three\n")
        call = session.start_call(command="make")
        before = upgraded(new, project)
        session.ask("tool.end", call=call)
        session.ask("turn.release", first=False)
        session.end()
        assert session.ask("model.note") is None
        assert REFUSAL in str(session.ask("model.tool", arguments={"action": "list"}))
        assert REFUSAL in host.ask("http", route="turns", query={"sessionId": "s1"})["body"]
        host.session("s2").turn("refused", {})
        session.ask("session.disposed")
    assert len(host.problems) == 1 and "升级 dsh-tui-checkpoints" in host.problems[0]  # A host's default language.
    assert host.process.returncode == 0
    assert everything(project) == before
    (end,) = (row for row in rows(new, project) if row["kind"] == "post-turn")
    new.run(project, "revert", end["id"], "--yes")
    assert texts(project) == WRITTEN


@pytest.mark.parametrize("command", ["gc", "forget c --yes"])
def test_a_command_that_is_building_its_pack(command, old, new, project):
    record_pending_undo(old, project)
    with old.stopped_at("os.mkdir", "repacking", project, *command.split()) as packing:
        before = upgraded(new, project)
        packing.send_signal(signal.SIGCONT)
        assert REFUSAL in packing.communicate(timeout=30)[0]
    assert everything(project) == before
    new.run(project, *command.split())
    assert new.json(project, "doctor")["damaged"] == []
    fsck()


def test_a_bisect_in_the_middle_of_a_trial(old, new, project):
    """It cannot put the files back, so this version has to."""
    record_saves(old, project)
    test = "grep -q two b && exit 1; echo trying; read go"
    with old.start(project, "bisect", "--yes", "--", "sh", "-c", test) as bisect:
        assert "trying\n" in iter(bisect.stdout.readline, "")
        assert "undo" in new.run(project, "list").stderr
        before = everything(project)
        assert REFUSAL in bisect.communicate("\n", timeout=30)[0]
    assert everything(project) == before
    new.run(project, "undo", "--yes")
    assert texts(project) == WRITTEN
