"""Keeps a list of the files under some left-out paths equal to the disk, and reports how they differed."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.types import LossReason, RepoPath, folder_of
from dsh_tui_checkpoints.rescue.scope import Roots, Scope, is_marked_as_generated
from dsh_tui_checkpoints.workspace.cache import UNSURE
from dsh_tui_checkpoints.workspace.disk import STORED_KINDS, Disk
from dsh_tui_checkpoints.workspace.rules import Exclusions
from dsh_tui_checkpoints.workspace.stamps import stamp_of

if TYPE_CHECKING:
    from dsh_tui_checkpoints.rescue.copies import Copy
    from dsh_tui_checkpoints.workspace.watch import Watcher

MOST_LISTED = 50_000
"""Folders that would take the list past this many paths are not entered. Git's own objects do not count."""
_GIT_OBJECT = re.compile(
    rb"(?:^|/)\.git/(?!refs/|logs/)(?:.+/)?objects/(?:[0-9a-f]{2}/[0-9a-f/]+|pack/pack-\w+\.\w+)\Z"
)


class Item(Struct, eq=False):
    """A file, symlink or folder as it was last seen."""

    scope: Scope
    mode: int
    size: int
    modified: int
    inode: int
    identity: int
    is_settled: bool
    """False while it is so young that a second write could leave its times as they are."""
    is_git_object: bool = False
    """Git never changes such a file, so only its name is looked at."""
    children: set[RepoPath] | None = None
    """For a folder that was entered, like `inner_rules`."""
    inner_rules: Exclusions | None = None
    copy: "Copy | None" = None
    """The protective copy of this very version."""
    failure: LossReason | None = None
    """Why making that copy failed."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    def is_same_content(self, status: os.stat_result) -> bool:
        """As far as a status can tell. The change time moves with every link that is made or removed."""
        return (status.st_ino, status.st_size, status.st_mtime_ns) == (self.inode, self.size, self.modified)


class Alteration(NamedTuple):
    """A path that may have changed. None stands for nothing there."""

    path: RepoPath
    before: Item | None
    after: Item | None


class Inventory:
    """With a watcher, a survey looks only at the paths that events name. Without one, it looks at them all."""

    def __init__(self, root: bytes, *, watch: bool) -> None:
        self.items: dict[RepoPath, Item] = {}
        self.roots: Roots = {}
        self._root = root
        self._listed = 0
        self._wants_watcher = watch and system.HAS_INOTIFY
        self._watcher: Watcher | None = None
        self._disk = Disk(root)
        self._found: list[Alteration] = []
        self._queue: deque[RepoPath] = deque()
        self._is_thorough = True
        self._dropped: list[tuple[RepoPath, Item]] = []

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self._wants_watcher = None, False

    def survey(self, roots: Roots, *, thorough: bool = False) -> list[Alteration]:
        """Each path comes after the folder that it is in."""
        touched = self._touched()
        self._is_thorough = thorough or touched is None
        if not (self._is_thorough or touched or roots is not self.roots):
            return []
        self._disk, self._found = Disk(self._root), []
        former = self.roots
        # A path that is no longer left out, or is left out under other rules, gets one last look as what it was.
        leaving = [path for path, scope in former.items() if roots.get(path) != scope] if roots is not former else []
        self._queue.extend(former if self._is_thorough else touched or ())
        self._work()
        if leaving and not self._is_thorough:
            self._is_thorough = True
            self._queue.extend(leaving)
            self._work()
        found, self._found = self._found, []
        stayed = {path for path, _item in self._removed(leaving)}
        self.roots = roots
        if roots is not former:
            arriving = [path for path, scope in roots.items() if former.get(path) != scope]
            for folder in set(map(folder_of, arriving)):
                self._watch(folder)
            self._queue.extend(sorted(arriving, key=lambda path: roots[path].policy != "guarded"))
            self._work()
        return found + [each for each in self._found if each.path not in stayed]

    def _touched(self) -> list[RepoPath] | None:
        """None if events cannot tell."""
        if self._watcher is None:
            return None
        news = self._watcher.drain()
        if not news.complete:
            for folder in set(map(folder_of, self.roots)):
                self._watch(folder)
            return None
        paths = {RepoPath(folder + name if name else folder[:-1]) for folder, name in news.touched}
        # An event about a captured folder itself may mean that it was replaced, with the roots that are in it.
        if replaced := {RepoPath(folder[:-1]) for folder, name in news.touched if not name} - self.items.keys():
            for folder in replaced:
                self._watch(folder)
            paths.update(path for path in self.roots if folder_of(path) in replaced)
        return sorted(path for path in paths if path in self.roots or self._entered(folder_of(path)))

    def _entered(self, path: RepoPath) -> Item | None:
        item = self.items.get(path)
        return item if item and item.children is not None else None

    def _watch(self, folder: RepoPath) -> None:
        if self._wants_watcher:
            from dsh_tui_checkpoints.workspace import watch

            try:
                self._watcher = self._watcher or watch.Watcher(self._root)
                self._watcher.watch_folder(folder and folder + b"/")
            except watch.UnwatchableError:
                self.close()

    def _work(self) -> None:
        """Breadth first, so that the limit on the list is met by deep folders and not by files near the top."""
        while self._queue:
            path = self._queue.popleft()
            with suppress(OSError):  # What cannot be looked at is taken to be as it was.
                self._examine(path, self._disk.status(path))

    def _scope_of(self, path: RepoPath, is_folder: bool) -> Scope | None:
        if path in self.roots:
            return self.roots[path]
        parent = self._entered(folder_of(path))
        return parent.scope.of_child(path, parent.inner_rules, is_folder) if parent and parent.inner_rules else None

    def _examine(self, path: RepoPath, status: os.stat_result | None) -> None:
        known = self.items.get(path)
        mode = system.mode_of(status) if status else 0
        is_folder = stat.S_ISDIR(mode)
        scope = self._scope_of(path, is_folder) if is_folder or stat.S_IFMT(mode) in STORED_KINDS else None
        if known and (scope is None or known.is_folder != is_folder):
            self._found += [Alteration(each, item, None) for each, item in self._removed([path])]
            known = None
        if status is None or scope is None:
            return
        identity = hash(system.identity(status))
        if known and known.identity == identity and known.is_settled:
            if self._is_thorough and known.children:
                self._queue_children(known)
            return
        if known and known.is_git_object:
            return
        item = Item(
            scope, mode, status.st_size, status.st_mtime_ns, status.st_ino, identity, stamp_of(status) != UNSURE
        )
        item.is_git_object = bool(scope.repository and stat.S_ISREG(mode) and _GIT_OBJECT.search(path))
        self.items[path] = item
        if known is None:
            self._listed += not item.is_git_object
            if (parent := self.items.get(folder_of(path))) and parent.children is not None:
                parent.children.add(path)
        if not (known and is_folder):
            self._found.append(Alteration(path, known, item))
        if is_folder:
            self._enter(path, item, known)

    def _enter(self, path: RepoPath, item: Item, known: Item | None) -> None:
        was_entered = known is not None and known.children is not None
        if known and was_entered:
            item.children, item.inner_rules = known.children, known.inner_rules
        elif item.scope.policy == "rebuilt" or (self._listed > MOST_LISTED and not item.scope.repository):
            return
        self._watch(path)
        names = set(os.listdir(self._root + path))
        if not was_entered and not item.scope.repository:
            if is_marked_as_generated(names):
                item.scope = item.scope._replace(policy="rebuilt")
            if item.scope.policy == "rebuilt" or self._listed + len(self._queue) + len(names) > MOST_LISTED:
                return
        item.children = item.children or set()
        item.inner_rules = item.scope.exclusions.inside(self._root + path + b"/", names)
        present = {RepoPath(path + b"/" + name) for name in names}
        self._queue.extend(present ^ item.children)
        self._queue_children(item)

    def _queue_children(self, folder: Item) -> None:
        self._queue.extend(child for child in folder.children or () if not self.items[child].is_git_object)

    def _removed(self, tops: list[RepoPath]) -> Iterator[tuple[RepoPath, Item]]:
        """Take these paths, and all in them, off the list."""
        work = deque(path for path in tops if path in self.items)
        while work:
            item = self.items.pop(path := work.popleft())
            self._listed -= not item.is_git_object
            if (parent := self.items.get(folder_of(path))) and parent.children:
                parent.children.discard(path)
            if item.children is not None:
                work.extend(item.children)
                if self._watcher:
                    self._watcher.unwatch((path + b"/", b""))
            self._dropped.append((path, item))
            yield path, item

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
