"""Removes one path from the whole of a history."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import remove_tree, write_atomically
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import RepoPath, is_within, parents
from dsh_tui_checkpoints.store import gc, repacking, repository, review_retention
from dsh_tui_checkpoints.store.audit import QUARANTINE
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Affected, KeptRepository, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot, is_left_out
from dsh_tui_checkpoints.store.store import Store

_NOTE = b"forgotten"


def _pattern(path: RepoPath) -> bytes:
    """A line of gitignore syntax that matches just this path."""
    return b"/%b" % re.sub(rb"[][*?\\ ]", rb"\\\g<0>", path).replace(b"\n", b"?").replace(b"\r", b"?")


def _forgotten(store: Store) -> list[bytes]:
    with store_errors(store.folder), suppress(FileNotFoundError):
        return (store.folder / repository.FORGOTTEN_FILE).read_bytes().splitlines()
    return []


def forgotten_among(store: Store, paths: Iterable[RepoPath]) -> set[RepoPath]:
    """Those that were forgotten, or lie in a folder that was."""
    patterns = set(_forgotten(store))
    return {path for path in paths if patterns and not patterns.isdisjoint(map(_pattern, (path, *parents(path))))}


def is_known(store: Store, path: RepoPath) -> bool:
    """Whether any record holds `path`, or an earlier `forget` of it may have been cut short."""
    entry_in = store.snapshots.follower(path)
    states = (state for row in store.catalog.rows() for state in (row.snapshot, row.before) if state)
    writes = (
        write for operation in store.catalog.operations() for write in (*operation.writes, *operation.private_writes)
    )
    affected = (each for rescue in store.catalog.rescues() for each in rescue.all_paths())
    return (
        _pattern(path) in _forgotten(store)
        or any((entry := entry_in(state)) and not is_left_out(entry) for state in states)
        or any(is_within(write.path, [path]) for write in writes)
        or any(is_within(each.path, [path]) for each in affected)
        or review_retention.mentions(store.catalog, path)
    )


def forget_path(store: Store, path: RepoPath) -> int:
    """Record `path` as left out wherever it was held, and from now on. Ids stay; hashes change. Counts the rows."""
    with store.locked():
        if _pattern(path) not in (patterns := _forgotten(store)):
            text = b"\n".join([*patterns, _pattern(path), b""])
            write_atomically(store.folder / repository.FORGOTTEN_FILE, text, durable=True)
    with store.collecting():
        with store.locked():
            rows, count = _rows_without(store, path)
            _rewrite(store, path, rows)
        drop_unreachable(store)
    return count


def forget_rescued(store: Store, path: RepoPath) -> None:
    """Erase the rescued copies of a path that no row holds. The rules stay as they are, so it is still guarded."""
    with store.collecting():
        with store.locked():
            _rewrite(store, path, [])
        drop_unreachable(store)


def drop_unreachable(store: Store) -> None:
    """Leave no content in the store's files that its records do not name."""
    with store.collecting():
        stuck = repacking.repack_all(store)
        with store.locked():
            remove_tree(store.folder / QUARANTINE)
            gc.drop_rescues(store)
            store.catalog.compact()
    if stuck:
        message = _("{file} still holds the content, and another program has it open. Close that, then forget again.")
        raise CheckpointError("io", message.format(file=quote(stuck[0])))


_Named = TypeVar("_Named", Difference, Affected, KeptRepository)


def _outside(items: Iterable[_Named], path: RepoPath) -> tuple[_Named, ...]:
    return tuple(each for each in items if not is_within(each.path, [path]))


def _erase(store: Store, rescue: Rescue, path: RepoPath) -> Rescue:
    """The content goes before the record of where it lies, so that a second run finds what a first one left."""
    if doomed := [each.kept for each in rescue.all_paths() if each.kept and is_within(each.path, [path])]:
        store.vault.erase(rescue, doomed)
    refs = tuple(each for each in rescue.refs if not is_within(each.repository, [path]))
    paths, repositories = _outside(rescue.paths, path), _outside(rescue.repositories, path)
    return replace(rescue, paths=paths, repositories=repositories, refs=refs)


def _rows_without(store: Store, path: RepoPath) -> tuple[list[Checkpoint], int]:
    """Every row as it is with `path` left out, and the number of those that held it."""

    @cache
    def without(snapshot: Snapshot) -> Snapshot:
        return store.snapshots.leave_out(snapshot, path, _NOTE)

    hashes: dict[Snapshot, str] = {}
    rows: list[Checkpoint] = []
    count = 0
    for row in store.catalog.rows():
        snapshot, commit = without(row.snapshot), row.hash
        if snapshot != row.snapshot:
            if snapshot not in hashes:
                hashes[snapshot] = repository.write_commit(store.objects, replace(row, snapshot=snapshot))
            commit, count = hashes[snapshot], count + 1
        rows.append(replace(row, hash=commit, snapshot=snapshot, before=row.before and without(row.before)))
    return rows, count


def _rewrite(store: Store, path: RepoPath, rows: list[Checkpoint]) -> None:
    """Take `path` out of the operations and the rescues, and store them in one step with the changed `rows`."""
    operations = [
        replace(
            operation, writes=_outside(operation.writes, path), private_writes=_outside(operation.private_writes, path)
        )
        for operation in store.catalog.operations()
    ]
    rescues = [_erase(store, rescue, path) for rescue in store.catalog.rescues()]
    store.objects.flush()
    store.catalog.close_plan(None)  # They may be about to write what is forgotten.
    with store.catalog.transaction(durable=True):
        gc.make_full_run_due(store)  # If this process is killed, the next upkeep removes the content.
        review_retention.forget(store.catalog, path)
        store.catalog.rewrite([*rows, *operations, *rescues])
