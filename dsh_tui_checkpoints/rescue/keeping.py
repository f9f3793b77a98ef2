"""Moves what a call destroyed from the protective copies into the vault."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import LossReason, RepoPath
from dsh_tui_checkpoints.rescue.copies import Copy, Held, Linked
from dsh_tui_checkpoints.rescue.guard import why_not_kept
from dsh_tui_checkpoints.rescue.inventory import Item
from dsh_tui_checkpoints.rescue.repositories import FormerRepository
from dsh_tui_checkpoints.store import forget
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


def _intact_copy(item: Item) -> Copy | None:
    """A link or a held file shares its bytes with the destroyed file, so they may have been written over."""
    with suppress(OSError):
        if item.copy and item.copy.is_intact():
            return item.copy
    return None


class _Keeper:
    """Fills one deposit. With no deposit, everything counts as lost for lack of room."""

    def __init__(self, deposit: Deposit | None, allowance: int) -> None:
        self._deposit = deposit
        self._allowance = allowance

    def _content(self, item: Item) -> Kept | LossReason:
        copy = _intact_copy(item)
        if copy is None:
            return why_not_kept(item)
        if self._deposit is None:
            return "no-room"
        if isinstance(copy, Linked):
            return self._deposit.add_file(Path(copy.path), copy.size)
        if isinstance(copy, Held) and item.size > self._allowance:
            return "over-budget"
        if not has_room(self._deposit.folder, item.size):
            return "no-room"
        self._allowance -= item.size
        try:
            return self._deposit.add(copy.size, copy.chunks())
        except FileChangedError:
            return "over-budget"

    def keep(self, affected: Affected, item: Item) -> Affected:
        if item.is_folder:
            is_whole = item.children is not None and not item.has_gaps
            return affected if is_whole else replace(affected, lost=why_not_kept(item))
        content = self._content(item)
        return replace(affected, kept=content) if isinstance(content, Kept) else replace(affected, lost=content)


def _filled(findings: Findings, number: int, keeper: _Keeper) -> Rescue:
    """The small files go first, so that a large one cannot use up their room."""
    draft, destroyed, repositories = findings
    paths = {each.path: each for each in draft.paths}
    for path in sorted(destroyed, key=lambda path: destroyed[path].size):
        paths[path] = keeper.keep(paths[path], destroyed[path])
    whole = []
    for top, deleted, items in repositories:
        files = tuple(keeper.keep(Affected(path, "deleted", item.mode), item) for path, item in items.items())
        whole.append(KeptRepository(top, deleted, files))
    return replace(draft, number=number, paths=tuple(paths[path] for path in sorted(paths)), repositories=tuple(whole))


def _without_forgotten(store: Store, findings: Findings) -> Findings:
    """`forget` may have run since the copies were made."""
    draft, destroyed, repositories = findings
    copied = [path for path, item in destroyed.items() if item.scope.policy == "guarded"]
    erased = forget.forgotten_among(store, [*copied, *(each.path for each in repositories)])
    return Findings(
        replace(draft, paths=tuple(each for each in draft.paths if each.path not in erased)),
        {path: item for path, item in destroyed.items() if path not in erased},
        [each for each in repositories if each.path not in erased],
    )


def _deposited(store: Store, findings: Findings, number: int, allowance: int) -> Rescue:
    deposit = store.vault.deposit(number)
    try:
        rescue = _filled(findings, number, _Keeper(deposit, allowance))
        deposit.finish()
    except BaseException:
        deposit.abandon()
        raise
    return rescue


def _already_stored(store: Store, draft: Rescue) -> Rescue | None:
    """An earlier try can have failed after its record was in."""
    stored = store.catalog.rescues_of(draft.turn_start or 0)
    return next((each for each in stored if (each.began, each.time) == (draft.began, draft.time)), None)


def keep(store: Store, findings: Findings, allowance: int, *, last_try: bool) -> Rescue:
    """The caller holds the lock. On the `last_try`, a full disk loses the content but still records the names."""
    if last_try and (stored := _already_stored(store, findings.draft)):
        return stored
    number = store.catalog.last_rescue_number() + 1
    rescue = None
    if findings.destroyed or findings.repositories:
        findings = _without_forgotten(store, findings)
        try:
            rescue = _deposited(store, findings, number, allowance)
        except OSError:
            if not last_try:
                raise
    has_content = rescue is not None
    rescue = rescue or _filled(findings, number, _Keeper(None, 0))
    store.catalog.put(rescue, durable=has_content)
    return rescue
