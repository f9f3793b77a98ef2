"""Stores of older and newer formats."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.support import cli, state, store_of, write

FIXTURES = Path(__file__).parent.parent / "fixtures"


def test_a_newer_format_is_refused(opened, project):
    checkpoints = opened()
    checkpoints.save()
    checkpoints.close()
    write(store_of(checkpoints), {"checkpoints.json": json.dumps({"format": 3})})
    before = state(store_of(checkpoints))
    for command in ("save", "list", "doctor", "gc"):
        assert "Upgrade" in cli(project, command, status=1).stderr
    assert state(store_of(checkpoints)) == before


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
