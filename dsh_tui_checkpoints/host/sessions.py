"""Passes the events of the host's sessions to the recorder."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import events
from dsh_tui_checkpoints.host.clock import HostClock, wall_time
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.notes import note_for_model
from dsh_tui_checkpoints.host.notices import Problems
from dsh_tui_checkpoints.host.protocol import (
    Cause,
    Event,
    Note,
    Opened,
    Prompt,
    Release,
    RewindQuestion,
    ToolEnd,
    ToolStart,
    TurnEnd,
    TurnRecorded,
    TurnStart,
)
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rewinds import Rewinds
from dsh_tui_checkpoints.host.rpc import Handler
from dsh_tui_checkpoints.host.running import Beginning, HostTurn, HostTurns
from dsh_tui_checkpoints.host.screen import Screen, TurnOutcome
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces, errand
from dsh_tui_checkpoints.presenting import messages

_CUT_SHORT = ("aborted", "interrupted", "error")
"""The reasons for the end of a turn that say that the agent did not finish it."""


def _when_done(queued: Iterable[Future[None] | None]) -> Future[None] | None:
    futures = [future for future in queued if future]

    def wait_for_all() -> None:
        wait(futures)

    return errand(wait_for_all) if len(futures) > 1 else next(iter(futures), None)


def _prepare_review(checkpoints: Checkpoints, session: str) -> None:
    """Reading the review stores what the finished turns changed, so that no later reading has to catch up."""
    with suppress(CheckpointError):
        checkpoints.reviewer(session).changes()


class Sessions:
    """Each event waits in its workspaces' queues, so its reply also says that all earlier ones are recorded."""

    def __init__(
        self, workspaces: Workspaces, problems: Problems, notices: RescueNotices, screen: Screen, rewinds: Rewinds
    ) -> None:
        self._workspaces = workspaces
        self._problems = problems
        self._notices = notices
        self._screen = screen
        self._rewinds = rewinds
        self._clock = HostClock()
        self._turns = HostTurns(workspaces, problems)

    def handlers(self) -> dict[str, Handler]:
        return {
            "session.created": self.created,
            "session.disposed": self.disposed,
            "turn.start": self.turn_start,
            "turn.prompt": self.turn_prompt,
            "turn.cause": self.turn_cause,
            "turn.flush": self.turn_flush,
            "turn.release": self.turn_release,
            "turn.end": self.turn_end,
            "tool.start": self.tool_start,
            "tool.end": self.tool_end,
            "model.note": self.model_note,
        }

    def end_running_turns(self) -> None:
        """The plugin has gone. The longer a turn stayed open, the more of the user's edits could be taken for its."""
        subagents_first = sorted(self._turns.running(), key=lambda session: not session.subagent)
        wait([self.turn_end(TurnEnd(session=session, reason="interrupted")) for session in subagents_first])

    def _turn_of(self, event: Event) -> HostTurn:
        self._clock.when(event)  # Every message makes the comparison of the two clocks more exact.
        return self._turns.of(event.session)

    def _record(
        self, session: SessionInfo, workspaces: Iterable[Workspace], work: Callable[[Workspace], None]
    ) -> Future[None] | None:
        return _when_done([self._turns.record(session, workspace, work) for workspace in workspaces])

    def _record_step(
        self, session: SessionInfo, workspaces: Iterable[Workspace], work: Callable[[Workspace], None]
    ) -> Future[None] | None:
        """After one failure, the turn's other steps are not tried. Its end then says that they were lost."""
        return self._record(session, workspaces, lambda at: None if self._problems.is_failing(session.id) else work(at))

    def created(self, event: Opened) -> Future[list[RewindQuestion]] | None:
        session = event.session
        fork = self._rewinds.describe(event)
        self._screen.bring_to_front(session)
        if not event.reopened:
            self._workspaces.note_new(session.id)
        try:
            current = self._workspaces.of(session)
        except CheckpointError as error:
            self._problems.fail(session, error)
            return None

        def open_(workspace: Workspace) -> RewindQuestion | None:
            self._problems.warn(messages.interruption(workspace.checkpoints))
            return self._rewinds.question(event, workspace, workspace.recorder(fork).open())

        opening = self._turns.record(session, current, open_)

        def inherit(workspace: Workspace) -> RewindQuestion | None:
            copied = current.recorder(fork).conversation()
            return self._rewinds.question(event, workspace, workspace.recorder(copied).inherit())

        def follow_the_parent() -> list[RewindQuestion]:
            """The parent may have moved, and then a fork has inherited, or cut off, turns in other workspaces too."""
            questions = [opening.result()]
            with suppress(CheckpointError):
                parent = None if session.subagent else current.recorder(fork).conversation().parent
                for workspace in self._workspaces.all_of(parent) if parent else []:
                    if workspace.path != current.path:
                        self._workspaces.add_place(session.id, workspace.path)
                        questions.append(self._turns.record(session, workspace, inherit).result())
            self._screen.refresh()
            return [question for question in questions if question]

        return errand(follow_the_parent)

    def disposed(self, event: Event) -> None:
        session = event.session
        ending = self.turn_end(TurnEnd(session=session, reason="interrupted"))  # It may be in the middle of a turn.
        ending.add_done_callback(lambda _ended: self._problems.forget(session.id))
        self._turns.forget(session.id)
        self._workspaces.leave(session)
        self._screen.close(session)
        self._rewinds.note_closed(session)

    def turn_start(self, event: TurnStart) -> Future[None] | None:
        self._clock.when(event)
        self._rewinds.move_on(event.session)
        if self._screen.front is None:  # This server has been restarted, and has not seen the session open.
            self._screen.bring_to_front(event.session)
        turn = self._turns.begin(event.session, Beginning(event.turn, event.seq, event.time))
        return _when_done(turn.workspaces.values())

    def turn_prompt(self, event: Prompt) -> Future[None] | None:
        turn = self._turn_of(event)
        self._screen.bring_to_front(event.session)
        # A message that the user sends into a running turn must not take that turn's notice away.
        is_opening = turn.causes is not None

        def work(workspace: Workspace) -> None:
            if is_opening:
                self._notices.dismiss(event.session.id)
            workspace.recorder(event.session).set_prompt(event.text)

        turn.label, turn.causes = turn.label or event.text, None
        return self._record(event.session, turn.workspaces, work)

    def turn_cause(self, event: Cause) -> None:
        if (causes := self._turn_of(event).causes) is not None:
            causes.append(event.kind)

    def _label_if_unprompted(self, turn: HostTurn) -> None:
        """Other messages can come before a typed prompt, so only a call or the turn's end shows that it has none."""
        if turn.causes is not None:
            label = turn.label = turn.label_without_prompt()
            turn.causes = None
            self._record(turn.session, turn.workspaces, lambda at: at.recorder(turn.session).set_prompt(label))

    def turn_flush(self, event: Event) -> Future[None] | None:
        """Only waits for the earlier events. The plugin does that before it lets the host ask the user anything."""
        return self._record(event.session, self._turn_of(event).workspaces, lambda _workspace: None)

    def turn_release(self, event: Release) -> Future[None] | None:
        released, turn = self._clock.when(event), self._turn_of(event)
        # The turn may have just moved, and be waiting for its first checkpoint in that workspace alone.
        unready = {each for each, first in turn.workspaces.items() if event.first or (first and not first.done())}

        def work(workspace: Workspace) -> None:
            early_at = wall_time(released) if workspace in unready else None
            workspace.recorder(event.session).stop_waiting(early_at=early_at)

        return self._record(event.session, turn.workspaces, work)

    def tool_start(self, event: ToolStart) -> Future[None] | None:
        session, turn = event.session, self._turn_of(event)
        self._label_if_unprompted(turn)
        if not events.can_write(event.call):
            return self.turn_flush(event)

        def work(workspace: Workspace) -> None:
            if step := events.step_of(event.call, session, workspace.path):
                workspace.recorder(session).begin_step(*step, seq=None if session.subagent else event.seq)

        return self._record_step(session, self._turns.extend(turn, session, events.files_of(event.call, session)), work)

    def tool_end(self, event: ToolEnd) -> Future[None] | None:
        session, workspaces = event.session, self._turn_of(event).workspaces
        return self._record_step(session, workspaces, lambda at: at.recorder(session).end_step(event.call.id))

    def turn_end(self, event: TurnEnd) -> Future[TurnRecorded]:
        session, ended, turn = event.session, self._clock.when(event), self._turn_of(event)
        self._label_if_unprompted(turn)
        turn.is_over = True

        def work(workspace: Workspace) -> TurnOutcome | None:
            checkpoints, failed = workspace.checkpoints, self._problems.is_failing(session.id)
            is_late = (time.monotonic() - ended) * 1000 > checkpoints.settings.timeout_ms
            row = workspace.recorder(session).end_turn(
                late_since=wall_time(ended) if is_late else None, steps_lost=failed, stopped=event.reason in _CUT_SHORT
            )
            if row is None:
                return None
            self._problems.warn(messages.over_budget(checkpoints))
            return TurnOutcome(workspace.path, row, checkpoints.turn_changes(row.id), complete=not failed)

        closing = [self._turns.record(session, workspace, work) for workspace in turn.workspaces]
        for workspace in turn.workspaces:
            workspace.holders.discard(session.id)
            if not session.subagent:
                workspace.submit(partial(_prepare_review, workspace.checkpoints, session.id))

        def report() -> TurnRecorded:
            outcomes = [outcome for future in closing if (outcome := future.result())]
            self._screen.show_turn(session, outcomes)
            complete = 0 < len(closing) == sum(outcome.complete for outcome in outcomes)
            if complete:
                self._problems.note_success()
            return TurnRecorded(complete)

        return errand(report)

    def model_note(self, event: Event) -> Note | None:
        """This skips the queue, so that the model can think while the checkpoint before the turn is being taken."""
        notes = []
        with suppress(CheckpointError):
            current = self._workspaces.of(event.session)
            for workspace in self._workspaces.all_of(event.session.id, search=False):
                if text := note_for_model(workspace.recorder(event.session).take_unreported()):
                    notes.append(text if workspace is current else f"In {quote(workspace.path)}: {text}")
        return Note("\n".join(notes)) if notes else None
