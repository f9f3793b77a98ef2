"""Chooses the rows to prune. A turn's rows stay or go together, and a turn that stays keeps what is known of it."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import review_retention
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.reach import Reach
from dsh_tui_checkpoints.store.records import Checkpoint, credit, unknown_steps
from dsh_tui_checkpoints.store.store import Store

_SAFETY_SECONDS = 30 * 24 * 3600
_ROW_BYTES = 1024  # About what a row takes in the catalog, its log and the refs.
_FRAME_BYTES = 96 << 10  # About what a store takes with no row in it, mostly for the tables of its catalog.
_SLACK = 0.8  # Pruning goes below the budget, so that the next turn does not call for it again.
_LEAST_SHARE = 0.25

IsSolitary = Callable[[list[Checkpoint]], bool]
"""Given all rows from a turn's first to its last, says whether every change between them is surely that turn's."""


class Surplus(NamedTuple):
    """`rows` are to go. `merged` has the first rows of the turns that lose only their steps.

    `rescues` has the numbers of those whose content is to go.
    """

    rows: set[int]
    merged: set[int]
    rescues: set[int]


def _unit(row: Checkpoint) -> int:
    """Rows with the same unit are pruned together."""
    return row.turn_start or row.number


def protected(catalog: Catalog, rows: list[Checkpoint]) -> set[int]:
    """The rows that are never pruned automatically."""
    now = time.time()
    in_use = catalog.rows_of_open_plans(now) | {activity.turn_start for activity in catalog.running()}
    in_use.update(row.number for row in (catalog.newest(), catalog.last_state()) if row)
    in_use.update(
        operation.safety for operation in [catalog.last_undoable()] if operation and operation.state != "done"
    )
    in_use |= review_retention.rows_not_taken_in(catalog, rows)
    units = {_unit(row) for row in rows if row.number in in_use}
    units.update({row.session: row.number for row in rows if row.kind == "pre-turn"}.values())
    # Most trials of bisect only repeat a state that another row has, and would keep it from being pruned.
    states = {row.hash for row in rows if not row.trial}
    return {
        row.number
        for row in rows
        if _unit(row) in units
        or (row.kind == "manual" and row.label)
        or (row.kind == "safety" and now - row.time < _SAFETY_SECONDS and not (row.trial and row.hash in states))
    }


def _kept_rescues(store: Store) -> dict[int, int]:
    """For each rescue that has content, oldest first: the unit that it belongs to."""
    rescues = filter(None, map(store.catalog.rescue, store.vault.numbers()))
    return {rescue.number: rescue.turn_start or rescue.after_row for rescue in rescues}


def surplus_turns(store: Store, limit: int) -> Surplus:
    """The rows of each session's turns beyond its newest `limit`, and the unnamed states before its first.

    A turn stays for as long as what was rescued from it, since that is asked for by the turn's id.
    """
    rows = store.catalog.rows()
    starts = defaultdict(list)
    for row in rows:
        if row.kind == "pre-turn":
            starts[row.session].append(row.number)
    old = {number for numbers in starts.values() for number in numbers[:-limit]}
    old -= set(_kept_rescues(store).values())
    oldest = min((numbers[-limit:][0] for numbers in starts.values()), default=0) if old else 0
    # The rows that an earlier run left of a pruned turn are offered again each time.
    old |= {row.turn_start for row in rows if row.turn_start} - {number for each in starts.values() for number in each}
    numbers = {row.number for row in rows if _unit(row) in old or (row.kind == "between" and row.number < oldest)}
    return Surplus(numbers, set(), set())


def _spare_steps(rows: list[Checkpoint], is_solitary: IsSolitary) -> set[int]:
    """The steps that a turn can do without. Others are what tells its changes from the user's, so they stay with it."""
    position = {row.number: index for index, row in enumerate(rows)}
    spare: set[int] = set()
    for last in rows:
        if last.kind == "post-turn" and last.turn_start in position:
            span = rows[position[last.turn_start] : position[last.number] + 1]
            steps = span[1:-1]
            if steps and all(step.turn_start == last.turn_start for step in steps) and is_solitary(span):
                spare.update(step.number for step in steps)
    return spare


def over_budget(store: Store, budget: int, is_solitary: IsSolitary) -> tuple[Surplus, int]:
    """What does not fit, steps before turns and old before new; and the bytes that the protected rows take."""
    rows = store.catalog.rows()
    keep = protected(store.catalog, rows)
    rescues = _kept_rescues(store)
    if rescues:  # The newest may be all that is left of something, so it stays whatever its size.
        _number, unit = rescues.popitem()
        keep.update(row.number for row in rows if _unit(row) == unit)
    operations = {operation.safety: operation for operation in store.catalog.operations()}
    sizes: dict[Oid, int] = {}
    for pack in store.objects.packs:
        sizes.update(pack.sizes())
    reach = Reach(store.objects.fetch)

    def cost(some: list[Checkpoint]) -> int:
        """What these rows add to those that were counted before them."""
        needed = reach.visit(some, [operations[row.number] for row in some if row.number in operations])
        return sum(sizes.get(oid, 0) for oid in needed) + _ROW_BYTES * len(some)

    cost(rows[-1:])  # The budget is for history, so the present files do not count.
    floor = cost([row for row in rows if row.number in keep]) + sum(map(store.vault.size, store.vault.numbers()[-1:]))
    floor += sum(sizes.get(oid, 0) for oid in reach.visit([], blobs=review_retention.unreviewed_blobs(store.catalog)))
    # When protected rows fill the budget, dropping the last of the other history would free next to nothing.
    room = max(budget - _FRAME_BYTES - floor, floor * _LEAST_SHARE)
    spare = _spare_steps(rows, is_solitary)
    units: dict[tuple[bool, int], list[Checkpoint]] = defaultdict(list)
    for row in rows:
        if row.number not in keep:
            units[row.number not in spare, _unit(row)].append(row)
    rescued: dict[int, list[int]] = defaultdict(list)
    for number, unit in reversed(rescues.items()):
        rescued[unit].append(number)
        units.setdefault((True, unit), [])
    surplus, used = Surplus(set(), set(), set()), 0
    for (is_essential, unit), members in sorted(units.items(), reverse=True):
        used += cost(members)
        if used > room * _SLACK:
            surplus.rows.update(row.number for row in members)
            if not is_essential:
                surplus.merged.add(unit)
        for number in rescued[unit] if is_essential else ():
            # Rescued files have no other copy, so they may use the slack. Once one goes, all older ones do.
            size = store.vault.size(number)
            if surplus.rescues or used + size > room:
                surplus.rescues.add(number)
            else:
                used += size
    return surplus if used > room else Surplus(set(), set(), surplus.rescues), floor


def prune(catalog: Catalog, surplus: Surplus) -> int:
    """Drop the rows that are not protected by now, and count them. The caller holds the store's lock."""
    rows = {row.number: row for row in catalog.rows()}
    doomed = (surplus.rows & rows.keys()) - protected(catalog, list(rows.values()))
    turns_staying = {number for number in rows.keys() - doomed if rows[number].kind == "pre-turn"}
    changed = []
    for start in surplus.merged & turns_staying:
        if (last := catalog.turn_end(start)) and last.number - 1 in doomed:
            bare = replace(last, calls=(), before=None)
            changed += credit([rows[start], bare], unknown_steps(start)) or [bare]
    for row in [rows[number] for number in doomed if _unit(rows[number]) not in surplus.merged]:
        # Any row can be the end of another turn's step. It then stays, but no longer as the start or end of its own.
        if any(call.turn_start in turns_staying for call in row.calls):
            changed += [replace(row, kind="step")] if row.turn_start else []
            doomed.remove(row.number)
    catalog.rewrite(changed, doomed)
    return len(doomed)
