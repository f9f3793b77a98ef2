"""What is unreviewed, as a list of changes."""

import os
from bisect import bisect_left
from collections.abc import Iterable

from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import Change, ChangeList, LineCounter
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.records import unknown_steps
from dsh_tui_checkpoints.store.review_records import Credit, FileReview, Scope
from dsh_tui_checkpoints.store.snapshot import Difference


def _change(file: FileReview) -> Change:
    sides = [Difference(file.path, file.reviewed, file.present)]
    found = changes.of_unsaved(sides) or changes.of_files(sides)
    change = found[0] if found else Change(os.fsdecode(file.path), "renamed", old=file.reviewed, new=file.present)
    if file.reviewed_path and change.is_written:
        change.status, change.old_path = "renamed", os.fsdecode(file.reviewed_path)
    credit = Credit.joining(file.credits) if file.hunks else file.credit
    if credit.edited:
        change.edited, change.outside = credit.edited, credit.edited == "hand"
        change.edited_hunks = tuple(hunk.edit for hunk in file.hunks if hunk.credit.edited) or None
    if credit.contested:
        change.origins = (Origin(unknown_steps(credit.last), credit.contested),)
    return change


class Review(ChangeList):
    """Each file with an unreviewed change, in the order of their paths: from its reviewed state to its present one."""

    def __init__(self, scope: Scope, files: Iterable[FileReview], contents: Contents, counter: LineCounter) -> None:
        super().__init__(sorted(map(_change, files), key=lambda change: change.path), contents, counter)
        self._scope = scope

    def revised(self, files: Iterable[FileReview]) -> Review:
        """This list with the new reviews of a few of its files, at a cost that hardly grows with the list."""
        revised = Review(self._scope, [], self._contents, self._counter)
        revised.files = listed = self.files[:]
        for file in files:
            path = os.fsdecode(file.path)
            index = bisect_left(listed, path, key=lambda change: change.path)
            if file.scope == self._scope and index < len(listed) and listed[index].path == path:
                listed[index : index + 1] = [_change(file)] if file.is_open else []
                revised.counted(index, index + 1)
        return revised
