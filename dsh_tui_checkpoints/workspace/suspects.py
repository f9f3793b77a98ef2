"""Finds the names that may have changed: from events where those can be trusted, else by looking."""

import os
from collections import defaultdict
from operator import attrgetter
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix

if TYPE_CHECKING:
    from dsh_tui_checkpoints.workspace.watch import Watcher

RELIST = b""
"""In place of a name: list the folder again."""
_stamp_of = attrgetter("stamp")


class Suspects:
    """The names that may have changed since the last scan, and which the next one must therefore examine."""

    def __init__(self, root: AbsolutePath, folders: dict[Prefix, Folder], *, watch: bool) -> None:
        self.names: defaultdict[Prefix, set[bytes]] = defaultdict(set)
        """By folder. A file named here is read again, whatever its stamp says."""
        self.watcher: Watcher | None = None
        self.always_checked: set[Prefix] = set()
        """The folders that every scan checks, since they depend on something that no watch covers."""
        self._root = root
        self._folders = folders
        self._root_identity: tuple[int, int] | None = None
        if watch and system.HAS_INOTIFY:
            from dsh_tui_checkpoints.workspace import watch as watching

            try:
                self.watcher = watching.Watcher()
            except watching.UnwatchableError as error:
                self._stop_watching(error)

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()
        self.watcher = None

    def _stop_watching(self, reason: Exception) -> None:
        log.info("scanning %r without a watcher: %s", self._root, reason)
        self.close()

    def watch(self, folder: Folder) -> None:
        if self.watcher:
            from dsh_tui_checkpoints.workspace.watch import UnwatchableError

            try:
                self.watcher.watch_folder(self._root, folder.path)
            except UnwatchableError as error:
                self._stop_watching(error)

    def collect(self, root: os.stat_result) -> None:
        """Bring `names` up to this moment."""
        identity, self._root_identity = self._root_identity, (root.st_dev, root.st_ino)
        complete = self.watcher is not None and identity == self._root_identity
        for target in self.watcher.drain() if self.watcher else ():
            if target is None:
                complete = False
            else:
                self.names[target[0]].add(target[1])
        if complete:
            for path in self.always_checked:
                self._check_unwatched(self._folders[path])
            return
        for folder in self._folders.values():
            self.watch(folder)
            if self.watcher:
                for name in folder.files:
                    self.watcher.watch_links(self._root, folder.path, name)
            self.look(folder)

    def look_everywhere(self) -> None:
        for folder in self._folders.values():
            self.look(folder)

    def look(self, folder: Folder) -> None:
        """Compare a folder and its files with their stamps."""
        if folder.always_checked or folder.sources:
            self._check_unwatched(folder)
        try:
            own, *stamps = system.identities(self._root + folder.path, (b".", *folder.files))
        except OSError:
            own, stamps = None, []
        if own != folder.stamp:
            self.names[folder.path].add(RELIST)
        elif stamps != list(map(_stamp_of, folder.files.values())):
            pairs = zip(folder.files.items(), stamps, strict=True)
            self.names[folder.path].update(name for (name, file), stamp in pairs if file.stamp != stamp)

    def _check_unwatched(self, folder: Folder) -> None:
        if any(disk.stamp(source) != stamp for source, stamp in folder.sources.items()):
            self.names[folder.path].add(RELIST)
        for name in folder.always_checked:
            file = folder.files.get(name)
            if file is None or disk.stamp(self._root + folder.path + name) != file.stamp:
                self.names[folder.path].add(name)
