"""HEAD is read in every way that git stores refs. `tests/fixtures/make-reftables` wrote the reftables."""

import os
import random
import shutil
import tarfile
from itertools import pairwise

import pytest

from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.project import Project
from tests.support import ROOT, captured, commit_all, git, write


@pytest.fixture(params=["sha1", "sha256"])
def stages(request, tmp_path):
    """One reftable repository at five moments, oldest first."""
    with tarfile.open(ROOT / "tests/fixtures/reftables.tar.gz") as archive:
        archive.extractall(tmp_path / "stages", filter="data")
    return sorted((tmp_path / "stages" / request.param).iterdir())


def become(folder, stage):
    """Put a stage's repository in place of the one in `folder`."""
    remove_tree(folder / "main/.git")
    shutil.copytree(stage, folder, dirs_exist_ok=True)


def head_by_git(stage, tree):
    return (stage / f"{tree}.head").read_text().strip()


def repository(folder):
    return Project(os.fsencode(folder) + b"/")


@pytest.mark.parametrize("tree", ["main", "linked"])
def test_a_moved_head_is_warned_of_in_a_reftable_repository(opened, watch, project, stages, tree):
    become(project, stages[0])
    checkpoints = opened(project / tree, watch=watch)
    for before, after in pairwise(stages):
        row = checkpoints.save("before")
        become(project, after)
        then, now = head_by_git(before, tree), head_by_git(after, tree)
        warnings = [warning for warning in checkpoints.plan(row.id).warnings if "HEAD" in warning]
        assert [f"from {then} to {now}." in warning for warning in warnings] == ([] if then == now else [True])


def test_onbranch_in_a_reftable_repository(opened, watch, project, home, stages):
    become(project, stages[2])
    write(
        home, {".gitconfig": '[includeIf "onbranch:topic/"]\npath = on', "on": "[core]\nexcludesFile = ~/x", "x": "a"}
    )
    write(project / "main", {"a": ""})
    checkpoints = opened(project / "main", watch=watch)
    assert captured(checkpoints) == {"a"}
    shutil.copytree(stages[3] / "main/.git/reftable", project / "main/.git/reftable", dirs_exist_ok=True)
    assert captured(checkpoints) == set()


def test_every_ref_of_a_reftable_is_found_and_a_deleted_one_is_not(stages):
    refs = repository(stages[-1] / "linked").refs
    by_git = dict(line.split() for line in (stages[-1] / "refs").read_bytes().splitlines())
    assert len(by_git) > 1000
    assert {name: refs.resolve(name)[1] for name in by_git} == by_git
    for absent in (b"refs/heads/topic/500", b"refs/heads/topic/50x", b"refs/a", b"refs/z"):
        assert refs.resolve(absent) == (absent, b"")


def test_reftables_that_are_merged_while_they_are_read(project, stages, monkeypatch):
    become(project, stages[1])
    read_small = disk.read_small

    def merge_then_read(path):
        if path.endswith(b".ref"):
            monkeypatch.setattr(disk, "read_small", read_small)
            become(project, stages[3])
        return read_small(path)

    monkeypatch.setattr(disk, "read_small", merge_then_read)
    assert repository(project / "main").head() == head_by_git(stages[3], "main")


def test_a_damaged_reftable_raises_nothing(stages):
    (table,) = (stages[2] / "main/.git/reftable").glob("*.ref")
    whole, generator, main = table.read_bytes(), random.Random(0), repository(stages[2] / "main")
    for length in (*range(100), *range(100, len(whole), 997)):
        table.write_bytes(whole[:length])
        assert main.head() is None
    heads = set()
    for _round in range(300):
        damaged = bytearray(whole)
        damaged[generator.randrange(200)] = generator.randrange(256)
        table.write_bytes(damaged)
        heads.add(main.head())
    assert heads >= {None, head_by_git(stages[2], "main")}
    table.unlink()
    assert main.head() is None


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_the_form_in_which_rows_store_head(opened, project, object_format):
    """Rows that are already in stores hold these forms, and a plan compares them with the present one."""
    checkpoints = opened()
    git(project, "init", f"--object-format={object_format}")
    assert checkpoints.save("unborn").head == "main"
    commit_all(project)
    commit = git(project, "rev-parse", "HEAD").decode().strip()
    assert checkpoints.save("loose").head == f"main {commit[:10]}"
    git(project, "switch", "-c", "topic/é")
    git(project, "pack-refs", "--all")
    assert checkpoints.save("packed").head == f"topic/é {commit[:10]}"
    git(project, "switch", "--detach")
    assert checkpoints.save("detached").head == commit


def test_a_branch_that_points_at_another_is_followed(opened, project):
    commit_all(project)
    git(project, "symbolic-ref", "refs/heads/alias", "refs/heads/main")
    git(project, "symbolic-ref", "HEAD", "refs/heads/alias")
    checkpoints = opened()
    row = checkpoints.save()
    git(project, "commit", "--allow-empty", "-m", "two")
    assert "HEAD has moved" in checkpoints.plan(row.id).warnings[0]
    write(project, {".git/refs/heads/main": "ref: refs/heads/alias\n"})
    assert checkpoints.save("in a circle").head is None
