"""Looks into a store from outside, with plain git and by the layout that docs/store-format.md describes."""

import hashlib
import io
import os
import tempfile
from pathlib import Path

from tests.platforms import limits
from tests.support import git


def place_for_stores(scratch):
    """`scratch` itself, but with `--disk` a folder at home, where a user's stores are too. The mounts are slow."""
    return Path(tempfile.mkdtemp(dir=Path.home()) if limits.disk else scratch)


def store_folder(store_dir, workspace):
    name = hashlib.sha256(os.fsencode(os.path.realpath(workspace))).hexdigest()[:24]
    return Path(store_dir, "repos", f"{name}.git")


def fsck(folder):
    git(folder, "fsck", "--strict", "--full")


def object_names(folder):
    return set(git(folder, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split())


def read_objects(folder, names):
    output, found = io.BytesIO(git(folder, "cat-file", "--batch", input="\n".join(names).encode())), []
    while header := output.readline():
        assert not header.endswith(b" missing\n"), header
        found.append(output.read(int(header.split()[-1]) + 1)[:-1])
    return found


def holds(folder, content):
    """Whether any git object, reachable or not, or any plain file of the store contains these bytes."""
    files = (path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return content in git(folder, "cat-file", "--batch-all-objects", "--batch") or any(content in f for f in files)


def blob_name(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def states_of(folder, commits):
    """For each commit, its first and last line: they name its tree and its attribute tree, which is all it records."""
    return [(lines[0], lines[-1]) for lines in map(bytes.splitlines, read_objects(folder, commits))]
