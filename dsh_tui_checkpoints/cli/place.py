"""Which workspace a command works on, and where in it the user stands."""

import os
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.logbook import Stores, real_folder


class Place(NamedTuple):
    """Two real paths. `current` is the workspace or a folder in it, and is what the user's paths start from."""

    workspace: Path
    current: Path

    @classmethod
    def find(cls, directory: str | None, stores: Stores) -> Place:
        """`directory` is the workspace. Without it, the nearest folder with checkpoints is, or else the current one."""
        if directory is not None:
            return cls(named := real_folder(directory), named)
        current = real_folder(_current_folder())
        return cls(next(filter(stores.has_checkpoints, (current, *current.parents)), current), current)

    def path(self, typed: str) -> str:
        """A path as the core takes it. One that is empty or leads elsewhere is passed on for the core to refuse."""
        full = Path(os.path.normpath(self.current / typed))
        return typed and (full.relative_to(self.workspace) if full.is_relative_to(self.workspace) else full).as_posix()

    def to_type(self, path: str) -> str:
        """What to type here for a path of the workspace. Like all paths that we print, it has forward slashes."""
        return Path(os.path.relpath(self.workspace / path, self.current)).as_posix()


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        # A turn or a restore has removed the folder that the shell is in, which is just when it is wanted back.
        return os.environ.get("PWD", ".")
