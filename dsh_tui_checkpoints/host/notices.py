"""What the user is told without asking: problems, each only once, and the progress of a slow checkpoint."""

import time

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.text import sentences
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.protocol import Problem, StatusLine
from dsh_tui_checkpoints.host.rpc import Connection
from dsh_tui_checkpoints.presenting import messages

_PROGRESS_SECONDS = 0.25


class Problems:
    """Warnings, such as a bad setting, and failures to record. A failure belongs to a session's latest turn."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._warnings: set[str] = set()
        self._announced_failures: set[tuple[str, str]] = set()
        self._failure_by_session: dict[str, str] = {}

    def _announce(self, text: str) -> None:
        log.warning("%s", text)
        self._connection.notify(Problem(text))

    def warn(self, text: str | None) -> None:
        if text and text not in self._warnings:
            self._warnings.add(text)
            self._announce(text)

    def fail(self, session: SessionInfo, error: Exception) -> None:
        text = _("Checkpoints are failing. {reason}").format(reason=explain(error))
        self._failure_by_session[session.id] = text
        # One cause, such as a full disk, gives different texts, depending on which write meets it.
        kind = session.cwd, error.code if isinstance(error, CheckpointError) else type(error).__name__
        if kind not in self._announced_failures:
            self._announced_failures.add(kind)
            self._announce(text)

    def is_failing(self, session: str) -> bool:
        return session in self._failure_by_session

    def forget(self, session: str) -> None:
        self._failure_by_session.pop(session, None)

    def note_success(self) -> None:
        """A whole turn has been recorded, so a failure that comes back is announced again."""
        self._announced_failures.clear()

    def current(self, session: str) -> str | None:
        """For dsh Web, which has no status line and asks instead."""
        return self._failure_by_session.get(session) or sentences(sorted(self._warnings)) or None


class ProgressLine:
    """Shows how many files a checkpoint has read, once it has taken long enough to notice."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._began: float | None = None
        self._last_shown = 0.0

    def show(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._began = self._began or now
        if done == total:
            if self._last_shown > self._began:
                self._connection.notify(StatusLine(None))
            self._began = None
        elif now - max(self._began, self._last_shown) > _PROGRESS_SECONDS:
            self._last_shown = now
            self._connection.notify(StatusLine(f"⟲ {messages.progress(done, total)}"))
