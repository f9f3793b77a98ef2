"""What `show` says about a checkpoint, and what one of its paths held."""

import os
from collections.abc import Collection
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import RepoPath, is_within, repo_path
from dsh_tui_checkpoints.history.changes import Change, ChangeList, files_written
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.rescued import origin_of
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.store.records import Call, Checkpoint
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Entry, is_folder, is_left_out
from dsh_tui_checkpoints.workspace.paths import PathLike, choose


class Report(NamedTuple):
    """A turn: its last row, whose `label` is the prompt, the calls that changed something, and its net change.

    Any other row comes with no calls: a safety row with what its operation wrote, the rest with what led to them.
    """

    row: Checkpoint
    calls: list[Call]
    changes: ChangeList


def report(history: History, row: Checkpoint, paths: Collection[PathLike] | None) -> Report:
    if operation := history.store.catalog.operation(row.number):
        contents = history.contents()
        moves = history.renames.among(operation.writes, contents.read)
        found = Report(row, [], history.listing(files_written([operation], moves), contents))
    elif row.turn_start is None:
        found = Report(row, [], history.leading_to(row))
    else:
        turn = Turn.of(history, row)
        found = Report(turn.last or turn.first, _calls(history, turn), turn.changes())
    if paths is not None:
        found.changes.files = _narrowed(history, found, paths)
    return found


def _calls(history: History, turn: Turn) -> list[Call]:
    """A call is known from the rows that it changed or, if it touched only what they leave out, from its rescue."""
    catalog, start = history.store.catalog, turn.first.number
    rows = catalog.rows(start, catalog.last_step(start) or start)
    placed = [(row.number, call) for row in rows for call in row.calls if call.turn_start == start]
    known = {(call.tool, call.summary) for _number, call in placed}
    for rescue in turn.rescues():
        placed += [
            (rescue.after_row, each.call) for each in origin_of(rescue) if (rescue.tool, rescue.summary) not in known
        ]
    in_order = (call for _number, call in sorted(placed, key=lambda each: each[0]) if call.tool)
    return list({(call.id, call.tool, call.summary): call for call in in_order}.values())


def _narrowed(history: History, found: Report, paths: Collection[PathLike]) -> list[Change]:
    def touches(change: Change, tops: Collection[RepoPath]) -> bool:
        return any(is_within(repo_path(path), tops) for path in (change.path, change.old_path) if path)

    changed = (repo_path(path) for change in found.changes.files for path in (change.path, change.old_path) if path)
    chosen = choose(history.tracker.root, paths, changed)
    files = [change for change in found.changes.files if touches(change, chosen)]
    unchanged = [os.fsdecode(top) for top in chosen if top and not any(touches(change, [top]) for change in files)]
    history.choose(unchanged, found.row.snapshot)  # This refuses a typo, which would otherwise read as no change.
    return files


def held(history: History, row: Checkpoint, path: RepoPath) -> Entry:
    """What a checkpoint holds at a path. Raises if that is nothing."""
    entry = history.store.snapshots.entry(row.snapshot, path) if path else Entry(FOLDER_MODE)
    if entry is None:
        message = _("{id} holds no {path}. `dsh-checkpoints log` on that path says when it was there.")
    elif is_left_out(entry):
        message = _("{id} left {path} out. `dsh-checkpoints status` says why, and `rescue` lists what was rescued.")
    else:
        return entry
    raise CheckpointError("bad-path", message.format(id=row.id, path=quote(path)))


def read(history: History, row: Checkpoint, path: RepoPath) -> bytes | list[str]:
    """A file's bytes, a symlink's target, or the names in a folder, where those of folders end in a slash."""
    path = history.spelled(path, row.snapshot)
    if not is_folder(entry := held(history, row, path)):
        return history.store.objects.read(entry.oid)
    snapshots, prefix = history.store.snapshots, path and path + b"/"
    entries = {
        name: snapshots.entry(row.snapshot, RepoPath(prefix + name)) for name in snapshots.names_in(row.snapshot, path)
    }
    return [
        os.fsdecode(name) + "/" * is_folder(each) for name, each in sorted(entries.items()) if not is_left_out(each)
    ]
