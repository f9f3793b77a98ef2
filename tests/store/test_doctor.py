"""Finding and repairing damage."""

import json
import os

import pytest

from tests.support import Agent, cli, store_of, write


@pytest.mark.parametrize("garbage", [None, b"not a database" * 500])
def test_doctor_rebuilds_the_catalog(opened, project, garbage):
    checkpoints = opened()
    write(project, {"a": "1"})
    checkpoints.restore(f"cp{Agent(checkpoints).turn({'a': '2'}, 'the prompt').turn_start}")
    rows = checkpoints.history(steps=True)
    checkpoints.close()
    write(store_of(checkpoints), {"catalog-2.sqlite": garbage})
    if garbage:
        assert "doctor" in cli(project, "list", status=1).stderr
    assert "Rebuilt" in cli(project, "doctor").stdout
    assert opened().history(steps=True) == rows
    opened().undo()
    assert (project / "a").read_text() == "2"


def test_doctor_names_the_damaged_checkpoints(opened, project):
    checkpoints = opened()
    write(project, {"a": "1"})
    checkpoints.save()
    write(project, {"a": os.urandom(9000)})
    checkpoints.save()
    max(store_of(checkpoints).glob("objects/pack/*.pack"), key=os.path.getsize).write_bytes(b"")
    assert json.loads(cli(project, "doctor", "--json", status=1).stdout)["damaged"] == ["cp2"]
    checkpoints.gc()
    assert checkpoints.restore("cp1").written == ["a"]


def test_a_store_that_lost_its_records_too_keeps_every_state(opened, project):
    checkpoints = opened()
    write(project, {"a": "precious"})
    checkpoints.save("keep")
    write(project, {"a": "2"})
    checkpoints.save()
    safety = checkpoints.restore("cp1").safety
    checkpoints.close()
    for file in (*store_of(checkpoints).glob("catalog-*"), *store_of(checkpoints).glob("records-*")):
        file.unlink()
    assert "3 checkpoints checked, 0 damaged" in cli(project, "doctor").stdout
    write(project, {"a": "3"})
    checkpoints = opened(max_store_bytes=1)
    assert checkpoints.save().id == "cp4"
    checkpoints.gc()
    for id, text in (("cp1", "precious"), (safety.branch, "2")):
        checkpoints.restore(id)
        assert (project / "a").read_text() == text


def test_a_file_in_the_stores_place_is_named(opened, project):
    write(store_of(opened()).parent, {store_of(opened()).name: ""})
    for command in ("status", "doctor", "list", "save"):
        assert store_of(opened()).name in cli(project, command, status=1).stderr
