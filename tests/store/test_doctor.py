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
