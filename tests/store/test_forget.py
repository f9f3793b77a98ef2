"""Removing a secret or a whole history, and moving one."""

import json
import os
import shutil

import pytest

from dsh_tui_checkpoints.panel.app import Panel
from tests.panel.support import User
from tests.support import (
    TEXT,
    Agent,
    by_hand,
    cli,
    edited,
    fsck,
    git,
    refused,
    state,
    store_of,
    stored,
    stored_bytes,
    turn,
    write,
)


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
    assert secret not in git(store_of(checkpoints), "cat-file", "--batch-all-objects", "--batch")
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


@pytest.mark.needs("removing open files")
def test_a_resident_process_outlives_the_removal_of_its_store(checkpoints, project):
    write(project, {"d/a": "1"})
    checkpoints.save()
    cli(project, "forget", "--yes")
    assert checkpoints.history() == []
    assert stored(checkpoints, checkpoints.save()) == {"d/a"}
    fsck(checkpoints)


@pytest.mark.parametrize("size", [100, pytest.param(6_000_000, marks=pytest.mark.needs("removing open files"))])
def test_looking_stores_nothing(checkpoints, project, size):
    secret = os.urandom(12).hex().encode()
    write(project, {"f": TEXT})
    row = checkpoints.save()
    packs = state(store_of(checkpoints) / "objects")
    write(project, {"f": None, "g": edited(1), "key": secret + b"\n" + os.urandom(size)})
    assert {change.status for change in checkpoints.changes(row.id)} == {"renamed", "added"}
    assert checkpoints.diff(row.id) and checkpoints.plan(row.id).changes and checkpoints.blame("g")
    cli(project, "diff", row.id, "--stat")
    assert state(store_of(checkpoints) / "objects") == packs
    write(project, {"key": None})
    assert stored(checkpoints, checkpoints.save()) == {"g"}
    assert secret not in stored_bytes(checkpoints)
    fsck(checkpoints)


def test_a_secret_that_was_only_looked_at_is_kept_out_from_then_on(checkpoints, project):
    secret = os.urandom(12).hex().encode()
    write(project, {"f": TEXT})
    row = checkpoints.save()
    write(project, {"f": None, "g": TEXT, "key": secret})
    checkpoints.diff(row.id)
    assert checkpoints.forget("key") == 0
    assert stored(checkpoints, checkpoints.save()) == {"g"}
    assert secret not in stored_bytes(checkpoints)
    with refused("bad-path", "typo"):
        checkpoints.forget("typo")


def test_it_finishes_the_job_after_ctrl_c(opened, project, monkeypatch):
    def interrupt(*_arguments):
        raise KeyboardInterrupt

    secret, checkpoints = os.urandom(12).hex().encode(), opened()
    turn(checkpoints, {"key": secret}, {"key": None})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "disk_usage", interrupt)  # The rows have been rewritten, and the packs are next.
        checkpoints.forget("key")
    cli(project, "forget", "key", "--yes")
    assert secret not in stored_bytes(checkpoints)


async def test_views_of_other_files_are_as_before(opened, project):
    checkpoints = opened()
    write(project, {"secret": "1", "other": "1\n"})
    checkpoints.save()
    write(project, {"secret": "2", "other": "2\n"})
    checkpoints.save("edited by hand")
    checkpoints.forget("secret")
    async with Panel(checkpoints).run_test() as pilot:
        await (user := User(pilot)).sees("cp2 ")
        await user.press("g j t", "What changed just before cp2", "M other")


def test_a_plan_from_before_cannot_bring_it_back(checkpoints, project):
    plan = checkpoints.plan_revert(turn(checkpoints, by_hand({"key": "1"}), {"key": None}).id)
    checkpoints.forget("key")
    with refused("unknown-plan"):
        checkpoints.apply(plan)
