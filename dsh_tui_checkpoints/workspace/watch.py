"""Learns from inotify which names changed. Draining its queue is a barrier: every finished write is in it."""

import errno
import os
from collections.abc import Iterator

from inotify_simple import INotify, flags

from dsh_tui_checkpoints.base import mounts
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace.cache import Prefix

Target = tuple[Prefix, bytes]
"""A folder's path in the workspace, and a file's name in it or b"" for the folder itself."""

_FOLDER_EVENTS = int(
    flags.MODIFY
    | flags.ATTRIB
    | flags.CLOSE_WRITE
    | flags.MOVED_FROM
    | flags.MOVED_TO
    | flags.CREATE
    | flags.DELETE
    | flags.DELETE_SELF
    | flags.MOVE_SELF
    | flags.ONLYDIR
    | flags.DONT_FOLLOW
    | flags.EXCL_UNLINK
)
_FILE_EVENTS = int(flags.ATTRIB | flags.DONT_FOLLOW | flags.MASK_ADD)
_GONE = int(flags.IGNORED)
_WATCHED_FILES = 2048  # watches are a per-user quota that editors need too


class UnwatchableError(Exception):
    """Events can no longer tell the whole story."""


class Watcher:
    """One inotify instance, with a watch on every folder of a workspace and on some of its files."""

    def __init__(self) -> None:
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            raise UnwatchableError(error) from error
        self._targets: dict[int, set[Target]] = {}  # one inode can be at several paths
        self._watches: dict[Target, int] = {}
        self._devices: set[int] = set()
        self._files = 0

    def close(self) -> None:
        self._inotify.close()

    def watch_folder(self, root: AbsolutePath, folder: Prefix) -> None:
        """Call this before listing the folder."""
        path = root + folder
        try:
            device = os.lstat(path).st_dev
            if device not in self._devices and not mounts.is_local(path):
                raise UnwatchableError("a file system whose events cannot be trusted")
            self._devices.add(device)
            self._add((folder, b""), path[:-1], _FOLDER_EVENTS)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                raise UnwatchableError("the limit on inotify watches") from error

    def watch_links(self, root: AbsolutePath, folder: Prefix, name: bytes) -> None:
        """Hear when a file gains a hard link, which its folder is not told."""
        if self._files < _WATCHED_FILES or (folder, name) in self._watches:
            try:
                self._add((folder, name), root + folder + name, _FILE_EVENTS)
            except OSError:
                return

    def _add(self, target: Target, path: AbsolutePath, events: int) -> None:
        watch = self._inotify.add_watch(path, events)
        if self._watches.get(target) != watch:
            self.unwatch(target)
            self._watches[target] = watch
            self._targets.setdefault(watch, set()).add(target)
            self._files += bool(target[1])

    def unwatch(self, target: Target) -> None:
        watch = self._watches.pop(target, None)
        if watch is None:
            return
        self._files -= bool(target[1])
        self._targets[watch].discard(target)
        if not self._targets[watch]:
            del self._targets[watch]
            try:
                self._inotify.rm_watch(watch)
            except OSError:  # the kernel drops the watch of a deleted file by itself
                return

    def drain(self) -> Iterator[Target | None]:
        """What was touched since the last call. None says that events were lost."""
        for watch, mask, _cookie, name in self._inotify.read(timeout=0):
            if watch == -1:
                yield None
            for folder, file in tuple(self._targets.get(watch, ())):
                yield folder, file or os.fsencode(name)
                if mask & _GONE:
                    self.unwatch((folder, file))
