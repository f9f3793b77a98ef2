"""The stat cache while a scan changes it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import UNSURE, File, Folder, Prefix, split
from dsh_tui_checkpoints.workspace.rules import Rules
from dsh_tui_checkpoints.workspace.suspects import RELIST, Suspects
from dsh_tui_checkpoints.workspace.trees import Edited


class Image:
    """The workspace as the scans have found it. Each change to it notes the work that it makes due."""

    def __init__(self, root: AbsolutePath, folders: Iterable[Folder], *, watch: bool) -> None:
        self.folders = {folder.path: folder for folder in folders} or {b"": Folder(b"")}
        self.suspects = Suspects(root, self.folders, watch=watch)
        self.file_count = sum(len(folder.files) for folder in self.folders.values())
        self.byte_count = sum([file.size for folder in self.folders.values() for file in folder.files.values()])
        self.rules: dict[Prefix, Rules] = {}
        """Those of the folders that have been asked for theirs."""
        self.queue: list[Prefix] = []
        """A heap of the folders with suspects, while those are being examined."""
        self.unread: dict[Prefix, set[bytes]] = {}
        """The files whose content has yet to be stored."""
        self.outdated: set[Prefix] = set() if folders else {b""}
        """The folders whose trees must be written again."""
        self.edited: Edited = defaultdict(dict)
        """The folders whose trees may only need new ids for some names, unless they are `outdated` too."""
        self.found_link = False
        """Whether this scan has met a file that has gained a hard link."""
        self.unsaved = False
        """Whether the cache may differ from the one on disk."""

    def suspect(self, path: Prefix) -> None:
        if path not in self.suspects.names:
            heapq.heappush(self.queue, path)
        self.suspects.names[path].add(RELIST)

    def set_stamp(self, folder: Folder, stamp: int) -> None:
        folder.stamp = stamp
        self.suspects.note_new_stamps(folder)

    def leave_out_whole(self, folder: Folder, reason: bytes) -> None:
        """Leave a folder out, or with no reason let it in. It stays in the cache, in case the reason goes."""
        if reason:
            for name in {*folder.files, *folder.folders, *folder.left_out}:
                self.remove(folder, name)
            folder.sources = {}
        if reason == disk.UNREADABLE:
            self.set_stamp(folder, UNSURE)
            folder.always_checked.add(RELIST)
        else:
            folder.always_checked.discard(RELIST)
        if reason != folder.left_out_as:
            folder.left_out_as = reason
            self.outdated.add(split(folder.path)[0])

    def add_file(self, folder: Folder, name: bytes, file: File, linked: bool) -> None:
        if known := folder.files.get(name):
            self.byte_count -= known.size
        else:
            if name in folder.folders or name in folder.left_out:
                self.remove(folder, name)
            self.file_count += 1
        if known and known.mode == file.mode:
            self.edited[folder.path].setdefault(name, known.oid)
        else:
            self.outdated.add(folder.path)
        self.byte_count += file.size
        folder.files[name] = file
        self.suspects.note_new_stamps(folder)
        if linked:
            self.found_link |= name not in folder.always_checked
            folder.always_checked.add(name)
        elif folder.always_checked:
            folder.always_checked.discard(name)
        self.unread.setdefault(folder.path, set()).add(name)

    def leave_out(self, folder: Folder, name: bytes, note: bytes, *, always_check: bool = False) -> None:
        if folder.left_out.get(name) != note:
            self.remove(folder, name)
            folder.left_out[name] = note
            self.outdated.add(folder.path)
        if always_check:
            folder.always_checked.add(name)
            self.suspects.always_checked.add(folder.path)

    def hold_back(self, folder: Folder, name: bytes, file: File) -> None:
        """Keep the stamp of a file that has just been left out for the workspace's limits."""
        folder.over_limit[name] = file
        self.suspects.note_new_stamps(folder)

    def remove(self, folder: Folder, name: bytes) -> None:
        self.suspects.note_new_stamps(folder)
        folder.always_checked.discard(name)
        folder.over_limit.pop(name, None)
        if name in folder.files:
            self._forget_file(folder, name)
        elif name in folder.folders:
            folder.folders.remove(name)
            self._forget_folder(folder.path + name + b"/")
        elif folder.left_out.pop(name, None) is None:
            return
        self.outdated.add(folder.path)

    def _forget_file(self, folder: Folder, name: bytes) -> None:
        self.file_count -= 1
        self.byte_count -= folder.files.pop(name).size
        self.suspects.forget_file(folder, name)

    def _forget_folder(self, top: Prefix) -> None:
        paths = [top]
        while paths:
            folder = self.folders.pop(path := paths.pop())
            paths += [path + name + b"/" for name in folder.folders]
            for name in list(folder.files):
                self._forget_file(folder, name)
            self.rules.pop(path, None)
            self.suspects.forget_folder(folder)
