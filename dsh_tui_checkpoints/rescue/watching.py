"""Tells an inventory which paths to look at again, from the events of the folders that it lists."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.types import ROOT, RepoPath, parents

if TYPE_CHECKING:
    from dsh_tui_checkpoints.workspace.watch import Watcher


def _prefix(folder: RepoPath) -> bytes:
    return folder and folder + b"/"


class Watching:
    """Watches the left-out folders, and the captured folders above them. It gives up for good at the first failure."""

    def __init__(self, root: bytes, *, enabled: bool) -> None:
        self._root = root
        self._is_enabled = enabled and system.HAS_INOTIFY
        self._watcher: Watcher | None = None
        self._above: set[RepoPath] = set()
        """A folder that is moved takes all in it along, and only it and its parent hear of that."""
        self._root_inode: tuple[int, int] | None = None

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self._is_enabled = None, False

    def watch(self, folder: RepoPath) -> None:
        if not self._is_enabled:
            return
        from dsh_tui_checkpoints.workspace import watch

        try:
            if self._watcher is None:
                self._watcher, self._root_inode = watch.Watcher(self._root), self._find_root()
            self._watcher.watch_folder(_prefix(folder))
        except watch.UnwatchableError:
            self.close()

    def unwatch(self, folder: RepoPath) -> None:
        if self._watcher:
            self._watcher.unwatch((_prefix(folder), b""))

    def watch_above(self, paths: Iterable[RepoPath]) -> None:
        """Watch the folders that lead to these paths, in place of those of the last call."""
        if not self._is_enabled:
            return
        former, self._above = self._above, {folder for path in paths for folder in (ROOT, *parents(path))}
        for folder in former - self._above:
            self.unwatch(folder)
        for folder in sorted(self._above - former):
            self.watch(folder)

    def touched(self) -> set[RepoPath] | None:
        """The paths that events have named since the last call. None if any other may have changed too."""
        if self._watcher is None:
            return None
        news, root_inode = self._watcher.drain(), self._find_root()
        paths = {RepoPath(folder + name if name else folder[:-1]) for folder, name in news.touched}
        if news.complete and root_inode == self._root_inode and paths.isdisjoint(self._above):
            return paths
        self._root_inode = root_inode
        for folder in sorted(self._above):
            self.watch(folder)
        return None

    def _find_root(self) -> tuple[int, int] | None:
        """No event tells that a folder above the workspace was replaced."""
        try:
            status = os.stat(self._root)
        except OSError:
            return None
        return status.st_dev, status.st_ino
