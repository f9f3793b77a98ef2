"""Which turns are running, and which are over without having been closed."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.store.records import Activity
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.workspace.times import seconds

_SECONDS_AFTER_LAST_SIGN = 30.0
_CLOCK_TICK_SECONDS = 0.02


class Abandoned(NamedTuple):
    """A turn that is over, though no row says so. Files that changed after `ended` may be the user's work."""

    turn: Activity
    ended: float
    host_died: bool = False
    steps_lost: bool = False


def _marker(store: Store, turn: Activity, steps_lost: bool) -> str:
    session = zlib.crc32(turn.session.encode(errors="replace"))
    return f"{store.folder}/ended-{turn.turn_start}-{session:08x}{'-steps-lost' * steps_lost}"


def mark_ended(store: Store, turn: Activity, *, steps_lost: bool) -> None:
    """Say that a turn ended just now, though its closing checkpoint failed. An empty file fits on a full disk."""
    with suppress(OSError):
        Path(_marker(store, turn, steps_lost)).touch()
    time.sleep(_CLOCK_TICK_SECONDS)  # Whatever is edited from here on must get a later time than the marker.


def clear_mark(store: Store, turn: Activity) -> None:
    for steps_lost in (False, True):
        Path(_marker(store, turn, steps_lost)).unlink(missing_ok=True)


def last_sign_of_life(turn: Activity, activities: list[Activity]) -> float:
    """Nobody knows when a host died. Its last call is taken to have run for a short while."""
    return max(each.began for each in [turn, *calls_of(turn, activities)]) + _SECONDS_AFTER_LAST_SIGN


def calls_of(turn: Activity, activities: list[Activity]) -> list[Activity]:
    return [
        each for each in activities if each.call and (each.session, each.turn_start) == (turn.session, turn.turn_start)
    ]


def _abandonment(store: Store, turn: Activity, activities: list[Activity]) -> Abandoned | None:
    for steps_lost in (False, True):
        with suppress(OSError):
            ended = seconds(os.stat(_marker(store, turn, steps_lost)).st_mtime_ns)
            return Abandoned(turn, ended, steps_lost=steps_lost)
    if turn.owner and turn.owner.is_alive():
        return None
    return Abandoned(turn, last_sign_of_life(turn, activities), host_died=turn.owner is not None)


def abandoned_turns(store: Store) -> list[Abandoned]:
    activities = store.catalog.running()
    return [found for turn in activities if not turn.call and (found := _abandonment(store, turn, activities))]


def running_turns(store: Store) -> list[Activity]:
    return [turn for turn in store.catalog.running() if not turn.call and not _abandonment(store, turn, [])]
