"""Turns the guard's events into the records of a turn, and keeps them in hand until the store has taken them."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.errors import store_errors
from dsh_tui_checkpoints.base.types import RepoPath, folder_of
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.rescue import keeping
from dsh_tui_checkpoints.rescue.guard import Event
from dsh_tui_checkpoints.rescue.inventory import Item, Version
from dsh_tui_checkpoints.rescue.keeping import Findings
from dsh_tui_checkpoints.rescue.refs import STASH
from dsh_tui_checkpoints.rescue.repositories import FormerRepository
from dsh_tui_checkpoints.store.records import Call
from dsh_tui_checkpoints.store.rescue_records import Affected, RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import Snapshot, is_left_out
from dsh_tui_checkpoints.store.vault import DAY_SECONDS
from dsh_tui_checkpoints.workspace.disk import Disk


class GuardedCall(NamedTuple):
    """A running call, and the time when its guarding began."""

    call: Call
    began: float
    captured: Snapshot | None
    """The captured files as they were at the guard's last survey."""


@dataclass
class _TurnMemory:
    """What the earlier calls of a running turn did."""

    made: set[RepoPath] = field(default_factory=set)
    rescued: dict[RepoPath, Version | None] = field(default_factory=dict)
    """For each path that the turn destroyed, the version that it last left there."""
    stashed: set[str] = field(default_factory=set)


def _version(item: Item | None) -> Version | None:
    return item.version if item else None


class Filing:
    """`note` only reads the store, so it also works while recording fails. The caller of `save` holds the lock."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._turns: dict[int, _TurnMemory] = defaultdict(_TurnMemory)
        self._unsaved: list[Findings] = []
        self._has_failed = False

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def end_turn(self, turn_start: int) -> None:
        self._turns.pop(turn_start, None)

    def commits_at_risk(self) -> list[RefChange]:
        """The commits that earlier calls left with no ref, and that are not kept yet."""
        since = time.time() - self._tracker.settings.rescue_days * DAY_SECONDS
        recent = (rescue for rescue in self._tracker.store.catalog.rescues() if rescue.time > since)
        orphaned = {each.commit: each for rescue in recent for each in rescue.refs if each.orphaned}
        return [each for each in orphaned.values() if not each.missing]

    def note(
        self,
        guarded: GuardedCall,
        events: list[Event],
        refs: Sequence[RefChange] = (),
        repositories: Sequence[FormerRepository] = (),
        *,
        contested: bool = False,
    ) -> None:
        call, memory = guarded.call, self._turns[guarded.call.turn_start]
        affected, destroyed = self._affected(guarded, events)
        # A stash that the turn made and popped again was never the user's.
        memory.stashed.update(each.commit for each in refs if each.name == STASH and each.kind == "moved")
        refs = [each for each in refs if not (each.kind == "lost" and each.commit in memory.stashed)]
        if not (affected or refs or repositories):
            return
        newest = self._tracker.store.catalog.newest()
        draft = Rescue(
            number=0,
            time=time.time(),
            after_row=newest.number if newest else 0,
            turn_start=call.turn_start,
            tool=call.tool,
            summary=call.summary,
            began=guarded.began,
            contested=contested,
            paths=tuple(affected),
            refs=tuple(refs),
        )
        self._unsaved.append(Findings(draft, destroyed, list(repositories)))

    def _is_news(self, guarded: GuardedCall, event: Event) -> bool:
        call, (path, fate, before, after) = guarded.call, event
        rescued = self._turns[call.turn_start].rescued
        if not call.tool and path in rescued and rescued[path] == _version(after):
            return False  # The stand-in for unknown steps also sees what a known one did.
        if (item := before or after) and item.scope.policy == "rebuilt":
            # What builds write all the time is only worth a word if a file tool was asked to, or it is gone.
            return call.paths is not None or fate == "deleted"
        if fate == "created" and guarded.captured and folder_of(path) not in self._turns[call.turn_start].made:
            # A path that was captured until now is new to the guard, but the call did not make it.
            entry = self._tracker.store.snapshots.follower(path)(guarded.captured)
            return entry is None or is_left_out(entry)
        return True

    def _affected(self, guarded: GuardedCall, events: list[Event]) -> tuple[list[Affected], dict[RepoPath, Item]]:
        """The record of each path, and the former item of each destroyed one."""
        memory, disk = self._turns[guarded.call.turn_start], Disk(self._tracker.root)
        affected: dict[RepoPath, Affected] = {}
        destroyed: dict[RepoPath, Item] = {}
        for path, fate, before, after in (event for event in events if self._is_news(guarded, event)):
            record = Affected(path, fate, item.mode if (item := before or after) else 0)
            if before and record.is_destroyed:
                destroyed[path] = before
                affected[path] = replace(record, made_in_turn=path in memory.made)
            elif fate == "created" and path not in memory.rescued:
                memory.made.add(path)
                if folder_of(path) not in memory.made:  # Of a new folder, only the top is named.
                    affected[path] = record
            else:
                affected.setdefault(path, record)
            # If the user has changed a rescued file and a call only adds to that, the result is not the turn's to undo.
            if record.is_destroyed or (path in memory.rescued and memory.rescued[path] == _version(before)):
                memory.rescued[path] = _version(after)
                if after and after.scope.policy == "guarded":
                    affected[path] = replace(affected[path], left=disk.read(path)[0])
        return list(affected.values()), destroyed

    def save(self, on_saved: Callable[[Rescue], None]) -> None:
        """Put what was found into the store. If that fails, the copies stay in hand for another try."""
        store, allowance = self._tracker.store, self._tracker.settings.max_store_bytes
        while self._unsaved:
            last_try, self._has_failed = self._has_failed, True
            with store_errors(store.folder):
                rescue = keeping.keep(store, self._unsaved[0], allowance, last_try=last_try)
            self._has_failed = False
            del self._unsaved[0]
            descriptors.close_parked()  # The findings were the last to need the files that were held open.
            on_saved(rescue)
