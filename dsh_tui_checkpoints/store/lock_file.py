"""A lock between processes, which the system frees when its holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.001

if sys.platform == "win32":
    import msvcrt

    def _try_to_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_to_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        """Closing is not enough, since a process that was forked meanwhile shares the descriptor."""
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class LockFile:
    """One thread at a time may use it, and that one may nest it."""

    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._is_held = False

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        """Raises `TimeoutError` if another holder keeps it for that long."""
        if self._is_held:
            yield
            return
        deadline = time.monotonic() + seconds
        while (descriptor := self._take()) is None:
            if time.monotonic() >= deadline:
                raise TimeoutError(self._path)
            time.sleep(_POLL_SECONDS)
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            try:
                _unlock(descriptor)
            finally:
                os.close(descriptor)

    def _take(self) -> int | None:
        """The file is opened afresh each time, since a user may have removed it with all the stores."""
        descriptor = self._open()
        is_taken = False
        try:
            is_taken = _try_to_lock(descriptor)
        finally:
            if not is_taken:
                os.close(descriptor)
        return descriptor if is_taken else None

    def _open(self) -> int:
        try:
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        except FileNotFoundError:
            folder = Path(self._path).parent
            folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
            return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
