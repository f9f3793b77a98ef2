"""Paths that a caller names."""

import os
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import PurePath

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.base.types import parents
from dsh_tui_checkpoints.workspace.disk import is_version_control

PathLike = str | os.PathLike[str]


def relative(root: bytes, path: PathLike) -> bytes:
    """`path` as it is stored; empty for the whole workspace. Refuses one that could lead elsewhere."""
    pure, text = PurePath(path), os.fspath(path)
    try:
        names = [os.fsencode(part) for part in pure.parts]
    except UnicodeError:
        names = [b"\0"]
    folders = list(accumulate((name + b"/" for name in names[:-1]), initial=root))
    if pure.anchor or b".." in names or not text or b"\0" in b"".join(names):
        message = _("{path} is not a path inside the workspace. Give one that is relative to it, without “..”.")
    elif any(map(is_version_control, folders, names)):
        message = _("{path} belongs to version control, which checkpoints never touch.")
    elif any(os.path.islink(folder[:-1]) for folder in folders[1:]):
        message = _("{path} leads through a symlink. Name the link itself, or the real path.")
    else:
        return b"/".join(names)
    raise CheckpointError("bad-path", message.format(path=inert(text[:200]) or '""'))


def is_within(path: bytes, chosen: Collection[bytes]) -> bool:
    return path in chosen or b"" in chosen or any(folder in chosen for folder in parents(path))


def choose(root: bytes, paths: Iterable[PathLike]) -> set[bytes]:
    return {relative(root, path) for path in ([paths] if isinstance(paths, str) else paths)}
