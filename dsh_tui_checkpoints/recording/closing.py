"""Gives a turn its last row: when it ends or, failing that, at the next chance."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from dsh_tui_checkpoints.recording import activity
from dsh_tui_checkpoints.recording.activity import Abandoned
from dsh_tui_checkpoints.recording.tracker import Tracker, turn_fields
from dsh_tui_checkpoints.store.records import Activity, Checkpoint, credit, unknown_steps
from dsh_tui_checkpoints.store.snapshot import Snapshot
from dsh_tui_checkpoints.workspace.times import last_change


@contextmanager
def recording(tracker: Tracker) -> Iterator[None]:
    """The lock under which rows are added. Turns that are over are closed first, or they would own what comes next."""
    with tracker.locked():
        if found := activity.abandoned_turns(tracker.store):
            close_abandoned(tracker, found)
        yield


def close_if_overdue(tracker: Tracker) -> None:
    """For a caller that only reads, and so takes the lock only when a turn's changes would be missing otherwise."""
    if activity.abandoned_turns(tracker.store):
        with recording(tracker):
            pass


def close_abandoned(tracker: Tracker, found: list[Abandoned]) -> None:
    for turn, ended, _host_died, steps_lost in found:
        if steps_lost:
            lose_steps(tracker, turn)
        contest_later_changes(tracker, turn, ended)
    for turn, _ended, host_died, _steps_lost in found:
        close(tracker, turn, recovered=host_died, unclosed=not host_died)
        activity.clear_mark(tracker.store, turn)


def lose_steps(tracker: Tracker, turn: Activity) -> None:
    """The turn's calls were not all recorded as they ran, so anything that changed since it began may be its work."""
    catalog, stand_in = tracker.store.catalog, unknown_steps(turn.turn_start)
    with catalog.transaction():
        catalog.put(*credit(catalog.rows(turn.turn_start), stand_in))
        catalog.begin(replace(turn, call=stand_in))


def contest_later_changes(tracker: Tracker, turn: Activity, ended: float) -> None:
    """Note, on each call that the turn left running, which of the unrecorded changes were made after it had ended."""
    store = tracker.store
    calls, last = activity.calls_of(turn, store.catalog.running()), store.catalog.last_state()
    if calls and last:
        changed = store.snapshots.compare(last.snapshot, final_state(tracker))
        later = frozenset(path for path, _old, _new in changed if last_change(tracker.root, path) > ended)
        for each in calls:
            store.catalog.begin(replace(each, call=each.call and replace(each.call, changed_later=later)))


def final_state(tracker: Tracker) -> Snapshot:
    """A watcher can miss a write, and users go back to a turn's last row, so every file is looked at."""
    return tracker.capture(verify=True)


def close(tracker: Tracker, turn: Activity, snapshot: Snapshot | None = None, **marks: bool) -> Checkpoint | None:
    """Returns the turn's last row. A subagent's turn has none, since its changes belong to its parent's."""
    catalog = tracker.store.catalog
    first, last = catalog.row(turn.turn_start), None
    if first is None or first.session != turn.session:
        tracker.record_change(snapshot)
    elif catalog.turn_end(first.number) is None:
        if marks.get("unclosed"):
            catalog.put(replace(first, unclosed=True))
        last = tracker.record("post-turn", snapshot or final_state(tracker), **turn_fields(first), **marks)
    catalog.end(turn)
    return last
