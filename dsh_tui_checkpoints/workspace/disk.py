"""Reads what is in the workspace now, trusting no cache."""

import os
import stat
import sys
from collections.abc import Iterator

from dsh_tui_checkpoints.base import descriptors, locks, system
from dsh_tui_checkpoints.base.identities import identity
from dsh_tui_checkpoints.base.spelling import Spellings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import ROOT, VERSION_CONTROL, RepoPath, folder_of
from dsh_tui_checkpoints.store.packs import BLOB, object_id, stream_id
from dsh_tui_checkpoints.store.snapshot import Entry, left_out_entry

CHUNK = 1 << 20
STORED_KINDS = (stat.S_IFREG, stat.S_IFLNK)

# Why a path is left out. These are stored.
IGNORED = b"ignored"
OFF_LIMITS = b"off-limits"
TOO_LARGE = b"too-large"
OVER_LIMIT = b"over-limit"
UNREADABLE = b"unreadable"
PLACEHOLDER = b"placeholder"
SPECIAL = b"special"
FORGOTTEN = b"forgotten"


def note_for_file(reason: bytes, status: os.stat_result) -> bytes:
    """The note for a file that is left out unread. It changes with the file, so that such a change can be named."""
    return b"%b %d %d" % (reason, status.st_size, status.st_mtime_ns)


def is_version_control(folder: AbsolutePath, name: bytes) -> bool:
    """Whether `name` is, or on this file system leads to, a version-control folder."""
    if name in VERSION_CONTROL:
        return True
    usual = b".git" if name.lower() == b"git~1" else name.lower().rstrip(b". ")
    if usual not in VERSION_CONTROL:
        return False
    try:
        return os.path.samestat(os.lstat(folder + name), os.lstat(folder + usual))
    except OSError:
        return False


def stamp(path: AbsolutePath) -> int:
    """Changes whenever the file that `path` leads to does; -1 while there is none."""
    try:
        return hash(identity(os.stat(path)))
    except OSError:
        return -1


def read_small(path: AbsolutePath) -> bytes:
    """The bytes of an ignore file or the like. Anything but a readable file counts as empty."""
    try:
        if os.path.isfile(path):
            return b"".join(chunks(os.path.realpath(path) if os.path.islink(path) else path, sys.maxsize))
    except OSError:
        pass
    return b""


def chunks(path: AbsolutePath, size: int) -> Iterator[bytes]:
    """The first `size` bytes of a file, or as many as it has."""
    descriptor = descriptors.open_to_read(path)
    try:
        while size > 0 and (chunk := os.read(descriptor, min(size, CHUNK))):
            size -= len(chunk)
            yield chunk
    finally:
        descriptors.close(descriptor, path)


def is_open_for_writing(path: AbsolutePath) -> bool:
    """Whether any process, this one included, has a regular file open for writing or writably mapped.

    Linux tells that of the user's own files on a local file system. For other files, and on macOS, the answer is
    whether the file is under a POSIX lock; on Windows, whether it is open at all.
    """
    if sys.platform == "win32":
        return locks.is_shared(os.fsdecode(path))
    try:
        descriptor = descriptors.open_to_read(path)
    except OSError as error:
        return isinstance(error, BlockingIOError)  # A file server holds a write lease on it.
    try:
        return locks.has_writer(descriptor, path)
    finally:
        descriptors.close(descriptor, path)


class Disk:
    """Answers questions about single paths. What it learns of folders is kept, so it serves one operation.

    As in a checkpoint, `Src` is not at `src`, even where the file system would find it there.
    """

    def __init__(self, root: AbsolutePath, *, any_spelling: bool = False) -> None:
        """With `any_spelling`, a path stands for whatever a write to it would hit."""
        self.root = root
        self._any_spelling = any_spelling
        self._spellings = Spellings()
        self._listed_as: dict[RepoPath, RepoPath | None] = {ROOT: ROOT}
        self._folders = {ROOT: True}

    def status(self, path: RepoPath) -> os.stat_result | None:
        """None if there is nothing at `path`, or the way to it leads through a file or a symlink."""
        unknown = []
        folder = path
        while (folder := folder_of(folder)) not in self._folders:
            unknown.append(folder)
        reachable = self._folders[folder]
        for folder in reversed(unknown):
            found = self._lstat(folder) if reachable else None
            reachable = self._folders[folder] = found is not None and stat.S_ISDIR(system.mode_of(found))
        return self._lstat(path) if reachable else None

    def _lstat(self, path: RepoPath) -> os.stat_result | None:
        try:
            status = os.lstat(self.root + path)
        except FileNotFoundError, NotADirectoryError:
            return None
        folder, slash, name = path.rpartition(b"/")
        if self._any_spelling or not name or self._spellings.listed(self.root + folder + slash, name) == name:
            return status
        return None

    def is_folder(self, path: RepoPath) -> bool:
        try:
            status = self.status(path)
        except OSError:
            return False
        return status is not None and stat.S_ISDIR(system.mode_of(status))

    def children(self, path: RepoPath) -> list[RepoPath] | None:
        try:
            return [RepoPath(path + b"/" + name) for name in os.listdir(self.root + path)]
        except OSError:
            return None

    def twin(self, path: RepoPath) -> RepoPath | None:
        """What takes up the place of `path` under another spelling, of its own name or of a folder's above it."""
        if not os.path.lexists(self.root + path):
            return None
        unknown, known = [], path
        while known not in self._listed_as:
            unknown.append(known)
            known = folder_of(known)
        found = self._listed_as[known]
        for each in reversed(unknown):
            if found is not None and self.is_folder(found):
                folder = found and found + b"/"
                found = RepoPath(folder + self._spellings.listed(self.root + folder, each.rpartition(b"/")[2]))
            else:
                found = None
            self._listed_as[each] = found
        return None if found == path else found

    def read(self, path: RepoPath) -> tuple[Entry | None, os.stat_result | None]:
        """What is at `path`, by its content, and its status from before the reading."""
        try:
            status = self.status(path)
            if status is None:
                return None, None
            mode = system.mode_of(status)
            if stat.S_ISDIR(mode):
                return Entry(mode), status
            if stat.S_ISLNK(mode):
                return Entry(mode, object_id(BLOB, os.readlink(self.root + path))), status
            if stat.S_ISREG(mode):
                return Entry(mode, stream_id(status.st_size, chunks(self.root + path, status.st_size + 1))), status
        except OSError:
            return left_out_entry(UNREADABLE), None
        return left_out_entry(PLACEHOLDER if mode == system.PLACEHOLDER else SPECIAL), status
