"""Reads files out of the commits of the user's own repository."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.snapshot import FOLDER_IN_GIT, parse_tree
from dsh_tui_checkpoints.workspace.project import Project

if TYPE_CHECKING:
    import pygit2

_Tree = dict[bytes, tuple[bytes, str]]
"""The git mode and the id of each name."""


class UnreadableCommitError(Exception):
    """An object is missing, as in a partial clone, or is one that libgit2 cannot read, as with SHA-256."""


class Commit:
    """One state of the project's git HEAD. Paths are relative to the workspace."""

    def __init__(self, root: bytes, head: str | None) -> None:
        """`head` is as `Project.head` gives it. A branch with no commit, and None, hold no file."""
        project = Project.around(root)
        _branch, space, digits = (head or "").rpartition(" ")
        is_commit = bool(space) or len(digits) in (40, 64)
        self._id = digits if project and is_commit else None
        self._objects_folder = project.objects_folder if project else b""
        self._prefix = root[len(project.top) :] if project else b""
        self._trees: dict[str, _Tree] = {}

    @cached_property
    def _objects(self) -> pygit2.Odb:
        import pygit2

        return pygit2.Odb(os.fsdecode(self._objects_folder))

    def _read(self, id: str) -> bytes:
        from pygit2 import GitError

        try:
            return self._objects.read(id)[1]
        except (GitError, KeyError, OSError, ValueError) as error:
            log.info("cannot read %s in %r: %s", id, self._objects_folder, error)
            raise UnreadableCommitError from error

    def _tree(self, id: str) -> _Tree:
        if id not in self._trees:
            data = self._read(id)
            if id == self._id:  # A commit begins with the id of its tree.
                data = self._read(data.split(maxsplit=2)[1].decode())
            self._trees[id] = {name: (mode, oid.hex()) for mode, name, oid in parse_tree(data)}
        return self._trees[id]

    def find(self, path: RepoPath) -> tuple[bytes, str] | None:
        """The git mode and the id of a file."""
        found = (FOLDER_IN_GIT, self._id) if self._id else None
        for name in (self._prefix + path).split(b"/"):
            found = self._tree(found[1]).get(name) if found and found[0] == FOLDER_IN_GIT else None
        return found if found and found[0] != FOLDER_IN_GIT else None

    def content(self, path: RepoPath) -> bytes | None:
        found = self.find(path)
        return self._read(found[1]) if found else None
