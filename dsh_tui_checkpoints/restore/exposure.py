"""Tells whether a rescued file that is put back would reach the next checkpoint, for lack of an ignore rule."""

import os
from collections.abc import Collection
from contextlib import suppress

from dsh_tui_checkpoints.base.types import RepoPath, folder_of
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.rescue_records import Kept
from dsh_tui_checkpoints.workspace.rules import RULE_NAMES, Rules


def is_rule_file(path: RepoPath) -> bool:
    return path.rpartition(b"/")[2] in RULE_NAMES


def folders_with_new_rules(written: Collection[RepoPath]) -> set[RepoPath]:
    return {folder_of(path) for path in written if is_rule_file(path)}


def needs_a_rule(tracker: Tracker, path: RepoPath, content: Kept) -> bool:
    """Whether only an ignore rule keeps this content out of the checkpoints. An ignore file may be its own rule."""
    fits = 0 < content.size <= tracker.settings.max_file_bytes
    return fits and content.oid not in tracker.store.objects and not is_rule_file(path)


class PresentRules:
    """Judges paths that need not exist, by the ignore files that are on the disk when it is first asked."""

    def __init__(self, tracker: Tracker) -> None:
        self._root = tracker.root
        self._forgotten = os.fsencode(tracker.store.folder / repository.FORGOTTEN_FILE)
        self._known: dict[RepoPath, Rules | None] = {}

    def would_capture(self, path: RepoPath, *, is_folder: bool = False) -> bool:
        rules = self._inside(folder_of(path))
        return rules is not None and rules.judge(path.rpartition(b"/")[2], is_folder)[0] is None

    def _inside(self, folder: RepoPath) -> Rules | None:
        """None for a folder that is left out whole."""
        if folder not in self._known:
            self._known[folder] = (
                self._read(folder) if not folder or self.would_capture(folder, is_folder=True) else None
            )
        return self._known[folder]

    def _read(self, folder: RepoPath) -> Rules | None:
        above = self._inside(folder_of(folder)) if folder else Rules(self._root, (), self._forgotten)
        place, names = self._root + (folder and folder + b"/"), []
        with suppress(OSError):
            names = os.listdir(place)
        return above and above.inside(place, set(names))
