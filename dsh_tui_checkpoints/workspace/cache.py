"""The stat cache: what the last scan found in each folder, in memory and between runs."""

import sys
import zlib
from pathlib import Path

import msgspec

from dsh_tui_checkpoints.base.files import write_atomically
from dsh_tui_checkpoints.store.snapshot import EMPTY, Snapshot

CACHE_FILE = "stat-cache"
UNSURE = 0
"""The stamp of something that must be looked at again."""

File = tuple[int, bytes, int, int]
"""Mode, blob id, stamp and size."""


class Folder(msgspec.Struct, array_like=True, gc=False):
    path: bytes  # empty for the root; otherwise it ends in a slash
    mode: int = 0
    stamp: int = UNSURE
    files: dict[bytes, File] = {}
    folders: set[bytes] = set()
    left_out: dict[bytes, bytes] = {}
    polled: set[bytes] = set()  # names that can change with no event and no trace in `files`
    sources: dict[bytes, int] = {}  # as in `Rules`, like `rules_key`
    rules_key: int = -1
    asks_index: bool = False
    shut: bytes = b""  # why the folder, though seen, is left out
    snapshot: Snapshot = EMPTY


class Cache(msgspec.Struct, array_like=True):
    context: str
    epoch: str
    folders: list[Folder]


def _full_context(context: str) -> str:
    return f"{context} {sys.version}"  # stamps are Python's hashes


def load(folder: Path, context: str) -> Cache | None:
    """The saved cache, if it is whole and was made under the same `context`."""
    try:
        data = memoryview((folder / CACHE_FILE).read_bytes())
        if zlib.crc32(data[4:]) != int.from_bytes(data[:4]):
            return None
        cache = msgspec.msgpack.decode(data[4:], type=Cache)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return cache if cache.context == _full_context(context) else None


def save(folder: Path, context: str, epoch: str, folders: list[Folder]) -> None:
    data = bytearray(4)
    msgspec.msgpack.Encoder().encode_into(Cache(_full_context(context), epoch, folders), data, 4)
    data[:4] = zlib.crc32(memoryview(data)[4:]).to_bytes(4)
    write_atomically(folder / CACHE_FILE, data)
