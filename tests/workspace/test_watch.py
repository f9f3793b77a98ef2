"""A watcher never makes a checkpoint less true."""

import errno
import mmap
import os
import random
import shutil
import time
from pathlib import Path

import pytest

from dsh_tui_checkpoints.base import identities, mounts
from dsh_tui_checkpoints.recording import upkeep
from tests.support import eventually, shown, state, write

inotify_simple = pytest.importorskip("inotify_simple", reason="Only Linux has a watcher.")


class TestWatching:
    @pytest.fixture
    def watched(self, opened, project):
        write(project, {"d/e/a": "1", "b": "1"})
        checkpoints = opened(watch=True)
        checkpoints.save()
        assert checkpoints._tracker.scanner.suspects.watcher
        return checkpoints

    def check(self, checkpoints, opened):
        fresh = opened(store_dir=str(checkpoints.path.parent / f"fresh-{random.random()}"))
        assert checkpoints.save().snapshot == fresh.save().snapshot

    def test_no_change_looks_at_no_file(self, watched, monkeypatch):
        monkeypatch.setattr(identities, "answers", None)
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
        assert checkpoints._tracker.scanner.suspects.watcher is None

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
            assert watched.restore("cp1").skipped == {"b": "in-use"}
        watched.restore("cp1")
        watched.undo()
        assert state(project) == before


class TestShortLivedHardLinks:
    """A file's folder hears nothing of a write through another of its names."""

    FILES = 2300

    @pytest.fixture
    def crowded(self, opened, project):
        """A watched workspace with more files than the first checkpoint watches. `z/last` is the last to be seen."""

        def crowded_():
            write(project, {f"a/{number}": "" for number in range(self.FILES)} | {"z/last": "0", ".gitignore": "*.log"})
            time.sleep(0.05)
            checkpoints = opened(watch=True)
            checkpoints.save()
            return checkpoints

        return crowded_

    def write_through(self, link, project, text):
        os.link(project / "z/last", link)
        link.write_text(text)
        return link

    def test_from_outside(self, crowded, project, tmp_path):
        if int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) < 20 * self.FILES:
            pytest.skip("this machine has too few inotify watches to spare")
        checkpoints = crowded()
        for text in "12":
            self.write_through(tmp_path / "link", project, text).unlink()
            assert shown(checkpoints, checkpoints.save(), "z/last") == text.encode()
            time.sleep(0.05)
            checkpoints.save()

    @pytest.mark.parametrize("fate", ["deleted", "renamed and deleted", "moved out", "replaced", "ignored"])
    def test_from_inside_with_no_watch_to_spare(self, crowded, project, tmp_path, monkeypatch, fate):
        monkeypatch.setattr("dsh_tui_checkpoints.workspace.watch._MOST_FILE_WATCHES", 0, raising=False)
        checkpoints = crowded()
        link = self.write_through(project / "link", project, "1")
        write(tmp_path, {"other": ""})
        {
            "deleted": link.unlink,
            "renamed and deleted": lambda: link.rename(project / "a/link").unlink(),
            "moved out": lambda: link.rename(tmp_path / "link"),
            "replaced": lambda: (tmp_path / "other").rename(link),
            "ignored": lambda: link.rename(project / "link.log"),
        }[fate]()
        assert shown(checkpoints, checkpoints.save(), "z/last") == b"1"

    def test_looking_everywhere_finds_the_rest(self, crowded, project, tmp_path, monkeypatch):
        monkeypatch.setattr("dsh_tui_checkpoints.workspace.watch._MOST_FILE_WATCHES", 0, raising=False)
        checkpoints = crowded()
        self.write_through(tmp_path / "link", project, "1").unlink()
        checkpoints._tracker.scanner.suspects.look_everywhere()
        assert shown(checkpoints, checkpoints.save(), "z/last") == b"1"

    def test_an_atomic_save_costs_no_look_at_other_files(self, crowded, project, monkeypatch):
        monkeypatch.setattr("dsh_tui_checkpoints.workspace.watch._MOST_FILE_WATCHES", 0, raising=False)
        checkpoints = crowded()
        monkeypatch.setattr(identities, "answers", None)
        write(project, {"z/temporary": "1"})
        (project / "z/temporary").rename(project / "z/last")
        assert shown(checkpoints, checkpoints.save(), "z/last") == b"1"
