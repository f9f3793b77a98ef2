"""Keeps a list of the files under some left-out paths equal to the disk, and reports how they differed."""

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.identities import identity
from dsh_tui_checkpoints.base.types import LossReason, RepoPath, folder_of
from dsh_tui_checkpoints.rescue.copies import Copy
from dsh_tui_checkpoints.rescue.scope import Roots, Scope, is_marked_as_generated
from dsh_tui_checkpoints.rescue.watching import Watching
from dsh_tui_checkpoints.workspace.cache import UNSURE
from dsh_tui_checkpoints.workspace.disk import STORED_KINDS, Disk
from dsh_tui_checkpoints.workspace.rules import Exclusions
from dsh_tui_checkpoints.workspace.stamps import stamp_of

MOST_LISTED = 50_000
"""Folders that would take the list past this many paths are not entered. Version-control folders do not count."""
_GIT_OBJECT = re.compile(
    rb"(?:^|/)\.git/(?!refs/|logs/)(?:.+/)?objects/(?:[0-9a-f]{2}/[0-9a-f/]+|pack/pack-\w+\.\w+)\Z"
)

Pause = Callable[[], None]
"""Is called between small pieces of work. It may wait, or raise to stop the work, which the next call takes up."""
Version = tuple[int, int, int]
"""A file's inode, size and modification time. The change time is no part of it, since every new link moves that."""


class Item(Struct, eq=False):
    """A file, symlink or folder as it was last seen."""

    scope: Scope
    mode: int
    size: int
    modified: int
    inode: int
    stamp: int
    is_settled: bool
    """False while it is so young that a second write could leave its times as they are."""
    is_git_object: bool = False
    """Git never changes such a file, so only its name is looked at."""
    children: set[RepoPath] | None = None
    """For a folder that was entered, like `inner_rules`."""
    inner_rules: Exclusions | None = None
    has_gaps: bool = False
    """For a folder: some of the names in it are not listed, because they are too many or cannot be read."""
    copy: Copy | None = None
    """The protective copy of this very version."""
    failure: LossReason | None = None
    """Why making that copy, or listing the folder, failed."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def version(self) -> Version:
        return self.inode, self.size, self.modified


class Alteration(NamedTuple):
    """A path that may have changed. None stands for nothing there."""

    path: RepoPath
    before: Item | None
    after: Item | None
    was_unlisted: bool = False
    """It was found in a folder with gaps, so it may have been there all along."""


class Inventory:
    """With a watcher, a survey looks only at the paths that events name. Without one, it looks at them all."""

    def __init__(self, root: bytes, *, watch: bool, pause: Pause = lambda: None) -> None:
        self.items: dict[RepoPath, Item] = {}
        self._roots: Roots = {}
        self._root = root
        self._pause = pause
        self._watching = Watching(root, enabled=watch)
        self._listed = 0
        """How many of `items` count towards `MOST_LISTED`."""
        self._dropped: list[tuple[RepoPath, Item]] = []

        # The state of the survey that is under way.
        self._disk = Disk(root)
        self._is_thorough = True
        self._queue: deque[RepoPath] = deque()
        self._found: list[Alteration] = []
        self._seen_files: set[RepoPath] = set()
        self._awaited: set[RepoPath] = set()
        """New names in the queue that have been promised a place on the list."""
        self._had_gaps: set[RepoPath] = set()

    def close(self) -> None:
        self._watching.close()
        self.items.clear()

    def survey(self, roots: Roots, *, thorough: bool = False) -> list[Alteration]:
        """Each path comes after the folder that it is in. With `thorough`, a watcher's word is not taken."""
        touched = self._watching.touched()
        self._is_thorough = thorough or touched is None
        self._queue.extend(self._roots if thorough or touched is None else self._worth_a_look(touched))
        if not (self._queue or self._found) and roots is self._roots:
            return []
        self._disk = Disk(self._root)
        self._seen_files.clear()
        self._work()
        if roots is not self._roots:
            self._change_roots(roots)
        found, self._found, self._seen_files, self._had_gaps = self._found, [], set(), set()
        return found

    def take_dropped(self) -> list[tuple[RepoPath, Item]]:
        """All that has left the list since the last call, whether it is gone or only no longer left out."""
        dropped, self._dropped = self._dropped, []
        return dropped

    def below(self, top: RepoPath) -> Iterator[tuple[RepoPath, Item]]:
        """A listed path, and all in it."""
        work = deque([top] if top in self.items else [])
        while work:
            item = self.items[path := work.popleft()]
            work.extend(item.children or ())
            yield path, item

    def _worth_a_look(self, touched: Iterable[RepoPath]) -> list[RepoPath]:
        found = set()
        for path in touched:
            parent = self.items.get(folder_of(path))
            if path in self._roots or (parent and parent.children is not None):
                found.add(path)
            if parent and parent.has_gaps and path not in self.items:
                found.add(folder_of(path))
        return sorted(found)

    def _change_roots(self, roots: Roots) -> None:
        """A path that is no longer left out, or is so under other rules, gets one last look as what it was."""
        leaving = [path for path, scope in self._roots.items() if roots.get(path) != scope]
        arriving = [path for path, scope in roots.items() if self._roots.get(path) != scope]
        if not self._is_thorough:
            self._is_thorough = True
            self._queue.extend(leaving)
            self._work()
        still_there = {path for top in leaving for path, _item in self._remove(top)}
        self._seen_files -= still_there
        self._roots, earlier = roots, len(self._found)
        self._watching.watch_above(roots)
        self._queue.extend(sorted(arriving, key=lambda path: roots[path].policy != "guarded"))
        self._work()
        self._found[earlier:] = [each for each in self._found[earlier:] if each.path not in still_there]

    def _work(self) -> None:
        """Breadth first, so that the limit on the list is met by deep folders and not by files near the top."""
        while self._queue:
            self._pause()
            path = self._queue.popleft()
            self._awaited.discard(path)
            if path in self._seen_files:
                continue
            try:
                status = self._disk.status(path)
            except OSError:  # What cannot be looked at is taken to be as it was.
                continue
            self._examine(path, status)

    def _scope_of(self, path: RepoPath, mode: int) -> Scope | None:
        """None for what does not belong on the list."""
        is_folder = stat.S_ISDIR(mode)
        if not (is_folder or stat.S_IFMT(mode) in STORED_KINDS):
            return None
        if path in self._roots:
            return self._roots[path]
        parent = self.items.get(folder_of(path))
        return parent.scope.of_child(path, parent.inner_rules, is_folder) if parent and parent.inner_rules else None

    def _examine(self, path: RepoPath, status: os.stat_result | None) -> None:
        known = self.items.get(path)
        stamp = hash(identity(status)) if status else 0
        if known and known.stamp == stamp and known.is_settled:
            if self._is_thorough:
                self._queue_children(known)
            return
        mode = system.mode_of(status) if status else 0
        scope = self._scope_of(path, mode)
        if known and (scope is None or known.is_folder != stat.S_ISDIR(mode)):
            self._found += [Alteration(each, item, None) for each, item in self._remove(path)]
            known = None
        if status is None or scope is None or (known and known.is_git_object):
            return
        is_settled = stamp_of(status) != UNSURE
        item = Item(scope, mode, status.st_size, status.st_mtime_ns, status.st_ino, stamp, is_settled)
        if known:
            self._update(path, known, item)
        else:
            self._add(path, item)

    def _add(self, path: RepoPath, item: Item) -> None:
        parent = self.items.get(folder := folder_of(path))
        was_unlisted = folder in self._had_gaps or bool(parent and parent.has_gaps)
        if parent and parent.children is not None:
            if not item.scope.repository and self._room() <= 0:
                parent.has_gaps = True
                return
            parent.children.add(path)
        self.items[path] = item
        self._listed += not item.scope.repository
        self._found.append(Alteration(path, None, item, was_unlisted))
        if item.is_folder:
            if was_unlisted:
                self._had_gaps.add(path)
            self._enter(path, item)
        else:
            item.is_git_object = bool(item.scope.repository and stat.S_ISREG(item.mode) and _GIT_OBJECT.search(path))
            self._seen_files.add(path)

    def _update(self, path: RepoPath, known: Item, item: Item) -> None:
        self.items[path] = item
        if not item.is_folder:
            self._found.append(Alteration(path, known, item))
            self._seen_files.add(path)
            return
        item.children, item.inner_rules = known.children, known.inner_rules
        if known.has_gaps:
            self._had_gaps.add(path)
        self._enter(path, item)
        # Where the names are not all known, only the folder itself can show that some came or went.
        if (known.has_gaps or item.has_gaps) and known.version != item.version:
            self._found.append(Alteration(path, known, item))

    def _room(self) -> int:
        return MOST_LISTED - self._listed - len(self._awaited)

    def _enter(self, path: RepoPath, folder: Item) -> None:
        """Queue what is in a folder, unless a command makes it again or the list has no room for it."""
        if folder.children is None and folder.scope.policy == "rebuilt":
            return
        self._watching.watch(path)
        self._queue_children(folder)
        listed = folder.children or set()
        most = None if folder.scope.repository else len(listed) + max(self._room(), 0) + 1
        try:
            with os.scandir(self._root + path) as entries:
                names = {entry.name for entry in islice(entries, most)}
        except OSError:
            folder.has_gaps, folder.failure = True, "unreadable"
            return
        if folder.children is None and not folder.scope.repository and is_marked_as_generated(names):
            folder.scope = folder.scope._replace(policy="rebuilt")
        elif len(names) == most:
            folder.has_gaps = True
        else:
            folder.children = listed
            folder.inner_rules = folder.scope.exclusions.inside(self._root + path + b"/", names)
            present = {RepoPath(path + b"/" + name) for name in names}
            self._queue.extend(present ^ listed)
            if not folder.scope.repository:
                self._awaited |= present - listed

    def _queue_children(self, folder: Item) -> None:
        if folder.children:
            self._queue.extend(child for child in folder.children if not self.items[child].is_git_object)

    def _remove(self, top: RepoPath) -> list[tuple[RepoPath, Item]]:
        """Take a path, and all in it, off the list."""
        removed = list(self.below(top))
        if (parent := self.items.get(folder_of(top))) and parent.children:
            parent.children.discard(top)
        for path, item in removed:
            del self.items[path]
            self._listed -= not item.scope.repository
            if item.is_folder:
                self._watching.unwatch(path)
        self._dropped += removed
        return removed
