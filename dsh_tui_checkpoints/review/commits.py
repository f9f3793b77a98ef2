"""Reads files out of the commits of the user's own repository."""

import os
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.snapshot import FOLDER_IN_GIT, parse_tree
from dsh_tui_checkpoints.workspace.project import Project

if TYPE_CHECKING:
    import pygit2


class UnreadableCommitError(Exception):
    """An object is missing, as in a partial clone, or is one that libgit2 cannot read, as with SHA-256."""


class _ProjectObjects:
    """The objects of the user's repository, opened when the first is read."""

    def __init__(self, folder: bytes) -> None:
        self._folder = folder

    @cached_property
    def _database(self) -> pygit2.Odb:
        import pygit2

        return pygit2.Odb(os.fsdecode(self._folder))

    def read(self, id: str) -> bytes:
        from pygit2 import GitError

        try:
            return self._database.read(id)[1]
        except (GitError, KeyError, OSError, ValueError) as error:
            log.info("cannot read %s in %r: %s", id, self._folder, error)
            raise UnreadableCommitError from error

    def tree(self, id: str, commit: str | None) -> dict[bytes, tuple[bytes, str]]:
        """The git mode and the id of each name. `id` is that of a tree, or is `commit`."""
        data = self.read(id)
        if id == commit:  # A commit begins with the id of its tree.
            data = self.read(data.split(maxsplit=2)[1].decode())
        return {name: (mode, oid.hex()) for mode, name, oid in parse_tree(data)}


class Commit:
    """One state of the project's git HEAD. Paths are relative to the workspace."""

    def __init__(self, root: bytes, head: str | None) -> None:
        """`head` is as `Project.head` gives it. A branch with no commit, and None, hold no file."""
        project = Project.around(root)
        _branch, space, digits = (head or "").rpartition(" ")
        is_commit = bool(space) or len(digits) in (40, 64)
        self._id = digits if project and is_commit else None
        self._objects = _ProjectObjects(project.objects_folder if project else b"")
        self._prefix = root[len(project.top) :] if project else b""
        # Caching a method of this class would make a cycle, which keeps the project's packs open.
        self._tree = lru_cache(256)(partial(self._objects.tree, commit=self._id))

    def find(self, path: RepoPath) -> tuple[bytes, str] | None:
        """The git mode and the id of a file."""
        found = (FOLDER_IN_GIT, self._id) if self._id else None
        for name in (self._prefix + path).split(b"/"):
            found = self._tree(found[1]).get(name) if found and found[0] == FOLDER_IN_GIT else None
        return found if found and found[0] != FOLDER_IN_GIT else None

    def content(self, path: RepoPath) -> bytes | None:
        found = self.find(path)
        return self._objects.read(found[1]) if found else None
