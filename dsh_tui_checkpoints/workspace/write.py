"""The only code that changes the user's files."""

import errno
import os
import stat
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.base.identities import identity
from dsh_tui_checkpoints.base.types import Oid, RepoPath, SkipReason, folder_of
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk

_OWNER_ALL = 0o700
_REFUSALS = (errno.EBUSY, errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL)  # The last three are for a name.

Statuses = dict[RepoPath, os.stat_result | None]
"""Each path as it was found when it was last read."""


class _ChangedError(Exception):
    """The path is no longer as it was when it was read."""


def _temporary(root: bytes, path: RepoPath, token: str) -> bytes:
    return b"%b%b.dsh-checkpoints-%b.tmp" % (root, path[: path.rfind(b"/") + 1], token.encode())


def remove_temporaries(root: bytes, writes: Iterable[Difference], token: str) -> None:
    """Clear up after a writer that was killed."""
    disk = Disk(root)
    for temporary in {_temporary(b"", write.path, token) for write in writes}:
        with suppress(OSError):
            if disk.is_folder(RepoPath(temporary)):
                remove_tree(Path(os.fsdecode(root + temporary)))
            elif disk.status(RepoPath(temporary)):
                system.unlink(root + temporary)


def _folders_to_respell(root: bytes, writes: Sequence[Difference]) -> dict[RepoPath, RepoPath]:
    """The new folders that are there under another spelling which the writes remove, each with that spelling."""
    removed = {path for path, old, new in writes if is_folder(old) and new is None}
    disk, twins = Disk(root), {}
    for path, old, new in writes if removed else ():
        twin = disk.twin(path) if old is None and is_folder(new) else None
        if twin and (twin in removed or (folder_of(path) in twins and disk.is_folder(twin))):
            twins[path] = twin
    return twins


class Writer:
    """Carries out writes whose `old` sides were just read, and found with the statuses in `seen`.

    Each path is compared with its status once more just before it is replaced. No system call does both at once, so
    a write by another program in the microseconds between them would be lost.
    """

    def __init__(
        self,
        root: bytes,
        token: str,
        seen: Statuses,
        content: Callable[[Oid], Iterable[bytes]],
        whole_folders: Mapping[RepoPath, list[Difference]] = {},
    ) -> None:
        """Each of `whole_folders` is built beside its place, from the given writes, and appears there complete."""
        self._whole_folders = whole_folders
        self.skipped: dict[RepoPath, SkipReason] = {}
        self._root = root
        self._token = token
        self._seen = dict(seen)
        self._content = content
        self._unlinked: set[int] = set()
        self._disk = Disk(root, any_spelling=True)
        self._twins: dict[RepoPath, RepoPath] = {}

    def run(
        self,
        writes: Sequence[Difference],
        last: Container[RepoPath] = (),
        is_unignored: Callable[[RepoPath], bool] = lambda _path: False,
    ) -> None:
        """Removals come first, so that a name can change its kind or only its case.

        The files in `last` wait for all the others, and each is skipped if it `is_unignored` by then.
        """
        self._twins = _folders_to_respell(self._root, writes)
        for write in writes:
            if write.old and is_folder(write.old) and write.old.mode & _OWNER_ALL != _OWNER_ALL:
                self._attempt(self._set_mode, write.path, Entry(write.old.mode | _OWNER_ALL))
        for path, old, new in reversed(writes):
            if old and (new is None or is_folder(old) != is_folder(new)):
                self._attempt(self._remove, path, old)
        self._disk = Disk(self._root, any_spelling=True)
        for path, old, new in sorted(writes, key=lambda write: write.path in last):
            if path in last and is_unignored(path):
                self.skipped.setdefault(path, "unignored")
            if new and path not in self.skipped and not (is_folder(old) and is_folder(new)):
                self._attempt(self._make_folder if is_folder(new) else self._replace, path, new)
        for path, old, new in reversed(writes):
            final = old if path in self.skipped else new
            if final and is_folder(final):
                self._attempt(self._set_mode, path, final)

    def _attempt(self, step: Callable[[RepoPath, Entry], None], path: RepoPath, entry: Entry) -> None:
        try:
            step(path, entry)
        except _ChangedError, FileExistsError, FileNotFoundError:
            self.skipped.setdefault(path, "changed")
        except OSError as error:
            if error.errno == errno.ENOTEMPTY:
                self.skipped.setdefault(path, "blocked")
            elif system.lacks_right(error) or error.errno in _REFUSALS:
                self.skipped.setdefault(path, "denied")
            else:
                raise

    def _confirm(self, path: RepoPath) -> None:
        was, now = self._seen[path], self._disk.status(path)
        # Replacing one name of a hard-linked file moves the change time of the others.
        start = 1 if was and was.st_ino in self._unlinked else 0
        if (was and identity(was)[start:]) != (now and identity(now)[start:]):
            raise _ChangedError
        if was and was.st_nlink > 1:
            self._unlinked.add(was.st_ino)

    def _confirm_parent(self, path: RepoPath) -> None:
        folder = folder_of(path)
        if folder and not self._disk.is_folder(folder):
            raise _ChangedError

    def _remove(self, path: RepoPath, old: Entry) -> None:
        if blob_of(old):
            system.unlink(self._root + path, lambda: self._confirm(path))
        else:
            self._confirm_parent(path)
            system.patiently(lambda: os.rmdir(self._root + path))
        self._seen[path] = None

    def _make_folder(self, path: RepoPath, new: Entry) -> None:
        self._confirm_parent(path)
        if path in self._whole_folders:
            self._make_whole_folder(path, new)
        elif (twin := self._twins.get(path)) and self._disk.is_folder(twin):
            # It could not be removed, since something stays in it, such as ignored files. Those go along.
            system.patiently(lambda: os.rename(self._root + twin, self._root + path))
            self.skipped.pop(twin, None)
        else:
            os.mkdir(self._root + path, _OWNER_ALL)

    def _make_whole_folder(self, path: RepoPath, new: Entry) -> None:
        temporary, writes = _temporary(self._root, path, self._token), self._whole_folders[path]
        os.mkdir(temporary, _OWNER_ALL)
        try:
            inner = Writer(temporary + b"/", self._token, dict.fromkeys(write.path for write in writes), self._content)
            inner.run(writes)
            if inner.skipped or os.path.lexists(self._root + path):
                raise _ChangedError
            os.chmod(temporary, stat.S_IMODE(new.mode) | _OWNER_ALL)  # Once it is in place, no later plan touches it.
            system.patiently(lambda: os.rename(temporary, self._root + path))
        except BaseException:
            with suppress(OSError):
                remove_tree(Path(os.fsdecode(temporary)))
            raise

    def _set_mode(self, path: RepoPath, entry: Entry) -> None:
        if not self._disk.is_folder(path):
            raise _ChangedError
        os.chmod(self._root + path, stat.S_IMODE(entry.mode))

    def _replace(self, path: RepoPath, new: Entry) -> None:
        self._confirm_parent(path)
        temporary = _temporary(self._root, path, self._token)
        try:
            if stat.S_ISLNK(new.mode):
                os.symlink(b"".join(self._content(new.oid)), temporary)
            else:
                with open(os.open(temporary, system.WRITE_FLAGS | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.writelines(self._content(new.oid))
                    if was := self._seen[path]:
                        system.keep_owner(file.fileno(), was)
                os.chmod(temporary, stat.S_IMODE(new.mode))
            system.replace(temporary, self._root + path, lambda: self._confirm(path))
        except BaseException:
            with suppress(OSError):
                system.unlink(temporary)
            raise
