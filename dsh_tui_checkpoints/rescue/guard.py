"""Gives the guarded files protective copies within a budget, and says afterwards what became of each."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.types import LossReason, RepoPath
from dsh_tui_checkpoints.rescue.copies import Copier, Held, Linked, Spooled, spare_descriptors
from dsh_tui_checkpoints.rescue.inventory import Alteration, Inventory, Item, Pause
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
    """The files that get a copy, and the rest, each smallest first.

    The budget goes to the smallest. Of too many files, the deepest are left out first, so that a data set of tiny files
    cannot take the place of an `.env`.
    """
    ordered = sorted((item.size, path) for path, item in files)
    too_many = set(sorted((path for _size, path in ordered), key=lambda path: path.count(b"/"))[MOST_COPIES:])
    chosen, rest = [], []
    for size, path in ordered:
        if size <= budget and path not in too_many:
            budget -= size
            chosen.append(path)
        else:
            rest.append(path)
    return chosen, rest


class Guard:
    """`survey` finds what has changed, and `protect` then renews the copies. One thread at a time."""

    def __init__(self, root: bytes, settings: Settings, *, watch: bool, pause: Pause = lambda: None) -> None:
        self.inventory = Inventory(root, watch=watch, pause=pause)
        self._root = root
        self._settings = settings
        self._pause = pause
        self._copier = Copier(settings)
        self._stale: set[RepoPath] = set()
        """The paths that have changed since `protect` last ran to its end."""
        self._spooled: dict[RepoPath, int] = {}
        """The size of each copy that counts towards the budget. `_spooled_bytes` is their sum."""
        self._spooled_bytes = 0
        self._without_copy: list[RepoPath] = []
        """The files that the budget or the disk had no room for, smallest first."""
        self._held: set[RepoPath] = set()
        self._unwanted_links: list[Linked] = []
        self._can_link = True

    def close(self) -> None:
        self.release()
        self.inventory.close()
        self._copier.close()

    # What happened

    def survey(self, roots: Roots, *, thorough: bool = False) -> list[Event]:
        events = []
        for alteration in self._without_respellings(self.inventory.survey(roots, thorough=thorough)):
            path, before, after, was_unlisted = alteration
            fate = self._fate(alteration)
            if fate is None and before and after:
                after.copy, after.failure = before.copy, before.failure
                continue
            self._stale.add(path)
            if fate and not was_unlisted:
                events.append(Event(path, fate, before, after))
        for path, item in self.inventory.take_dropped():
            self._stale.add(path)
            if isinstance(item.copy, Linked):
                self._unwanted_links.append(item.copy)
        return events

    def _without_respellings(self, found: list[Alteration]) -> list[Alteration]:
        """Where the disk ignores case, a path that is only spelled differently was neither deleted nor created."""
        made = {each.path: each for each in found if each.after and not each.before}
        on_disk = disk.Disk(self._root)
        paired: dict[RepoPath, Alteration | None] = {}
        for path, before, after, _was_unlisted in found if made else ():
            if before is None or after or before.scope.repository:
                continue
            twin = on_disk.twin(path)
            heir = made.get(twin) if twin else None
            if heir and heir.after and before.is_folder == heir.after.is_folder:
                self._stale.add(heir.path)
                joined = heir._replace(before=before)
                is_news = not before.is_folder and self._fate(joined)
                paired[path], paired[heir.path] = None, joined if is_news else None
        return [kept for each in found if (kept := paired.get(each.path, each))]

    def _fate(self, alteration: Alteration) -> Fate | None:
        """None if only its times have changed."""
        path, before, after, _was_unlisted = alteration
        if before is None or after is None:
            return "created" if after else "deleted"
        if before.is_folder:
            return "changed"
        if not self._has_survived(path, before, after):
            return "overwritten"
        return None if (before.size, before.mode) == (after.size, after.mode) else "changed"

    def _has_survived(self, path: RepoPath, before: Item, after: Item) -> bool:
        """Whether a file still starts with all of its former bytes. Without a copy, any write may have hit those."""
        if stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode) or after.size < before.size:
            return False
        with suppress(OSError):
            if isinstance(before.copy, Spooled):
                if stat.S_ISLNK(after.mode):
                    return os.readlink(self._root + path) == b"".join(before.copy.chunks())
                present = disk.chunks(self._root + path, before.copy.size)
                return all(one == other for one, other in zip_longest(before.copy.chunks(), present))
            if isinstance(before.copy, Held) and before.inode == after.inode:
                return before.copy.is_intact() or before.copy.has_only_grown()
        return before.version == after.version

    # Getting ready for the next call

    def protect(self) -> None:
        """Copy what has changed. The copies of the last survey's events must have been dealt with."""
        while self._unwanted_links:
            self._unwanted_links.pop().remove()
        if not self._stale:
            return
        items, wanted = self.inventory.items, []
        for path in self._stale:
            self._pause()
            self._stop_counting(path)
            if (item := items.get(path)) and wants_copy(item) and not self._link(path, item):
                wanted.append(path)
        if self._needs_new_choice(wanted):
            wanted = self._choose_again()
        for path in wanted:
            self._pause()
            self._spool(path, items[path])
        self._stale = set()

    def _stop_counting(self, path: RepoPath) -> None:
        self._spooled_bytes -= self._spooled.pop(path, 0)

    def _is_wasteful(self) -> bool:
        """Whether the spool is mostly copies of versions that are gone."""
        return self._copier.spooled_bytes > 2 * self._spooled_bytes + _TOLERATED_WASTE

    def _needs_new_choice(self, wanted: list[RepoPath]) -> bool:
        size = self._spooled_bytes + sum(self.inventory.items[path].size for path in wanted)
        fits = size <= self._settings.rescue_bytes and len(self._spooled) + len(wanted) <= MOST_COPIES
        return not fits or bool(self._without_copy) or self._is_wasteful()

    def _choose_again(self) -> list[RepoPath]:
        """Share out the whole budget anew, and give the files that still need a copy."""
        items = self.inventory.items
        files = [(path, item) for path, item in items.items() if wants_copy(item) and not isinstance(item.copy, Linked)]
        chosen, self._without_copy = within_budget(files, self._settings.rescue_bytes)
        evicted = self._without_copy
        if self._is_wasteful():
            self._copier.start_afresh()
            evicted = evicted + chosen
        for path in evicted:
            self._stop_counting(path)
            items[path].failure = None
            if isinstance(items[path].copy, Spooled):
                items[path].copy = None
        return [path for path in chosen if path not in self._spooled]

    def _link(self, path: RepoPath, item: Item) -> bool:
        if item.is_git_object and item.copy is None and self._can_link:
            try:
                item.copy = self._copier.link(self._root + path, item.size)
            except OSError as error:
                self._can_link = isinstance(error, FileNotFoundError)
        return isinstance(item.copy, Linked)

    def _spool(self, path: RepoPath, item: Item) -> None:
        try:
            if item.size <= disk.CHUNK or has_room(self._copier.make_folder(), item.size):
                item.copy, item.failure = self._copier.spool(self._root + path, item.mode, item.size), None
                self._spooled[path] = item.size
                self._spooled_bytes += item.size
                return
            item.failure = "no-room"
        except OSError as error:
            item.failure = "unreadable" if error.filename == self._root + path else "no-room"
        if item.failure == "no-room":
            self._without_copy.append(path)

    def hold(self) -> None:
        """Open the files that have no copy, for the time of a call. If descriptors are short, the largest get them."""
        spare = spare_descriptors() if self._without_copy else 0
        for path in reversed(self._without_copy):
            if spare <= 0:
                break
            item = self.inventory.items.get(path)
            if item and item.copy is None and stat.S_ISREG(item.mode) and item.size <= self._settings.max_store_bytes:
                with suppress(OSError):
                    item.copy = Held(self._root + path, item.size, item.version)
                    self._held.add(path)
                    spare -= 1

    def release(self) -> None:
        """Close the held files, but for those that an event still carries."""
        while self._held:
            if (item := self.inventory.items.get(self._held.pop())) and isinstance(item.copy, Held):
                item.copy = None
        descriptors.close_parked()


def why_not_kept(item: Item) -> LossReason:
    """For a file that has no intact copy, or a folder that was not listed whole."""
    if item.scope.policy != "guarded":
        return "excluded" if item.scope.policy == "excluded" else "not-guarded"
    return item.failure or "over-budget"
