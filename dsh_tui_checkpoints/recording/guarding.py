"""Runs the guard around the calls that this process records, and files what they destroyed under their turns."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import store_errors
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.types import RepoPath, folder_of
from dsh_tui_checkpoints.recording import ownership
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.rescue import keeping
from dsh_tui_checkpoints.rescue.guard import Event, Guard
from dsh_tui_checkpoints.rescue.keeping import Findings
from dsh_tui_checkpoints.rescue.refs import STASH
from dsh_tui_checkpoints.rescue.repositories import FormerRepository, Repositories
from dsh_tui_checkpoints.rescue.scope import Roots, roots_in, roots_named
from dsh_tui_checkpoints.store.records import Call
from dsh_tui_checkpoints.store.rescue_records import Affected, RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Entry
from dsh_tui_checkpoints.store.vault import DAY_SECONDS
from dsh_tui_checkpoints.workspace.disk import Disk


@dataclass
class _TurnMemory:
    """What the earlier calls of a running turn did."""

    made: set[RepoPath] = field(default_factory=set)
    rescued: set[RepoPath] = field(default_factory=set)
    stashed: set[str] = field(default_factory=set)


class Guarding:
    """One guard covers everything, for commands. A file tool gets a small one of its own, so it never waits for that.

    The caller holds the store's lock, except where a method says otherwise.
    """

    def __init__(self, tracker: Tracker, *, watch: bool) -> None:
        self._tracker = tracker
        self._is_on = tracker.settings.rescue_bytes > 0
        self._guard = Guard(tracker.root, tracker.settings, watch=watch)
        self._repositories = Repositories(tracker.root, self._guard.inventory)
        self._preparing: threading.Thread | None = None
        self._roots: Roots = {}
        self._roots_key: object = None
        self._began: dict[Call, float] = {}
        """The calls that are being guarded."""
        self._file_tools: dict[Call, Guard] = {}
        self._accounted: dict[RepoPath, int | None] = {}
        """The identity that a file tool left each path with, so that a command beside it is not blamed as well."""
        self._turns: dict[int, _TurnMemory] = defaultdict(_TurnMemory)
        self._unsaved: list[Findings] = []
        self._has_failed = False
        self.on_rescue: Callable[[Rescue], None] = lambda _rescue: None

    def close(self) -> None:
        self._guard.is_cancelled = True
        self.wait()
        for guard in (self._guard, *self._file_tools.values()):
            guard.close()

    def roots(self) -> Roots:
        """What the last scan left out. It is the same object for as long as that does not change."""
        scanner = self._tracker.scanner
        if scanner is None:
            return {} if self._tracker.is_gone() else self._roots
        key = scanner, scanner.rule_changes, scanner.folders[b""].snapshot.attributes
        if key != self._roots_key:
            found = roots_in(scanner, self._tracker.root)
            self._roots, self._roots_key = self._roots if found == self._roots else found, key
        return self._roots

    def _commands(self) -> list[Call]:
        return [call for call in self._began if call.paths is None]

    # Before a call

    def prepare(self) -> None:
        """Bring the copies up to date in the background, while the model thinks."""
        # A call that was never ended here, because another process closed its turn, must not be blamed from now on.
        for call in self._began.keys() - self._tracker.running_calls():
            self.withdraw(call)
        self.save()
        if self._is_on and not self._commands() and not (self._preparing and self._preparing.is_alive()):
            self._preparing = threading.Thread(
                target=self._prepare, args=[self.roots()], name="checkpoints-guard", daemon=True
            )
            self._preparing.start()

    def _prepare(self, roots: Roots) -> None:
        try:
            self._repositories.review(self._guard.survey(roots, thorough=True), None)
            self._guard.protect()
        except Exception:
            log.exception("preparing the guard of %s", self._tracker.path)

    def wait(self) -> None:
        """Until `prepare` is done.

        A command calls this before it takes the lock, so that others do not wait with it.
        """
        if preparing := self._preparing:
            preparing.join()

    def begin(self, call: Call) -> None:
        """The workspace has just been scanned, and `call` runs next."""
        if not self._is_on:
            return
        if call.paths is None:
            self.wait()
            self._survey_for_commands()
            self.save()
            self._guard.protect()
            self._guard.hold()
        else:
            guard = self._file_tools[call] = Guard(self._tracker.root, self._tracker.settings, watch=False)
            guard.survey(roots_named(self.roots(), call.paths, self._tracker.root))
            guard.protect()
            guard.hold()
        self._began[call] = time.time()

    def adopt(self, call: Call) -> None:
        """`call` may have been running for a while, so the copies from before the turn have to do."""
        self.wait()
        if self._is_on and self._preparing:
            self._began.setdefault(call, time.time())

    def withdraw(self, call: Call | None) -> None:
        """What happened since `begin` was not the work of `call` after all."""
        if call:
            self._began.pop(call, None)
            self._file_tools.pop(call, None)

    # After a call

    def end(self, calls: Collection[Call | None]) -> None:
        """Find what the calls destroyed.

        This writes nothing to the store, so it also works when recording has failed.
        """
        for call in [call for call in self._began if call in calls]:
            if guard := self._file_tools.pop(call, None):
                events = guard.survey(roots_named(self.roots(), call.paths or (), self._tracker.root))
                if self._commands():
                    self._accounted.update((each.path, each.after.identity if each.after else None) for each in events)
                self._note(call, events, [], [], contested=False)
            else:
                self._survey_for_commands()
            del self._began[call]
        if not self._commands():
            self._guard_is_idle()

    def _guard_is_idle(self) -> None:
        self._accounted.clear()
        if not (self._preparing and self._preparing.is_alive()):
            self._guard.release()

    def end_turn(self, turn_start: int) -> None:
        self._turns.pop(turn_start, None)

    def _survey_for_commands(self) -> None:
        events, commands = self._guard.survey(self.roots()), self._commands()
        refs, former = self._repositories.review(events, self._commits_at_risk if commands else None)
        if not (commands and (events or refs)):
            return
        calls = tuple({*self._began, *self._tracker.running_calls()})
        contested = len({call.turn_start for call in calls if call.paths is None}) > 1
        plain = [event for event in events if self._is_a_commands_work(event, calls)]
        for call in {call.turn_start: call for call in commands}.values():
            self._note(call, plain, refs, former, contested=contested)

    def _is_a_commands_work(self, event: Event, calls: tuple[Call, ...]) -> bool:
        path, _fate, before, after = event
        item = before or after
        if item is None or item.scope.repository or self._accounted.get(path, 0) == (after and after.identity):
            return False
        difference = Difference(path, Entry(before.mode) if before else None, Entry(after.mode) if after else None)
        return any(origin.call.paths is None for origin in ownership.origins(calls, difference))

    def _commits_at_risk(self) -> list[RefChange]:
        """The commits that earlier calls left with no ref, and that are not kept yet."""
        since = time.time() - self._tracker.settings.rescue_days * DAY_SECONDS
        lost = {
            each.commit: each
            for rescue in self._tracker.store.catalog.rescues()
            if rescue.time > since
            for each in rescue.refs
            if each.orphaned
        }
        return [each for each in lost.values() if not each.missing]

    def _note(
        self, call: Call, events: list[Event], refs: list[RefChange], former: list[FormerRepository], *, contested: bool
    ) -> None:
        memory, disk = self._turns[call.turn_start], Disk(self._tracker.root)
        affected: dict[RepoPath, Affected] = {}
        destroyed = {}
        for path, fate, before, after in events:
            item = before or after
            # What builds write all the time is only worth a word if a file tool was asked to, or it is gone.
            if item is None or (item.scope.policy == "rebuilt" and call.paths is None and fate != "deleted"):
                continue
            if before and fate in ("deleted", "overwritten"):
                destroyed[path] = before
                memory.rescued.add(path)
                affected[path] = Affected(path, fate, before.mode, made_in_turn=path in memory.made)
            elif fate == "created" and path not in memory.rescued:
                memory.made.add(path)
                if folder_of(path) not in memory.made:  # Of a new folder, only the top is named.
                    affected[path] = Affected(path, fate, item.mode)
            else:
                affected.setdefault(path, Affected(path, fate, item.mode))
            if after and path in memory.rescued and after.scope.policy == "guarded":
                affected[path] = replace(affected[path], left=disk.read(path)[0])
        # A stash that the turn made and popped again was never the user's.
        memory.stashed.update(each.commit for each in refs if each.name == STASH and each.kind == "moved")
        refs = [each for each in refs if not (each.kind == "lost" and each.commit in memory.stashed)]
        if affected or refs or former:
            newest = self._tracker.store.catalog.newest()
            draft = Rescue(
                0,
                time.time(),
                newest.number if newest else 0,
                call.turn_start,
                call.tool,
                call.summary,
                self._began[call],
                contested,
                tuple(affected.values()),
                (),
                tuple(refs),
            )
            self._unsaved.append(Findings(draft, destroyed, former))

    def save(self) -> None:
        """Put what was found into the store. If that fails, the copies stay in hand for one more try."""
        store = self._tracker.store
        while self._unsaved:
            last_try, self._has_failed = self._has_failed, True
            with store_errors(store.folder):
                rescue = keeping.keep(
                    store, self._unsaved[0], self._tracker.settings.max_store_bytes, last_try=last_try
                )
            self._has_failed = False
            del self._unsaved[0]
            self.on_rescue(rescue)

    def save_if_overdue(self) -> None:
        """For a caller that does not hold the lock."""
        if self._unsaved:
            with self._tracker.locked():
                self.save()
