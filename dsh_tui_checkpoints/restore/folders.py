"""Fits a plan's writes to the folders that are on disk."""

import os
from collections.abc import Container, Mapping

from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Difference, Entry, blob_of, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk

Writes = dict[RepoPath, Difference]


def fit_to_disk(root: bytes, writes: Writes, spare: Mapping[RepoPath, Difference]) -> list[RepoPath]:
    """Add the folders that new paths need, drawing on `spare`, and keep the folders that will not be empty.

    Returns the paths that had to be dropped because something that stays is in their way.
    """
    disk, blocked = Disk(root), []
    filled = _filled(writes)
    for path in sorted(writes):
        write = writes.get(path)
        if write and write.new and write.old is None and not _make_room(path, writes, spare, disk, filled):
            del writes[path]
            blocked.append(path)
            # Removing a file's other spelling was only to make way for this one.
            if (twin := disk.twin(path)) and twin in writes and blob_of(writes[twin].old) and not writes[twin].new:
                del writes[twin]
                blocked.append(twin)
    filled = _filled(writes)
    heirs = {twin: write for path, write in writes.items() if write.old is None and (twin := disk.twin(path))}
    for path in sorted(writes, reverse=True):
        _path, old, new = writes[path]
        heir = heirs.get(path)
        # A folder that only changes its spelling takes along whatever stays in it.
        if is_folder(old) and not is_folder(new) and not (heir and is_folder(heir.new)):
            inside = disk.children(path)
            if inside is None or path in filled or any(child not in writes or writes[child].new for child in inside):
                del writes[path]
                if new:
                    blocked.append(path)
    for twin, heir in heirs.items():
        if twin not in writes and not is_folder(heir.new):
            del writes[heir.path]
            blocked.append(heir.path)
    return blocked


def _filled(writes: Writes) -> set[RepoPath]:
    return {folder for path, _old, new in writes.values() if new for folder in parents(path)}


def _make_room(
    path: RepoPath, writes: Writes, spare: Mapping[RepoPath, Difference], disk: Disk, filled: Container[RepoPath]
) -> bool:
    needed = {}
    for folder in parents(path):
        if (folder in writes and is_folder(writes[folder].new)) or disk.is_folder(folder):
            break
        write = writes.get(folder) or spare.get(folder)
        if write and (write.new is None or is_folder(write.new)):
            needed[folder] = Difference(folder, write.old, write.new or Entry(FOLDER_MODE))
        elif write is None and disk.read(folder)[0] is None:
            needed[folder] = Difference(folder, None, Entry(FOLDER_MODE))
        else:
            return False
    for made in (writes[path], *needed.values()):
        if twin := disk.twin(made.path):
            removal = writes.get(twin) or spare.get(twin)
            is_same_folder = os.path.basename(twin) == os.path.basename(made.path) and disk.is_folder(twin)
            if removal and removal.new is None and twin not in filled:
                needed[twin] = removal
            elif not (is_same_folder and is_folder(made.new)):  # That one comes along with the folder above it.
                return False
    writes.update(needed)
    return True
