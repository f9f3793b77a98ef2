"""Gives the guarded files protective copies within a budget, and says afterwards what became of each."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.types import LossReason, RepoPath
from dsh_tui_checkpoints.rescue.copies import Copier, Copy, Held, Linked, Spooled, most_held
from dsh_tui_checkpoints.rescue.inventory import Alteration, Inventory, Item
from dsh_tui_checkpoints.rescue.scope import Roots
from dsh_tui_checkpoints.store.rescue_records import Fate
from dsh_tui_checkpoints.store.vault import has_room
from dsh_tui_checkpoints.workspace import disk

MOST_COPIES = 20_000
_TOLERATED_WASTE = 32 << 20


class Event(NamedTuple):
    """What happened to one path. `before` carries the copy of what was there, if there is one."""

    path: RepoPath
    fate: Fate
    before: Item | None
    after: Item | None


def wants_copy(item: Item) -> bool:
    return item.scope.policy == "guarded" and not item.is_folder


def within_budget(files: Iterable[tuple[RepoPath, Item]], budget: int) -> tuple[list[RepoPath], list[RepoPath]]:
    """The files that get a copy, which are the smallest, and the rest."""
    ordered = sorted((item.size, path) for path, item in files)
    count = 0
    for size, _path in ordered[:MOST_COPIES]:
        if (budget := budget - size) < 0:
            break
        count += 1
    return [path for _size, path in ordered[:count]], [path for _size, path in ordered[count:]]


def why_not_kept(item: Item) -> LossReason:
    """For a file that has no usable copy, or a folder that was not entered."""
    if item.scope.policy != "guarded":
        return "excluded" if item.scope.policy == "excluded" else "not-guarded"
    return item.failure or "over-budget"


class Guard:
    """`survey` finds what has changed, and `protect` then renews the copies. One thread at a time."""

    def __init__(self, root: bytes, settings: Settings, *, watch: bool) -> None:
        self.inventory = Inventory(root, watch=watch)
        self.is_cancelled = False
        self._root = root
        self._budget = settings.rescue_bytes
        self._copier = Copier(settings.store_root)
        self._uncopied: set[RepoPath] = set()
        """The paths that have changed since `protect` last ran."""
        self._spooled: dict[RepoPath, int] = {}
        self._spooled_bytes = 0
        self._beyond_budget: list[RepoPath] = []
        self._unwanted_links: list[Linked] = []
        self._can_link = True

    def close(self) -> None:
        self.release()
        self.inventory.close()
        self.inventory.items.clear()
        self._copier.close()

    # What happened

    def survey(self, roots: Roots, *, thorough: bool = False) -> list[Event]:
        events = []
        for alteration in self.inventory.survey(roots, thorough=thorough):
            path, before, after = alteration
            fate = self._fate(alteration)
            if fate is None and before and after:
                after.copy, after.failure = before.copy, before.failure
                continue
            if fate:
                events.append(Event(path, fate, before, after))
            self._uncopied.add(path)
        for path, item in self.inventory.take_dropped():
            self._spooled_bytes -= self._spooled.pop(path, 0)
            self._uncopied.add(path)
            if isinstance(item.copy, Linked):
                self._unwanted_links.append(item.copy)
        return events

    def _fate(self, alteration: Alteration) -> Fate | None:
        """None if only its times have changed."""
        path, before, after = alteration
        if before is None or after is None:
            return "created" if after else "deleted"
        if stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode) or after.size < before.size:
            return "overwritten"
        same: Fate | None = None if (before.size, before.mode) == (after.size, after.mode) else "changed"
        with suppress(OSError):
            if isinstance(before.copy, Spooled):
                return same if self._starts_with(path, after, before.copy) else "overwritten"
            if isinstance(before.copy, Held) and before.inode == after.inode and before.copy.has_only_grown():
                return "changed"
        unwritten = (before.inode, before.size, before.modified) == (after.inode, after.size, after.modified)
        return same if unwritten else "overwritten"

    def _starts_with(self, path: RepoPath, item: Item, copy: Spooled) -> bool:
        if stat.S_ISLNK(item.mode):
            return os.readlink(self._root + path) == b"".join(copy.chunks())
        return all(one == other for one, other in zip_longest(copy.chunks(), disk.chunks(self._root + path, copy.size)))

    # Getting ready for the next call

    def protect(self) -> None:
        """Copy what has changed. The copies of the last survey's events must have been dealt with."""
        items = self.inventory.items
        for link in self._unwanted_links:
            with suppress(OSError):
                link.path.unlink()
        self._unwanted_links = []
        if not self._uncopied:
            return
        changed, self._uncopied = self._uncopied, set()
        for path in changed:
            self._spooled_bytes -= self._spooled.pop(path, 0)
        wanted = {
            path: item
            for path in changed
            if (item := items.get(path)) and wants_copy(item) and not self._link(path, item)
        }
        fits = self._spooled_bytes + sum(item.size for item in wanted.values()) <= self._budget
        is_wasteful = self._copier.spooled_bytes > 2 * self._spooled_bytes + _TOLERATED_WASTE
        chosen = sorted(wanted, key=lambda path: wanted[path].size)
        if self._beyond_budget or is_wasteful or not fits or len(self._spooled) + len(wanted) > MOST_COPIES:
            chosen = self._choose_again(afresh=is_wasteful)
        for path in chosen:
            if not self.is_cancelled:
                self._spool(path, items[path])

    def _choose_again(self, *, afresh: bool) -> list[RepoPath]:
        """Share out the whole budget anew, and give the files that still need a copy."""
        self.release()
        items = self.inventory.items
        files = [(path, item) for path, item in items.items() if wants_copy(item) and not isinstance(item.copy, Linked)]
        chosen, self._beyond_budget = within_budget(files, self._budget)
        if afresh:
            self._copier.start_afresh()
        for path in (*self._beyond_budget, *(chosen if afresh else ())):
            self._spooled_bytes -= self._spooled.pop(path, 0)
            items[path].copy = None
        return [path for path in chosen if items[path].copy is None]

    def _link(self, path: RepoPath, item: Item) -> bool:
        if item.is_git_object and self._can_link and not self.is_cancelled:
            try:
                item.copy = self._copier.link(self._root + path)
            except OSError as error:
                self._can_link = isinstance(error, FileNotFoundError)
        return isinstance(item.copy, Linked)

    def _spool(self, path: RepoPath, item: Item) -> None:
        try:
            if item.size <= disk.CHUNK or has_room(self._copier.make_folder(), item.size):
                item.copy = self._copier.spool(self._root + path, item.mode, item.size)
                self._spooled[path] = item.size
                self._spooled_bytes += item.size
                return
            item.failure = "no-room"
        except OSError as error:
            item.failure = "unreadable" if error.filename == self._root + path else "no-room"
        if item.failure == "no-room":
            self._beyond_budget.append(path)

    def hold(self) -> None:
        """Open the files that have no copy, for the time of a call."""
        for path in self._beyond_budget[: most_held()] if self._beyond_budget else ():
            if (item := self.inventory.items.get(path)) and item.copy is None and stat.S_ISREG(item.mode):
                with suppress(OSError):
                    item.copy = Held(self._root + path, item.size)

    def release(self) -> None:
        for path in self._beyond_budget:
            if (item := self.inventory.items.get(path)) and isinstance(item.copy, Held):
                item.copy = None


def usable_copy(item: Item) -> Copy | None:
    """The copy of a destroyed file, unless that shares its bytes with the file and they were written over."""
    with suppress(OSError):
        match item.copy:
            case Held(descriptor=descriptor):
                return item.copy if item.is_same_content(os.fstat(descriptor)) else None
            case Linked(path):
                return item.copy if item.is_same_content(path.stat()) else None
        return item.copy
    return None
