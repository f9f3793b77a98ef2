"""Spares a file tool the scan of the whole workspace, where there is no watcher."""

from collections.abc import Collection

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.recording import ownership
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store.snapshot import Snapshot


def state_around(tracker: Tracker, paths: Collection[RepoPath] | None) -> Snapshot:
    """The state for a row just before or after a call that writes `paths`, or with None, anything.

    For a file tool, that is the newest row's state with those paths as they are now. An edit elsewhere is nobody's
    doing whenever it is found, so it can wait for the next command or the end of the turn.
    """
    glanced = None if paths is None or tracker.is_watching else _glance(tracker, paths)
    return glanced or tracker.capture()


def _glance(tracker: Tracker, paths: Collection[RepoPath]) -> Snapshot | None:
    """None if the whole workspace has to be scanned after all."""
    catalog, calls = tracker.store.catalog, tracker.running_calls()
    last = catalog.last_state()
    # No row holds what a command or a restore has written since the newest one.
    if last is None or any(call.paths is None for call in calls) or catalog.operations(last.number):
        return None
    snapshot = tracker.capture(only={*paths, *(path for call in calls for path in call.paths or ())})
    # Someone else's change may be one half of a move, and only a row with both halves shows it as that.
    differences = tracker.store.snapshots.compare(last.snapshot, snapshot)
    return snapshot if all(ownership.origins(calls, difference) for difference in differences) else None
