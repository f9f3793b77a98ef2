"""The workspaces that a server has open, each with its own serial queue."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import TypeVar

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.checkpoints import Checkpoints, OnRescue, Progress, Recorder, Stores, real_folder
from dsh_tui_checkpoints.host.events import SessionInfo

T = TypeVar("T")
_UNUSED_SECONDS = 1800.0
_ABANDONED_SECONDS = 60.0


class Workspace:
    """One open workspace. Its work is done in the order in which it was submitted."""

    def __init__(self, path: Path, settings: Settings, host: Process, progress: Progress, on_rescue: OnRescue) -> None:
        self.checkpoints = Checkpoints(path, watch=True, settings=settings, progress=progress, on_rescue=on_rescue)
        self._host = host
        self.sessions: set[str] = set()
        self.holders: set[object] = set()
        """What keeps the workspace open: running turns, open panels and queued work."""
        self.last_used = time.monotonic()
        self._queue = ThreadPoolExecutor(1, "workspace")

    def recorder(self, session: SessionInfo) -> Recorder:
        return self.checkpoints.recorder(session.conversation, self._host)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future = self._queue.submit(copy_context().run, work)
        self.holders.add(future)
        future.add_done_callback(self.holders.discard)
        return future

    def close(self) -> None:
        self._queue.shutdown()
        self.checkpoints.close()


class Workspaces:
    """Opens the workspace of each session when it is first needed, and lets go of those that are no longer used."""

    def __init__(self, host: Process, progress: Progress, on_rescue: OnRescue) -> None:
        self.settings = Settings()
        self.host = host
        self._progress = progress
        self._on_rescue = on_rescue
        self._open: dict[Path, Workspace] = {}
        self._folder_by_session: dict[str, Path] = {}
        self._mutex = threading.RLock()

    def _at(self, path: Path) -> Workspace:
        with self._mutex:
            if path not in self._open:
                self._open[path] = Workspace(path, self.settings, self.host, self._progress, self._on_rescue)
            self._open[path].last_used = time.monotonic()
            return self._open[path]

    def of(self, session: SessionInfo) -> Workspace:
        """A subagent works in its parent's workspace, whatever its own folder."""
        if session.id not in self._folder_by_session:
            inherited = self._folder_by_session.get(session.parent or "") if session.subagent else None
            self._folder_by_session[session.id] = inherited or real_folder(session.cwd)
        workspace = self._at(self._folder_by_session[session.id])
        workspace.sessions.add(session.id)
        return workspace

    def find(self, session: str) -> Workspace:
        """The workspace of a session that the host may not have opened since it started."""
        if session not in self._folder_by_session and (path := Stores(self.settings).workspace_of(session)):
            self._folder_by_session[session] = path
        if session not in self._folder_by_session:
            message = _("No checkpoints were recorded for session {session}. Check its id.")
            raise CheckpointError("unknown-id", message.format(session=inert(session[:80])))
        return self._at(self._folder_by_session[session])

    def knows(self, session: str) -> bool:
        return self._folder_by_session.get(session) in self._open

    def leave(self, session: str) -> None:
        if (path := self._folder_by_session.pop(session, None)) and (workspace := self._open.get(path)):
            workspace.sessions.discard(session)
            workspace.holders.discard(session)

    def release_unused(self) -> None:
        """Close what no session uses. The stat cache makes opening it again cheap."""
        for path, workspace in list(self._open.items()):
            with self._mutex:
                limit = _UNUSED_SECONDS if workspace.sessions else _ABANDONED_SECONDS
                if workspace.holders or time.monotonic() - workspace.last_used < limit:
                    continue
                del self._open[path]
            workspace.close()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
