"""Reads the refs of the user's repository, whether they are loose, packed or in reftables."""

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.workspace import disk, git_reftable
from dsh_tui_checkpoints.workspace.git_binary import FormatError
from dsh_tui_checkpoints.workspace.git_reftable import SYMBOLIC, TABLE_LIST

BRANCHES = b"refs/heads/"

_REFTABLE_HEAD = b"ref: refs/heads/.invalid"  # The format requires this in the file HEAD, to stop older programs.
_PER_WORKTREE = (b"HEAD", b"refs/bisect/", b"refs/rewritten/", b"refs/worktree/")
_LONGEST_CHAIN = 5  # Git follows no more symbolic refs than this.


class Refs:
    """The refs that one work tree sees: a few of its own in `git_folder`, and the rest in `common_folder`."""

    def __init__(self, git_folder: bytes, common_folder: bytes) -> None:
        self.head_files = git_folder + b"HEAD", git_folder + TABLE_LIST
        """One of these changes whenever another branch is checked out."""
        self._git_folder = git_folder
        self._common_folder = common_folder

    def resolve(self, name: bytes) -> tuple[bytes, bytes]:
        """The ref that `name` leads to, and its hex id.

        The id is empty on a branch with no commit yet. Both are empty if the refs are damaged.
        """
        in_reftable = disk.read_small(self._git_folder + b"HEAD").strip() == _REFTABLE_HEAD
        read = git_reftable.read_ref if in_reftable else _read_loose_or_packed
        try:
            for _step in range(_LONGEST_CHAIN):
                value = read(self._git_folder if name.startswith(_PER_WORKTREE) else self._common_folder, name)
                if not value.startswith(SYMBOLIC):
                    return name, value
                name = value.removeprefix(SYMBOLIC)
        except FormatError as error:
            log.warning("cannot read the refs in %r: %s", self._git_folder, error)
        return b"", b""


def _read_loose_or_packed(git_folder: bytes, name: bytes) -> bytes:
    if loose := disk.read_small(git_folder + name).strip():
        return loose
    before, found, _after = disk.read_small(git_folder + b"packed-refs").partition(b" %b\n" % name)
    return before.rpartition(b"\n")[2] if found else b""
