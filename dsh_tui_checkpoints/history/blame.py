"""The history of one file: the turns that touched it, and the turn behind each line."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.history.changes import Change, Renames, of_files
from dsh_tui_checkpoints.history.turns import Interval, intervals
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot, blob_of
from dsh_tui_checkpoints.store.store import Store


class Touch(NamedTuple):
    """A change to a file. `turn` is None if it was made outside any turn; `row` is the first to hold it."""

    row: Checkpoint | None
    turn: Checkpoint | None
    change: Change


class Line(NamedTuple):
    """`turn` is the last row of the turn that wrote the line, or None if it came from outside any turn."""

    text: bytes
    turn: Checkpoint | None
    doubtful: bool


class _Version(NamedTuple):
    interval: Interval
    difference: Difference
    source: bytes  # its path before, which a rename makes another


def _versions(store: Store, renames: Renames, path: bytes, now: Snapshot, since: int = 0) -> Iterator[_Version]:
    """Each change to a file, newest first, back through its renames."""
    entry_in = store.snapshots.follower(path)
    new = entry_in(now)
    for interval in reversed(list(intervals(store, since, now))):
        old, source = entry_in(interval.old), path
        if old == new:
            continue
        if old is None and blob_of(new):
            moves = renames.between(interval.old, interval.new).items()
            source = next((before for before, after in moves if after == path), path)
            entry_in = store.snapshots.follower(source)
            old = entry_in(interval.old)
        yield _Version(interval, Difference(path, old, new), source)
        path, new = source, old


def _turn_row(store: Store, start: int) -> Checkpoint | None:
    return store.catalog.turn_end(start) or store.catalog.row(start)


def log(store: Store, renames: Renames, path: bytes, now: Snapshot, since: int = 0) -> list[Touch]:
    """Newest first. The steps of one turn that follow each other make one item."""
    touches: list[Touch] = []
    for interval, (name, old, new), source in _versions(store, renames, path, now, since):
        origins = tuple(interval.origins(name))
        turn = _turn_row(store, origins[0].call.start) if origins else None
        row = interval.row
        if turn and touches and touches[-1].turn == turn:
            row, _turn, later = touches.pop()
            name, new, origins = os.fsencode(later.path), later.new, origins + later.origins
        halves = [Difference(source, old, None), Difference(name, None, new)]
        for change in of_files(halves if source != name else [Difference(name, old, new)], {source: name})[:1]:
            change.origins = origins
            touches.append(Touch(row, turn, change))
    return touches


def blame(store: Store, renames: Renames, path: bytes, now: Snapshot) -> list[Line]:
    current = blob_of(store.snapshots.entry(now, path))
    if current is None:
        message = _("{path} is not a captured file now. `dsh-checkpoints log` and `status` say what became of it.")
        raise CheckpointError("bad-path", message.format(path=quote(path)))
    final = store.objects.read(current)
    if lines.is_binary(final):
        raise CheckpointError("bad-path", _("{path} is binary, and has no lines. Use log.").format(path=quote(path)))
    versions = list(_versions(store, renames, path, now))[::-1]
    oldest = blob_of(versions[0].difference.old) if versions else current
    text = store.objects.read(oldest) if oldest else b""
    nobody = 0, False
    authors = [nobody] * len(lines.split(text))
    # Content that comes back outside any turn, as by a restore, keeps the authors that it had.
    returning = {blob_of(version.difference.new) for version in versions if not version.interval.calls}
    earlier = {oldest: authors[:]}
    for interval, (name, _old, new), _source in versions:
        oid = blob_of(new)
        before, text = text, store.objects.read(oid) if oid else b""
        origins = interval.origins(name)
        if not origins and oid in earlier:
            authors = earlier[oid][:]
            continue
        author = (origins[0].call.start, bool(origins[0].doubt)) if origins else nobody
        for edit in reversed(lines.edits(before, text)):
            authors[edit.start : edit.end] = [author] * (edit.new_end - edit.new_start)
        if oid in returning:
            earlier[oid] = authors[:]
    turns = {start: _turn_row(store, start) for start in {start for start, _doubtful in authors}}
    return [Line(line, turns[start], unsure) for line, (start, unsure) in zip(lines.split(final), authors, strict=True)]
