"""Chooses the rows to prune. A turn's rows stay or go together, but for its steps."""

import time
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.reach import Reach
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.store import Store

_SAFETY_SECONDS = 30 * 24 * 3600
_ROW_BYTES = 1024  # about what a row takes in the catalog, its log and the refs
_SLACK = 0.8  # prune to below the budget, so that the next turn does not call for it again


def protected(catalog: Catalog, rows: list[Checkpoint]) -> set[int]:
    """The rows that are never pruned automatically."""
    now = time.time()
    in_use = (
        catalog.pinned(now) | {activity.start for activity in catalog.running()} | {row.number for row in rows[-1:]}
    )
    groups = {row.group for row in rows if row.number in in_use}
    groups.update({row.session: row.number for row in rows if row.kind == "pre-turn"}.values())
    return {
        row.number
        for row in rows
        if row.group in groups
        or any(call.start in groups for call in row.calls)
        or (row.kind == "manual" and row.label)
        or (row.kind == "safety" and now - row.time < _SAFETY_SECONDS)
    }


def surplus_turns(rows: list[Checkpoint], limit: int) -> set[int]:
    """The rows of each session's turns beyond its newest `limit`, and the unnamed states before its first."""
    starts = defaultdict(list)
    for row in rows:
        if row.kind == "pre-turn":
            starts[row.session].append(row.number)
    old = {number for numbers in starts.values() for number in numbers[:-limit]}
    oldest = min((numbers[-limit:][0] for numbers in starts.values()), default=0) if old else 0
    return {row.number for row in rows if row.group in old or (row.kind == "between" and row.number < oldest)}


def over_budget(store: Store, rows: list[Checkpoint], keep: set[int], budget: int) -> tuple[set[int], int]:
    """The rows that do not fit, steps before turns and old before new; and the bytes that the protected ones take."""
    sizes: dict[bytes, int] = {}
    for pack in store.objects.packs:
        sizes.update(pack.sizes())
    reach = Reach(store.objects.fetch)

    def cost(some: list[Checkpoint]) -> int:
        journals = [store.catalog.journal(row.number) for row in some if row.kind == "safety"]
        return sum(sizes.get(oid, 0) for oid in reach.new_in(some, journals)) + _ROW_BYTES * len(some)

    cost(rows[-1:])
    used = floor = cost([row for row in rows if row.number in keep])
    groups: dict[tuple[bool, int], list[Checkpoint]] = defaultdict(list)
    for row in rows:
        if row.number not in keep:
            groups[not row.is_step, row.group].append(row)
    surplus: set[int] = set()
    for key in sorted(groups, reverse=True):
        used += cost(groups[key])
        if used > budget * _SLACK:
            surplus.update(row.number for row in groups[key])
    return surplus if used > budget else set(), floor


def prune(catalog: Catalog, rows: Iterable[Checkpoint], numbers: set[int]) -> None:
    """Drop rows. A turn that loses steps is marked, since its changes can no longer be told from others'."""
    starts = {call.start for row in rows if row.number in numbers for call in row.calls} - numbers
    with catalog.transaction(durable=True):
        for first in filter(None, map(catalog.row, starts)):
            catalog.put(replace(first, coarse=True))
        catalog.delete(numbers)
