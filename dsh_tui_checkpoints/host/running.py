"""The turns that the host is running. Each is recorded in every workspace that its calls can write to."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.notices import Problems
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces


class Beginning(NamedTuple):
    """The arguments of `Recorder.begin_turn`."""

    number: int
    seq: int
    seq_time: int | None


class HostTurn:
    """A session's latest turn. Only the thread that reads the requests changes it."""

    def __init__(self, session: SessionInfo, beginning: Beginning | None) -> None:
        self.session = session
        self.beginning = beginning
        """None if this server has missed it, and no store has it."""
        self.label = ""
        self.causes: list[str] | None = None
        """The kinds of the messages that the turn has had. None once it has a label, or if it needs none."""
        self.workspaces: dict[Workspace, Future[None] | None] = {}
        """Those that record the turn, each with its first checkpoint there."""
        self.is_over = False

    def label_without_prompt(self) -> str:
        labels = {
            "goal": _("(goal round)"),
            "retry": _("(retry)"),
            "schedule": _("(scheduled)"),
            "user-question-reply": _("(answer to a question)"),
            "subagent-settled": _("(a subagent finished)"),
            "tool-jobs": _("(a background job finished)"),
        }
        return next((label for cause, label in labels.items() if cause in (self.causes or ())), _("(no typed prompt)"))


class HostTurns:
    """Knows each session's latest turn, and queues the work that records it. A failure never reaches the host."""

    def __init__(self, workspaces: Workspaces, problems: Problems) -> None:
        self._workspaces = workspaces
        self._problems = problems
        self._latest: dict[str, HostTurn] = {}

    def running(self) -> list[SessionInfo]:
        return [turn.session for turn in self._latest.values() if not turn.is_over]

    def forget(self, session: str) -> None:
        self._latest.pop(session, None)

    def begin(self, session: SessionInfo, beginning: Beginning) -> HostTurn:
        turn = self._latest[session.id] = HostTurn(session, beginning)
        turn.causes = None if session.subagent else []
        self.extend(turn, session)
        return turn

    def of(self, session: SessionInfo) -> HostTurn:
        """The turn that an event belongs to. A server that was restarted finds it in the stores."""
        turn = self._latest.get(session.id)
        if turn is None:
            return self._resume(session)
        return HostTurn(session, None) if turn.is_over else turn

    def _resume(self, session: SessionInfo) -> HostTurn:
        turn = HostTurn(session, None)
        try:
            for workspace in self._workspaces.all_of(session.id):
                if first := workspace.recorder(session).running_turn():
                    turn.beginning = Beginning(first.turn or 0, first.seq or 0, first.seq_time)
                    turn.label = first.label
                    turn.workspaces[workspace] = None
                    workspace.holders.add(session.id)
                    self._latest[session.id] = turn
        except CheckpointError as error:
            self._problems.fail(session, error)
        return turn

    def extend(self, turn: HostTurn, session: SessionInfo, files: list[str] | None = None) -> list[Workspace]:
        """Begin the turn wherever the session can write from its present folder, and return those workspaces."""
        found = []
        for path in self._workspaces.written_by(session, files or ()):
            try:
                found.append(self._workspaces.enter(session, path))
            except CheckpointError as error:
                self._problems.fail(session, error)
            else:
                self._join(turn, found[-1])
        return found

    def _join(self, turn: HostTurn, workspace: Workspace) -> None:
        if workspace in turn.workspaces or turn.beginning is None:
            return
        session, beginning, label = turn.session, turn.beginning, turn.label
        is_start = not turn.workspaces

        def begin(workspace: Workspace) -> None:
            if is_start:  # Not sooner, since the end of the turn before must still find its failure.
                self._problems.forget(session.id)
            workspace.recorder(session).begin_turn(*beginning)
            if label:
                workspace.recorder(session).set_prompt(label)

        # A subagent's changes belong to its parent's turn, which needs rows here even if the parent never comes.
        parent = self._latest.get(session.parent or "") if session.subagent else None
        if parent and parent.beginning and workspace.path not in {each.path for each in parent.workspaces}:
            self._workspaces.add_place(parent.session.id, workspace.path)
            self._join(parent, workspace)
        turn.workspaces[workspace] = self.record(session, workspace, begin)
        if turn.is_over:
            self.record(session, workspace, lambda workspace: workspace.recorder(session).end_turn())
        else:
            workspace.holders.add(session.id)

    def record[T](self, session: SessionInfo, workspace: Workspace, work: Callable[[Workspace], T]) -> Future[T | None]:
        """The result is None if the work failed. The user is told why."""

        def guarded() -> T | None:
            try:
                return work(workspace)
            except Exception as error:
                self._problems.fail(session, error)
                return None

        return workspace.submit(guarded)
