"""The list of the paths that `forget` has removed, which stay out of the store."""

import re
from collections.abc import Iterable

from dsh_tui_checkpoints.base.spelling import Aliases, loosely
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import RepoPath

_LINE_BREAKS = bytes.maketrans(b"\n\r", b"??")


def _line(path: RepoPath) -> bytes:
    """A line of gitignore syntax that matches just this path. That syntax has only a wildcard for a line break."""
    return b"/%b" % re.sub(rb"[][*?\\ ]", rb"\\\g<0>", path).translate(_LINE_BREAKS)


def _without_line_breaks(path: bytes) -> RepoPath:
    return RepoPath(path.translate(_LINE_BREAKS))


class Forgotten:
    """The list in `data`, for the workspace at `root`. It has a path under each spelling that the disk takes for it."""

    def __init__(self, root: AbsolutePath, data: bytes) -> None:
        self._root = root
        self._lines = data.splitlines()
        self._alike: dict[str, list[bytes]] = {}
        for line in self._lines:
            self._alike.setdefault(loosely(self._path_in(line)), []).append(line)

    @staticmethod
    def _path_in(line: bytes) -> RepoPath:
        return RepoPath(re.sub(rb"\\(.)", rb"\1", line.removeprefix(b"/")))

    def __contains__(self, path: RepoPath) -> bool:
        if not (lines := self._alike.get(loosely(plain := _without_line_breaks(path)))):
            return False
        # This object lasts as long as the rules do, so it keeps none of the disk's answers.
        return _line(path) in lines or any(
            (listed := self._path_in(line)) != plain and Aliases(self._root).are_one(plain, listed) for line in lines
        )

    def has(self, folder: AbsolutePath, name: bytes) -> bool:
        return bool(self._lines) and RepoPath(folder[len(self._root) :] + name) in self

    def data_with(self, paths: Iterable[RepoPath]) -> bytes:
        """The content of the file, with these paths added."""
        return b"\n".join([*dict.fromkeys([*self._lines, *map(_line, paths)]), b""])
