"""The stat cache: what the last scan found in each folder, in memory and between runs."""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from dsh_tui_checkpoints.base.files import write_atomically
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.snapshot import EMPTY, Snapshot
from dsh_tui_checkpoints.workspace import disk

CACHE_FILE = "stat-cache"
_LAYOUT = 3  # Raise this when a field below changes its place or its meaning.

UNSURE = 0
"""The stamp of something that must be looked at again. Any other stamp is the hash of its `identity`."""

Prefix = bytes
"""A folder's path in the workspace, to which a name can be appended: empty for the root, else ending in a slash."""


def split(folder: Prefix) -> tuple[Prefix, bytes]:
    """A folder's parent and its own name."""
    parent, slash, name = folder[:-1].rpartition(b"/")
    return parent + slash, name


def lineage(folder: Prefix) -> Iterator[Prefix]:
    """A folder and those above it, up to the root."""
    while folder:
        yield folder
        folder = split(folder)[0]
    yield folder


class File(Struct, array_like=True, gc=False):
    """A file or a symlink as it was last seen. Its `oid` is empty until it has been read."""

    mode: int
    oid: Oid
    stamp: int
    size: int


class Tally(Struct, array_like=True, gc=False):
    """How many files were counted in a folder that the scan did not enter, and what that number depends on."""

    files: int
    complete: bool
    """False if the counting stopped early, because there were too many."""
    rules_key: int
    stamps: dict[AbsolutePath, int]


class Folder(Struct, array_like=True, gc=False):
    """A folder as it was last seen. Each name in it is in exactly one of `files`, `folders` and `left_out`."""

    path: Prefix
    mode: int = 0
    stamp: int = UNSURE
    files: dict[bytes, File] = {}
    folders: set[bytes] = set()
    left_out: dict[bytes, bytes] = {}
    """The note that the snapshot keeps for each name that it leaves out."""
    over_limit: dict[bytes, File] = {}
    """The files in `left_out` for which the workspace's limits leave no room. They have not been read."""
    tally: Tally | None = None
    """The last count of the folder's files, while it is left out whole for those limits."""
    always_checked: set[bytes] = set()
    """Names that every scan looks at, since they can change without an event or have no stamp in `files`."""
    sources: dict[AbsolutePath, int] = {}
    """The files that this folder added to the ignore rules, with their stamps."""
    rules_key: int = -1
    """The checksum of the ignore rules by which the names were judged."""
    asks_index: bool = False
    """Whether the verdict on some name depends on what the project's git index tracks."""
    left_out_as: bytes = b""
    """The reason, if the whole folder is left out for something that can end with no change to its parent."""
    snapshot: Snapshot = EMPTY

    @property
    def is_over_limit(self) -> bool:
        """Whether the whole folder is left out for the workspace's limits, or is new and has yet to be measured."""
        return self.left_out_as == disk.OVER_LIMIT


class Cache(Struct, array_like=True):
    """The saved file. `context` names the settings that it holds for, and `epoch` the store's state at the time."""

    context: str
    epoch: str
    folders: list[Folder]


def _full_context(context: str) -> str:
    return f"{_LAYOUT} {context} {sys.version}"  # Stamps are Python's hashes, which another version may change.


def load(folder: Path, context: str) -> Cache | None:
    """The saved cache, if it is whole and was made under the same `context`."""
    try:
        data = memoryview((folder / CACHE_FILE).read_bytes())
        if zlib.crc32(data[4:]) != int.from_bytes(data[:4]):
            return None
        cache = msgspec.msgpack.decode(data[4:], type=Cache)
    except FileNotFoundError, msgspec.DecodeError:
        return None
    return cache if cache.context == _full_context(context) else None


def save(folder: Path, context: str, epoch: str, folders: list[Folder]) -> None:
    data = bytearray(4)
    msgspec.msgpack.Encoder().encode_into(Cache(_full_context(context), epoch, folders), data, 4)
    data[:4] = zlib.crc32(memoryview(data)[4:]).to_bytes(4)
    write_atomically(folder / CACHE_FILE, data)
