"""Asks the system what other descriptors, of this process or another, are doing with a file."""

import struct
import sys

from dsh_tui_checkpoints.base import mounts
from dsh_tui_checkpoints.base.system import AbsolutePath

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _GENERIC_READ, _SHARE_NOTHING, _OPEN_EXISTING, _SHARING_VIOLATION = 0x8000_0000, 0, 3, 32
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def is_locked(descriptor: int) -> bool:
        """Windows has no POSIX locks."""
        return False

    def is_shared(path: str) -> bool:
        """Whether a file cannot be opened exclusively, because something has it open."""
        access = wintypes.DWORD(_GENERIC_READ)
        handle = _kernel.CreateFileW(path, access, _SHARE_NOTHING, None, _OPEN_EXISTING, 0, None)
        if handle == wintypes.HANDLE(-1).value:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        return False

else:
    import fcntl
    import signal

    # The question is a `struct flock` for a write lock on the whole file. F_OFD_GETLK answers for the descriptor
    # rather than the process, so unlike F_GETLK it also reports the locks of this process.
    if sys.platform == "darwin":
        _GET_LOCK = 92  # This is F_OFD_GETLK, which Python names only if it was built with a recent SDK.
        _QUESTION = struct.pack("qqihh", 0, 0, 0, fcntl.F_WRLCK, 0)
        _TYPE_OFFSET = struct.calcsize("qqi")
    else:
        _GET_LOCK = fcntl.F_OFD_GETLK
        _QUESTION = struct.pack("hhqqi0q", fcntl.F_WRLCK, 0, 0, 0, 0)
        _TYPE_OFFSET = 0
    _UNLOCKED = struct.pack("h", fcntl.F_UNLCK)

    def is_locked(descriptor: int) -> bool:
        """Whether any process, this one included, holds a POSIX lock on any part of the file."""
        try:
            return not fcntl.fcntl(descriptor, _GET_LOCK, _QUESTION).startswith(_UNLOCKED, _TYPE_OFFSET)
        except OSError:  # The file system has no locks.
            return False

    def has_writer(descriptor: int, path: AbsolutePath) -> bool:
        """Whether the file that `descriptor` reads is open for writing or, without leases, whether it is locked."""
        if sys.platform == "linux":
            try:
                # Whoever opens the file during the lease sends us a signal, and the usual SIGIO would end the process.
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                # NFS and SMB refuse in the same way whenever the server has not delegated the file to this machine.
                if isinstance(error, BlockingIOError) and mounts.is_local(path):
                    return True
            else:
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                return False
        return is_locked(descriptor)
