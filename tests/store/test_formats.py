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


@pytest.mark.parametrize("command", ["gc", "forget secret --yes"])
def test_records_of_an_unknown_kind_are_carried_over(command, opened, project):
    write(project, {"secret": "x"})
    checkpoints = opened()
    checkpoints.save()
    log, unknown = store_of(checkpoints) / "records-2.jsonl", [{"note": {"n": 1}}, {"mark": ["é"]}, {"note": {"n": 2}}]
    with log.open("a") as file:
        file.writelines(f"\n{json.dumps(record)}" for record in unknown)
        file.write('\n{"note": {"cut short')
    checkpoints.save()
    cli(project, *command.split())
    records = [json.loads(line) for line in log.read_text().splitlines() if line]
    assert [record for record in records if not record.keys() & {"checkpoint", "review"}] == unknown
    checkpoints.close()
    write(store_of(checkpoints), {"catalog-2.sqlite": None})
    assert [row.id for row in opened().history()] == ["cp2", "cp1"]


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("store-*.tar.gz")), ids=lambda path: path.name)
@pytest.mark.needs("modes", "symlinks")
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
