"""A tracked file is captured though a rule ignores it, in every kind of index that git writes."""

import os
import random

import pytest

from dsh_tui_checkpoints.workspace.project import Project
from tests.support import captured, commit_all, git, write

LONG = "long/" + "n" * 200  # The path after this one drops more than fits in one byte of a version 4 index.
TRACKED = {".gitignore", "a.lock", "dist/x/keep", "dist.lock", "é.lock", LONG, "m.lock"}
UNTRACKED = {"b.lock", "dist/x/junk", "dist/x/kee", "dist/y/keep", "a.lock.lock"}


def listed(project):
    return set(git(project, "ls-files", "-z").decode().split("\0")[:-1])


def fill(project):
    write(project, dict.fromkeys(TRACKED | UNTRACKED, "") | {".gitignore": "*.lock\ndist/\nlong/"})
    git(project, "add", "-f", *TRACKED)


@pytest.mark.parametrize("split", ["--no-split-index", "--split-index"])
@pytest.mark.parametrize("version", ["2", "4"])
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_each_kind_of_index(checkpoints, project, object_format, version, split):
    git(project, "init", f"--object-format={object_format}")
    git(project, "config", "splitIndex.maxPercentChange", "100")
    fill(project)
    git(project, "update-index", "--index-version", version)
    git(project, "update-index", split)
    assert captured(checkpoints) == TRACKED
    write(project, {"m.lock": "replaced"})
    git(project, "add", "-f", "m.lock")
    git(project, "add", "-f", "--intent-to-add", "b.lock")  # Its longer flags turn version 2 into 3.
    git(project, "rm", "--cached", "a.lock", "dist/x/keep")
    assert captured(checkpoints) == listed(project) == TRACKED - {"a.lock", "dist/x/keep"} | {"b.lock"}
    assert bool(git(project, "rev-parse", "--shared-index-path").strip()) == (split == "--split-index")


def test_long_runs_of_deletions_from_a_split_index(opened, project):
    names = [f"{number:03}.lock" for number in range(600)]
    write(project, dict.fromkeys(names, "") | {".gitignore": "*"})
    git(project, "init")
    git(project, "config", "splitIndex.maxPercentChange", "100")
    git(project, "add", "-f", *names)
    git(project, "update-index", "--split-index")
    git(project, "rm", "--cached", *names[3:200], *names[450::7])
    assert captured(opened()) == listed(project) == set(names) - {*names[3:200], *names[450::7]}


def sparse(project, object_format):
    git(project, "init", f"--object-format={object_format}")
    write(project, {".gitignore": "*.lock\ndist/", "in/a.lock": "", "out/deep/a.lock": "", "out/dist/keep": ""})
    git(project, "add", "-f", ".")
    git(project, "commit", "-m", "all")
    git(project, "sparse-checkout", "set", "--cone", "--sparse-index", "in")
    assert b"out/\n" in git(project, "ls-files", "--sparse")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_sparse_index(checkpoints, project, object_format):
    sparse(project, object_format)
    write(project, {"in/b.lock": "", "out/b.lock": "", "out/node_modules/a": ""})
    assert captured(checkpoints) == {".gitignore", "in/a.lock"}


def test_files_that_were_put_back_outside_a_sparse_checkout(checkpoints, project):
    sparse(project, "sha1")
    git(project, "gc")
    write(project, dict.fromkeys(["out/deep/a.lock", "out/deep/b.lock", "out/dist/keep", "out/dist/junk"], ""))
    assert captured(checkpoints) == {".gitignore", "in/a.lock", "out/deep/a.lock", "out/dist/keep"}


def test_an_index_without_a_checksum(opened, project):
    """`index.skipHash`, which older versions of git do not have, writes zeros in place of the checksum."""
    git(project, "init")
    fill(project)
    write(project, {".git/index": (project / ".git/index").read_bytes()[:-20] + bytes(20)})
    assert captured(opened()) == TRACKED


@pytest.mark.needs("case")
def test_ignoring_case_applies_to_the_index(checkpoints, project):
    write(project, {"Dist/Keep": ""})
    commit_all(project)
    write(project, {"Dist/Keep": None, "dist/KEEP": "", "dist/junk": "", ".git/info/exclude": "dist/"})
    assert captured(checkpoints) == set()
    git(project, "config", "core.ignoreCase", "true")
    assert git(project, "ls-files", "--others", "--ignored", "--exclude-standard") == b"dist/junk\n"
    assert captured(checkpoints) == {"dist/KEEP"}


@pytest.mark.parametrize("version", ["2", "4"])
@pytest.mark.parametrize("part", ["index", "sharedindex.*"])
def test_a_damaged_index_raises_nothing(opened, project, version, part):
    def tracks():
        return Project(os.fsencode(project) + b"/").tracks(b"dist")

    git(project, "init")
    fill(project)
    git(project, "update-index", "--index-version", version)
    git(project, "update-index", "--split-index")
    (file,) = (project / ".git").glob(part)
    whole, generator = file.read_bytes(), random.Random(0)
    answers = set()
    for place in range(len(whole)):
        file.write_bytes(whole[:place] + generator.choice([b"\0", b"\xff", b"\x81"]) + whole[place + 1 :])
        answers.add(tracks())
    assert answers == {True, False}
    for length in range(len(whole) - 1):
        file.write_bytes(whole[:length])
        assert not tracks(), length
    assert captured(opened()) == {".gitignore"}
