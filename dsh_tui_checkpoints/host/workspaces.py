"""The workspaces that a server has open, each with its own serial queue."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoints,
    Conversation,
    OnRescue,
    Progress,
    Recorder,
    Stores,
    real_folder,
)
from dsh_tui_checkpoints.host import places
from dsh_tui_checkpoints.host.events import SessionInfo

_UNUSED_SECONDS = 1800.0
_ABANDONED_SECONDS = 60.0


def errand[T](work: Callable[[], T]) -> Future[T]:
    """Do work on a thread of its own. Unlike a workspace's queue, it may wait for the queues of several."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="errand", daemon=True).start()
    return outcome


def worth_showing[T](changes_by_place: dict[T, list[Change]]) -> list[T]:
    """The workspaces in which a turn changed files, or else one to speak for it.

    Making a worktree leaves a new branch and an ignored folder in the origin. That is no news beside real work.
    """
    with_files = [
        place
        for place, changes in changes_by_place.items()
        if any(each.is_written or each.rescued or each.lost for each in changes)
    ]
    return (
        with_files or [place for place, changes in changes_by_place.items() if changes][-1:] or [*changes_by_place][-1:]
    )


class Workspace:
    """One open workspace. Its work is done in the order in which it was submitted."""

    def __init__(self, path: Path, settings: Settings, host: Process, progress: Progress, on_rescue: OnRescue) -> None:
        self.checkpoints = Checkpoints(path, watch=True, settings=settings, progress=progress, on_rescue=on_rescue)
        self.path = path
        self._host = host
        self.sessions: set[str] = set()
        self.holders: set[object] = set()
        """What keeps the workspace open: running turns, open panels and queued work."""
        self.last_used = time.monotonic()
        self._queue = ThreadPoolExecutor(1, "workspace")

    def recorder(self, session: SessionInfo | Conversation) -> Recorder:
        conversation = session.conversation if isinstance(session, SessionInfo) else session
        return self.checkpoints.recorder(conversation, self._host)

    def submit[T](self, work: Callable[[], T]) -> Future[T]:
        future = self._queue.submit(copy_context().run, work)
        self.holders.add(future)
        future.add_done_callback(self.holders.discard)
        return future

    def ask[T](self, work: Callable[[Checkpoints], T]) -> T:
        """Queue work and wait for it. Only an `errand` may do that."""
        return self.submit(lambda: work(self.checkpoints)).result()

    def close(self) -> None:
        self._queue.shutdown()
        self.checkpoints.close()


class Workspaces:
    """Opens the workspaces of each session when they are first needed, and lets go of those no longer used."""

    def __init__(self, host: Process, progress: Progress, on_rescue: OnRescue) -> None:
        self.settings = Settings()
        self.host = host
        self._progress = progress
        self._on_rescue = on_rescue
        self._open: dict[Path, Workspace] = {}
        self._origins: dict[str, Path] = {}
        self._places: dict[str, list[Path]] = {}
        """The workspaces that each session is known in. The one that it used last is last."""
        self._searched: set[str] = set()
        """The sessions for which all stores have been asked."""
        self._mutex = threading.RLock()

    def _at(self, path: Path) -> Workspace:
        with self._mutex:
            if path not in self._open:
                self._open[path] = Workspace(path, self.settings, self.host, self._progress, self._on_rescue)
            self._open[path].last_used = time.monotonic()
            return self._open[path]

    def origin(self, session: SessionInfo) -> Path:
        """The folder that a session started in. For a subagent, the one that its parent started in."""
        parents = self._origins.get(session.parent or "") if session.subagent else None
        return self._origins.get(session.id) or parents or real_folder(session.cwd)

    def _current(self, session: SessionInfo) -> Path:
        origin = self._origins.setdefault(session.id, self.origin(session))
        if session.directory is None:
            return origin
        return places.workspace_for(real_folder(session.directory), origin, Stores(self.settings).has_checkpoints)

    def written_by(self, session: SessionInfo, files: Iterable[str] = ()) -> list[Path]:
        return places.workspaces_written(self._current(session), self.origin(session), files)

    def of(self, session: SessionInfo) -> Workspace:
        """The workspace that the session is in now."""
        return self.enter(session, self._current(session))

    def enter(self, session: SessionInfo, path: Path) -> Workspace:
        with self._mutex:
            self._places[session.id] = [*(each for each in self._places.get(session.id, []) if each != path), path]
            workspace = self._at(path)
            workspace.sessions.add(session.id)
            return workspace

    def add_place(self, session: str, path: Path) -> None:
        """Note a workspace in which a session has turns, without making it the session's latest."""
        with self._mutex:
            if path not in self._places.setdefault(session, []):
                self._places[session].insert(0, path)

    def note_new(self, session: str) -> None:
        """The session has just been made, so no store can know of it unless this process does too."""
        self._searched.add(session)

    def all_of(self, session: str, *, search: bool = True) -> list[Workspace]:
        """The workspaces that a session has worked in, the latest last. The host need not have opened it.

        Without `search`, those that it has not used since this process started may be missing.
        """
        if search and session not in self._searched:
            found = Stores(self.settings).workspaces_of(session)
            for path in reversed(found):
                self.add_place(session, path)
            if found:
                self._searched.add(session)
        paths, opened = self._places.get(session, [])[:], []
        for path in paths:
            try:
                opened.append(self._at(path))
            except CheckpointError:  # One that has gone, with its history, must not hide the others.
                if path == paths[-1] and not opened:
                    raise
        return opened

    def find(self, session: str, tag: str | None = None) -> Workspace:
        """A session's latest workspace, or the one with that `places.tag`."""
        found = [each for each in self.all_of(session) if tag in (None, places.tag(each.path))]
        if not found:
            message = _("No checkpoints were recorded for session {session}. Check its id.")
            raise CheckpointError("unknown-id", message.format(session=inert(session[:80])))
        return found[-1]

    def of_turn(self, session: str, number: int) -> list[Workspace]:
        """Those in which a turn changed files, in the order in which it came to them. Only an `errand` may ask.

        The list is never empty: a turn that changed nothing gets the last one that recorded it.
        """

        def look(checkpoints: Checkpoints) -> tuple[float, list[Change]] | None:
            turn = next((each for each in reversed(checkpoints.turns(session)) if each.first.turn == number), None)
            return (turn.first.time, turn.changes().files) if turn else None

        known = self.all_of(session)
        found = {each: seen for each in known if (seen := each.ask(look))} if len(known) > 1 else {}
        recorded = {each: found[each][1] for each in sorted(found, key=lambda each: found[each][0])}
        return worth_showing(recorded) or [self.find(session)]

    def leave(self, session: SessionInfo) -> None:
        with self._mutex:
            self._origins.pop(session.id, None)
            if session.subagent:  # Any other can still be forked, or be looked at in dsh Web.
                self._places.pop(session.id, None)
                self._searched.discard(session.id)
            for workspace in self._open.values():
                workspace.sessions.discard(session.id)
                workspace.holders.discard(session.id)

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
