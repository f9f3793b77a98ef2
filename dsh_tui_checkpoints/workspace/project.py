"""What the user's own git repository says, read without writing to it."""

import os

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.workspace import disk, git_config
from dsh_tui_checkpoints.workspace.git_index import Index
from dsh_tui_checkpoints.workspace.git_refs import BRANCHES, Refs


def _path_in(file: bytes) -> bytes:
    """The text of a file that names a path. No path holds a NUL, and the system's calls would raise on one."""
    return disk.read_small(file).partition(b"\0")[0].strip()


class Project:
    """A repository whose work tree starts at `top`. Paths of folders are absolute, and end in a slash."""

    def __init__(self, top: bytes) -> None:
        self.top = top
        # In a submodule or a linked worktree, `.git` is a file that names the real folder.
        self.git_folder = os.path.join(top, _path_in(top + b".git").removeprefix(b"gitdir: ") or b".git", b"")
        # A linked worktree has its own HEAD and index, and shares the rest with the main one.
        self._common_folder = os.path.join(self.git_folder, _path_in(self.git_folder + b"commondir"), b"")
        self.index_file = self.git_folder + b"index"
        self.exclude_file = self._common_folder + b"info/exclude"
        self.objects_folder = self._common_folder + b"objects"
        self.config_file = self._common_folder + b"config"
        self.refs = Refs(self.git_folder, self._common_folder)
        self._index: Index | None = None
        self._index_read_as: tuple[int, bool] | None = None

    @classmethod
    def around(cls, folder: bytes) -> Project | None:
        """The repository that `folder` is in."""
        while not os.path.lexists(folder + b".git"):
            if os.path.dirname(folder) == folder:  # Going on from `C:/` to `C:` would lead to the current folder.
                return None
            folder = os.path.join(os.path.dirname(folder[:-1]), b"")
        return cls(folder)

    def config_files(self) -> list[bytes]:
        """The repository's own config files, in the order in which git reads them."""
        per_worktree = self._extension(b"worktreeconfig")
        if per_worktree and per_worktree.is_true:
            return [self.config_file, self.git_folder + b"config.worktree"]
        return [self.config_file]

    def head(self) -> str | None:
        """What is checked out: a branch and ten digits of its commit, or the whole id of a detached commit.

        Rows store this text and plans compare it, so its form must not change.
        """
        name, commit = self.refs.resolve(b"HEAD")
        head = commit if name == b"HEAD" else b"%b %b" % (name.removeprefix(BRANCHES), commit[:10])
        return head.decode(errors="replace").strip() or None

    def tracks(self, path: RepoPath, fold_case: bool = False) -> bool:
        """Whether the index holds `path`, which starts at `top`, or anything below it."""
        wanted = disk.stamp(self.index_file), fold_case
        if self._index is None or wanted != self._index_read_as:
            object_format = self._extension(b"objectformat")
            id_size = 32 if object_format and object_format.value == b"sha256" else 20
            self._index = Index(self.index_file, self.objects_folder, id_size, fold_case)
            self._index_read_as = wanted
        return self._index.holds(path)

    def _extension(self, name: bytes) -> git_config.Variable | None:
        """Git takes `extensions.*` from the repository's config file alone, without following its includes."""
        variables = reversed(git_config.parse(disk.read_small(self.config_file)))
        return next((each for each in variables if each.key == b"extensions." + name and each.subsection is None), None)
