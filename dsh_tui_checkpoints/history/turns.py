"""Who changed what. A change belongs to the tool calls that were running when it was made."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.history.changes import Change, Doubt, Origin, Renames, of_files, of_unsaved
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import Call, Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot
from dsh_tui_checkpoints.store.store import Store


class Interval(NamedTuple):
    """A stretch of time in which the workspace changed, and the row that closed it, if one has."""

    old: Snapshot
    new: Snapshot
    calls: tuple[Call, ...]
    row: Checkpoint | None

    def origins(self, path: bytes) -> list[Origin]:
        """The calls that may have changed `path`: those that name it, else commands, else any."""
        named = [call for call in self.calls if path in call.paths]
        suspects = named or [call for call in self.calls if not call.paths] or self.calls
        overlap = len({call.start for call in suspects}) > 1

        def doubt(call: Call) -> Doubt:
            if overlap or named:
                return "overlap" if overlap else ""
            return "unnamed" if call.paths else "command" if call.tool else "coarse"

        return [Origin(call, doubt(call)) for call in suspects]


def _whole_turn(first: Checkpoint) -> tuple[Call, ...]:
    """Stands in for the calls of a turn whose steps are not known."""
    return (Call("", first.number, ""),)


def intervals(store: Store, since: int, now: Snapshot) -> Iterator[Interval]:
    """All that happened from row `since` up to `now`, oldest first."""
    state = None
    coarse: tuple[Call, ...] = ()
    for row in store.catalog.rows(since):
        reached = row.step_base or row.snapshot
        if state and state != reached:
            yield Interval(state, reached, coarse, row)
        if state and reached != row.snapshot:
            yield Interval(reached, row.snapshot, row.calls, row)
        state = row.snapshot
        if row.kind == "pre-turn" and row.coarse:
            coarse += _whole_turn(row)
        elif row.kind == "post-turn" and coarse:
            coarse = tuple(call for call in coarse if call.start != row.start)
    if state and state != now:
        yield Interval(state, now, store.catalog.running_calls() or coarse, None)


def written_by_restores(catalog: Catalog, since: int) -> set[tuple[bytes, Entry | None]]:
    journals = (catalog.journal(row.number) for row in catalog.restores_after(since - 1))
    return {(write.path, write.new) for journal in journals for write in journal.writes}


def edited_outside(store: Store, since: int, now: Snapshot) -> set[bytes]:
    """The paths that changed after row `since` while no tool was running, other than by a restore."""
    restored = written_by_restores(store.catalog, since)
    return {
        path
        for interval in intervals(store, since, now)
        if not interval.calls
        for path, _old, new in store.snapshots.compare(interval.old, interval.new)
        if (path, new) not in restored
    }


class Step(NamedTuple):
    """The part of an interval's changes that belongs to one turn."""

    interval: Interval
    differences: list[Difference]
    origins: dict[bytes, list[Origin]]


class Turn:
    def __init__(self, store: Store, first: Checkpoint) -> None:
        self._store = store
        self.first = first
        self.last = store.catalog.turn_end(first.number)

    @classmethod
    def of(cls, store: Store, row: Checkpoint) -> "Turn":
        """The turn that a row is part of."""
        first = row if row.kind == "pre-turn" else store.catalog.row(row.start or 0)
        if first is None:
            message = _("{id} is not part of a turn. Choose a row marked ●, or use restore.")
            raise CheckpointError("unknown-id", message.format(id=row.id))
        return cls(store, first)

    def steps(self) -> list[Step]:
        rows = self._store.catalog.steps(self.first.number)
        found = []
        if self.first.coarse and self.last:
            found.append(Interval(self.first.snapshot, self.last.snapshot, _whole_turn(self.first), self.last))
            rows = [row for row in rows if row.number > self.last.number]
        found += [Interval(row.base, row.snapshot, row.calls, row) for row in rows if row.base]
        return [step for step in map(self._own_part, found) if step.differences]

    def _own_part(self, interval: Interval) -> Step:
        step = Step(interval, [], {})
        for difference in self._store.snapshots.compare(interval.old, interval.new):
            if own := [each for each in interval.origins(difference.path) if each.call.start == self.first.number]:
                step.differences.append(difference)
                step.origins[difference.path] = own
        return step

    def changes(self, renames: Renames | None = None) -> list[Change]:
        """Each file from before the turn first changed it to after it last did."""
        steps = self.steps()
        net: dict[bytes, Difference] = {}
        for step in steps:
            for path, old, new in step.differences:
                net[path] = Difference(path, net[path].old if path in net else old, new)
        moved = renames.between(steps[0].interval.old, steps[-1].interval.new) if renames and steps else {}
        changes = of_files((net[path] for path in sorted(net)), moved) + of_unsaved(net.values())
        origins = origins_of(steps)
        for change in changes:
            change.origins = origins[os.fsencode(change.path)]
        return changes


def origins_of(steps: list[Step]) -> dict[bytes, tuple[Origin, ...]]:
    found: dict[bytes, dict[Origin, None]] = {}
    for step in steps:
        for path, origins in step.origins.items():
            found.setdefault(path, {}).update(dict.fromkeys(origins))
    return {path: tuple(origins) for path, origins in found.items()}
