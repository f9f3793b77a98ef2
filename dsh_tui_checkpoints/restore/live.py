"""Finds the files that a running program is writing. Replacing one would lose all that the program writes next."""

import time
from collections.abc import Iterable

from dsh_tui_checkpoints.base.system import RETRY_PAUSES
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.times import last_change

QUIET_SECONDS = 1.5
"""A file that has not changed for this long is not being written."""
_POLL_SECONDS = 0.01
_COARSE_TICK_SECONDS = 2  # A disk that keeps only whole seconds, such as a FAT one, may round down by this much.
_LOG_ENDINGS = (b".log", b".out", b".jsonl", b".ndjson")


def is_named_like_a_log(path: RepoPath) -> bool:
    return path.lower().endswith(_LOG_ENDINGS)


class LiveFiles:
    """Remembers the files that it has seen changing, so that a panel does not wait for them at every plan."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._changing: set[RepoPath] = set()

    def held_open(self, paths: Iterable[RepoPath]) -> set[RepoPath]:
        """Windows does not tell a reader from a writer, so there a file must stay open for a moment to count."""

        def among(suspects: Iterable[RepoPath]) -> set[RepoPath]:
            return {path for path in suspects if disk.is_open_for_writing(self._root + path)}

        held = among(paths)
        for pause in RETRY_PAUSES:
            if held:
                time.sleep(pause)
                held = among(held)
        return held

    def still_changing(self, paths: Iterable[RepoPath]) -> set[RepoPath]:
        """Those that change again soon after their last change. This waits, so ask only where there is cause."""
        began, found = time.monotonic(), set()
        watched: dict[RepoPath, tuple[int, float]] = {}
        for path in paths:
            stamp = disk.stamp(self._root + path)
            changed = last_change(self._root, path)
            changed += _COARSE_TICK_SECONDS if changed.is_integer() else 0
            patience = min(changed + QUIET_SECONDS - time.time(), QUIET_SECONDS)
            if patience <= 0:
                self._changing.discard(path)
            elif path in self._changing:
                found.add(path)
            else:
                watched[path] = stamp, began + patience
        while watched:
            time.sleep(_POLL_SECONDS)
            for path, (stamp, deadline) in list(watched.items()):
                if disk.stamp(self._root + path) != stamp:
                    found.add(path)
                if path in found or time.monotonic() > deadline:
                    del watched[path]
        self._changing |= found
        return found
