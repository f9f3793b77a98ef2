"""Passes the events of the host's sessions to the recorder."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.host import events
from dsh_tui_checkpoints.host.clock import HostClock, wall_time
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.notes import note_for_model
from dsh_tui_checkpoints.host.notices import Problems
from dsh_tui_checkpoints.host.protocol import (
    Event,
    Note,
    Prompt,
    Release,
    RewindQuestion,
    StatusLine,
    ToolEnd,
    ToolStart,
    TurnRecorded,
    TurnStart,
)
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.terminal import Terminal
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import messages

T = TypeVar("T")
Queued = Future[T | None] | None
"""The reply to an event. It is None if recording failed, since that must never stop the host."""


class Sessions:
    """Each event waits in its workspace's queue, so its reply also says that all earlier ones are recorded."""

    def __init__(
        self,
        connection: Connection,
        workspaces: Workspaces,
        problems: Problems,
        notices: RescueNotices,
        terminal: Terminal,
    ) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._problems = problems
        self._notices = notices
        self._terminal = terminal
        self._clock = HostClock()
        self._in_turn: dict[str, SessionInfo] = {}
        self._awaiting_prompt: set[str] = set()
        """The sessions whose turn has begun, and has had neither a typed prompt nor a tool call."""

    def handlers(self) -> dict[str, Handler]:
        return {
            "session.created": self.created,
            "session.disposed": self.disposed,
            "turn.start": self.turn_start,
            "turn.prompt": self.turn_prompt,
            "turn.flush": self.turn_flush,
            "turn.release": self.turn_release,
            "turn.end": self.turn_end,
            "tool.start": self.tool_start,
            "tool.end": self.tool_end,
            "model.note": self.model_note,
        }

    def end_running_turns(self) -> None:
        """The plugin has gone. The longer a turn stayed open, the more of the user's edits could be taken for its."""
        for session in sorted(self._in_turn.values(), key=lambda session: not session.subagent):
            self.turn_end(Event(session=session))

    def _record(self, session: SessionInfo, work: Callable[[Workspace], T]) -> Queued[T]:
        def guarded() -> T | None:
            try:
                return work(workspace)
            except Exception as error:
                self._problems.fail(session, error)
                return None

        try:
            workspace = self._workspaces.of(session)
        except CheckpointError as error:
            self._problems.fail(session, error)
            return None
        return workspace.submit(guarded)

    def _record_in_turn(self, event: Event, work: Callable[[Workspace], None]) -> Queued[None]:
        """Any such event shows that a turn is running: a server that was restarted has not seen the turn's start."""
        self._in_turn[event.session.id] = event.session
        self._clock.when(event)  # Every message makes the comparison of the two clocks more exact.
        return self._record(event.session, work)

    def _record_step(self, event: Event, work: Callable[[Workspace], None]) -> Queued[None]:
        """After one failure, the turn's other steps are not tried. Its end then says that they were lost."""
        return self._record_in_turn(event, lambda at: None if self._problems.is_failing(event.session.id) else work(at))

    def created(self, event: Event) -> Queued[RewindQuestion]:
        def work(workspace: Workspace) -> RewindQuestion | None:
            self._problems.warn(messages.interruption(workspace.checkpoints))
            rewound_to = workspace.recorder(event.session).open()
            return self._terminal.rewind_question(workspace, event.session, rewound_to) if rewound_to else None

        return self._record(event.session, work)

    def disposed(self, event: Event) -> None:
        session = event.session
        if self._workspaces.knows(session.id):  # A session can be closed in the middle of a turn.
            self.turn_end(event)
            self._record(session, lambda _workspace: self._problems.forget(session.id))
        self._workspaces.leave(session.id)

    def turn_start(self, event: TurnStart) -> Queued[None]:
        def work(workspace: Workspace) -> None:
            self._problems.forget(event.session.id)
            if not event.session.subagent:
                self._awaiting_prompt.add(event.session.id)
            workspace.holders.add(event.session.id)
            workspace.recorder(event.session).begin_turn(event.turn, event.seq)

        return self._record_in_turn(event, work)

    def turn_prompt(self, event: Prompt) -> Queued[None]:
        def work(workspace: Workspace) -> None:
            # A message that the user sends into a running turn must not take that turn's notice away.
            if event.session.id in self._awaiting_prompt:
                self._awaiting_prompt.remove(event.session.id)
                self._notices.dismiss(event.session.id)
            workspace.recorder(event.session).set_prompt(event.text)

        return self._record_in_turn(event, work)

    def turn_flush(self, event: Event) -> Queued[None]:
        """Only waits for the earlier events. The plugin does that before it lets the host ask the user anything."""
        return self._record_in_turn(event, lambda _workspace: None)

    def turn_release(self, event: Release) -> Queued[None]:
        released = self._clock.when(event)

        def work(workspace: Workspace) -> None:
            workspace.recorder(event.session).stop_waiting(early_at=wall_time(released) if event.first else None)

        return self._record_in_turn(event, work)

    def tool_start(self, event: ToolStart) -> Queued[None]:
        moved = replace(event.session, cwd=event.directory or event.session.cwd)

        def work(workspace: Workspace) -> None:
            self._awaiting_prompt.discard(event.session.id)
            if step := events.step_of(event.call, moved, workspace.checkpoints.path):
                workspace.recorder(event.session).begin_step(*step)

        return self._record_step(event, work)

    def tool_end(self, event: ToolEnd) -> Queued[None]:
        return self._record_step(event, lambda workspace: workspace.recorder(event.session).end_step(event.call.id))

    def turn_end(self, event: Event) -> Queued[TurnRecorded]:
        session, ended = event.session, self._clock.when(event)
        self._in_turn.pop(session.id, None)

        def work(workspace: Workspace) -> TurnRecorded:
            self._awaiting_prompt.discard(session.id)
            workspace.holders.discard(session.id)
            checkpoints, failed = workspace.checkpoints, self._problems.is_failing(session.id)
            is_late = (time.monotonic() - ended) * 1000 > checkpoints.settings.timeout_ms
            row = workspace.recorder(session).end_turn(
                late_since=wall_time(ended) if is_late else None, steps_lost=failed
            )
            if row is None:
                return TurnRecorded(complete=False)
            self._connection.notify(StatusLine(messages.turn_status(row, checkpoints.turn_changes(row.id))))
            self._problems.warn(messages.over_budget(checkpoints))
            if not failed:
                self._problems.note_success()
            return TurnRecorded(complete=not failed)

        return self._record(session, work)

    def model_note(self, event: Event) -> Note | None:
        """This skips the queue, so that the model can think while the checkpoint before the turn is being taken."""
        with suppress(CheckpointError):
            if text := note_for_model(self._workspaces.of(event.session).recorder(event.session).take_unreported()):
                return Note(text)
        return None
