"""A large folder's tree is patched where only contents changed. It must come out as a first checkpoint writes it."""

import os
import random

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from dsh_tui_checkpoints.store.snapshot import Snapshots
from tests.support import git, store_of, write

# "x 3" ends as the entry of "3" does, and has the same content at first.
NAMES = [*map(str, range(40)), "x 3", "x 4"]
FOLDERS = ("", "big/", "x big/", "big/inner/")


@pytest.fixture
def patched(project, monkeypatch):
    """What each attempt at a patch gave."""
    results, with_ids = [], Snapshots.with_ids
    monkeypatch.setattr(Snapshots, "with_ids", lambda *given: results.append(with_ids(*given)) or results[-1])
    write(project, {folder + name: "same" for folder in FOLDERS for name in NAMES})
    return results


def assert_as_if_first(checkpoints, store):
    with Checkpoints(checkpoints.path, settings=Settings(store_dir=str(store))) as fresh:
        assert checkpoints.save().snapshot == fresh.save().snapshot


@pytest.mark.parametrize("watch", [False, True])
def test_any_mix_of_changes(opened, project, patched, tmp_path, watch):
    checkpoints, generator = opened(watch=watch), random.Random(1)
    first = checkpoints.save()
    for number in range(30):
        for _change in range(generator.choice((1, 1, 2, 3))):
            path = generator.choice(FOLDERS) + generator.choice(["3", "x 3", "4", "x 4", "20", ".gitignore"])
            write(project, {path: generator.choice(["same", "other", f"{number}", "20\n"])})
            match generator.randrange(8):
                case 0:
                    (project / path).unlink()
                case 1:
                    os.chmod(project / path, generator.choice((0o600, 0o755, 0o644)))
                case 2:
                    checkpoints.changes(first.id)
        assert_as_if_first(checkpoints, tmp_path / str(number))
    git(store_of(checkpoints), "fsck", "--strict")
    assert None in patched and any(patched)


def test_a_tree_that_is_lost_is_written_anew(opened, project, patched, tmp_path):
    checkpoints = opened()
    checkpoints.save()
    (pack,) = store_of(checkpoints).glob("objects/pack/*.pack")
    status = pack.stat()
    with pack.open("r+b") as file:
        file.write(bytes(status.st_size))
    os.utime(pack, ns=(status.st_atime_ns, status.st_mtime_ns))
    write(project, {"big/20": "edited"})
    assert_as_if_first(checkpoints, tmp_path / "fresh")
    assert patched == [None, None]
