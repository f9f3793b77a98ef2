"""Rescued files in a folder whose name has changed only its case or normalisation, on a disk that ignores those.

They are planned under the folder's present spelling, which is where they can be compared with what is there. If the
plan gives the folder another, they then follow it.
"""

import os
from functools import cache

from dsh_tui_checkpoints.base.spelling import Aliases, loosely
from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.store.snapshot import Difference, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk


def _folders_made(builder: PlanBuilder) -> list[RepoPath]:
    writes = (write for write in builder.writes.values() if write.path not in builder.private)
    return [path for path, old, new in writes if old is None and is_folder(new)]


class PresentSpelling:
    """Spells the folders of a recorded path as the disk lists them or, if they are gone, as the plan makes them."""

    def __init__(self, builder: PlanBuilder, disk: Disk) -> None:
        self._disk = disk
        self._aliases = Aliases(disk.root)
        self._made = {loosely(path): path for path in _folders_made(builder)}
        self._other_name = cache(self._find_other_name)

    def __call__(self, path: RepoPath) -> RepoPath:
        for folder in parents(path):
            if other := self._other_name(folder):
                return RepoPath(other + path[len(folder) :])
        return path

    def _find_other_name(self, folder: RepoPath) -> RepoPath | None:
        if os.path.lexists(self._disk.root + folder):
            return self._disk.twin(folder)
        made = self._made.get(loosely(folder), folder)
        return made if made != folder and self._aliases.are_one(made, folder) else None


def follow_folders(builder: PlanBuilder, disk: Disk) -> None:
    """Move the private writes out of each folder that the plan respells, and into its new name."""
    new_names = {twin: path for path in _folders_made(builder) if (twin := disk.twin(path))}
    if not new_names:
        return
    moved = {
        path: RepoPath(new_names[folder] + path[len(folder) :])
        for path in builder.private & {*builder.writes, *builder.optional} - builder.repositories.keys()
        if (folder := next((each for each in parents(path) if each in new_names), None))
    }
    for path, target in moved.items():
        writes = builder.writes if path in builder.writes else builder.optional
        _path, old, new = writes.pop(path)
        writes[target] = Difference(target, None, new)
        builder.private.add(target)
        builder.origins[target], builder.rescue_rows[target] = builder.origins[path], builder.rescue_rows[path]
        if path in builder.skipped:
            builder.skipped[target] = builder.skipped[path] if old else builder.skipped.pop(path)
        if old:
            writes[path], builder.moves[path] = Difference(path, old, None), target
    builder.rescued_databases = [
        files.union(moved[path] for path in files if path in moved) for files in builder.rescued_databases
    ]
