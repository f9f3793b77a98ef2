"""Moves what a call destroyed from the protective copies into the vault."""

from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import LossReason, RepoPath
from dsh_tui_checkpoints.rescue.copies import Held, Linked
from dsh_tui_checkpoints.rescue.guard import usable_copy, why_not_kept
from dsh_tui_checkpoints.rescue.inventory import Item
from dsh_tui_checkpoints.rescue.repositories import FormerRepository
from dsh_tui_checkpoints.store.packs import FileChangedError
from dsh_tui_checkpoints.store.rescue_records import Affected, Kept, KeptRepository, Rescue
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.vault import Deposit, has_room


class Findings(NamedTuple):
    """A rescue that is not yet in the store.

    `draft` lacks its number, its repositories, and where its files are kept.
    """

    draft: Rescue
    destroyed: dict[RepoPath, Item]
    repositories: list[FormerRepository]


class _Keeper:
    """Fills one deposit. With no deposit, everything counts as lost for lack of room."""

    def __init__(self, deposit: Deposit | None, allowance: int) -> None:
        self._deposit = deposit
        self._allowance = allowance

    def _content(self, item: Item) -> Kept | LossReason:
        copy = usable_copy(item)
        if copy is None:
            return why_not_kept(item)
        if self._deposit is None:
            return "no-room"
        if isinstance(copy, Linked):
            return self._deposit.add_file(copy.path, item.size)
        if isinstance(copy, Held) and item.size > self._allowance:
            return "over-budget"
        if not has_room(self._deposit.folder, item.size):
            return "no-room"
        self._allowance -= item.size
        try:
            return self._deposit.add(item.size if isinstance(copy, Held) else copy.size, copy.chunks())
        except FileChangedError:
            return "over-budget"

    def keep(self, affected: Affected, item: Item) -> Affected:
        if item.is_folder:
            return affected if item.children is not None else replace(affected, lost=why_not_kept(item))
        content = self._content(item)
        return replace(affected, kept=content) if isinstance(content, Kept) else replace(affected, lost=content)


def _filled(findings: Findings, number: int, keeper: _Keeper) -> Rescue:
    draft, destroyed, repositories = findings
    order = sorted(draft.paths, key=lambda each: destroyed[each.path].size if each.path in destroyed else 0)
    kept = [keeper.keep(each, destroyed[each.path]) if each.is_destroyed else each for each in order]
    whole = [
        KeptRepository(
            top, deleted, tuple(keeper.keep(Affected(path, "deleted", item.mode), item) for path, item in items.items())
        )
        for top, deleted, items in repositories
    ]
    return replace(
        draft, number=number, paths=tuple(sorted(kept, key=lambda each: each.path)), repositories=tuple(whole)
    )


def keep(store: Store, findings: Findings, allowance: int, *, last_try: bool) -> Rescue:
    """The caller holds the lock. On the `last_try`, a full disk loses the content but still records the names."""
    number = store.catalog.last_rescue_number() + 1
    rescue, deposit = None, None
    try:
        if findings.destroyed or findings.repositories:
            deposit = store.vault.deposit(number)
            rescue = _filled(findings, number, _Keeper(deposit, allowance))
            deposit.finish()
    except OSError:
        if deposit:
            deposit.abandon()
        if not last_try:
            raise
        rescue = None
    rescue = rescue or _filled(findings, number, _Keeper(None, 0))
    store.catalog.put(rescue, durable=deposit is not None)
    return rescue
