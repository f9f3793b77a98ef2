"""Runs the guard's slow work in a thread that gives way to whatever somebody is waiting for."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dsh_tui_checkpoints.base.logs import log

_PAUSE_SECONDS = 0.005
_THREAD_NAME = "checkpoints-guard"


class _CancelledError(Exception):
    """Unwinds the thread."""


class Preparation:
    """At most one thread. Its work calls `pause` often, since Python runs only one thread at a time."""

    def __init__(self, is_busy: Callable[[], bool]) -> None:
        """`is_busy` says whether the process has something more urgent to do."""
        self._is_busy = is_busy
        self._thread: threading.Thread | None = None
        self._is_awaited = False
        self._is_cancelled = False

    def start(self, work: Callable[[], None]) -> None:
        """Does nothing while earlier work is still going on."""
        if not (self._thread and self._thread.is_alive()):
            self._is_awaited = self._is_cancelled = False
            # It is no daemon, so that it has stopped making copies before an exiting process removes them.
            thread = threading.Thread(target=self._run, args=[work], name=_THREAD_NAME, daemon=False)
            thread.start()
            self._thread = thread  # Only a thread that has started can be waited for.

    @staticmethod
    def _run(work: Callable[[], None]) -> None:
        try:
            with suppress(_CancelledError):
                work()
        except Exception:
            log.exception("preparing the protective copies")

    def pause(self) -> None:
        if threading.current_thread().name != _THREAD_NAME:
            return
        while self._is_busy() and not self._is_awaited:
            time.sleep(_PAUSE_SECONDS)
        if self._is_cancelled or not threading.main_thread().is_alive():
            raise _CancelledError

    def wait(self) -> None:
        if thread := self._thread:
            self._is_awaited = True
            thread.join()

    def cancel(self) -> None:
        self._is_cancelled = True
        self.wait()
