"""Finds the names that may have changed: from events where those can be trusted, else by looking."""

import os
from collections import defaultdict
from operator import itemgetter
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import Folder

if TYPE_CHECKING:
    from dsh_tui_checkpoints.workspace.watch import Watcher

RELIST = b""
"""In place of a name: list the folder again."""
_stamp_of = itemgetter(2)


class Suspects:
    def __init__(self, root: bytes, folders: dict[bytes, Folder], *, watch: bool) -> None:
        self.names: defaultdict[bytes, set[bytes]] = defaultdict(set)
        """By folder. A file named here is read again, whatever its stamp says."""
        self.watcher: Watcher | None = None
        self.polled: set[bytes] = set()
        """The folders that depend on something no watch covers."""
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
            for path in self.polled:
                self._poll(self._folders[path])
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
        if folder.polled or folder.sources:
            self._poll(folder)
        try:
            own, *stamps = system.identities(self._root + folder.path, (b".", *folder.files))
        except OSError:
            own, stamps = None, []
        if own != folder.stamp:
            self.names[folder.path].add(RELIST)
        elif stamps != list(map(_stamp_of, folder.files.values())):
            pairs = zip(folder.files.items(), stamps, strict=True)
            self.names[folder.path].update(name for (name, file), stamp in pairs if _stamp_of(file) != stamp)

    def _poll(self, folder: Folder) -> None:
        if any(disk.stamp(source) != stamp for source, stamp in folder.sources.items()):
            self.names[folder.path].add(RELIST)
        for name in folder.polled:
            file = folder.files.get(name)
            if file is None or disk.stamp(self._root + folder.path + name) != _stamp_of(file):
                self.names[folder.path].add(name)
