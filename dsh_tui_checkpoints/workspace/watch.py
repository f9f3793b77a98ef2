"""Learns from inotify which names changed. Draining its queue is a barrier: every finished write is in it."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from inotify_simple import INotify, flags

from dsh_tui_checkpoints.base import mounts
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace.cache import Prefix, split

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
_GONE, _CREATED, _DELETED = int(flags.IGNORED), int(flags.CREATE), int(flags.DELETE)
_MOVED_FROM, _MOVED_TO = int(flags.MOVED_FROM), int(flags.MOVED_TO)

# Watches are a quota for each user, which editors and other workspaces need too. Each also costs microseconds to add,
# so the first scan, for which somebody is waiting, adds few.
_FIRST_FILE_WATCHES = 2048
_MOST_FILE_WATCHES = 32_768
_SHARE_OF_QUOTA = 16
_QUOTA_FILE = Path("/proc/sys/fs/inotify/max_user_watches")
_OUT_OF_WATCHES = (errno.ENOSPC, errno.ENOMEM)


class UnwatchableError(Exception):
    """Events can no longer tell the whole story."""


class News(NamedTuple):
    """What happened between two calls of `Watcher.drain`."""

    touched: set[Target]
    complete: bool
    """False if events were lost, or a mount has put the watches on the wrong files."""
    short_lived_name: bool
    """Whether a name came and went. It may have been a hard link, through which another name's file was written."""


def _has_short_lived_name(events: list[tuple[int, int, int, str]]) -> bool:
    """Whether a name was created and, after any renames, was deleted, replaced or moved out of sight."""
    created: set[tuple[int, str]] = set()
    moving: set[int] = set()
    for watch, mask, cookie, name in events:
        if mask & (_DELETED | _MOVED_TO) and (watch, name) in created:
            return True
        if mask & _CREATED or (mask & _MOVED_TO and cookie in moving):
            moving.discard(cookie)
            created.add((watch, name))
        elif mask & _MOVED_FROM and (watch, name) in created:
            created.remove((watch, name))
            moving.add(cookie)
    return bool(moving)


class Watcher:
    """One inotify instance, with a watch on every folder of a workspace and on some of its files."""

    def __init__(self, root: AbsolutePath) -> None:
        try:
            share = int(_QUOTA_FILE.read_bytes()) // _SHARE_OF_QUOTA
            self._mounts = mounts.Mounts(root)
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            raise UnwatchableError(error) from error
        self._root = root
        self._targets: dict[int, set[Target]] = {}  # One inode can be at several paths.
        self._watches: dict[Target, int] = {}
        self._trusted_devices: set[int] = set()
        self._files = 0
        self._most_files = max(_FIRST_FILE_WATCHES, min(share, _MOST_FILE_WATCHES))
        self._drains = 0

    def close(self) -> None:
        self._inotify.close()
        self._mounts.close()

    @property
    def can_watch_files(self) -> bool:
        return self._files < self._most_files and (self._drains > 1 or self._files < _FIRST_FILE_WATCHES)

    def mount_points(self) -> list[Target]:
        """The parent and name of each. Where that is a file, its folder hears of no write from the other side."""
        places = (mount.place for mount in self._mounts.current)
        return [split(place[len(self._root) :]) for place in places if len(place) > len(self._root)]

    def watch_folder(self, folder: Prefix) -> None:
        """Call this before listing the folder."""
        path = self._root + folder
        try:
            device = os.lstat(path).st_dev
            if device not in self._trusted_devices and not mounts.is_local(path):
                raise UnwatchableError("a file system whose events cannot be trusted")
            self._trusted_devices.add(device)
            self._add((folder, b""), path[:-1], _FOLDER_EVENTS)
        except OSError as error:
            if error.errno in _OUT_OF_WATCHES:
                raise UnwatchableError("the limit on inotify watches") from error

    def watch_file(self, folder: Prefix, name: bytes) -> bool:
        """Hear when a file gains a hard link, which its folder is not told. False if there is no watch to spare."""
        if not (self.can_watch_files or (folder, name) in self._watches):
            return False
        try:
            self._add((folder, name), self._root + folder + name, _FILE_EVENTS)
        except OSError as error:
            if error.errno in _OUT_OF_WATCHES:
                self._most_files = self._files
                return False
        return True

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
            except OSError:  # The kernel drops the watch of a deleted file by itself.
                return

    def drain(self) -> News:
        self._drains += 1
        complete = not self._mounts.have_changed()
        if not complete:
            self._trusted_devices.clear()  # Another kind of file system may have taken over a device's number.
        touched: set[Target] = set()
        events = self._inotify.read(timeout=0)
        for watch, mask, _cookie, name in events:
            if watch == -1:  # The queue overflowed.
                complete = False
            for folder, file in tuple(self._targets.get(watch, ())):
                touched.add((folder, file or os.fsencode(name)))
                if mask & _GONE:
                    self.unwatch((folder, file))
        return News(touched, complete, _has_short_lived_name(events))
