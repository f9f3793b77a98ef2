"""Reads the refs of the user's repository, whether they are loose, packed or in reftables."""

import os
import re

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.workspace import disk, git_reftable
from dsh_tui_checkpoints.workspace.git_binary import FormatError
from dsh_tui_checkpoints.workspace.git_reftable import SYMBOLIC, TABLE_LIST

BRANCHES = b"refs/heads/"

_REFTABLE_HEAD = b"ref: refs/heads/.invalid"  # The format requires this in the file HEAD, to stop older programs.
_PER_WORKTREE = (b"HEAD", b"refs/bisect/", b"refs/rewritten/", b"refs/worktree/")
_ID = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{64}")
_LONGEST_CHAIN = 5  # Git follows no more symbolic refs than this.


class Refs:
    """The refs that one work tree sees: a few of its own in `git_folder`, and the rest in `common_folder`."""

    def __init__(self, git_folder: bytes, common_folder: bytes) -> None:
        self.head_files = git_folder + b"HEAD", git_folder + TABLE_LIST
        """One of these changes whenever another branch is checked out."""
        self._git_folder = git_folder
        self._common_folder = common_folder

    def _in_reftable(self) -> bool:
        return disk.read_small(self._git_folder + b"HEAD").strip() == _REFTABLE_HEAD

    def shared(self) -> dict[bytes, bytes]:
        """The hex id of each ref under `refs/` that is not symbolic."""
        found: dict[bytes, bytes] = {}
        try:
            found = (git_reftable.read_refs if self._in_reftable() else _read_all_files)(self._common_folder)
        except FormatError as error:
            log.warning("cannot read the refs in %r: %s", self._git_folder, error)
        return {name: value for name, value in found.items() if name.startswith(b"refs/") and _ID.fullmatch(value)}

    def stashes(self) -> list[bytes]:
        """The hex ids of the stashes, oldest first. Only the log of `refs/stash` names them all."""
        entries = disk.read_small(self._common_folder + b"logs/refs/stash").splitlines()
        return [fields[1] for entry in entries if len(fields := entry.split()) > 1 and _ID.fullmatch(fields[1])]

    def resolve(self, name: bytes) -> tuple[bytes, bytes]:
        """The ref that `name` leads to, and its hex id.

        The id is empty on a branch with no commit yet. Both are empty if the refs are damaged.
        """
        read = git_reftable.read_ref if self._in_reftable() else _read_loose_or_packed
        try:
            for _step in range(_LONGEST_CHAIN):
                value = read(self._git_folder if name.startswith(_PER_WORKTREE) else self._common_folder, name)
                if not value.startswith(SYMBOLIC):
                    return name, value
                name = value.removeprefix(SYMBOLIC)
        except FormatError as error:
            log.warning("cannot read the refs in %r: %s", self._git_folder, error)
        return b"", b""


def _read_all_files(git_folder: bytes) -> dict[bytes, bytes]:
    """Git packs a ref before it removes the loose file, so reading the loose ones first never misses one."""
    loose = {}
    for folder, _folders, names in os.walk(git_folder + b"refs"):
        for path in (os.path.join(folder, name) for name in names if not name.endswith(b".lock")):
            loose[path[len(git_folder) :].replace(os.fsencode(os.sep), b"/")] = disk.read_small(path).strip()
    lines = (line.partition(b" ") for line in disk.read_small(git_folder + b"packed-refs").splitlines())
    return {name: value for value, _space, name in lines} | {name: value for name, value in loose.items() if value}


def _read_loose_or_packed(git_folder: bytes, name: bytes) -> bytes:
    if loose := disk.read_small(git_folder + name).strip():
        return loose
    before, found, _after = disk.read_small(git_folder + b"packed-refs").partition(b" %b\n" % name)
    return before.rpartition(b"\n")[2] if found else b""
