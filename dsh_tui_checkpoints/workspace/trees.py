"""Turns the stat cache into a snapshot, by writing the trees of the folders that changed."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.snapshot import Snapshot, Snapshots, write_folder
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix, split

Edited = defaultdict[Prefix, dict[bytes, Oid]]
"""By folder: the names whose content alone may have changed, each with the id that the folder's tree has for it."""

_FEWEST_NAMES_TO_PATCH = 32  # A smaller tree is quicker to write anew than to read.
_MOST_PATCHES = 16  # Each one searches the whole tree.


def write_trees(
    sink: Sink, snapshots: Snapshots, folders: Mapping[Prefix, Folder], outdated: set[Prefix], edited: Edited
) -> set[Prefix]:
    """Renew the `snapshot` of each outdated or edited folder, and of those above it that it changes. Gives them all."""
    due = {path for path in (*outdated, *edited) if path in folders}
    waiting = [(-len(path), path) for path in due]  # A folder sorts after those in it.
    heapq.heapify(waiting)
    while waiting:
        folder = folders[path := heapq.heappop(waiting)[1]]
        patched = None if path in outdated else _patch(sink, snapshots, folder, folders, edited[path])
        before, folder.snapshot = folder.snapshot, patched or _write(sink, folder, folders)
        if folder.snapshot == before or not path:
            continue
        parent, name = split(path)
        edited[parent][name] = before.tree
        if folder.snapshot.attributes != before.attributes:
            outdated.add(parent)
        if parent not in due:
            due.add(parent)
            heapq.heappush(waiting, (-len(parent), parent))
    return due


def _patch(
    sink: Sink, snapshots: Snapshots, folder: Folder, folders: Mapping[Prefix, Folder], former: Mapping[bytes, Oid]
) -> Snapshot | None:
    """Spares a large folder the encoding of all its names for one edit. None if it must be written anew."""
    changes = []
    for name, old in former.items():
        new = file.oid if (file := folder.files.get(name)) else folders[folder.path + name + b"/"].snapshot.tree
        if new != old:
            changes.append((name, old, new))
    if not changes:
        return folder.snapshot
    if len(folder.files) + len(folder.folders) < _FEWEST_NAMES_TO_PATCH or len(changes) > _MOST_PATCHES:
        return None
    return snapshots.with_ids(sink, folder.snapshot, changes)


def _write(sink: Sink, folder: Folder, folders: Mapping[Prefix, Folder]) -> Snapshot:
    inside = [(name, folders[folder.path + name + b"/"]) for name in folder.folders]
    return write_folder(
        sink,
        folder.files,
        [(name, child.mode, child.snapshot) for name, child in inside if not child.left_out_as],
        folder.left_out | {name: child.left_out_as for name, child in inside if child.left_out_as},
    )
