"""The small calls that differ between Linux, macOS and Windows."""

import os
import stat
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import psutil

StrOrBytes = str | bytes | os.PathLike[str]
AbsolutePath = bytes
"""A path as the system takes it, unlike a `RepoPath`. A folder's ends in a slash wherever names are appended to it."""

HAS_INOTIFY = sys.platform == "linux"

# A file that has just turned into a link or a pipe must be neither followed nor waited for.
if sys.platform == "win32":
    READ_FLAGS = os.O_RDONLY | os.O_BINARY
    WRITE_FLAGS = os.O_WRONLY | os.O_BINARY
    changed_at = attrgetter("st_mtime_ns")  # st_ctime is the time of creation there
else:
    READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    WRITE_FLAGS = os.O_WRONLY
    changed_at = attrgetter("st_ctime_ns")  # unlike st_mtime, no program can set it

identity = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")


def mode_of(status: os.stat_result) -> int:
    """Type and permission bits. Windows has only a read-only flag, and a junction there is not a folder to enter."""
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK | 0o777
    if sys.platform == "win32":
        if status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
            return stat.S_IFBLK
        return stat.S_IFDIR | 0o755 if stat.S_ISDIR(mode) else mode & ~0o133
    return mode


def identities(folder: AbsolutePath, names: Iterable[bytes]) -> list[int]:
    """The hashed `identity` of each name in a folder. This loop is most of a scan."""
    lstat = os.lstat
    if sys.platform == "win32":
        return [hash(identity(lstat(folder + name))) for name in names]
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return [hash(identity(lstat(name, dir_fd=descriptor))) for name in names]
    finally:
        os.close(descriptor)


def flush(path: StrOrBytes) -> None:
    """Put a file or a folder's entries on the disk itself."""
    if sys.platform == "win32" and os.path.isdir(path):
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        if sys.platform == "darwin":
            import fcntl

            with suppress(OSError):  # not on every file system
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_owner(descriptor: int, like: os.stat_result) -> None:
    """Give a new file the owner and group of the one that it replaces, where we may."""
    if sys.platform != "win32" and (like.st_uid, like.st_gid) != (os.geteuid(), os.getegid()):
        with suppress(PermissionError):
            os.fchown(descriptor, like.st_uid, like.st_gid)


def make_replaceable(path: AbsolutePath) -> None:
    """Windows neither replaces nor deletes a read-only file."""
    if sys.platform == "win32" and os.path.isfile(path) and not os.path.islink(path):
        os.chmod(path, stat.S_IWRITE)


def lacks_right(error: OSError) -> bool:
    """Whether one path is off limits: no permission, open in another program, or no right to make symlinks."""
    return isinstance(error, PermissionError) or getattr(error, "winerror", None) == 1314


def start_in_background(code: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Run Python code at low priority, detached from the terminal and the workspace."""
    import psutil

    process = subprocess.Popen(
        [sys.executable, "-P", "-c", code, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
    )
    with suppress(psutil.Error):
        if sys.platform == "win32":
            psutil.Process(process.pid).nice(psutil.IDLE_PRIORITY_CLASS)
        else:
            psutil.Process(process.pid).nice(10)
    return process


def _start_of(process: "psutil.Process") -> str:
    """Names the start of a process in a way that setting the clock does not change, as it changes `create_time`."""
    if sys.platform != "linux":
        # psutil hashes the id with the time that the kernel noted at the start, and does not adjust that one.
        return str(hash(process))
    with open("/proc/sys/kernel/random/boot_id") as boot, open(f"/proc/{process.pid}/stat", "rb") as status:
        ticks_after_boot = status.read().rpartition(b")")[2].split()[19]  # The name before ")" may hold anything.
        return f"{boot.read().strip()} {int(ticks_after_boot)}"


class Process(NamedTuple):
    """A process, told by its start from a later one with the same id, also after a reboot."""

    pid: int
    started: str | float
    """Stores of the first format hold a number here: the time on the wall clock."""

    @staticmethod
    def of(pid: int) -> "Process":
        import psutil

        return Process(pid, _start_of(psutil.Process(pid)))

    def is_alive(self) -> bool:
        import psutil

        try:
            process = psutil.Process(self.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            if isinstance(self.started, str):
                return _start_of(process) == self.started
            return abs(process.create_time() - self.started) < 5
        except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            return False
        except (psutil.AccessDenied, PermissionError):
            return True
