"""Which workspace a folder belongs to, for a session that has left the one it started in, its *origin*."""

import os
import stat
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.spelling import real_path


def workspace_for(directory: Path, origin: Path, has_checkpoints: Callable[[Path], bool]) -> Path:
    """Both are real paths. The answer depends only on the disk, so it is the same after a restart.

    A subfolder is part of the origin, but a checkout inside it is not: dsh makes its worktrees in an ignored folder.
    """
    if directory == origin or not os.path.isdir(directory):
        return origin
    home = real_path(Path.home())
    around = [folder for folder in (directory, *directory.parents) if not home.is_relative_to(folder)]
    for folder in around:
        if folder == origin or _is_checkout(folder):
            return folder
    if directory.is_relative_to(origin):
        return origin
    # An agent that looks into /tmp, /etc or the home folder has not found a project there.
    private = [folder for folder in around if _is_private(folder)]
    return next(filter(has_checkpoints, private), directory if directory in private else origin)


def workspaces_written(current: Path, origin: Path, files: Iterable[str] = ()) -> list[Path]:
    """Those that record a call of a session whose workspace is `current`. A file tool names its `files`.

    A session that has moved can still write to its origin. But if one of the two holds the other, both would record
    the same change, so the origin is added only for a file that lies nowhere else.
    """
    if current == origin or origin.is_relative_to(current):
        return [current]
    real = map(real_path, files)
    names_origin = any(file.is_relative_to(origin) and not file.is_relative_to(current) for file in real)
    return [origin, current] if names_origin or not current.is_relative_to(origin) else [current]


def tag(workspace: Path) -> str:
    """Tells the workspaces of one session apart, in an id that is handed out. Each numbers its rows from 1."""
    return f"{zlib.crc32(os.fsencode(workspace)):08x}"


def _is_checkout(folder: Path) -> bool:
    """Whether a repository or a linked worktree starts here. A submodule counts as part of the project around it."""
    if os.path.isdir(folder / ".git"):
        return True
    with suppress(OSError):
        if (folder / ".git").is_file():
            named = os.fsdecode((folder / ".git").read_bytes().strip())
            return Path(named).parent.name == "worktrees" or "modules" not in Path(named).parts
    return False


def _is_private(folder: Path) -> bool:
    """The user can write here, and it is not a folder for everyone's temporary files."""
    with suppress(OSError):
        return os.access(folder, os.W_OK) and not folder.stat().st_mode & stat.S_ISVTX
    return False
