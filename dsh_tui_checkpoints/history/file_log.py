"""The changes to one file, back through its renames."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.history.changes import Change, of_files
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.timeline import Interval, Present, State
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, blob_of


class Touch(NamedTuple):
    """A change to a file. `turn` is the last row of the turn that made it, if one did; `row` is the first to hold it.

    For a restore, revert or undo, `row` is its safety row, and `change.operation` says which it was.
    """

    row: Checkpoint | None
    turn: Checkpoint | None
    change: Change


class Version(NamedTuple):
    """One change to a file. `source` is its path before, which a rename makes another."""

    interval: Interval
    difference: Difference
    source: RepoPath


def versions(history: History, path: RepoPath, now: Present, contents: Contents) -> Iterator[Version]:
    """Newest first."""
    timeline = history.timeline
    entry_in = timeline.follower(path)
    new = entry_in(State(now.snapshot))
    contents.note_present([(path, new)])
    for interval in reversed(list(timeline.intervals(now=now))):
        old, source = entry_in(interval.old), path
        if old == new:
            continue
        if old is None and blob_of(new):
            moves = history.renames.among(timeline.differences(interval.old, interval.new), contents.read)
            source = next((before for before, after in moves.items() if after == path), path)
            entry_in = timeline.follower(source)
            old = entry_in(interval.old)
        yield Version(interval, Difference(path, old, new), source)
        path, new = source, old


def turn_row(history: History, turn_start: int) -> Checkpoint | None:
    return history.store.catalog.turn_end(turn_start) or history.store.catalog.turn_beginning(turn_start)


def _outside_checkpoints(history: History, path: RepoPath) -> Iterator[Touch]:
    """The turns that changed a path while checkpoints left it out. Only the records of their rescues know of those."""
    # Of a new folder only the top is recorded, so the folders above the path count too.
    wanted = {path, *parents(path)}
    for first in history.store.catalog.rows():
        if first.kind != "pre-turn":
            continue
        turn = Turn(history, first)
        if any(each.path in wanted for rescue in turn.rescues() for each in rescue.paths):
            changes = (each for each in turn.changes().files if os.fsencode(each.path) in wanted)
            row = turn.last or first
            yield from (Touch(row, row, change) for change in changes if not change.has_content)


def log(history: History, path: RepoPath) -> list[Touch]:
    """Newest first. The steps of one turn that follow each other make one item."""
    touches: list[Touch] = []
    contents = history.contents()
    for interval, difference, source in versions(history, path, history.present(), contents):
        name, old, new = difference
        origins, row = tuple(interval.origins(difference)), interval.row
        turn = turn_row(history, origins[0].call.turn_start) if origins else None
        if turn and touches and touches[-1].turn == turn:
            row, _turn, later = touches.pop()
            name, new, origins = RepoPath(os.fsencode(later.path)), later.new, origins + later.origins
        halves = [Difference(source, old, None), Difference(name, None, new)]
        for change in of_files(halves if source != name else [Difference(name, old, new)], {source: name})[:1]:
            change.origins, change.operation = origins, interval.operation
            change.pruned = interval.pruned or (bool(origins) and turn is None)
            touches.append(Touch(row, turn, change))
    history.listing([touch.change for touch in touches], contents).counted()
    if outside := list(_outside_checkpoints(history, path)):
        touches = sorted(touches + outside, key=lambda touch: -touch.row.number if touch.row else -math.inf)
    return touches
