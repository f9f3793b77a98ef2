"""Reading the workspace leaves the calling program's locks alone, and tells which files are being written."""

import mmap
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import pytest

from dsh_tui_checkpoints.workspace import disk
from tests.support import shown, write

fcntl = pytest.importorskip("fcntl", reason="Windows has no POSIX locks.")

TRY_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 100)"
TRY_INSERT = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript('insert into t values (2)')"


def is_kept_out(code, path):
    """Whether another process fails at `code` because of a lock."""
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    return "BlockingIOError" in done.stderr or "database is locked" in done.stderr


@contextmanager
def another_process(code, path):
    """A process that has run `code` on `path`, and lives until the block ends."""
    script = f"import fcntl, mmap, os, sqlite3, sys; path = sys.argv[1]; {code}; print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline()
        yield


def descriptors_of(path):
    found = 0
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):
            found += os.path.samestat(os.fstat(int(name)), path.stat())
    return found


class TestTheProgramsLocksStay:
    @pytest.mark.parametrize(("name", "size"), [("small", 10), ("large", 3 << 20), (".gitignore", 10)])
    def test_lockf(self, checkpoints, project, name, size):
        write(project, {name: b"x" * size})
        with (project / name).open("r+b", buffering=0) as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            for first in (b"1", b"2", b"3"):
                os.pwrite(file.fileno(), first, 0)
                assert shown(checkpoints, checkpoints.save(), name) == first + b"x" * (size - 1)
                assert is_kept_out(TRY_LOCK, project / name)
        assert not is_kept_out(TRY_LOCK, project / name)

    @pytest.mark.parametrize("journal", ["delete", "wal"])
    def test_an_sqlite_transaction(self, checkpoints, project, journal):
        with closing(sqlite3.connect(project / "app.db", isolation_level=None)) as database:
            database.executescript(f"pragma journal_mode={journal}; create table t (n); begin immediate")
            checkpoints.save()
            assert is_kept_out(TRY_INSERT, project / "app.db")
            database.execute("commit")
            assert not is_kept_out(TRY_INSERT, project / "app.db")

    def test_a_plan_that_reads_the_file(self, checkpoints, project):
        write(project, {"a": "1"})
        row = checkpoints.save()
        write(project, {"a": "2"})
        checkpoints.restore(row.id)
        with (project / "a").open("r+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            assert [change.path for change in checkpoints.plan_undo().changes] == ["a"]
            assert is_kept_out(TRY_LOCK, project / "a")

    def test_a_lock_beside_that_of_another_process_and_under_another_name(self, checkpoints, project, tmp_path):
        write(project, {"a": "1"})
        os.link(project / "a", tmp_path / "link")
        first = "file = open(path, 'r+'); fcntl.lockf(file, fcntl.LOCK_EX, 1, 0)"
        with another_process(first, project / "a"), (tmp_path / "link").open("r+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX, 1, 100)
            checkpoints.save()
            assert is_kept_out(TRY_LOCK, project / "a")

    def test_no_descriptor_is_closed_while_another_thread_could_lock_the_file(self, checkpoints, project):
        write(project, {"a": "1"})
        with (project / "a").open("r+"):
            time.sleep(0.5)  # What is known of the program's open files is renewed only now and then.
            checkpoints.save()
            assert descriptors_of(project / "a") == 2

    def test_descriptors_do_not_pile_up(self, checkpoints, project):
        write(project, {"ours": "", "theirs": ""})
        theirs = another_process("file = open(path, 'r+'); fcntl.lockf(file, fcntl.LOCK_EX)", project / "theirs")
        with theirs, (project / "ours").open("a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            for number in range(5):
                print(number, file=file, flush=True)
                checkpoints.save()
            assert (descriptors_of(project / "ours"), descriptors_of(project / "theirs")) == (2, 0)
        checkpoints.save()
        assert descriptors_of(project / "ours") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")
class TestOpenForWriting:
    @pytest.fixture
    def path(self, project):
        write(project, {"a": "data"})
        return os.fsencode(project / "a")

    @pytest.mark.parametrize(
        ("code", "expected"), [("file = open(path, 'a')", True), ("file = open(path)", False)], ids=["writer", "reader"]
    )
    def test_in_another_process(self, path, code, expected):
        with another_process(code, path):
            assert disk.is_open_for_writing(path) == expected
        assert not disk.is_open_for_writing(path)

    def test_a_mapping_in_this_process(self, path):
        with open(path, "r+b") as file:
            mapped = mmap.mmap(file.fileno(), 0)
        with mapped:
            assert disk.is_open_for_writing(path)
        assert not disk.is_open_for_writing(path)

    @pytest.mark.parametrize(("mode", "lock"), [("r+", fcntl.LOCK_EX), ("r", fcntl.LOCK_SH)])
    def test_asking_keeps_our_lock_and_leaves_no_lease(self, path, mode, lock):
        with open(path, mode) as file:
            fcntl.lockf(file, lock)
            assert disk.is_open_for_writing(path) == (mode == "r+")
            assert is_kept_out(TRY_LOCK, path)
            os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))

    def test_a_writer_that_arrives_during_the_lease_does_not_end_the_process(self, path):
        script = """if True:
            import fcntl, os, sys
            from dsh_tui_checkpoints.workspace import disk
            real = fcntl.fcntl
            def break_the_lease(descriptor, *question):
                answer = real(descriptor, *question)
                if question == (fcntl.F_SETLEASE, fcntl.F_RDLCK):
                    try:
                        os.open(sys.argv[1], os.O_WRONLY | os.O_NONBLOCK)
                    except BlockingIOError:
                        print("broken")
                return answer
            fcntl.fcntl = break_the_lease
            for _ in range(2):
                disk.is_open_for_writing(os.fsencode(sys.argv[1]))
        """
        assert subprocess.check_output([sys.executable, "-c", script, path]).split() == [b"broken", b"broken"]

    @pytest.mark.parametrize("refusal", [PermissionError, BlockingIOError], ids=["another user's", "nfs"])
    def test_without_leases_an_open_database_is_found_by_its_lock(self, project, path, monkeypatch, refusal):
        real = fcntl.fcntl

        def refuse_leases(descriptor, command, argument):
            if command == fcntl.F_SETLEASE:
                raise refusal
            return real(descriptor, command, argument)

        monkeypatch.setattr(fcntl, "fcntl", refuse_leases)
        monkeypatch.setattr("dsh_tui_checkpoints.base.mounts.is_local", lambda _path: refusal is PermissionError)
        code = "db = sqlite3.connect(path); db.executescript('pragma journal_mode=wal; create table t (n)')"
        with another_process(code, project / "app.db"):
            assert disk.is_open_for_writing(os.fsencode(project / "app.db"))
            assert not disk.is_open_for_writing(path)

    def test_a_missing_file(self, path):
        assert not disk.is_open_for_writing(path + b".gone")
