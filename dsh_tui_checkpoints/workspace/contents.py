"""Reads changed files into the store."""

import os
import stat
from collections.abc import Callable, Iterator

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.packs import BLOB, FileChangedError
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import Folder

Progress = Callable[[int, int], None]
"""Called with the number of files read so far, and the number to read."""


class UnreadableError(Exception):
    """A workspace file could not be read. A plain OSError would be taken for a failure of the store."""


def _stream(path: AbsolutePath, size: int) -> Iterator[bytes]:
    try:
        for chunk in disk.chunks(path, size):
            size -= len(chunk)
            yield chunk
    except OSError as error:
        raise UnreadableError from error
    if size:
        raise FileChangedError


def _whole(path: AbsolutePath, mode: int, size: int | None, limit: int) -> bytes:
    """A file's content: in one read if it still has the expected size, and to its end otherwise."""
    try:
        if stat.S_ISLNK(mode):
            return os.readlink(path)
        if size is not None:
            descriptor = descriptors.open_to_read(path)
            try:
                data = os.read(descriptor, size + 1)
            finally:
                descriptors.close(descriptor, path)
            if len(data) == size:
                return data
        data = b"".join(disk.chunks(path, limit + 1))
    except OSError as error:
        raise UnreadableError from error
    if len(data) > limit:
        raise UnreadableError
    return data


def _store(sink: Sink, path: AbsolutePath, mode: int, size: int, limit: int) -> Oid:
    if size <= disk.CHUNK:
        return sink.put(BLOB, _whole(path, mode, size, limit))
    try:
        return sink.put_stream(size, lambda: _stream(path, size))
    except FileChangedError:
        return sink.put(BLOB, _whole(path, mode, None, limit))


def read_files(
    root: AbsolutePath, work: list[tuple[Folder, list[bytes]]], sink: Sink, settings: Settings, progress: Progress
) -> list[tuple[Folder, bytes, BaseException | None]]:
    """Fill in the blob id of each named file. Returns those that could not be read, with the cause."""
    failures = []
    done, total = 0, sum(len(names) for _folder, names in work)
    for folder, names in work:
        here = root + folder.path
        for name in names:
            file = folder.files[name]
            try:
                file.oid = _store(sink, here + name, file.mode, file.size, settings.max_file_bytes)
            except UnreadableError as error:
                failures.append((folder, name, error.__cause__))
            done += 1
            if not done % 128 or done == total or file.size > disk.CHUNK:
                progress(done, total)
    return failures
