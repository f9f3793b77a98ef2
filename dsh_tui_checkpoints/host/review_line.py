"""Keeps the count of what there is to review, above dsh-TUI's prompt, true."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.protocol import ReviewLine
from dsh_tui_checkpoints.host.rpc import Connection
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import review_words

_SHORTEST_PAUSE_SECONDS = 2.0
_PAUSE_PER_SECOND_OF_WORK = 50
_ATTENTION_SECONDS = 1800.0


class ReviewCounter:
    """Counts on a thread of its own, when it is asked to and then from time to time.

    The count also changes with no event from the host: by an edit, a commit, or `keep` in another terminal. Looking
    for that takes about 2% of a processor at most, and ends once the user has been away for half an hour.
    """

    def __init__(self, connection: Connection, workspaces: Workspaces, front: Callable[[], SessionInfo | None]) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._front = front
        self._asked = threading.Event()
        self._context = Context()
        """That of the latest request, for its language."""
        self._shown: ReviewLine | None = None
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="review line", daemon=True)

    def start(self) -> None:
        """The plugin has a line to show the count on. It has to be told afresh."""
        self._shown = None
        self.refresh()
        if self._thread.ident is None:
            self._thread.start()

    def refresh(self) -> None:
        self._context = copy_context()
        self._asked.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._asked.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        pause, last_asked = _SHORTEST_PAUSE_SECONDS, time.monotonic()
        while True:
            was_asked = self._asked.wait(pause if time.monotonic() - last_asked < _ATTENTION_SECONDS else None)
            if was_asked:
                self._asked.clear()
                last_asked = time.monotonic()
            if self._is_stopping:
                return
            began = time.thread_time()
            try:
                self._context.run(self._update, even_if_busy=was_asked)
            except Exception:
                log.exception("Counting what there is to review failed.")
            # A count that was asked for has had to take in new turns, so it says little about the cost of the next.
            cost = 0 if was_asked else time.thread_time() - began
            pause = max(_SHORTEST_PAUSE_SECONDS, cost * _PAUSE_PER_SECOND_OF_WORK)

    def _update(self, *, even_if_busy: bool) -> None:
        if (session := self._front()) is None:
            return
        counts = []
        with suppress(CheckpointError):  # Recording says why a workspace is failing. An old count would be false.
            current = self._workspaces.of(session)
            found = self._workspaces.all_of(session.id)
            if not even_if_busy and any(each.holders for each in found):
                return
            counts = [_count(each, session.id, is_current=each is current) for each in found]
        line = ReviewLine(" · ".join(filter(None, counts)) or None)
        if line != self._shown:
            self._shown = line
            self._connection.notify(line)


def _count(workspace: Workspace, session: str, *, is_current: bool) -> str | None:
    files = workspace.checkpoints.reviewer(session).changes().counted()
    if not files or is_current:
        return review_words.to_review(files) if files else None
    text = _("{count} (/checkpoints open {folder})")
    return text.format(count=review_words.to_review(files), folder=quote(workspace.path.name))
