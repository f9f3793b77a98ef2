"""The history as a series of intervals, each with one cause: some tool calls, one operation, or neither."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.recording import ownership
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.records import Call, Checkpoint, Operation
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot
from dsh_tui_checkpoints.store.store import Store

_ROWS_AT_A_TIME = 200


class State(NamedTuple):
    """The workspace at one moment. Just after an operation, that is its safety row's state plus what it wrote."""

    snapshot: Snapshot
    written: Mapping[RepoPath, Entry | None] = {}


class Present(NamedTuple):
    """The workspace now, and the calls that are running in it."""

    snapshot: Snapshot
    calls: tuple[Call, ...] = ()


class Interval(NamedTuple):
    """A stretch of time in which the workspace changed."""

    old: State
    new: State
    row: Checkpoint | None
    """The row that ended it, if one has. For an operation, its safety row."""
    calls: tuple[Call, ...] = ()
    operation: Operation | None = None
    pruned: bool = False
    """The rows in it are gone, and with them all that was known of who made its changes."""

    def origins(self, difference: Difference) -> list[Origin]:
        return ownership.origins(self.calls, difference)

    @property
    def first_holder(self) -> float:
        """The number of the first row that can hold its result. Infinite, if no row has ended it."""
        return self.row.number + bool(self.operation) if self.row else math.inf

    def is_within(self, number: int) -> bool:
        """Whether the row `number` holds the result of this interval, or a later state."""
        return self.first_holder <= number


class Timeline:
    """Reads the intervals from the catalog, and compares their states."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.snapshots = store.snapshots

    def intervals(self, since: int = 0, until: int | None = None, now: Present | None = None) -> Iterator[Interval]:
        """What happened from row `since` to row `until`, or to the newest, and from there to `now`. Oldest first."""
        catalog = self.store.catalog
        rows = catalog.rows(since, until)
        operations = {operation.safety: operation for operation in catalog.operations(since, until)}
        previous: Checkpoint | None = None
        pending: list[tuple[Checkpoint, Operation]] = []
        pruned, number = False, 0
        for row in rows:
            pruned, number = pruned or row.number != number + 1, row.number
            if not row.trial:
                if previous:
                    yield from self._leading_to(row, Present(row.snapshot, row.calls), previous, pending, pruned)
                previous, pending, pruned = row, [], False
            if row.number in operations:
                pending.append((row, operations[row.number]))
        if previous and now:
            yield from self._leading_to(None, now, previous, pending, pruned)

    def backwards(self, now: Present) -> Iterator[Interval]:
        """All that has happened up to `now`, newest first. Only a few rows are in memory at a time."""
        catalog = self.store.catalog
        newest = catalog.newest()
        until = newest.number if newest else 0
        end: Present | None = now
        while until:
            first = catalog.last_state(before=until - _ROWS_AT_A_TIME)
            since = first.number if first else 0
            yield from reversed(list(self.intervals(since, until, end)))
            until, end = since, None

    def _leading_to(
        self,
        row: Checkpoint | None,
        end: Present,
        previous: Checkpoint,
        operations: list[tuple[Checkpoint, Operation]],
        pruned: bool,
    ) -> Iterator[Interval]:
        """The intervals between two rows: the operations that followed the first, then whatever else happened."""
        state = State(previous.snapshot)
        before = row.before if row else None
        # The trials of a bisect count as one, so that those which came back to where they began leave nothing.
        for _run, members in groupby(operations, lambda each: None if each[1].kind == "trial" else each[1].safety):
            run = list(members)
            written = dict(state.written)
            for _safety, operation in run:
                written.update(self._written_by(operation, before or end.snapshot))
            if written != state.written:
                safety, operation = run[0]
                yield Interval(state, State(state.snapshot, written), safety, operation=operation)
                state = State(state.snapshot, written)
        if before and before != previous.snapshot:
            yield Interval(state, State(before), row, pruned=True)
            state = State(before)
        if state != State(end.snapshot):
            yield Interval(state, State(end.snapshot), row, end.calls, pruned=pruned and not before)

    def _written_by(self, operation: Operation, next_state: Snapshot) -> dict[RepoPath, Entry | None]:
        """One that was interrupted may have stopped anywhere, so the state after it has to tell."""
        entry_at = None if operation.state == "done" else self.snapshots.finder(next_state)
        return {path: new for path, _old, new in operation.writes if entry_at is None or entry_at(path) == new}

    def entry(self, state: State, path: RepoPath) -> Entry | None:
        return self.follower(path)(state)

    def follower(self, path: RepoPath) -> Callable[[State], Entry | None]:
        """`entry` for one path in a series of states, which is much faster than asking for each alone."""
        entry_in = self.snapshots.follower(path)
        return lambda state: state.written[path] if path in state.written else entry_in(state.snapshot)

    def differences(self, old: State, new: State, folders: Collection[RepoPath] | None = None) -> list[Difference]:
        """Every path that differs, in order. Given `folders`, paths in any other may be missing."""
        found = self.snapshots.compare(old.snapshot, new.snapshot, folders)
        if not (old.written or new.written):
            return found
        compared = {difference.path: difference for difference in found}
        entry_at = self.snapshots.finder(old.snapshot)
        for path in old.written.keys() | new.written.keys():
            if path in compared:
                _path, was, now = compared[path]
            else:
                was = now = entry_at(path)
            compared[path] = Difference(path, old.written.get(path, was), new.written.get(path, now))
        return [each for _path, each in sorted(compared.items()) if each.old != each.new]


def folders_of(paths: Collection[RepoPath]) -> set[RepoPath]:
    return {folder for path in paths for folder in parents(path)}
