"""Reads changed files into the store, on several processors if there are many."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.helpers import Helpers, taking, with_help
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.objects import Objects, Sink
from dsh_tui_checkpoints.store.packs import BLOB, FileChangedError
from dsh_tui_checkpoints.workspace import disk, readers
from dsh_tui_checkpoints.workspace.cache import File, Folder
from dsh_tui_checkpoints.workspace.readers import Answer, Question

Progress = Callable[[int, int], None]
"""Called with the number of files read so far, and the number to read."""
Unread = tuple[Folder, bytes, File]
"""A file with its folder and name."""

_FILES_IN_BATCH = 100
_BYTES_IN_BATCH = 1 << 20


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


def _batches(files: list[Unread]) -> Iterator[list[Unread]]:
    batch, size = [], 0
    for each in files:
        batch.append(each)
        size += each[2].size
        if len(batch) >= _FILES_IN_BATCH or size >= _BYTES_IN_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Reading:
    """Fills in the blob ids of some files. Only the caller's thread touches the sink."""

    def __init__(self, root: AbsolutePath, files: list[Unread], sink: Sink, limit: int, progress: Progress) -> None:
        """A file that has grown past `limit` bytes counts as unreadable."""
        self._root = root
        self._sink = sink
        self._limit = limit
        self._progress = progress
        self._done, self._total = 0, len(files)
        self._large = [each for each in files if each[2].size > disk.CHUNK]
        self._waiting = deque(_batches([each for each in files if each[2].size <= disk.CHUNK]))
        self._answered: deque[tuple[list[Unread], list[Answer] | None]] = deque()
        self._failures: list[tuple[Folder, bytes, BaseException | None]] = []

    def run(self) -> list[tuple[Folder, bytes, BaseException | None]]:
        """Returns the files that could not be read, with the cause."""
        helpers: Helpers[Question, Answer] = Helpers(readers.arguments())
        with closing(helpers):
            # What is only looked at is not compressed, so helpers would spare it little.
            enlisted = helpers.enlist(len(self._waiting)) if isinstance(self._sink, Objects) else []
            with_help(self._work, [partial(self._delegate, ask) for ask in enlisted])
        self._take_answers()
        for each in self._large:  # These come last, or the helpers' answers would pile up behind one.
            self._read([each])
        return self._failures

    def _work(self) -> None:
        try:
            for batch in taking(self._waiting):
                self._read(batch)
                self._take_answers()
        finally:
            self._waiting.clear()  # After a failure, this stops the helpers too.

    def _delegate(self, ask: Callable[[list[Question]], list[Answer] | None]) -> None:
        for batch in taking(self._waiting):
            answers = ask([(self._root + folder.path + name, file.mode, file.size) for folder, name, file in batch])
            self._answered.append((batch, answers))
            if answers is None:
                return

    def _take_answers(self) -> None:
        for batch, answers in taking(self._answered):
            self._read(batch, answers)

    def _read(self, batch: list[Unread], answers: list[Answer] | None = None) -> None:
        """A file that no helper has answered for is read here, which also finds the cause of a failure."""
        sink = self._sink
        for (folder, name, file), answer in zip(batch, answers or [None] * len(batch), strict=True):
            try:
                if answer and isinstance(sink, Objects):
                    sink.put_entry(*answer)
                    file.oid = answer[0]
                else:
                    file.oid = _store(sink, self._root + folder.path + name, file.mode, file.size, self._limit)
            except UnreadableError as error:
                self._failures.append((folder, name, error.__cause__))
        self._done += len(batch)
        self._progress(self._done, self._total)
