"""Workspaces that are too wide, and files that are too many or too large."""

import os
from pathlib import Path

import pytest

from dsh_tui_checkpoints.workspace import disk
from tests.support import refused, store_of, stored, write


class TestLimits:
    def test_the_home_folder_and_the_root(self, opened, home):
        for folder in (home, home.parent, Path("/")):
            with refused("bad-workspace", "too wide"):
                opened(folder)

    @pytest.mark.parametrize(("key", "name"), [("max_workspace_files", "Files"), ("max_workspace_bytes", "Bytes")])
    def test_a_workspace_past_a_limit_is_refused_before_it_is_read(self, opened, watch, project, key, name):
        write(project, {f"bulk/{n}": "data" for n in range(20)})
        checkpoints = opened(watch=watch, **{key: 10})
        with refused("too-large", f"maxWorkspace{name}", ".checkpointignore"):
            checkpoints.save()
        assert not list(store_of(checkpoints).glob("objects/pack/*"))
        write(project, {".checkpointignore": "bulk"})
        assert stored(checkpoints, checkpoints.save()) == {".checkpointignore"}

    def test_a_large_file_is_read_once_and_an_ignored_folder_never_entered(self, opened, watch, project, monkeypatch):
        write(project, {"large": os.urandom(2_000_000), "node_modules/x/y": ""})
        touched = []
        for owner, name in ((disk, "chunks"), (os, "listdir")):
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda path, *rest, real=real: touched.append(path) or real(path, *rest))
        first = opened(watch=watch)
        first.save()
        assert not any(b"node_modules" in os.fsencode(path) for path in touched)
        touched.clear()
        first.save()
        first.close()
        opened(watch=watch).save()
        assert not any(os.fsencode(path).endswith(b"large") for path in touched)
