"""The store's format, its repair, and how it stays small."""

import json
import os
import re
import shutil
import tarfile
import time
from pathlib import Path

import pytest

from dsh_tui_checkpoints import upkeep
from dsh_tui_checkpoints.store import gc, retention
from dsh_tui_checkpoints.store.files import tree_size
from dsh_tui_checkpoints.store.objects import Reader
from tests.support import Agent, cli, eventually, fsck, git, refused, state, stored, write

FIXTURES = Path(__file__).parent / "fixtures"


def test_it_is_private_and_plain_git(opened, project, home):
    write(project, {"a": "1"})
    checkpoints = opened()
    checkpoints.save("first")
    write(project, {"a": "2"})
    checkpoints.save()
    folder = checkpoints.store.folder
    assert folder.parent == home / ".dsh/checkpoints/repos" and re.fullmatch(r"[0-9a-f]{24}\.git", folder.name)
    assert folder.stat().st_mode & 0o777 == 0o700
    for _before_and_after_gc in range(2):
        assert git(folder, "show", "HEAD:a") == b"2"
        assert b"cp1 manual first" in git(folder, "log", "--all", "--oneline")
        checkpoints.gc()


def test_git_may_repack_it(checkpoints, project):
    write(project, {"a": "1", ".gitignore": "x", "x": ""})
    row = Agent(checkpoints).turn({"a": "2"})
    git(checkpoints.store.folder, "gc", "--prune=now")
    checkpoints.revert(row.id)
    assert (project / "a").read_text() == "1"


def test_a_newer_format_is_refused(opened, project):
    checkpoints = opened()
    checkpoints.save()
    checkpoints.close()
    write(checkpoints.store.folder, {"checkpoints.json": json.dumps({"format": 2})})
    before = state(checkpoints.store.folder)
    for command in ("save", "list", "doctor", "gc"):
        assert "Upgrade" in cli(project, command, status=1).stderr
    assert state(checkpoints.store.folder) == before


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("store-*.tar.gz")), ids=lambda path: path.name)
def test_a_store_of_each_released_format_opens_whole(archive, opened, project, home):
    with tarfile.open(archive) as tar:
        tar.extractall(home / ".dsh/checkpoints", filter="data")
    wanted = json.loads((home / ".dsh/checkpoints/expected.json").read_text())
    cli(project, "attach", wanted["workspace"])
    checkpoints = opened()
    assert checkpoints.doctor().damaged == []
    assert [[row.id, row.hash, row.kind, row.label] for row in checkpoints.history(steps=True)] == wanted["rows"]
    for id, files in wanted["states"].items():
        checkpoints.restore(id)
        assert {path: [mode, data and data.hex()] for path, (mode, data) in state(project).items()} == files
    assert checkpoints.revert(wanted["revert"]["id"]).written == wanted["revert"]["written"]


@pytest.mark.parametrize("garbage", [None, b"not a database" * 500])
def test_doctor_rebuilds_the_catalog(opened, project, garbage):
    checkpoints = opened()
    write(project, {"a": "1"})
    checkpoints.restore(f"cp{Agent(checkpoints).turn({'a': '2'}, 'the prompt').start}")
    rows = checkpoints.history(steps=True)
    checkpoints.close()
    write(checkpoints.store.folder, {"catalog.sqlite": garbage})
    if garbage:
        assert "doctor" in cli(project, "list", status=1).stderr
    assert "Rebuilt" in cli(project, "doctor").stdout
    assert opened().history(steps=True) == rows
    opened().undo()
    assert (project / "a").read_text() == "2"


def test_a_resident_process_outlives_the_removal_of_its_store(checkpoints, project):
    write(project, {"d/a": "1"})
    checkpoints.save()
    cli(project, "forget", "--yes")
    assert checkpoints.history() == []
    assert stored(checkpoints, checkpoints.save()) == {"d/a"}
    fsck(checkpoints)


def test_doctor_names_the_damaged_checkpoints(opened, project):
    checkpoints = opened()
    write(project, {"a": "1"})
    checkpoints.save()
    write(project, {"a": os.urandom(9000)})
    checkpoints.save()
    max(checkpoints.store.folder.glob("objects/pack/*.pack"), key=os.path.getsize).write_bytes(b"")
    assert json.loads(cli(project, "doctor", "--json", status=1).stdout)["damaged"] == ["cp2"]
    checkpoints.gc()
    assert checkpoints.restore("cp1").written == ["a"]


class TestRetention:
    def test_old_turns_go_and_ids_stay(self, opened, project):
        checkpoints = opened(max_turns_per_session=3)
        other, agent = Agent(checkpoints, "other").turn({"a": "other"}), Agent(checkpoints)
        named = checkpoints.save("milestone")
        rows = [agent.turn({"a": str(number)}) for number in range(8)]
        checkpoints.gc()
        assert [row for row in checkpoints.history() if row.kind in ("post-turn", "manual")] == [
            *rows[:4:-1],
            named,
            other,
        ]
        with refused("pruned", rows[0].id):
            checkpoints.restore(rows[0].id)
        assert not git(checkpoints.store.folder, "cat-file", "-t", rows[0].hash, check=False)
        checkpoints.restore(f"cp{rows[5].start}")
        assert (project / "a").read_text() == "4"
        fsck(checkpoints)

    def test_steps_go_before_turns(self, opened, project):
        checkpoints = opened(max_store_bytes=600_000)
        agent, rows = Agent(checkpoints), []
        for turn in range(4):
            agent.begin()
            for data in (os.urandom(250_000), str(turn)):
                with agent.tool():
                    write(project, {"a": data})
            rows.append(agent.end())
        checkpoints.gc()
        assert tree_size(checkpoints.store.folder) < 600_000
        assert [checkpoints.get(row.id) for row in rows] == rows
        (change,) = checkpoints.turn_changes(rows[0].id)
        assert (change.status, change.origins[0].doubt) == ("added", "coarse")

    def test_what_is_protected_stays_and_the_user_is_told(self, opened, project, home, monkeypatch):
        write(home, {".dsh/checkpoints/config.toml": "maxStoreBytes = 100000\nplanTtlMs = 50"})
        checkpoints, rows = opened(max_store_bytes=100_000, plan_ttl_ms=500), {}
        for label in ("named", "", "last"):
            write(project, {"a": os.urandom(150_000)})
            rows[label] = checkpoints.save(label)
        write(project, {"a": os.urandom(150_000)})
        safety = checkpoints.restore(rows["last"].id).safety
        newest = checkpoints.save()
        assert "never pruned" in cli(project, "gc").stderr
        assert checkpoints.history() == [newest, safety, rows["last"], rows["named"]]
        month_later = time.time() + 31 * 24 * 3600
        monkeypatch.setattr(retention.time, "time", lambda: month_later)
        checkpoints.gc()
        assert safety not in checkpoints.history() and b"safety" not in git(checkpoints.store.folder, "branch")

    def test_an_open_plan_survives_gc(self, opened, project):
        checkpoints = opened()
        agent = Agent(checkpoints)
        rows = [agent.turn({"a": str(number)}) for number in range(4)]
        write(project, {"a": "never saved"})
        plan = checkpoints.plan(rows[0].id)
        assert opened(max_turns_per_session=1).gc().pruned
        checkpoints.apply(plan)
        assert (project / "a").read_text() == "0"
        checkpoints.undo()
        assert (project / "a").read_text() == "never saved"

    def test_it_happens_by_itself_when_idle(self, opened, monkeypatch):
        monkeypatch.setattr(upkeep, "QUIET_SECONDS", 0.05)
        checkpoints = opened(watch=True, max_turns_per_session=2)
        agent = Agent(checkpoints)
        for number in range(5):
            agent.turn({"a": str(number)})
        eventually(lambda: sum(row.kind == "post-turn" for row in checkpoints.history()) == 2)
        eventually(lambda: gc.last_run(checkpoints.store).number)


class TestPacking:
    def test_a_checkpoint_taken_while_packing_is_kept(self, opened, project, monkeypatch):
        checkpoints, rows, build = opened(max_turns_per_session=1), [], gc._build
        agent = Agent(checkpoints)
        for text in ("comes back", "two", "three"):
            agent.turn({"a": text})

        def build_then_save(*arguments):
            built = build(*arguments)
            write(project, {"a": "comes back", "b": "new"})
            rows.append(opened().save())
            return built

        monkeypatch.setattr(gc, "_build", build_then_save)
        checkpoints.gc()
        assert stored(checkpoints, rows[0]) == {"a", "b"}
        fsck(checkpoints)

    def test_it_stops_rather_than_drop_what_it_cannot_read(self, opened, project, monkeypatch):
        checkpoints = opened()
        write(project, {"d/a": "1"})
        row = checkpoints.save()
        with monkeypatch.context() as patch, refused("damaged"):
            patch.setattr(Reader, "read", lambda _reader, _oid: None)
            checkpoints.gc()
        assert stored(checkpoints, row) == {"d/a"}

    def test_leftovers_are_removed_and_free_space_is_checked(self, opened, project, monkeypatch):
        checkpoints = opened()
        checkpoints.save()
        leftovers = ["repacking/pack_git2_x", "objects/pack/tmp_pack", "objects/pack/pack-1.idx"]
        write(checkpoints.store.folder, dict.fromkeys(leftovers, "x"))
        monkeypatch.setattr(shutil, "disk_usage", lambda _path: shutil._ntuple_diskusage(1, 1, 0))
        with refused("io", "Free some space"):
            checkpoints.gc()
        assert not any((checkpoints.store.folder / name).exists() for name in leftovers)


def test_forgetting_a_secret(checkpoints, project):
    secret = os.urandom(12).hex().encode()
    write(project, {"conf/key [1]": secret, "conf/other": "1"})
    agent = Agent(checkpoints)
    row = agent.turn({"conf/key [1]": secret + b"2", "conf/other": "2"})
    checkpoints.restore("cp1")
    ids = [each.id for each in checkpoints.history(steps=True)]
    cli(project, "forget", "conf/key [1]", status=1)
    cli(project, "forget", "conf/key [1]", "--yes")
    assert [each.id for each in checkpoints.history(steps=True)] == ids
    assert checkpoints.restore(row.id).written == ["conf/other"]
    assert (project / "conf/key [1]").read_bytes() == secret
    assert secret not in git(checkpoints.store.folder, "cat-file", "--batch-all-objects", "--batch")
    fsck(checkpoints)


def test_a_moved_workspace_is_found_and_attached(project, tmp_path):
    write(project, {"a": "1", "node_modules/x": ""})
    cli(project, "save")
    moved = project.rename(tmp_path / "moved")
    said = cli(moved, "status").stdout
    assert str(project) in said and "is gone" in said and "node_modules" in said
    cli(moved, "attach", project)
    write(moved, {"a": "2"})
    cli(moved, "restore", "cp1", "--yes")
    assert (moved / "a").read_text() == "1"
    shutil.rmtree(moved)
    cli(moved, "forget", "--yes")
    assert json.loads(cli(tmp_path / "home", "status", "--json").stdout) == []
