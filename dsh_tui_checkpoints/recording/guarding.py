"""Runs the guard around the calls that this process records, and decides whose work each of its events is."""

import time
from collections.abc import Callable, Collection
from functools import partial

from dsh_tui_checkpoints.recording import ownership
from dsh_tui_checkpoints.recording.findings import Filing, GuardedCall
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.rescue.guard import Event, Guard
from dsh_tui_checkpoints.rescue.preparation import Preparation
from dsh_tui_checkpoints.rescue.repositories import FormerRepository, Repositories
from dsh_tui_checkpoints.rescue.scope import Roots, roots_in, roots_named
from dsh_tui_checkpoints.store.records import Call
from dsh_tui_checkpoints.store.rescue_records import RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot


def _is_a_commands_work(event: Event, calls: tuple[Call, ...]) -> bool:
    """For a path outside version control. It is not if a running file tool names it."""
    path, _fate, before, after = event
    item = before or after
    if item is None or item.scope.repository:
        return False
    difference = Difference(path, Entry(before.mode) if before else None, Entry(after.mode) if after else None)
    return any(origin.call.paths is None for origin in ownership.origins(calls, difference))


class Guarding:
    """One guard covers everything, for commands. A file tool gets a small one of its own, so it never waits for that.

    The large guard belongs to the preparation's thread while that runs, which it only does while no command is guarded.
    The caller holds the store's lock, except where a method says otherwise.
    """

    def __init__(self, tracker: Tracker, *, watch: bool) -> None:
        self.on_rescue: Callable[[Rescue], None] = lambda _rescue: None
        self._tracker = tracker
        self._watch = watch
        self._is_on = tracker.settings.rescue_bytes > 0
        self._preparation = Preparation(is_busy=lambda: tracker.store.is_locked)
        self._roots: Roots = {}
        self._roots_key: object = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        root, settings = self._tracker.root, self._tracker.settings
        self._guard = Guard(root, settings, watch=self._watch, pause=self._preparation.pause)
        self._repositories = Repositories(root, self._guard.inventory)
        self._filing = Filing(self._tracker)
        self._is_prepared = False
        self._commands: dict[Call, GuardedCall] = {}
        self._file_tools: dict[Call, tuple[GuardedCall, Guard | None]] = {}
        """A tool that names no left-out path has no guard."""

    def close(self) -> None:
        """Drop every protective copy. The caller need not hold the lock."""
        with self._tracker.store.mutex:
            self._preparation.cancel()
            for call in list(self._file_tools):
                self.withdraw(call)
            self._guard.close()
            self._start_afresh()

    def roots(self) -> Roots:
        """What the last scan left out. It is the same object for as long as that does not change."""
        scanner = self._tracker.scanner
        if scanner is None:
            return {} if self._tracker.is_gone() else self._roots
        key = scanner, scanner.rule_changes, scanner.folders[b""].snapshot.attributes
        if key != self._roots_key:
            if (found := roots_in(scanner, self._tracker.root)) != self._roots:
                self._roots = found
            self._roots_key = key
        return self._roots

    def _roots_of(self, file_tool: Call) -> Roots:
        return roots_named(self.roots(), file_tool.paths or (), self._tracker.root)

    def _small_guard(self) -> Guard:
        return Guard(self._tracker.root, self._tracker.settings, watch=False)

    # Before a call

    def prepare(self) -> None:
        """Bring the copies up to date in the background, while the model thinks."""
        self._withdraw_ended()
        self.save()
        if self._is_on and not self._commands:
            self._is_prepared = True
            self._preparation.start(partial(self._catch_up, self.roots()))

    def _catch_up(self, roots: Roots) -> None:
        self._repositories.review(self._guard.survey(roots, thorough=True), None)
        self._guard.protect()

    def wait(self) -> None:
        """Until `prepare` is done. A command calls this before it takes the lock, so that nobody waits with it."""
        self._preparation.wait()

    def begin(self, call: Call) -> None:
        """The workspace has just been scanned, and `call` runs next."""
        self._withdraw_ended()
        if not self._is_on or call in self._commands or call in self._file_tools:
            return
        if call.paths is None:
            self.wait()
        if call.paths is None or self._commands:
            self._survey_for_commands()
            self._filing.save(self.on_rescue)
            self._protect()
        if call.paths is None:
            self._commands[call] = self._beginning(call)
            return
        guard = None
        if roots := self._roots_of(call):
            guard = self._small_guard()
            guard.survey(roots)
            guard.protect()
            guard.hold()
        self._file_tools[call] = self._beginning(call), guard

    def _beginning(self, call: Call) -> GuardedCall:
        return GuardedCall(call, time.time(), self._captured())

    def _captured(self) -> Snapshot | None:
        scanner = self._tracker.scanner
        return scanner.folders[b""].snapshot if scanner else None

    def _protect(self) -> None:
        self._guard.protect()
        self._guard.hold()

    def adopt(self, call: Call) -> None:
        """`call` may have been running for a while, so the copies from before the turn have to do.

        With none, as after a restart, nothing is known of what it did. The caller need not hold the lock.
        """
        with self._tracker.store.mutex:
            self.wait()
            if self._is_prepared:
                self._commands.setdefault(call, self._beginning(call))

    def withdraw(self, call: Call | None) -> None:
        """Stop guarding a call. What has happened since the last survey is not its work."""
        if call in self._file_tools:
            _guarded, guard = self._file_tools.pop(call)
            if guard:
                guard.close()
        elif call in self._commands:
            del self._commands[call]
            if not self._commands:
                self._guard.release()

    def _withdraw_ended(self) -> None:
        """A call that was never ended here, because another process closed its turn, must not be blamed any longer."""
        if calls := {*self._commands, *self._file_tools}:
            for call in calls.difference(self._tracker.running_calls()):
                self.withdraw(call)
                self._filing.end_turn(call.turn_start)

    # After a call

    def end(self, calls: Collection[Call | None]) -> None:
        """Find what the calls destroyed. This writes nothing to the store, so it also works when recording fails."""
        ending = [call for call in (*self._commands, *self._file_tools) if call in calls]
        if ending and self._commands:
            self._survey_for_commands()
        for call in ending:
            if call in self._file_tools:
                self._survey_for_file_tool(*self._file_tools[call])
            self.withdraw(call)

    def end_turn(self, turn_start: int) -> None:
        self._filing.end_turn(turn_start)

    def _survey_for_file_tool(self, guarded: GuardedCall, guard: Guard | None) -> None:
        roots = self._roots_of(guarded.call)
        if guard or roots:
            self._filing.note(guarded, (guard or self._small_guard()).survey(roots))

    def _survey_for_commands(self) -> None:
        events = self._guard.survey(self.roots())
        refs, repositories = self._repositories.review(events, self._filing.commits_at_risk if self._commands else None)
        if self._commands and (events or refs):
            self._credit_commands(events, refs, repositories)
        for call, guarded in self._commands.items():
            self._commands[call] = guarded._replace(captured=self._captured())

    def _credit_commands(
        self, events: list[Event], refs: list[RefChange], repositories: list[FormerRepository]
    ) -> None:
        """Each turn that has a command running is credited with what has happened since the last survey."""
        calls = tuple({*self._commands, *self._file_tools, *self._tracker.running_calls()})
        contested = len({call.turn_start for call in calls if call.paths is None}) > 1
        events = [event for event in events if _is_a_commands_work(event, calls)]
        for guarded in {call.turn_start: guarded for call, guarded in self._commands.items()}.values():
            self._filing.note(guarded, events, refs, repositories, contested=contested)

    def save(self) -> None:
        """Put what was found into the store. The commands that are still running then get copies of what changed."""
        self._filing.save(self.on_rescue)
        if self._commands:
            self._protect()

    def save_if_overdue(self) -> None:
        """For a caller that does not hold the lock."""
        if self._filing.has_unsaved:
            with self._tracker.locked():
                self.save()
