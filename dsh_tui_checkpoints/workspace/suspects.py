"""Finds the names that may have changed: from events where those can be trusted, else by looking."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.identities import ITSELF
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix, lineage, split
from dsh_tui_checkpoints.workspace.lookouts import Lookouts

if TYPE_CHECKING:
    from dsh_tui_checkpoints.workspace.watch import Watcher

RELIST = b""
"""In place of a name: list the folder again."""


class Suspects:
    """The names that may have changed since the last scan, and which the next one must therefore examine."""

    def __init__(self, root: AbsolutePath, folders: dict[Prefix, Folder], *, watch: bool) -> None:
        self.names: defaultdict[Prefix, set[bytes]] = defaultdict(set)
        """By folder. A file named here is read again, whatever its stamp says."""
        self.watcher: Watcher | None = None
        self.always_checked: set[Prefix] = set()
        """The folders that every scan checks, since they depend on something that no watch covers."""
        self._partly_watched: set[Prefix] = set()
        """The folders in which some file has no watch of its own, and so can gain a hard link unheard."""
        self._lookouts = Lookouts(root)
        self._root = root
        self._folders = folders
        self._root_identity: tuple[int, int] | None = None
        if watch and system.HAS_INOTIFY:
            from dsh_tui_checkpoints.workspace import watch as watching

            try:
                self.watcher = watching.Watcher(root)
            except watching.UnwatchableError as error:
                self._stop_watching(error)

    def close(self) -> None:
        self._lookouts.close()
        if self.watcher:
            self.watcher.close()
        self.watcher = None

    def _stop_watching(self, reason: Exception) -> None:
        log.info("scanning %r without a watcher: %s", self._root, reason)
        self.close()

    def watch(self, folder: Folder) -> None:
        """Call this before listing the folder."""
        if self.watcher and not folder.is_over_limit:
            from dsh_tui_checkpoints.workspace.watch import UnwatchableError

            try:
                self.watcher.watch_folder(folder.path)
            except UnwatchableError as error:
                self._stop_watching(error)

    def watch_files(self, folder: Folder, names: Iterable[bytes]) -> None:
        """Call this before reading the files, or comparing them with their stamps."""
        if self.watcher:
            for name in names:
                if not self.watcher.watch_file(folder.path, name):
                    self._partly_watched.add(folder.path)

    def note_new_stamps(self, folder: Folder) -> None:
        """Call this whenever the names or the stamps that the cache has for a folder change."""
        self._lookouts.forget(folder)

    def forget_file(self, folder: Folder, name: bytes) -> None:
        if self.watcher:
            self.watcher.unwatch((folder.path, name))

    def forget_folder(self, folder: Folder) -> None:
        self._lookouts.forget(folder)
        self.always_checked.discard(folder.path)
        self._partly_watched.discard(folder.path)
        if self.watcher:
            self.watcher.unwatch((folder.path, b""))

    def collect(self, root: os.stat_result, only: Collection[RepoPath] | None = None) -> None:
        """Bring `names` up to this moment: for the whole workspace, or at least for the paths in `only`."""
        if only is not None and not self.watcher:
            for named in only:
                self._look_along(named)
            return
        identity, self._root_identity = self._root_identity, (root.st_dev, root.st_ino)
        if self.watcher:
            news = self.watcher.drain()
            for path, name in news.touched:
                self.names[path].add(name)
            if news.complete and identity == self._root_identity:
                self._fill_gaps(self.watcher, short_lived_name=news.short_lived_name)
                return
        for folder in self._folders.values() if self.watcher else ():
            self.watch(folder)
            self.watch_files(folder, folder.files)
        self.look_everywhere()

    def _fill_gaps(self, watcher: Watcher, *, short_lived_name: bool) -> None:
        """Look at what can change without an event, and give a watch to as many more files as may have one."""
        for path in self.always_checked:
            self._check_unwatched(self._folders[path])
        for path, name in watcher.mount_points():
            if (folder := self._folders.get(path)) and name in folder.files:
                self._check(folder, name)
        due = set()
        while self._partly_watched and watcher.can_watch_files:
            due.add(path := self._partly_watched.pop())
            self.watch_files(self._folders[path], self._folders[path].files)
        if short_lived_name:
            due |= self._partly_watched
        if due:
            self.look(self._folders[path] for path in due)

    def _look_along(self, path: RepoPath) -> None:
        """Suspect a path and all in it, and look at the folders on the way, whose rules decide whether it counts."""
        itself = path and path + b"/"
        for above in reversed(list(lineage(itself))):
            folder = self._folders.get(above)
            if folder is None:
                parent, name = split(above)
                # Where case is ignored, only a listing tells how the name of what is found there is spelled.
                is_known = name in self._folders[parent].files or name in self._folders[parent].left_out
                is_new = not is_known and os.path.lexists(self._root + parent + name)
                self.names[parent].add(RELIST if is_new else name)
                return
            if self._have_rules_changed(folder) or disk.stamp(self._root + above) != folder.stamp:
                self.names[above].add(RELIST)
        self.look(folder for folder in self._folders.values() if folder.path.startswith(itself))

    def look_everywhere(self) -> None:
        """Have the next scan find every change, whatever the watcher missed."""
        self.look(self._folders.values())

    def look(self, folders: Iterable[Folder]) -> None:
        """Compare folders and their files with their stamps."""
        folders = [folder for folder in folders if not folder.is_over_limit]  # Every scan measures those.
        for folder in folders:
            if folder.always_checked or folder.sources:
                self._check_unwatched(folder)
        for path, names in self._lookouts.changed(folders).items():
            self.names[path].update([RELIST] if ITSELF in names else names)

    @staticmethod
    def _have_rules_changed(folder: Folder) -> bool:
        return any(disk.stamp(source) != stamp for source, stamp in folder.sources.items())

    def _check_unwatched(self, folder: Folder) -> None:
        if self._have_rules_changed(folder):
            self.names[folder.path].add(RELIST)
        for name in folder.always_checked:
            self._check(folder, name)

    def _check(self, folder: Folder, name: bytes) -> None:
        file = folder.files.get(name) or folder.over_limit.get(name)
        if file is None or disk.stamp(self._root + folder.path + name) != file.stamp:
            self.names[folder.path].add(name)
