"""Reads the paths in the user's git index, as gitformat-index(5) describes it.

libgit2 1.9 refuses a split, a sparse and a SHA-256 index.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.types import RepoPath, parents
from dsh_tui_checkpoints.store.snapshot import parse_tree
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.git_binary import Cursor, FormatError

_STAT_SIZE = 40  # An entry starts with these bytes of file status. Its object id, flags and path follow.
_HAS_MORE_FLAGS = 0x40
_SLASH = ord("/")
_SPLIT, _SPARSE = b"link", b"sdir"


class _IndexFile(NamedTuple):
    """What one index file holds."""

    paths: list[bytes]
    sparse_folders: dict[bytes, bytes]
    """The id of the tree of each folder that a sparse index holds as a single entry."""
    link: bytes
    """The extension that ties a split index to its shared part, or nothing."""


def _parse(data: bytes, id_size: int) -> _IndexFile:
    """Like git, this checks the structure and not the checksum, which `index.skipHash` leaves as zeros."""
    cursor = Cursor(data)
    magic, version, count = cursor.take(4), cursor.number(4), cursor.number(4)
    if magic != b"DIRC" or version not in (2, 3, 4):
        raise FormatError("not an index of a known version")
    try:
        paths, sparse_folders = _read_entries(cursor, count, id_size, compressed=version == 4)
    except (IndexError, ValueError) as error:
        raise FormatError("the entries are cut short") from error
    link = b""
    while cursor.position != len(data) - id_size:
        name, extension = cursor.take(4), cursor.take(cursor.number(4))
        if name == _SPLIT:
            link = extension
        elif name != _SPARSE and not name[:1].isupper():  # Only those that start with a capital may be skipped.
            raise FormatError(f"the extension {name!r} is not known")
    return _IndexFile(paths, sparse_folders, link)


def _read_entries(cursor: Cursor, count: int, id_size: int, compressed: bool) -> tuple[list[bytes], dict[bytes, bytes]]:
    """The paths and the sparse folders. This loop is nearly all the work, so it reads `cursor.data` directly."""
    data, entry, flags = cursor.data, cursor.position, _STAT_SIZE + id_size
    paths, sparse_folders, path = [], {}, b""
    for _number in range(count):
        start = entry + flags + (4 if data[entry + flags] & _HAS_MORE_FLAGS else 2)
        if compressed:  # The path is stored as how much to drop from the previous one, and what to append.
            if (dropped := data[start]) < 0x80:
                start += 1
            else:
                cursor.position = start
                dropped, start = cursor.varint(), cursor.position
            end = data.index(0, start)
            path = path[: len(path) - dropped] + data[start:end]
            following = end + 1
        else:
            end = data.index(0, start)
            path = data[start:end]
            following = end + 8 - (end - entry) % 8
        if path and path[-1] == _SLASH:
            sparse_folders[path[:-1]] = data[entry + _STAT_SIZE : entry + flags]
        paths.append(path)
        entry = following
    cursor.position = entry
    return paths, sparse_folders


def _set_bits(cursor: Cursor, limit: int) -> Iterator[int]:
    """The positions of the ones in an EWAH bitmap. A damaged one could claim billions, so runs stop at `limit`."""
    cursor.take(4)  # The number of bits.
    words = Cursor(cursor.take(8 * cursor.number(4)))
    position = 0
    while words.position < len(words.data):
        marker = words.number(8)
        repeated_bit, repeated_words, literal_words = marker & 1, (marker >> 1) & 0xFFFFFFFF, marker >> 33
        if repeated_bit:
            yield from range(position, min(position + 64 * repeated_words, limit))
        position += 64 * repeated_words
        for _number in range(literal_words):
            word = words.number(8)
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64


def _shared_paths(file: bytes, link: bytes, id_size: int) -> list[bytes]:
    """The paths that a split index keeps from its shared part. An entry that it replaces keeps its path."""
    cursor = Cursor(link)
    shared_id = cursor.take(id_size)
    if not any(shared_id):
        return []
    shared_file = os.path.join(os.path.dirname(file), b"sharedindex." + shared_id.hex().encode())
    paths = _parse(disk.read_small(shared_file), id_size).paths
    deleted = set(_set_bits(cursor, len(paths)))
    return [path for number, path in enumerate(paths) if number not in deleted]


class Index:
    """The paths that an index held when it was read. A missing or damaged index holds none."""

    def __init__(self, file: bytes, objects_folder: bytes, id_size: int, fold_case: bool) -> None:
        self._objects_folder = objects_folder
        self._fold_case = fold_case
        self._paths: list[bytes] = []
        self._sparse_folders: dict[bytes, bytes] = {}
        if data := disk.read_small(file):
            try:
                paths, sparse_folders, link = _parse(data, id_size)
                paths += _shared_paths(file, link, id_size) if link else []
            except FormatError as error:
                log.warning("cannot read %r, so ignored files count as untracked: %s", file, error)
            else:
                self._paths = sorted(map(bytes.lower, paths) if fold_case else paths)
                self._sparse_folders = {self._folded(folder): tree for folder, tree in sparse_folders.items()}

    def holds(self, path: RepoPath) -> bool:
        """Whether the index holds `path`, or anything below it."""
        path = RepoPath(self._folded(path))
        if self._first_from(path) == path or self._first_from(path + b"/").startswith(path + b"/"):
            return True
        for folder in parents(path) if self._sparse_folders else ():
            if tree := self._sparse_folders.get(folder):
                return self._tree_holds(tree, path[len(folder) + 1 :])
        return False

    def _folded(self, path: bytes) -> bytes:
        return path.lower() if self._fold_case else path

    def _first_from(self, path: bytes) -> bytes:
        """The first path that does not sort before `path`, or nothing."""
        place = bisect_left(self._paths, path)
        return self._paths[place] if place < len(self._paths) else b""

    def _tree_holds(self, tree: bytes, path: bytes) -> bool:
        """Look inside a sparse folder. Git keeps those off the disk, so this is asked only if someone put one back.

        libgit2 cannot read SHA-256 objects. There the answer is no, until git expands the folder in its index.
        """
        import pygit2

        try:
            objects = pygit2.Odb(os.fsdecode(self._objects_folder))
            for name in path.split(b"/"):
                kind, data = objects.read(tree.hex())
                entries = parse_tree(data) if kind == pygit2.enums.ObjectType.TREE else ()
                tree = next((oid for _mode, entry, oid in entries if self._folded(entry) == name), b"")
                if not tree:
                    return False
        except (pygit2.GitError, KeyError, OSError, ValueError) as error:
            log.warning("cannot read a tree in %r, so %r counts as untracked: %s", self._objects_folder, path, error)
            return False
        return True
