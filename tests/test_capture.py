"""What a checkpoint holds, and that a watcher never makes it less true."""

import errno
import mmap
import os
import random
import shutil
from pathlib import Path

import inotify_simple
import pytest

from dsh_tui_checkpoints import system, upkeep
from dsh_tui_checkpoints.workspace.patterns import Patterns
from tests.support import eventually, fsck, git, shown, state, stored, write


def captured(checkpoints):
    return stored(checkpoints, checkpoints.save())


def test_no_change_reuses_the_commit(checkpoints, project):
    write(project, {"a": "1", ".gitignore": "*.log"})
    rows = [checkpoints.save(), checkpoints.save()]
    assert rows[0].hash == rows[1].hash and rows[0].id != rows[1].id
    for change in (
        (project / "a").chmod,
        lambda _mode: (project / "d").mkdir(),
        lambda _mode: write(project, {"x.log": ""}),
    ):
        change(0o600)
        rows.append(checkpoints.save())
    assert len({row.hash for row in rows}) == 4


def test_the_defaults(checkpoints, project):
    generated = [
        "node_modules/a",
        "x/__pycache__/a",
        "env/pyvenv.cfg",
        "target/CACHEDIR.TAG",
        ".hg/a",
        ".svn/a",
        ".jj/a",
    ]
    write(project, dict.fromkeys([*generated, "kept", ".hidden", "env/lib"], ""))
    assert captured(checkpoints) == {"kept", ".hidden"}
    assert set(checkpoints.left_out()) == {"node_modules", "x/__pycache__", "env", "target", ".hg", ".svn", ".jj"}
    write(project, {"env/pyvenv.cfg": None})
    assert "env/lib" in captured(checkpoints)


def test_a_store_inside_the_workspace_is_left_out(opened, watch, project, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(project / "dsh"))
    write(project, {"a": "", "dsh/credentials": "", ".checkpointignore": "!*"})
    checkpoints = opened(watch=watch, store_dir=str(project / "store"))
    assert captured(checkpoints) == captured(checkpoints) == {"a", ".checkpointignore"}


@pytest.mark.parametrize("saved_as", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_checkpointignore_overrides_either_way(checkpoints, project, saved_as):
    write(project, dict.fromkeys([".env", "notes", "build/keep", "build/junk", "node_modules/a", "a.log"], ""))
    write(project, {".gitignore": saved_as(".env\nbuild/\n*.log\n")})
    write(project, {".checkpointignore": saved_as("!.env\nnotes\n!build/keep\n!node_modules\n")})
    assert captured(checkpoints) == {".env", "build/keep", "node_modules/a", ".gitignore", ".checkpointignore"}


def test_rules_from_outside_the_workspace_are_followed_as_they_change(opened, watch, project, home):
    git(project, "init")
    write(project / "sub", dict.fromkeys("abcd", ""))
    checkpoints = opened(project / "sub", watch=watch)
    assert captured(checkpoints) == set("abcd")
    write(project, {".gitignore": "sub/a"})
    assert captured(checkpoints) == set("bcd")
    write(project, {".git/info/exclude": "b"})
    assert captured(checkpoints) == set("cd")
    write(home, {".config/git/ignore": "c"})
    assert captured(checkpoints) == set("d")
    write(home, {".gitconfig": "[core]\nexcludesFile = ~/mine", "mine": "d"})
    assert captured(checkpoints) == set("c")


def test_tracked_files_are_captured_though_ignored(checkpoints, project):
    git(project, "init")
    write(
        project, {".gitignore": "*.lock\ndist/", "d/a.lock": "", "d/b.lock": "", "dist/x/keep": "", "dist/x/junk": ""}
    )
    assert captured(checkpoints) == {".gitignore"}
    git(project, "add", "-f", "d/a.lock", "dist/x/keep")
    assert captured(checkpoints) == {".gitignore", "d/a.lock", "dist/x/keep"}
    git(project, "rm", "--cached", "dist/x/keep")
    assert captured(checkpoints) == {".gitignore", "d/a.lock"}


def test_a_workspace_that_its_parent_ignores_is_still_captured(opened, project):
    git(project, "init")
    write(project, {".gitignore": "*", "scratch/a": ""})
    assert captured(opened(project / "scratch")) == {"a"}


def test_an_ignore_file_that_ignores_itself_is_followed(checkpoints, project):
    write(project, {"d/.gitignore": "*", "d/a": ""})
    assert captured(checkpoints) == set()
    write(project, {"d/.gitignore": ".gitignore"})
    assert captured(checkpoints) == {"d/a"}


PIECES = [
    "a",
    "b",
    "ab",
    ".c",
    "*",
    "*",
    "**",
    "?",
    "/",
    "/",
    "[ab]",
    "[!a]",
    "[a-c]",
    "[[:alpha:]]",
    "\\*",
    "\\ ",
    " ",
    "[",
    "#",
]
NAMES = ["a", "b", "ab", "a.c", "*", "a ", "#", "[", "é"]


@pytest.mark.parametrize("seed", range(4))
def test_ignore_rules_agree_with_git(opened, project, seed):
    generator = random.Random(seed)
    git(project, "init")
    for case in range(150):
        files = ["/".join(generator.choices(NAMES, k=generator.randint(1, 3))) for _ in range(14)]
        files = [file for file in files if not any(other.startswith(file + "/") for other in files)]
        write(project / str(case), dict.fromkeys(files, ""))
        for folder in ("", generator.choice(files).rpartition("/")[0]):
            lines = [
                generator.choice(["", "", "!"]) + "".join(generator.choices(PIECES, k=generator.randint(1, 4)))
                for _ in "1234"
            ]
            write(project / str(case) / folder, {".gitignore": "\n".join(lines)})
    by_git = git(project, "ls-files", "-z", "--others", "--exclude-standard").decode().split("\0")[:-1]
    differing = captured(opened()) ^ set(by_git)
    assert not differing, [(path, (project / path.split("/")[0] / ".gitignore").read_text()) for path in differing]


def test_a_pattern_cannot_take_exponential_time():
    patterns = Patterns(b"*a" * 40 + b"*b\n" + b"**/a/" * 40 + b"b", fold_case=False)
    assert patterns.ignores(b"a/" * 200, b"a" * 250, False) is None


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
    assert len(list(checkpoints.store.folder.glob("objects/pack/*.pack"))) <= 12
    assert [shown(checkpoints, row, "a") for row in rows[::7]] == [b"%d" % number for number in range(0, 60, 7)]
    fsck(checkpoints)


def test_a_damaged_stat_cache_is_not_believed(opened, project):
    write(project, {"a": "one"})
    first = opened()
    row = first.save()
    first.close()
    cache = first.store.folder / "stat-cache"
    cache.write_bytes(cache.read_bytes().replace(row.snapshot.tree, bytes(20)))
    assert opened().save().hash == row.hash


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
        assert not system.reports_changes(b"/proc/")
        monkeypatch.setattr(system, "reports_changes", lambda _folder: False)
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
