"""Paths that a caller names."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path, PurePath

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.spelling import Aliases, real_path
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.base.types import RepoPath, is_repository_name
from dsh_tui_checkpoints.workspace.disk import is_version_control

PathLike = str | os.PathLike[str]


def unanchored(root: bytes, path: PathLike) -> PathLike:
    """An absolute path that leads into the workspace, made relative to it. Any other path stays as it is."""
    if (pure := PurePath(path)).is_absolute():
        workspace = Path(os.fsdecode(root))
        # The way in may lead through symlinks. Those inside the workspace are not followed, since they are its files.
        for above in (*reversed(pure.parents), pure):
            with suppress(OSError, ValueError):
                return real_path(above).relative_to(workspace) / pure.relative_to(above)
    return path


def relative(root: bytes, path: PathLike) -> RepoPath:
    """`path` as it is stored; empty for the whole workspace. Refuses one that could lead elsewhere."""
    pure, text = PurePath(unanchored(root, path)), os.fspath(path)
    try:
        names = [os.fsencode(part) for part in pure.parts]
    except UnicodeError:
        names = [b"\0"]
    folders = list(accumulate((name + b"/" for name in names[:-1]), initial=root))
    if pure.anchor or b".." in names or not text or b"\0" in b"".join(names):
        message = _("{path} is not a path inside the workspace. Give one that stays in {workspace}.")
    elif any(map(is_version_control, folders, names, strict=False)):
        message = _("{path} belongs to version control, which checkpoints never touch.")
    elif any(os.path.islink(folder[:-1]) for folder in folders[1:]):
        message = _("{path} leads through a symlink. Name the link itself, or the real path.")
    else:
        return RepoPath(b"/".join(names))
    raise CheckpointError("bad-path", message.format(path=inert(text[:200]) or '""', workspace=quote(root)))


def repository_named(root: bytes, path: PathLike) -> RepoPath | None:
    """`path` as it is stored, if it is a version-control folder itself, which `relative` refuses."""
    if not is_repository_name(pure := PurePath(path)):
        return None
    folder = relative(root, pure.parent)
    return RepoPath((folder and folder + b"/") + os.fsencode(pure.name))


def choose(root: bytes, paths: Iterable[PathLike], among: Iterable[RepoPath] = ()) -> set[RepoPath]:
    """The paths as they are stored, and spelled as in `among`."""
    return spelled_like(root, {relative(root, path) for path in each_path(paths)}, among)


def spelled_like(root: bytes, paths: set[RepoPath], known: Iterable[RepoPath]) -> set[RepoPath]:
    """Each path in all the spellings that `known` has for it, or for a folder of theirs. With none, it stays."""
    aliases = Aliases(root)
    if not any(map(aliases.may_exist_for, paths)):
        return paths
    return {each for path, found in aliases.among(paths, known).items() for each in found or [path]}


def each_path(paths: Iterable[PathLike]) -> Iterable[PathLike]:
    """One path in place of a list would otherwise be read letter by letter."""
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def plain_paths(paths: Iterable[PathLike]) -> set[RepoPath]:
    """For choosing among recorded paths, where nothing on the disk is looked at."""
    return {RepoPath(b"/".join(map(os.fsencode, PurePath(path).parts))) for path in each_path(paths)}


def recorded_path(root: bytes, path: PathLike) -> RepoPath:
    """`path` as a checkpoint would hold it. What is at it on the disk by now makes no difference."""
    pure = PurePath(unanchored(root, path))
    with suppress(UnicodeError):
        if not pure.anchor and ".." not in pure.parts and os.fspath(path):
            return plain_paths([pure]).pop()
    return relative(root, path)  # This refuses it.


def written_through(workspace: Path, paths: Iterable[PathLike]) -> tuple[RepoPath, ...]:
    """What a tool changes in the workspace by writing to these: each name, and what a symlink there leads to."""
    found: dict[RepoPath, None] = {}
    for path in each_path(paths):
        with suppress(ValueError):  # A path outside the workspace, or one that no file can have, changes nothing in it.
            given = workspace / path
            real = real_path(given)
            for each in (real,) if real == given else (real, real_path(given.parent) / given.name):
                found[RepoPath(b"/".join(map(os.fsencode, each.relative_to(workspace).parts)))] = None
    return tuple(found)


def real_folder(path: PathLike) -> Path:
    """A workspace's real path, which is what its store goes by."""
    try:
        return real_path(path)
    except (OSError, ValueError) as error:  # The current folder has been removed, or the name holds a NUL.
        message = _("{folder} is not a folder. Check the path.")
        raise CheckpointError("bad-workspace", message.format(folder=inert(os.fspath(path)))) from error
