"""The content of rescued files. It lies beside the git objects and never among them, in one folder for each rescue."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import is_there, remove_tree, tree_size
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.store.packs import FileChangedError, checked, stream_id
from dsh_tui_checkpoints.store.rescue_records import Kept, Rescue

_ARCHIVE = "archive"
_CHUNK = 1 << 20
_SMALL_BYTES = 1 << 20
_SPARE_BYTES, _SPARE_SHARE = 1 << 30, 0.05
DAY_SECONDS = 24 * 3600


def has_room(folder: Path, size: int) -> bool:
    """Whether a copy leaves the disk some air. A small file is always worth trying."""
    if size <= _SMALL_BYTES:
        return True
    total, _used, free = shutil.disk_usage(folder)
    return free - size > min(_SPARE_BYTES, total * _SPARE_SHARE)


def read_range(path: Path | str, offset: int, size: int) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(offset)
        while size > 0 and (chunk := file.read(min(size, _CHUNK))):
            size -= len(chunk)
            yield chunk


class Deposit:
    """The folder of one rescue, while it is being filled. The caller holds the store's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        remove_tree(folder)
        folder.mkdir(0o700, parents=True)
        self._archive = open(folder / _ARCHIVE, "wb")  # noqa: SIM115 (`finish` or `abandon` closes it)
        self._is_empty = True

    def add(self, size: int, chunks: Iterable[bytes]) -> Kept:
        offset = self._archive.tell()

        def copied() -> Iterator[bytes]:
            for chunk in chunks:
                self._archive.write(chunk)
                yield chunk

        oid = stream_id(size, copied())
        if self._archive.tell() != offset + size:
            self._archive.truncate(self._archive.seek(offset))
            raise FileChangedError
        self._is_empty = False
        return Kept(oid, size, offset)

    def add_file(self, path: Path, size: int) -> Kept:
        """Take a file that never changes. A large one is linked, and so takes no more room."""
        if size <= _SMALL_BYTES:
            return self.add(size, read_range(path, 0, size))
        oid = stream_id(size, read_range(path, 0, size))
        with suppress(FileExistsError):
            os.link(path, self.folder / oid.hex())
        self._is_empty = False
        return Kept(oid, size, None)

    def finish(self) -> None:
        """This may be the only copy, so it is on the disk itself before any record names it."""
        if self._is_empty:
            self.abandon()
            return
        self._archive.close()
        system.flush(self.folder / _ARCHIVE, self.folder, self.folder.parent)

    def abandon(self) -> None:
        with suppress(OSError):  # Closing writes the buffer, which fails again on a full disk.
            self._archive.close()
        remove_tree(self.folder)


class Vault:
    """A rescue's content is there for as long as its folder is. Its record stays, and then says what has expired."""

    def __init__(self, store_folder: Path) -> None:
        self.folder = store_folder / "rescued"

    def _folder_of(self, number: int) -> Path:
        return self.folder / str(number)

    def _file(self, rescue: Rescue, name: str) -> str:
        """This is asked for each rescued file, and making a `Path` would take longer than using it."""
        return f"{self.folder}{os.sep}{rescue.number}{os.sep}{name}"

    def deposit(self, number: int) -> Deposit:
        return Deposit(self._folder_of(number))

    def numbers(self) -> list[int]:
        """Of the rescues that have content, oldest first."""
        with store_errors(self.folder), suppress(FileNotFoundError):
            return sorted(int(name) for name in os.listdir(self.folder) if name.isdecimal())
        return []

    def holds(self, rescue: Rescue) -> bool:
        return os.path.exists(self._file(rescue, _ARCHIVE))

    def size(self, number: int | None = None) -> int:
        return tree_size(self.folder if number is None else self._folder_of(number))

    def _place(self, rescue: Rescue, kept: Kept) -> str:
        return self._file(rescue, kept.oid.hex() if kept.offset is None else _ARCHIVE)

    def read(self, rescue: Rescue, kept: Kept) -> Iterator[bytes]:
        """Raises `damaged`, at the latest after the last chunk, unless the bytes are those that were rescued."""
        try:
            yield from checked(kept.oid, kept.size, read_range(self._place(rescue, kept), kept.offset or 0, kept.size))
        except (FileNotFoundError, FileChangedError) as error:
            message = _("A rescued file has expired or is damaged. `dsh-checkpoints rescue` shows what is kept.")
            raise CheckpointError("damaged", message) from error

    def erase(self, rescue: Rescue, contents: Iterable[Kept]) -> None:
        """Overwrite some files' bytes, and leave the others where their records say that they are."""
        archive = self._folder_of(rescue.number) / _ARCHIVE
        with suppress(FileNotFoundError):
            made = archive.stat()
            with open(archive, "r+b") as file:
                for kept in contents:
                    if kept.offset is None:
                        system.unlink(self._place(rescue, kept))
                        continue
                    file.seek(kept.offset)
                    file.writelines(bytes(min(_CHUNK, kept.size - done)) for done in range(0, kept.size, _CHUNK))
            os.utime(archive, ns=(made.st_atime_ns, made.st_mtime_ns))  # Its age is what it expires by.
            system.flush(archive)

    def remove(self, number: int) -> None:
        system.unlink(self._folder_of(number) / _ARCHIVE)  # From here on it counts as gone.
        remove_tree(self._folder_of(number))

    def expire(self, days: float) -> None:
        """Remove what is older than that. This needs neither the lock nor the catalog, so any store can be swept."""
        for number in self.numbers():
            folder = self._folder_of(number)
            with store_errors(self.folder), suppress(FileNotFoundError):
                dated = folder / _ARCHIVE if is_there(folder / _ARCHIVE) else folder
                if time.time() - dated.stat().st_mtime > days * DAY_SECONDS:
                    self.remove(number)
