"""Prunes, and packs what is left. The slow part runs without the store's lock."""

import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.files import remove_tree, tree_size
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import packs, repository, retention, review_retention
from dsh_tui_checkpoints.store.audit import QUARANTINE
from dsh_tui_checkpoints.store.objects import damaged
from dsh_tui_checkpoints.store.packs import GitObject, Pack, copy_objects
from dsh_tui_checkpoints.store.reach import Reach, commit_of, trees_of
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.retention import IsSolitary, Surplus
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE
from dsh_tui_checkpoints.store.store import Store

_WORK_FOLDER = "repacking"
_ROWS_BETWEEN_RUNS = 500
_BYTES_BETWEEN_RUNS = 64 << 20
_QUARANTINE_SECONDS = 30 * 24 * 3600


class LastRun(msgspec.Struct):
    """The newest row and the size of the packs when `gc` last ran."""

    number: int = 0
    size: int = 0
    protected_bytes: int = 0  # What the rows that are never pruned take, if the store was over its budget.


class Collected(NamedTuple):
    """How many rows `gc` pruned, and the bytes that the store took."""

    pruned: int
    size_before: int
    size_after: int


def last_run(store: Store) -> LastRun:
    return store.catalog.fact("gc", LastRun) or LastRun()


def _size(store: Store) -> int:
    return store.objects.size + store.vault.size()


def urgency(store: Store, settings: Settings) -> float:
    """1 or more once a run is worth its cost."""
    last, newest = last_run(store), store.catalog.newest()
    if newest is None or newest.number <= max(last.number, 1):
        return 0
    if (store.folder / _WORK_FOLDER).exists():
        return 1
    rows = newest.number - last.number
    allowance = min(settings.max_store_bytes / 4, max(_BYTES_BETWEEN_RUNS, last.size / 2))
    surplus = store.catalog.most_turns() / settings.max_turns_per_session - 1 if rows > 1 else 0
    return max(rows / _ROWS_BETWEEN_RUNS, (_size(store) - last.size) / allowance, min(surplus * 10, 1))


def collect(store: Store, settings: Settings, is_solitary: IsSolitary, *, wait: bool = True) -> Collected:
    if not store.exists():
        return Collected(0, 0, 0)
    with store.collecting(wait=wait), store.auditing_damage():
        before = tree_size(store.folder)
        with store.locked():
            rows = store.catalog.rows()
            store.vault.expire(settings.rescue_days)
            pruned = _prune(store, retention.surplus_turns(store, settings.max_turns_per_session))
        repack(store)
        floor = 0
        while tree_size(store.folder) > settings.max_store_bytes:
            surplus, floor = retention.over_budget(store, settings.max_store_bytes, is_solitary)
            if not (count := _prune(store, surplus)):
                break
            pruned += count
            repack(store)
        for aside in (store.folder / QUARANTINE).glob("*"):
            if time.time() - aside.stat().st_mtime > _QUARANTINE_SECONDS:
                remove_tree(aside)
        with store.locked():
            store.catalog.set_fact("gc", LastRun(rows[-1].number if rows else 0, _size(store), floor))
            store.catalog.compact()
        return Collected(pruned, before, tree_size(store.folder))


def _prune(store: Store, surplus: Surplus) -> int:
    with store.locked():
        count = retention.prune(store.catalog, surplus)
        drop_rescues(store, surplus.rescues)
        return count


def drop_rescues(store: Store, numbers: Collection[int] = ()) -> None:
    """Remove the content of these, and any that no record names. The caller holds the lock."""
    for number in store.vault.numbers():
        if number in numbers or store.catalog.rescue(number) is None:
            store.vault.remove(number)


def repack(store: Store) -> list[Path]:
    """Replace all packs by one that holds what the catalog needs. The caller holds the gc lock.

    Returns the old packs that the system would not let go.
    """
    work = store.folder / _WORK_FOLDER
    remove_tree(work)
    with store.locked():
        store.objects.write()
        rows, operations, needed = store.catalog.rows(), store.catalog.operations(), store.objects.size
    if shutil.disk_usage(store.folder).free < needed * 1.2:
        message = _("Repacking needs {size} free beside {store}. Free some space, then run gc again.")
        raise CheckpointError("io", message.format(size=size(needed * 1.2), store=store.folder.name))
    work.mkdir()
    try:
        reach = Reach(partial(_read, store))
        objects = [EMPTY_TREE, *reach.new_in(rows, operations)]
        with store.locked():
            objects += reach.new_in(store.catalog.rows(rows[-1].number if rows else 0), store.catalog.operations())
            review_retention.drop_outdated(store.catalog, reach.seen)
            objects += reach.new_in([], blobs=review_retention.all_blobs(store.catalog))
        built = _build(store, rows, objects, work)
        with store.locked():
            return _swap(store, built, reach)
    finally:
        remove_tree(work)


def _read(store: Store, oid: Oid) -> GitObject | None:
    """An object that a pack has and does not give up stops the run: the old packs would be deleted with it."""
    found = store.objects.fetch(oid)
    if found is None and oid in store.objects:
        raise damaged(oid)
    return found


def _build(store: Store, rows: list[Checkpoint], needed: list[Oid], work: Path) -> Path:
    import pygit2

    git = repository.open_repository(store.folder)
    builder = pygit2.PackBuilder(git)
    # Adding by tree tells libgit2 each blob's name, by which it pairs up the versions of one file.
    trees = dict.fromkeys(tree for row in reversed(rows) for tree in trees_of(row))
    for add, ids in ((builder.add_recur, trees), (builder.add, needed)):
        for oid in ids:
            with suppress(KeyError, ValueError, pygit2.GitError):  # lost objects are for doctor to report
                add(pygit2.Oid(oid))
    try:
        builder.write(work)
    except (KeyError, pygit2.GitError) as error:
        raise OSError(str(error)) from error
    finally:
        # These have the old packs open, which Windows would not let go. Importing pygit2 keeps this frame alive.
        del add, builder
        git.free()
    return next(work.glob("*.pack"))


def _swap(store: Store, built: Path, reach: Reach) -> list[Path]:
    """Put the new pack in place, with a second for whatever was recorded while it was being built."""
    objects, catalog = store.objects, store.catalog
    objects.write()
    rows = catalog.rows()
    for _oid in reach.new_in(rows, catalog.operations(), review_retention.all_blobs(catalog)):
        pass
    packed = Pack(built)
    keep = {objects.pack_folder / built.name}
    keep.add(copy_objects(objects.pack_folder, reach.read, (oid for oid in reach.seen if oid not in packed)) or built)
    packs.install(built, built.with_suffix(".idx"), objects.pack_folder / built.name, durable=True)
    repository.reset_refs(store.folder, [row for row in rows if reach.read(commit_of(row))])
    store.new_epoch()
    for pack in objects.packs:
        if pack.path not in keep:
            packs.remove(pack.path)
    for loose in objects.folder.glob("??"):
        remove_tree(loose)
    objects.adopt(objects.look())
    return [pack.path for pack in objects.packs if pack.path not in keep]
