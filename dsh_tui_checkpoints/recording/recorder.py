"""Records one session's turns and steps. The hosts, `run` and the Python API all record through this."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import storable
from dsh_tui_checkpoints.recording import activity, closing, forks
from dsh_tui_checkpoints.recording.closing import recording
from dsh_tui_checkpoints.recording.forks import Cut
from dsh_tui_checkpoints.recording.glance import state_around
from dsh_tui_checkpoints.recording.guarding import Guarding
from dsh_tui_checkpoints.recording.sessions import Conversation
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store.records import Activity, Call, Checkpoint, Operation, Session, unknown_steps
from dsh_tui_checkpoints.store.snapshot import Snapshot
from dsh_tui_checkpoints.workspace.paths import PathLike, written_through

__all__ = ["Conversation", "Recorder"]

_WHOLE_TURN = "whole turn"


class Recorder:
    """Every method can be repeated, and by a new recorder, since a host resends the events that a crash swallowed."""

    def __init__(self, tracker: Tracker, guarding: Guarding, conversation: Conversation, owner: Process | None) -> None:
        """A turn counts as running while the process `owner` lives. That is this one, unless another is given."""
        self._tracker = tracker
        self._guarding = guarding
        self._store = tracker.store
        self._conversation = conversation
        self._id = conversation.id
        self._owner = owner or Process.of(os.getpid())
        self._turn_start: int | None = None  # Programs may run several turns at once under one session's name.

    # The session

    def open(self) -> Cut | None:
        """The host has opened the session. If it is a new fork, returns what that has cut off."""
        with recording(self._tracker):
            is_new = self._store.catalog.session(self._id) is None
            cut = self._register() if is_new else None
            if is_new and not self._conversation.subagent and not self.conversation().parent:
                self._tracker.record("baseline", session=self._id)
            elif not self._conversation.subagent:
                self._tracker.record_change()
            self._guarding.prepare()
            return cut

    def inherit(self) -> Cut | None:
        """Like `open`, in a workspace where the fork's parent has turns but the fork is not at work."""
        with recording(self._tracker):
            return None if self._store.catalog.session(self._id) else self._register()

    def conversation(self) -> Conversation:
        """As the host describes it, but with the parent that was found for it."""
        known = self._store.catalog.session(self._id)
        if known and known.parent:
            return self._conversation._replace(parent=known.parent, inherited=known.inherited)
        return self._conversation

    def cut_off(self) -> Cut | None:
        return forks.cut_off(self._store.catalog, self.conversation())

    def _register(self) -> Cut | None:
        catalog = self._store.catalog
        fork = forks.with_parent(catalog, self._conversation)
        newest, parent = catalog.newest(), catalog.session(fork.parent) if fork.parent else None
        cut = forks.cut_off(catalog, fork)
        # A fork with the whole conversation still has to hear what its parent has not. Others start with no news.
        reported = parent.reported_up_to if parent and not cut else newest.number if newest else 0
        parents_turn = self._parents_turn() if fork.subagent else None
        catalog.put(Session(self._id, fork.parent, fork.inherited, parents_turn, reported))
        return cut

    def _parents_turn(self) -> int | None:
        catalog, parent_id = self._store.catalog, self._conversation.parent or ""
        parent, first = catalog.session(parent_id), catalog.last_turn_start(parent_id)
        return parent.parent_turn if parent and parent.parent_turn else first.number if first else None

    def take_unreported(self) -> list[Operation]:
        """The operations that the model has yet to hear of. This does not wait for the store's lock."""
        catalog = self._store.catalog
        session = catalog.session(self._id)
        found = catalog.operations(session.reported_up_to + 1) if session and not session.parent_turn else []
        if session and found:
            catalog.put(replace(session, reported_up_to=found[-1].safety))
        return [operation for operation in found if operation.kind != "trial"]

    # Turns

    def _turn(self, session: str | None = None) -> Activity | None:
        turns = (each for each in self._store.catalog.running() if not each.call)
        if session:
            return next((each for each in turns if each.session == session), None)
        return next(
            (each for each in turns if each.session == self._id and self._turn_start in (None, each.turn_start)), None
        )

    def running_turn(self) -> Checkpoint | None:
        """The first row of the turn that the session is running, or working for. This does not wait for the lock."""
        turn = self._turn()
        return self._store.catalog.row(turn.turn_start) if turn else None

    def begin_turn(self, number: int, seq: int, seq_time: int | None = None) -> None:
        """A host has begun a turn, with its event `seq`. The turn will own only what its steps change."""
        with recording(self._tracker):
            catalog = self._store.catalog
            if catalog.session(self._id) is None:
                self._register()
            if self._conversation.subagent:
                self._join_parents_turn()
                return
            first = catalog.last_turn_start(self._id)
            if first and first.seq == seq:
                catalog.begin(Activity(self._id, first.number, self._owner, time.time()))
                return
            if unended := self._turn():
                ended = activity.last_sign_of_life(unended, catalog.running())
                closing.close_abandoned(self._tracker, [activity.Abandoned(unended, ended, host_died=True)])
            self._start(number, "", seq, seq_time)
            self._guarding.prepare()

    def _join_parents_turn(self) -> None:
        """A subagent works for the turn that its parent is running, or else for the one that started it."""
        catalog = self._store.catalog
        session = catalog.session(self._id)
        parent_is_running = self._conversation.parent and self._turn(self._conversation.parent)
        if session and (start := self._parents_turn() if parent_is_running else session.parent_turn):
            catalog.put(replace(session, parent_turn=start))
            catalog.begin(Activity(self._id, start, self._owner, time.time()))

    def begin_own_turn(self, prompt: str) -> Checkpoint:
        """A program has begun a turn. Until it has a step, the turn owns all that changes."""
        self._guarding.wait()
        with recording(self._tracker):
            previous = self._store.catalog.last_turn_start(self._id)
            first = self._start((previous.turn or 0) + 1 if previous else 1, prompt, None)
            self._turn_start = first.number
            return first

    def _start(self, number: int, prompt: str, seq: int | None, seq_time: int | None = None) -> Checkpoint:
        catalog = self._store.catalog
        first = self._tracker.draft("pre-turn", label=prompt, session=self._id, turn=number, seq=seq)
        first = replace(first, turn_start=first.number, seq_time=seq_time)
        turn = Activity(self._id, first.number, self._owner, first.time)
        whole = Call(_WHOLE_TURN, first.number, "run", storable(prompt, 200)) if seq is None else None
        with self._guarded(whole), catalog.transaction():
            catalog.put(first)
            catalog.begin(turn)
            if whole:
                catalog.begin(replace(turn, call=whole))
        return first

    def set_prompt(self, text: str) -> None:
        with self._tracker.locked():
            turn = self._turn()
            first = turn and self._store.catalog.row(turn.turn_start)
            if first and first.session == self._id and not first.label:
                self._store.catalog.put(replace(first, label=storable(text)))

    def stop_waiting(self, *, early_at: float | None = None) -> None:
        """The host lets the turn's tools run unheld. `early_at` is when, if even the first checkpoint was not done."""
        with self._tracker.locked():
            catalog = self._store.catalog
            if turn := self._turn():
                closing.lose_steps(self._tracker, turn)
                self._guarding.adopt(unknown_steps(turn.turn_start))
                if early_at and (first := catalog.row(turn.turn_start)):
                    catalog.put(replace(first, late=True))
            baseline = catalog.baseline(self._id)
            if early_at and baseline and baseline.time >= early_at:
                catalog.put(replace(baseline, late=True))

    def end_turn(
        self, *, late_since: float | None = None, steps_lost: bool = False, stopped: bool = False
    ) -> Checkpoint | None:
        """Returns the turn's last row, unless it is a subagent's. If that fails, the turn is over all the same.

        `late_since` is when the turn ended, if that was a while ago. `steps_lost` says that recording a step failed.
        """
        turn = self._turn()
        if turn is None:
            return None
        if steps_lost:
            self._guarding.adopt(unknown_steps(turn.turn_start))
        # A subagent shares its parent's turn, whose calls it must leave running.
        calls = {each.call for each in activity.calls_of(turn, self._store.catalog.running())}
        calls.add(unknown_steps(turn.turn_start))
        # If the host is gone by now, the turn is closed as of its last sign of life, and this is one.
        with suppress(CheckpointError):
            self._store.catalog.renew(replace(turn, began=late_since or time.time()))
        try:
            with self._ending(calls, closing.final_state) as snapshot:
                if self._turn() is None:  # It was over already, and has been closed just now.
                    return None
                if steps_lost:
                    closing.lose_steps(self._tracker, turn)
                if late_since:
                    closing.contest_later_changes(self._tracker, turn, late_since)
                return closing.close(self._tracker, turn, snapshot, late=bool(late_since), stopped=stopped)
        except BaseException:
            activity.mark_ended(self._store, turn, steps_lost=steps_lost)
            raise
        finally:
            if not self._conversation.subagent:
                self._guarding.end_turn(turn.turn_start)

    # Steps

    def begin_step(
        self, call_id: str, tool: str, summary: str, paths: Collection[PathLike] | None, seq: int | None = None
    ) -> None:
        """A tool is about to run, after the host's event `seq`. A file tool gives all the `paths` that it may write."""
        named = None if paths is None else written_through(self._tracker.path, paths)
        if named is None:
            self._guarding.wait()
        with recording(self._tracker):
            if turn := self._turn():
                self._stop_owning_everything(turn)
                self._tracker.record_change(state_around(self._tracker, named))
                call = Call(
                    storable(call_id), turn.turn_start, storable(tool, 80), storable(summary, 200), named, seq=seq
                )
                with self._guarded(call):
                    self._store.catalog.begin(replace(turn, began=time.time(), call=call))

    def _running_call(self, turn: Activity | None, call_id: str) -> Activity | None:
        calls = activity.calls_of(turn, self._store.catalog.running()) if turn else []
        return next((each for each in calls if each.call and each.call.id == call_id), None)

    def _stop_owning_everything(self, turn: Activity) -> None:
        """A program's turn has its first step, so what changed before that was not the turn's after all."""
        catalog = self._store.catalog
        if whole := self._turn_start and self._running_call(turn, _WHOLE_TURN):
            self._guarding.withdraw(whole.call)
            with catalog.transaction():
                catalog.end(whole)
                for row in catalog.rows(turn.turn_start):
                    if whole.call in row.calls:
                        catalog.put(replace(row, calls=tuple(call for call in row.calls if call != whole.call)))

    def end_step(self, call_id: str) -> None:
        running = self._running_call(self._turn(), storable(call_id))
        if running and (call := running.call):
            with self._ending({call}, partial(state_around, paths=call.paths)) as snapshot:
                self._tracker.record_change(snapshot)
                self._store.catalog.end(running)

    # The guard

    @contextmanager
    def _guarded(self, call: Call | None) -> Iterator[None]:
        """The block records that `call` has begun. Its protective copies come first."""
        if call:
            self._guarding.begin(call)
        try:
            yield
        except BaseException:
            self._guarding.withdraw(call)
            raise

    @contextmanager
    def _ending(self, calls: Collection[Call | None], capture: Callable[[Tracker], Snapshot]) -> Iterator[Snapshot]:
        """The block records that `calls` have ended. What they destroyed is saved first, since it has no other copy."""
        try:
            with recording(self._tracker):
                snapshot = capture(self._tracker)
                self._guarding.end(calls)
                self._guarding.save()
                yield snapshot
        except BaseException:
            with self._store.mutex, suppress(CheckpointError):
                self._guarding.end(calls)  # Whatever changes from here on is not their work.
            raise
