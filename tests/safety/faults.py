"""Makes an action fail at each point where its process changes the disk.

The points are found from outside the product: by Python's audit events, by the C calls that write to a file, and by
the SQL that reaches SQLite. No name in the product is known here, so no change to it can hide a point.

    for point in at_each_write("kill", prepare, action):
        check_what_is_left()
"""

import errno
import functools
import io
import itertools
import os
import signal
import sqlite3
import sys
import tempfile
import traceback
from contextlib import contextmanager

from dsh_tui_checkpoints import CheckpointError

_CHANGES_A_PATH = {
    f"os.{name}" for name in ("rename", "remove", "mkdir", "rmdir", "chmod", "chown", "symlink", "link", "truncate")
}
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_WRITES_A_DESCRIPTOR = (os.write, os.writev, os.pwrite, os.fsync, os.fdatasync)
_REAL_FILES = (io.FileIO, io.BufferedWriter, io.BufferedRandom)

_injector = None


class _Injector:
    """Counts the writes of this process, and makes one of them fail. It cannot be removed, so it is for a child."""

    def __init__(self, fault, number, report):
        self.fault, self.writes_left, self.report = fault, number, report
        self.is_paused = False

    def install(self):
        sys.dont_write_bytecode = True
        sqlite3.connect = functools.partial(sqlite3.connect, factory=_Connection)
        sys.addaudithook(self._on_audit_event)
        sys.setprofile(self._on_call)

    def _on_audit_event(self, event, arguments):
        if event in _CHANGES_A_PATH or (event == "open" and arguments[2] & _WRITING_FLAGS):
            target = arguments[0]
            path = os.readlink(f"/proc/self/fd/{target}") if isinstance(target, int) else os.fsdecode(target)
            changes_nothing = (
                isinstance(target, int) if event == "open" else event == "os.mkdir" and os.path.isdir(path)
            )
            # Lock files hold no data, and are touched so often that they would be most of the points.
            if not changes_nothing and os.path.basename(os.path.dirname(path)) != "locks":
                self.before_write(f"{event} {path}")

    def _on_call(self, _frame, event, function):
        if event == "c_call":
            is_file = isinstance(function.__self__, _REAL_FILES) and function.__name__ in ("write", "writelines")
            if is_file or function in _WRITES_A_DESCRIPTOR:
                self.before_write(f"{function.__name__} {function.__self__.name if is_file else ''}")

    def before_write(self, point, error=None):
        if self.is_paused:
            return
        self.writes_left -= 1
        if self.writes_left == -1:
            os.write(self.report, os.fsencode(point))
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "ctrl-c":
                raise KeyboardInterrupt
            raise error or OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _before_sql(connection, sql):
    verb = sql.split()[0].upper()
    # A process that is killed anywhere in a transaction leaves the same as one that is killed just before its end.
    is_repeat = _injector.fault == "kill" and connection.in_transaction and verb not in ("COMMIT", "END")
    if verb not in ("SELECT", "ROLLBACK") and not is_repeat:
        _injector.before_write(f"sql {sql}", sqlite3.OperationalError("database or disk is full"))


class _Connection(sqlite3.Connection):
    """Shows each statement to the injector. SQLite's own callbacks cannot make one fail as a full disk does."""

    def execute(self, sql, *arguments):
        _before_sql(self, sql)
        return super().execute(sql, *arguments)

    def executemany(self, sql, *arguments):
        _before_sql(self, sql)
        return super().executemany(sql, *arguments)

    def executescript(self, sql):
        _before_sql(self, sql)
        return super().executescript(sql)

    def commit(self):
        _before_sql(self, "COMMIT")
        return super().commit()


@contextmanager
def spared():
    """For an action's own writes, such as an agent's edits. They are neither counted nor made to fail."""
    _injector.is_paused = True
    try:
        yield
    finally:
        _injector.is_paused = False


def _run_child(injector, action):
    global _injector
    _injector, status = injector, 0
    try:
        injector.install()
        action()
    except BaseException as error:
        expected = KeyboardInterrupt if injector.fault == "ctrl-c" else CheckpointError
        if injector.writes_left >= 0 or not isinstance(error, expected):
            injector.is_paused, status = True, 1
            traceback.print_exc()
    finally:
        os._exit(status)


def interrupt(fault, number, action):
    """Run `action` in a child process whose write `number` fails. Describes that write; empty if there are fewer.

    `fault` is "kill", "full disk" or "ctrl-c". The action may survive a full disk, or raise `CheckpointError`.
    """
    with tempfile.TemporaryFile() as report:
        if (pid := os.fork()) == 0:
            _run_child(_Injector(fault, number, report.fileno()), action)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        report.seek(0)
        point = os.fsdecode(report.read())
    assert status == (-signal.SIGKILL if point and fault == "kill" else 0), f"status {status} after {fault} at {point}"
    return point


def at_each_write(fault, prepare, action, every=1):
    """For each write of `action` in turn: call `prepare`, run `action` until that write fails, and describe it.

    A quick run can try only `every` so many writes.
    """
    for number in itertools.count(0, every):
        prepare()
        if not (point := interrupt(fault, number, action)):
            return
        yield point
