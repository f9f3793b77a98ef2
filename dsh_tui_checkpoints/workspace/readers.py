"""The helpers that read, hash and compress files for a large checkpoint. They start quickly, so this imports little."""

import os
import stat
import sys

from dsh_tui_checkpoints.base import identities
from dsh_tui_checkpoints.base.system import READ_FLAGS, AbsolutePath
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import BLOB, object_id, pack_entry

Question = tuple[AbsolutePath, int, int]
"""A file's path, mode and size."""
Answer = tuple[Oid, bytes] | None
"""Its id, and its entry for a pack. None leaves the file to the one who asked."""


def arguments() -> list[str]:
    """Those of a helper's Python. It skips `site`, since whatever that printed would be taken for an answer."""
    code = f"import sys; sys.path = sys.argv[1:]; import {__name__}; {__name__}.serve()"
    return ["-I", "-S", "-c", code, *filter(os.path.isabs, sys.path)]


def _answer(path: AbsolutePath, mode: int, size: int) -> Answer:
    """A helper holds no locks, so unlike the program that started it, it may close any file."""
    if not stat.S_ISREG(mode):
        return None
    try:
        descriptor = os.open(path, READ_FLAGS)
        try:
            data = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return (object_id(BLOB, data), pack_entry(BLOB, data)) if len(data) == size else None


def serve() -> None:
    identities.serve(lambda questions: [_answer(*question) for question in questions])
