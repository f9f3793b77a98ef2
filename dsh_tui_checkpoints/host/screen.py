"""What dsh-TUI has on its screen: one of the open sessions, and our line above its prompt."""

from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote, sentences
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.protocol import Empty, StatusLine
from dsh_tui_checkpoints.host.review_line import ReviewCounter
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces, worth_showing
from dsh_tui_checkpoints.presenting import messages

UNDO_KEYS = "u u"


class TurnOutcome(NamedTuple):
    """What a turn has changed in one workspace. It is `complete` if nothing failed while it was being recorded."""

    workspace: Path
    row: Checkpoint
    changes: list[Change]
    complete: bool


class Screen:
    """The host does not tell a plugin which session it shows, so that is the one last opened or typed in."""

    def __init__(self, connection: Connection, workspaces: Workspaces) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._open: dict[str, SessionInfo] = {}
        self._news_of: str | None = None
        """The session that the news on the line is about."""
        self._counter = ReviewCounter(connection, workspaces, lambda: self.front)
        self.is_terminal = False
        """False in dsh Web, which has many sessions in view, no status line, and asks no questions for us."""

    def handlers(self) -> dict[str, Handler]:
        return {"terminal.found": self.found}

    def found(self, _nothing: Empty) -> None:
        self.is_terminal = True
        self._counter.start()

    def stop(self) -> None:
        self._counter.stop()

    @property
    def front(self) -> SessionInfo | None:
        return next(reversed(list(self._open.values())), None)

    def is_open(self, session: str) -> bool:
        return session in self._open

    def bring_to_front(self, session: SessionInfo) -> None:
        if not session.subagent:
            self._open.pop(session.id, None)
            self._open[session.id] = session

    def close(self, session: SessionInfo) -> None:
        if self._news_of == session.id:
            self.clear_news()
        if self._open.pop(session.id, None):
            self.refresh()

    def keys_to_undo(self, session: SessionInfo, workspace: Workspace, key: str | None) -> str:
        """What the user has to press at the prompt to undo the last write in a workspace."""
        if workspace is self._workspaces.of(session):
            return f"{key or '/checkpoints'} → {UNDO_KEYS}"
        return f"/checkpoints open {quote(workspace.path.name)} → {UNDO_KEYS}"

    def say(self, news: StatusLine, session: str | None) -> None:
        """Replace the news on the line. It goes when `session` is closed."""
        self._news_of = session
        self._connection.notify(news)

    def clear_news(self) -> None:
        self.say(StatusLine(None), None)

    def show_turn(self, session: SessionInfo, outcomes: list[TurnOutcome]) -> None:
        if session.id in self._open:
            self._open[session.id] = session  # It may have moved.
        lines = []
        by_workspace = {each.workspace: each for each in outcomes}
        for shown in worth_showing({each.workspace: each.changes for each in outcomes}):
            workspace, row, changes, _complete = by_workspace[shown]
            line = messages.turn_status(row, changes)
            is_elsewhere = changes and workspace != self._workspaces.origin(session)
            lines.append(
                _("{news} in {folder}").format(news=line, folder=quote(workspace.name)) if is_elsewhere else line
            )
        if lines:
            self.say(StatusLine(sentences(lines), invites=True), session.id)
        if not session.subagent:
            self.refresh()

    def refresh(self) -> None:
        """Bring the count of what there is to review up to date."""
        self._counter.refresh()
