"""The changes to one file, back through its renames, or to all that is in a folder."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple, cast

from msgspec.structs import replace

from dsh_tui_checkpoints.base.spelling import Aliases
from dsh_tui_checkpoints.base.types import RepoPath, is_within, parents, repo_path
from dsh_tui_checkpoints.history.changes import Change, files_written, of_files
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.timeline import Interval, Present, State
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store import spellings
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, blob_of, is_folder, is_left_out


class _TouchFields(NamedTuple):
    """What a `Touch` unpacks into."""

    row: Checkpoint | None
    turn: Checkpoint | None
    change: Change


class Touch(_TouchFields):
    """A change to a file. `turn` is the last row of the turn that made it, if one did; `row` is the first to hold it.

    For a restore, revert or undo, `row` is its safety row, and `change.operation` says which it was.
    """

    other_turns: tuple[Checkpoint, ...] = ()
    """The turns that may equally have made it, since their calls ran at the same time."""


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
    for interval in timeline.backwards(now):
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


class _WayInto:
    """The folders that a comparison has to enter to find all that is in one of them."""

    def __init__(self, folder: RepoPath) -> None:
        self._folder, self._above = [folder], set(parents(folder))

    def __contains__(self, path: object) -> bool:
        return path in self._above or is_within(cast(RepoPath, path), self._folder)


def _versions_inside(history: History, folder: RepoPath, now: Present, contents: Contents) -> Iterator[Version]:
    """Newest first. A file that is moved into the folder or out of it counts too."""
    timeline, way = history.timeline, _WayInto(folder)
    for interval in timeline.backwards(now):
        near = timeline.differences(interval.old, interval.new, cast(Collection[RepoPath], way))
        inside = {each.path for each in near if each.path != folder and is_within(each.path, [folder])}
        may_have_moved = any(path in inside and not (old and new) for path, old, new in near)
        found = timeline.differences(interval.old, interval.new) if may_have_moved and folder else near
        if interval.row is None:
            contents.note_present((path, new) for path, _old, new in found)
        moves = history.renames.among(found, contents.read) if may_have_moved else {}
        by_path = {each.path: each for each in found}
        for source, target in moves.items():
            if source in inside or target in inside:
                inside -= {source, target}
                yield Version(interval, by_path[target]._replace(old=by_path[source].old), source)
        yield from (Version(interval, by_path[path], path) for path in sorted(inside))


def turn_starts(origins: Iterable[Origin]) -> tuple[int, ...]:
    """The turns behind a change, oldest first. There is more than one only where their calls overlapped."""
    return tuple(sorted({origin.call.turn_start for origin in origins}))


def turn_rows(history: History, starts: Iterable[int]) -> list[Checkpoint]:
    """The last row of each of these turns, or its first while it runs. A turn that was pruned has none."""
    catalog = history.store.catalog
    return [row for start in starts if (row := catalog.turn_end(start) or catalog.turn_beginning(start))]


def _touch(row: Checkpoint | None, turns: list[Checkpoint], change: Change) -> Touch:
    touch = Touch(row, turns[0] if turns else None, change)
    if len(turns) > 1:  # Setting it gives the item a dictionary, which is larger than the item.
        touch.other_turns = tuple(turns[1:])
    return touch


def _captured(history: History, found: Iterable[Version]) -> list[Touch]:
    """The steps of one turn that follow each other in a file make one item."""
    # Each file's items so far, newest first, under the name that it had before the oldest of them.
    by_name: dict[RepoPath, list[Touch]] = {}
    touches: list[Touch] = []
    rows_of = cache(partial(turn_rows, history))
    for interval, difference, source in found:
        name, old, new = difference
        origins, row, items = tuple(interval.origins(difference)), interval.row, by_name.pop(name, [])
        turns = rows_of(turn_starts(origins))
        if turns and items and [items[-1].turn, *items[-1].other_turns] == turns:
            row, _turn, later = items.pop()
            name, new, origins = repo_path(later.path), later.new, origins + later.origins
        halves = [Difference(source, old, None), Difference(name, None, new)]
        for change in of_files(halves if source != name else [Difference(name, old, new)], {source: name})[:1]:
            change.origins, change.operation = origins, interval.operation
            change.pruned = interval.pruned or (bool(origins) and not turns)
            items.append(_touch(row, turns, change))
        if source != difference.path:
            touches += by_name.get(source, [])  # These are about another file, which took the name afterwards.
        by_name[source] = items
    return touches + [touch for items in by_name.values() for touch in items]


def _outside_checkpoints(history: History, path: RepoPath) -> Iterator[Touch]:
    """What turns and operations did to a path while checkpoints left it out. Only their own records know of that."""
    catalog, above = history.store.catalog, set(parents(path))

    def is_wanted(each: RepoPath) -> bool:
        return each in above or is_within(each, [path])  # Of a new folder only the top is recorded.

    for start in catalog.turns_with_rescues():
        rescues = catalog.rescues_of(start)
        paths = (each.path for rescue in rescues for each in rescue.all_paths())
        for row in turn_rows(history, [start] if any(map(is_wanted, paths)) else []):
            for change in history.rescued.changes(rescues):
                if is_wanted(name := repo_path(change.path)):
                    entry = history.store.snapshots.entry(row.snapshot, name)
                    if change.reason and entry and is_left_out(entry):
                        change.reason = entry.reason  # A rescue does not know whether it was ignored or too large.
                    yield _touch(row, [row], change)
    for operation in catalog.each_operation():
        writes = tuple(write for write in operation.private_writes if is_within(write.path, [path]))
        for change in files_written([replace(operation, writes=(), private_writes=writes)]):
            change.operation = operation
            yield _touch(catalog.row(operation.safety), [], change)


def _newest_first(touch: Touch) -> tuple[float, bool, str]:
    """An operation comes after its safety row, and so after the other changes that have that row."""
    return -touch.row.number if touch.row else -math.inf, not touch.change.operation, touch.change.path


def _spellings(history: History, path: RepoPath, now: Present) -> list[RepoPath]:
    """What a named path stands for. The spelling that it has now comes first."""
    entry, aliases = history.store.snapshots.entry(now.snapshot, path), Aliases(history.tracker.root)
    if not path or not aliases.may_exist_for(path) or (entry and not is_left_out(entry)):
        return [path]
    present = history.spelled(path, now.snapshot)
    return [present, *sorted(spellings.in_records(history.store, aliases, path) - {present})]


def _joined(logs: list[list[Touch]]) -> list[Touch]:
    """The logs of several spellings overlap where a file went from one to another, which the first shows as deleted."""
    if len(logs) == 1:
        return logs[0]

    def key(touch: Touch, path: str | None) -> tuple[int | None, bool, str | None]:
        return touch.row.number if touch.row else None, bool(touch.change.operation), path

    found = {key(touch, touch.change.path): touch for touches in reversed(logs) for touch in touches}
    moved = {key(touch, touch.change.old_path) for touch in found.values()}
    return [touch for place, touch in found.items() if touch.change.new or place not in moved]


def log(history: History, path: RepoPath) -> list[Touch]:
    """Newest first. For a folder, it has an item for each file that a turn, an operation or an edit changed."""
    contents, now = history.contents(), history.present()
    logs = [_touches(history, each, now, contents) for each in _spellings(history, path, now)]
    return sorted(_joined(logs), key=_newest_first)


def _touches(history: History, path: RepoPath, now: Present, contents: Contents) -> list[Touch]:
    was_a_folder = not path or is_folder(history.store.snapshots.entry(now.snapshot, path))

    def own_versions() -> Iterator[Version]:
        nonlocal was_a_folder
        for version in versions(history, path, now, contents) if path else ():
            was_a_folder |= is_folder(version.difference.old)
            yield version

    touches = _captured(history, own_versions())
    if was_a_folder:
        touches += _captured(history, _versions_inside(history, path, now, contents))
    history.listing([touch.change for touch in touches], contents).counted()
    return [*touches, *_outside_checkpoints(history, path)]
