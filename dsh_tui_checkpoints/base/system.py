"""The small calls that differ between Linux, macOS and Windows."""

import errno
import os
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

StrOrBytes = str | bytes | os.PathLike[str]
AbsolutePath = bytes
"""A path as the system takes it, unlike a `RepoPath`. A folder's ends in a slash wherever names are appended to it."""

HAS_INOTIFY = sys.platform == "linux"
HAS_PLACEHOLDERS = sys.platform != "linux"

PLACEHOLDER = 0o160000
"""The type that `mode_of` gives a file whose content is in the cloud, so that nothing takes it for one to read."""
_SF_DATALESS = 0x4000_0000
_FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS = 0x40_0000

RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4) if sys.platform == "win32" else ()
"""The seconds to wait between attempts, for a virus scanner or an indexer to close a file."""
_is_flushing_together = ContextVar("is_flushing_together", default=False)

# A file that has just turned into a link or a pipe must be neither followed nor waited for.
if sys.platform == "win32":
    READ_FLAGS = os.O_RDONLY | os.O_BINARY
    WRITE_FLAGS = os.O_WRONLY | os.O_BINARY
    changed_at = attrgetter("st_mtime_ns")  # st_ctime is the time of creation there
else:
    READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    WRITE_FLAGS = os.O_WRONLY
    changed_at = attrgetter("st_ctime_ns")  # unlike st_mtime, no program can set it


def as_prefix(folder: PurePath) -> AbsolutePath:
    """A folder's path with a final slash, so that a `RepoPath` can be appended to it."""
    return os.fsencode(folder.as_posix()).removesuffix(b"/") + b"/"


def is_placeholder(status: os.stat_result) -> bool:
    """Whether reading a file would make iCloud, OneDrive or the like download it."""
    on_macos = getattr(status, "st_flags", 0) & _SF_DATALESS
    return bool(on_macos or getattr(status, "st_file_attributes", 0) & _FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS)


def mode_of(status: os.stat_result) -> int:
    """Type and permission bits. Windows has only a read-only flag, and a junction there is not a folder to enter."""
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK | 0o777
    if HAS_PLACEHOLDERS and stat.S_ISREG(mode) and is_placeholder(status):
        return PLACEHOLDER
    if sys.platform == "win32":
        if status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
            return stat.S_IFBLK
        return stat.S_IFDIR | 0o755 if stat.S_ISDIR(mode) else mode & ~0o133
    return mode


def flush(*paths: StrOrBytes) -> None:
    """Put files, or folders' entries, on the disk itself."""
    for path in paths:
        if sys.platform != "win32":
            _sync(path, os.O_RDONLY)
        elif not os.path.isdir(path):  # Windows flushes no folder, and only a file that is open for writing.
            with _writable(path):
                _sync(path, os.O_RDWR)
    if paths and not _is_flushing_together.get():
        empty_drive_cache(paths[-1])


def _sync(path: StrOrBytes, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def empty_drive_cache(path: StrOrBytes) -> None:
    """On macOS, `fsync` only hands data to the drive. This slow call makes the drive store all that it was handed."""
    if sys.platform == "darwin":
        import fcntl

        descriptor = os.open(path, os.O_RDONLY)
        with suppress(OSError):  # Not every file system has it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.close(descriptor)


@contextmanager
def flushing_together(folder: StrOrBytes) -> Iterator[None]:
    """What the block flushes on the drive of `folder` is safe only after the block, which empties its cache once."""
    token = _is_flushing_together.set(True)
    try:
        yield
    finally:
        _is_flushing_together.reset(token)
        empty_drive_cache(folder)


def keep_owner(descriptor: int, like: os.stat_result) -> None:
    """Give a new file the owner and group of the one that it replaces, where we may."""
    if sys.platform != "win32" and (like.st_uid, like.st_gid) != (os.geteuid(), os.getegid()):
        with suppress(PermissionError):
            os.fchown(descriptor, like.st_uid, like.st_gid)


@contextmanager
def _writable(path: StrOrBytes) -> Iterator[None]:
    """Windows does not write, replace or delete a read-only file. If the block leaves it there, it keeps its flag."""
    before = None
    if sys.platform == "win32":
        with suppress(FileNotFoundError):
            before = os.lstat(path)
    if before is None or not stat.S_ISREG(before.st_mode) or before.st_mode & stat.S_IWRITE:
        yield
        return
    os.chmod(path, stat.S_IWRITE)
    try:
        yield
    finally:
        with suppress(OSError):
            if os.path.samestat(before, os.lstat(path)):
                os.chmod(path, stat.S_IREAD)


def patiently(change: Callable[[], object]) -> None:
    """On Windows, try again for a moment: a virus scanner or an indexer that has a file open blocks its removal."""
    for pause in RETRY_PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    change()


def replace(source: StrOrBytes, target: StrOrBytes, check: Callable[[], None] = lambda: None) -> None:
    """Rename, also over a read-only file. `check` is called just before each attempt, and may raise."""

    def attempt() -> None:
        check()
        with _writable(target):
            os.replace(source, target)

    patiently(attempt)


def unlink(path: StrOrBytes, check: Callable[[], None] = lambda: None) -> None:
    """Delete a file, also a read-only one, unless it is gone already. `check` is as for `replace`."""

    def attempt() -> None:
        check()
        with suppress(FileNotFoundError):
            _delete(path)

    patiently(attempt)


def _delete(path: StrOrBytes) -> None:
    if sys.platform == "win32" and (status := os.lstat(path)).st_nlink > 1 and not status.st_mode & stat.S_IWRITE:
        # All the names of a file share its read-only flag, so it is set again before this one goes with its handle.
        with _writable(path):
            descriptor = os.open(path, os.O_RDONLY | os.O_TEMPORARY)
        os.close(descriptor)
        if not os.path.lexists(path):
            return
    with _writable(path):
        os.unlink(path)


def lacks_right(error: OSError) -> bool:
    """Whether one path is off limits: no permission, open in another program, or no right to make symlinks."""
    return isinstance(error, PermissionError) or getattr(error, "winerror", None) == 1314


def start_command(command: Sequence[str], folder: os.PathLike[str]) -> subprocess.Popen[bytes]:
    """Start a user's command in `folder`. Windows finds `npm.cmd` only by its full name, and names no missing file."""
    program = command[0]
    if sys.platform == "win32":
        import shutil

        if not (found := shutil.which(os.path.join(folder, program) if os.path.dirname(program) else program)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)
        program = os.path.abspath(found)
    return subprocess.Popen([program, *command[1:]], cwd=folder)


def start_python(*arguments: str, piped: bool = False) -> subprocess.Popen[bytes]:
    """Start another Python, detached from the terminal and the workspace. `piped` is about its input and output."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
        stdout=subprocess.PIPE if piped else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def start_in_background(code: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Run Python code at low priority."""
    import psutil

    process = start_python("-P", "-c", code, *arguments)
    with suppress(psutil.Error):
        if sys.platform == "win32":
            psutil.Process(process.pid).nice(psutil.IDLE_PRIORITY_CLASS)
        else:
            psutil.Process(process.pid).nice(10)
    return process


@cache
def _boot_id() -> str:
    with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
        return boot.read().strip()


def _start_of(pid: int) -> str | None:
    """Names the start of a process in a way that setting the clock does not change. None if it has ended.

    Raises `PermissionError` for one that is hidden from us.
    """
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
                fields = status.read(4096).rpartition(b")")[2].split()  # The name before ")" may hold anything.
        except FileNotFoundError, ProcessLookupError:
            return None
        state, ticks_after_boot = fields[0], int(fields[19])
        return None if state == b"Z" else f"{_boot_id()} {ticks_after_boot}"
    import psutil

    try:
        process = psutil.Process(pid)
        # psutil hashes the id with the time that the kernel noted at the start, and does not adjust that one.
        return None if process.status() == psutil.STATUS_ZOMBIE else str(hash(process))
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied as error:
        raise PermissionError from error


class Process(NamedTuple):
    """A process, told by its start from a later one with the same id, also after a reboot."""

    pid: int
    started: str | float
    """Stores of the first format hold a number here: the time on the wall clock."""

    @staticmethod
    def of(pid: int) -> Process:
        if (started := _start_of(pid)) is None:
            raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH), str(pid))
        return Process(pid, started)

    def is_alive(self) -> bool:
        try:
            started = _start_of(self.pid)
        except PermissionError:
            return True
        if started is None or isinstance(self.started, str):
            return started == self.started
        import psutil

        with suppress(psutil.NoSuchProcess):
            return abs(psutil.Process(self.pid).create_time() - self.started) < 5
        return False
