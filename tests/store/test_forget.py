"""Removing a secret or a whole history, and moving one."""

import json
import os
import shutil

from tests.support import Agent, cli, fsck, git, store_of, stored, write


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


def test_a_resident_process_outlives_the_removal_of_its_store(checkpoints, project):
    write(project, {"d/a": "1"})
    checkpoints.save()
    cli(project, "forget", "--yes")
    assert checkpoints.history() == []
    assert stored(checkpoints, checkpoints.save()) == {"d/a"}
    fsck(checkpoints)
