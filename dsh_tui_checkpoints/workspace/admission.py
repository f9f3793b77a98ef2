"""Keeps a scan within the workspace's limits, by holding back the folders and files that `limits.py` chooses."""

import os
from collections.abc import Callable

from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.store.snapshot import EMPTY, NO_OID
from dsh_tui_checkpoints.workspace import disk, limits
from dsh_tui_checkpoints.workspace.arrivals import NewestRow, Survey
from dsh_tui_checkpoints.workspace.bulk import Gauge
from dsh_tui_checkpoints.workspace.cache import File, Folder, Prefix, lineage
from dsh_tui_checkpoints.workspace.image import Image
from dsh_tui_checkpoints.workspace.limits import Bulk
from dsh_tui_checkpoints.workspace.rules import Rules


class Admission:
    """Holds back what the limits leave no room for, and lets it in again once it fits."""

    def __init__(
        self,
        root: AbsolutePath,
        settings: Settings,
        image: Image,
        newest: NewestRow,
        rules_in: Callable[[Prefix], Rules],
    ) -> None:
        self._root = root
        self._max_file_bytes = settings.max_file_bytes
        self._limit = Bulk.allowed(settings)
        self._image = image
        self._newest = newest
        self._rules_in = rules_in
        self._held_back = set(image.folders)
        """At least the paths of `_held_back_folders`."""

    @property
    def has_work(self) -> bool:
        """Whether `apply_limits` has anything to decide."""
        return bool(self._held_back) or not self._is_within_limits()

    def let_in_recorded(self) -> None:
        """Another process, with higher limits, may have recorded a folder that is held back here."""
        for folder in self._held_back_folders():
            if folder.is_over_limit and not self._newest.lacks(folder.path):
                self._let_in_folder(folder)

    def refuse_if_too_large(self) -> None:
        """With no checkpoint to tell the workspace from what flooded it, all that can be done is to stop early."""
        if not self._is_within_limits() and self._newest.snapshot is None:
            # While folders wait in the queue, their files may be counted at both ends of a move.
            slack = 2 if self._image.queue and self._image.folders[b""].snapshot != EMPTY else 1
            limits.refuse_if_over(self._root, Bulk(self._image.file_count, self._image.byte_count), self._limit, slack)

    def _is_within_limits(self) -> bool:
        return self._image.file_count <= self._limit.files and self._image.byte_count <= self._limit.size

    def _held_back_folders(self) -> list[Folder]:
        """Those that are left out for the limits or have yet to be measured, and those with `over_limit` files."""
        found = filter(None, map(self._image.folders.get, self._held_back))
        folders = [folder for folder in found if folder.over_limit or folder.is_over_limit]
        self._held_back = {folder.path for folder in folders}
        return folders

    def apply_limits(self) -> None:
        """Let in what there is room for, and leave out what pushed the workspace past a limit."""
        gauge = Gauge(self._root, self._max_file_bytes, self._rules_in)
        held, held_back = Bulk(self._image.file_count, self._image.byte_count), self._held_back_folders()
        if limits.all_fits(held, self._limit, gauge, held_back) or self._newest.snapshot is None:
            for folder in held_back:
                self._let_in_folder(folder)
        else:
            unsettled = (*self._image.outdated, *self._image.unread, *self._held_back)
            survey = Survey(self._image.folders, self._newest, unsettled, held, limits.small_growth(self._limit))
            let_in, left_out = limits.Choice(survey, self._newest, self._limit, gauge).make()
            new_folders = {each.folder.path for each in let_in if each.folder}
            for folder in held_back:
                if not new_folders.isdisjoint(lineage(folder.path)):
                    self._let_in_folder(folder)
            for each in let_in:
                if each.name in each.parent.over_limit:
                    self._let_in_file(each.parent, each.name)
            for each in left_out:
                if each.folder:
                    self.hold_back_folder(each.folder)
                elif each.name in each.parent.files:
                    self._hold_back_file(each.parent, each.name)
        self._image.unsaved |= gauge.has_new_tallies

    def hold_back_folder(self, folder: Folder) -> None:
        self._image.unsaved |= not folder.is_over_limit
        self._image.leave_out_whole(folder, disk.OVER_LIMIT)
        self._image.suspects.forget_folder(folder)  # The events of a flood would only overflow the queue.
        self._held_back.add(folder.path)

    def _hold_back_file(self, folder: Folder, name: bytes) -> None:
        file = folder.files[name]
        self._image.unsaved = True
        try:
            status = os.lstat(self._root + folder.path + name)
        except OSError:
            self._image.leave_out(folder, name, disk.OVER_LIMIT, always_check=True)
            return
        note = disk.note_for_file(disk.OVER_LIMIT, status)
        self._image.leave_out(folder, name, note, always_check=status.st_nlink > 1)
        self._image.hold_back(folder, name, File(file.mode, NO_OID, file.stamp, file.size))
        self._held_back.add(folder.path)

    def _let_in_folder(self, folder: Folder) -> None:
        """Let in a folder if it is left out whole, or else its `over_limit` files."""
        if folder.is_over_limit:
            self._image.leave_out_whole(folder, b"")
            folder.tally = None
            self._image.suspect(folder.path)
        for name in list(folder.over_limit):
            self._let_in_file(folder, name)

    def _let_in_file(self, folder: Folder, name: bytes) -> None:
        self._image.remove(folder, name)
        self._image.suspects.names[folder.path].add(name)
