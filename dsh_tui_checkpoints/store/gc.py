"""Decides when to prune and to repack, and how much of the store."""

import time
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dsh_tui_checkpoints.base.files import remove_tree, tree_size
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.store import repacking, repository, retention
from dsh_tui_checkpoints.store.audit import QUARANTINE
from dsh_tui_checkpoints.store.reach import commit_of
from dsh_tui_checkpoints.store.retention import IsSolitary, Surplus
from dsh_tui_checkpoints.store.store import Store

_GROWTH_BETWEEN_FULL_RUNS = 1.5  # A full run costs what the store holds, so the larger that is, the rarer they are.
_ROWS_BETWEEN_RUNS = 500
_BYTES_BETWEEN_RUNS = 64 << 20
_QUARANTINE_SECONDS = 30 * 24 * 3600


class LastRun(msgspec.Struct):
    """The newest row and the size of the packs when `gc` last ran."""

    number: int = 0
    size: int = 0
    protected_bytes: int = 0  # What the rows that are never pruned take, if the store was over its budget.
    full_run_at: int = 0
    """Once a run leaves the store this large, without its rescued files, the next is a full one."""
    is_full_run_due: bool = True
    pruned: int = 0
    """The rows that have gone since the last full run. Their objects are still there."""
    tolerated: int = 0
    """If even a full run left the store over its budget: the size at which another is worth trying."""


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
    if repacking.was_interrupted(store):
        return 1
    rows = newest.number - last.number
    allowance = min(settings.max_store_bytes / 4, max(_BYTES_BETWEEN_RUNS, last.size / 2))
    surplus = store.catalog.most_turns() / settings.max_turns_per_session - 1 if rows > 1 else 0
    return max(rows / _ROWS_BETWEEN_RUNS, (_size(store) - last.size) / allowance, min(surplus * 10, 1))


def make_full_run_due(store: Store) -> None:
    store.catalog.set_fact("gc", replace(last_run(store), is_full_run_due=True))


def collect(store: Store, settings: Settings, is_solitary: IsSolitary) -> Collected:
    """A full run: it leaves one pack, with nothing in it that the records do not need."""
    if not store.exists():
        return Collected(0, 0, 0)
    with store.collecting(), store.auditing_damage():
        before = tree_size(store.folder)
        return Collected(_full_run(store, settings, is_solitary), before, tree_size(store.folder))


def keep_up(store: Store, settings: Settings, is_solitary: IsSolitary) -> Collected:
    """The automatic run, which gives up if another is at work. Mostly it only has to pack what is new."""
    if not store.exists():
        return Collected(0, 0, 0)
    with store.collecting(wait=False), store.auditing_damage():
        before = tree_size(store.folder)
        with store.locked():
            last = last_run(store)
            is_full = last.is_full_run_due or repacking.was_interrupted(store) or not repacking.has_one_base(store)
        pruned = 0 if is_full else _light_run(store, settings, last)
        if is_full or tree_size(store.folder) > max(settings.max_store_bytes, last.tolerated):
            pruned += _full_run(store, settings, is_solitary)
        return Collected(pruned, before, tree_size(store.folder))


def _expire(store: Store, settings: Settings) -> int:
    """Remove what is too old, and give the number of the newest row."""
    for aside in (store.folder / QUARANTINE).glob("*"):
        if time.time() - aside.stat().st_mtime > _QUARANTINE_SECONDS:
            remove_tree(aside)
    store.vault.expire(settings.rescue_days)
    newest = store.catalog.newest()
    return newest.number if newest else 0


def _light_run(store: Store, settings: Settings, last: LastRun) -> int:
    """Unless it prunes, it reads no row and no object that an earlier run has seen."""
    limit = settings.max_turns_per_session
    with store.locked():
        newest = _expire(store, settings)
        pruned = _prune(store, retention.surplus_turns(store, limit)) if store.catalog.most_turns() > limit else 0
        drop_rescues(store)
        rows = [row for row in store.catalog.rows(0 if pruned else last.number) if commit_of(row) in store.objects]
        (repository.reset_refs if pruned else repository.pack_refs)(store.folder, rows)
    repacking.repack_new(store, last.number)
    with store.locked():
        store.catalog.empty_journal()
        gone = last.pruned + pruned
        has_grown = tree_size(store.folder) - store.vault.size() >= last.full_run_at
        is_due = has_grown or gone > store.catalog.count()
        store.catalog.set_fact(
            "gc", replace(last, number=newest, size=_size(store), pruned=gone, is_full_run_due=is_due)
        )
    return pruned


def _full_run(store: Store, settings: Settings, is_solitary: IsSolitary) -> int:
    budget = settings.max_store_bytes
    with store.locked():
        newest = _expire(store, settings)
        pruned = _prune(store, retention.surplus_turns(store, settings.max_turns_per_session))
    repacking.repack_all(store)
    floor = tolerated = 0
    while (size := tree_size(store.folder)) > budget:
        surplus, floor = retention.over_budget(store, budget, is_solitary)
        if not (count := _prune(store, surplus)):
            tolerated = size + budget // 10
            break
        pruned += count
        repacking.repack_all(store)
    with store.locked():
        store.catalog.compact()
        full_run_at = int((tree_size(store.folder) - store.vault.size()) * _GROWTH_BETWEEN_FULL_RUNS)
        store.catalog.set_fact("gc", LastRun(newest, _size(store), floor, full_run_at, False, tolerated=tolerated))
        store.catalog.empty_journal()
    return pruned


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
