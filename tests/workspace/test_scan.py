"""A scan sees every change, and stores only what is new."""

import os

import pytest

from tests.support import fsck, shown, store_of, write


def test_no_change_reuses_the_commit(checkpoints, project):
    write(project, {"a": "1", ".gitignore": "*.log"})
    rows = [checkpoints.save(), checkpoints.save()]
    assert rows[0].hash == rows[1].hash and rows[0].id != rows[1].id
    for change in (
        (project / "a").chmod,
        lambda _mode: (project / "d").mkdir(),
        lambda _mode: write(project, {"x.log": ""}),
    ):
        change(0o400)
        rows.append(checkpoints.save())
    assert len({row.hash for row in rows}) == 4


@pytest.mark.needs("change time")
def test_an_edit_that_keeps_size_and_time(checkpoints, project):
    write(project, {"a": "one"})
    times = (project / "a").stat()
    for text in ("two", "six", "ten"):
        checkpoints.save()
        write(project, {"a": text})
        os.utime(project / "a", ns=(times.st_atime_ns, times.st_mtime_ns))
        assert shown(checkpoints, checkpoints.save(), "a") == text.encode()


def test_packs_stay_few_and_sound(checkpoints, project):
    rows = []
    for number in range(60):
        write(project, {"a": str(number)})
        rows.append(checkpoints.save())
    assert len(list(store_of(checkpoints).glob("objects/pack/*.pack"))) <= 12
    assert [shown(checkpoints, row, "a") for row in rows[::7]] == [b"%d" % number for number in range(0, 60, 7)]
    fsck(checkpoints)


def test_a_damaged_stat_cache_is_not_believed(opened, project):
    write(project, {"a": "one"})
    first = opened()
    row = first.save()
    first.close()
    cache = store_of(first) / "stat-cache"
    cache.write_bytes(cache.read_bytes().replace(row.snapshot.tree, bytes(20)))
    assert opened().save().hash == row.hash
