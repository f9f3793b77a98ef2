"""Rescued files in a folder whose name has changed only its case or normalisation, on a disk that ignores those.

They are planned under the folder's present spelling, which is where they can be compared with what is there. If the
plan gives the folder another, they then follow it.
"""

from functools import cache

from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.store.snapshot import Difference, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk


class PresentSpelling:
    """Gives a recorded path with its folders spelled as the disk lists them now."""

    def __init__(self, disk: Disk) -> None:
        self._twin = cache(disk.twin)

    def __call__(self, path: RepoPath) -> RepoPath:
        for folder in parents(path):
            if twin := self._twin(folder):
                return RepoPath(twin + path[len(folder) :])
        return path


def follow_folders(builder: PlanBuilder, disk: Disk) -> None:
    """Move the private writes out of each folder that the plan respells, and into its new name."""
    made = (path for path, old, new in builder.writes.values() if old is None and is_folder(new))
    new_names = {twin: path for path in made if path not in builder.private and (twin := disk.twin(path))}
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
