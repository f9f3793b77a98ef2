"""Removes one path from the whole of a history."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import remove_tree, write_atomically
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.spelling import Aliases
from dsh_tui_checkpoints.base.system import as_prefix
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import RepoPath, is_within, parents
from dsh_tui_checkpoints.store import gc, repacking, repository, review_retention, spellings
from dsh_tui_checkpoints.store.audit import QUARANTINE
from dsh_tui_checkpoints.store.forgotten import Forgotten
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Affected, KeptRepository, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot
from dsh_tui_checkpoints.store.store import Store

_NOTE = b"forgotten"


def _forgotten(store: Store) -> Forgotten:
    with store_errors(store.folder), suppress(FileNotFoundError):
        return Forgotten(as_prefix(store.workspace), (store.folder / repository.FORGOTTEN_FILE).read_bytes())
    return Forgotten(as_prefix(store.workspace), b"")


def forgotten_among(store: Store, paths: Iterable[RepoPath]) -> set[RepoPath]:
    """Those that were forgotten, or lie in a folder that was."""
    forgotten = _forgotten(store)
    return {path for path in paths if any(each in forgotten for each in (path, *parents(path)))}


def was_forgotten(store: Store, path: RepoPath) -> bool:
    """Whether an earlier `forget` named `path`. It may have been cut short."""
    return path in _forgotten(store)


def recorded_as(store: Store, path: RepoPath) -> list[RepoPath]:
    """Each spelling under which a record holds what the workspace's disk finds at `path`."""
    return sorted(spellings.in_records(store, Aliases(as_prefix(store.workspace)), path))


def forget_path(store: Store, path: RepoPath) -> int:
    """Record `path` as left out wherever it was held, and from now on. Ids stay; hashes change. Counts the rows."""
    with store.locked():
        paths = sorted({path, *recorded_as(store, path)})
        write_atomically(store.folder / repository.FORGOTTEN_FILE, _forgotten(store).data_with(paths), durable=True)
    with store.collecting():
        with store.locked():
            rows, count = _rows_without(store, paths)
            _rewrite(store, paths, rows)
        drop_unreachable(store)
    return count


def forget_rescued(store: Store, path: RepoPath) -> None:
    """Erase the rescued copies of a path that no row holds. The rules stay as they are, so it is still guarded."""
    with store.collecting():
        with store.locked():
            _rewrite(store, recorded_as(store, path), [])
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


def _outside[Named: (Difference, Affected, KeptRepository)](
    items: Iterable[Named], paths: list[RepoPath]
) -> tuple[Named, ...]:
    return tuple(each for each in items if not is_within(each.path, paths))


def _erase(store: Store, rescue: Rescue, paths: list[RepoPath]) -> Rescue:
    """The content goes before the record of where it lies, so that a second run finds what a first one left."""
    if doomed := [each.kept for each in rescue.all_paths() if each.kept and is_within(each.path, paths)]:
        store.vault.erase(rescue, doomed)
    refs = tuple(each for each in rescue.refs if not is_within(each.repository, paths))
    affected, repositories = _outside(rescue.paths, paths), _outside(rescue.repositories, paths)
    return replace(rescue, paths=affected, repositories=repositories, refs=refs)


def _rows_without(store: Store, paths: list[RepoPath]) -> tuple[list[Checkpoint], int]:
    """Every row as it is with `paths` left out, and the number of those that held one."""

    @cache
    def without(snapshot: Snapshot) -> Snapshot:
        for path in paths:
            snapshot = store.snapshots.leave_out(snapshot, path, _NOTE)
        return snapshot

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


def _rewrite(store: Store, paths: list[RepoPath], rows: list[Checkpoint]) -> None:
    """Take `paths` out of the operations and the rescues, and store them in one step with the changed `rows`."""
    operations = [
        replace(
            operation,
            writes=_outside(operation.writes, paths),
            private_writes=_outside(operation.private_writes, paths),
        )
        for operation in store.catalog.operations()
    ]
    rescues = [_erase(store, rescue, paths) for rescue in store.catalog.rescues()]
    store.objects.flush()
    store.catalog.close_plan(None)  # They may be about to write what is forgotten.
    with store.catalog.transaction(durable=True):
        gc.make_full_run_due(store)  # If this process is killed, the next upkeep removes the content.
        for path in paths:
            review_retention.forget(store.catalog, path)
        store.catalog.rewrite([*rows, *operations, *rescues])
