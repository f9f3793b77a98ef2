"""Turns the stat cache into a snapshot, by writing the trees of the folders that changed."""

import heapq
from collections.abc import Iterable, Mapping

from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.snapshot import Snapshot, write_folder
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix, split


def write_trees(sink: Sink, folders: Mapping[Prefix, Folder], outdated: Iterable[Prefix]) -> set[Prefix]:
    """Renew the `snapshot` of each outdated folder, and of those above it that it changes. Returns all of them."""
    due = {path for path in outdated if path in folders}
    waiting = [(-len(path), path) for path in due]  # A folder sorts after those in it.
    heapq.heapify(waiting)
    while waiting:
        folder = folders[heapq.heappop(waiting)[1]]
        before, folder.snapshot = folder.snapshot, _write(sink, folder, folders)
        if folder.snapshot != before and (parent := split(folder.path)[0]) not in due:
            due.add(parent)
            heapq.heappush(waiting, (-len(parent), parent))
    return due


def _write(sink: Sink, folder: Folder, folders: Mapping[Prefix, Folder]) -> Snapshot:
    inside = [(name, folders[folder.path + name + b"/"]) for name in folder.folders]
    return write_folder(
        sink,
        folder.files,
        [(name, child.mode, child.snapshot) for name, child in inside if not child.left_out_as],
        folder.left_out | {name: child.left_out_as for name, child in inside if child.left_out_as},
    )
