"""A watcher never makes a checkpoint less true."""

import errno
import mmap
import os
import random
import shutil
from pathlib import Path

import inotify_simple
import pytest

from dsh_tui_checkpoints.base import mounts, system
from dsh_tui_checkpoints.recording import upkeep
from tests.support import eventually, shown, state, write


class TestWatching:
    @pytest.fixture
    def watched(self, opened, project):
        write(project, {"d/e/a": "1", "b": "1"})
        checkpoints = opened(watch=True)
        checkpoints.save()
        assert checkpoints.tracker.scanner.suspects.watcher
        return checkpoints

    def check(self, checkpoints, opened):
        fresh = opened(store_dir=str(checkpoints.path.parent / f"fresh-{random.random()}"))
        assert checkpoints.save().snapshot == fresh.save().snapshot

    def test_no_change_looks_at_no_file(self, watched, monkeypatch):
        monkeypatch.setattr(system, "identities", None)
        monkeypatch.setattr(os, "listdir", None)
        assert watched.save().hash == watched.get("cp1").hash

    def test_queue_overflow(self, watched, opened, project):
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
            os.utime(project / ("b", "d")[number % 2])
        write(project, {"d/e/a": "lost event", "d/new/f": ""})
        self.check(watched, opened)
        write(project, {"d/new/f": "watched too"})
        self.check(watched, opened)

    def test_the_watch_limit(self, watched, opened, project, monkeypatch):
        def full(*_arguments):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(inotify_simple.INotify, "add_watch", full)
        for text in "12":
            write(project, {"new/f": text})
            self.check(watched, opened)

    def test_a_file_system_that_cannot_be_trusted(self, opened, monkeypatch):
        assert not mounts.is_local(b"/proc/")
        monkeypatch.setattr(mounts, "is_local", lambda _folder: False)
        checkpoints = opened(watch=True)
        checkpoints.save()
        assert checkpoints.tracker.scanner.suspects.watcher is None

    def test_moved_and_replaced_folders(self, watched, opened, project):
        (project / "d").rename(project / "moved")
        shutil.copytree(project / "moved", project / "d")
        self.check(watched, opened)
        write(project, {"d/e/a": "2", "moved/e/a": "3"})
        self.check(watched, opened)

    @pytest.mark.parametrize("levels", [0, 1])
    def test_a_replaced_root(self, opened, tmp_path, levels):
        root = tmp_path / "outer/root"
        write(root, {"d/a": "1"})
        checkpoints = opened(root, watch=True)
        checkpoints.save()
        [root, root.parent][levels].rename(tmp_path / "away")
        for text in "23":
            write(root, {"d/a": text})
            assert shown(checkpoints, checkpoints.save(), "d/a") == text.encode()

    def test_hard_links(self, watched, opened, project, tmp_path):
        os.link(project / "b", tmp_path / "outside")
        os.link(project / "d/e/a", project / "inside")
        for text in "23":
            write(tmp_path, {"outside": text, "project/inside": text})
            self.check(watched, opened)

    def test_a_write_through_memory_is_found_when_idle(self, opened, project, monkeypatch):
        monkeypatch.setattr(upkeep, "QUIET_SECONDS", 0.05)
        write(project, {"a": "one"})
        checkpoints = opened(watch=True)
        with (project / "a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            row = checkpoints.save()
            mapped[:] = b"two"
            eventually(lambda: checkpoints.changes(row.id))

    def test_a_restore_reads_what_it_replaces(self, watched, project):
        write(project, {"b": "two"})
        with (project / "b").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            watched.save()
            mapped[:] = b"six"
            before = state(project)
            watched.restore("cp1")
        watched.undo()
        assert state(project) == before
