"""The restores, reverts and rejects that are listed under a row: what each wrote, and how much of that is undone."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Change, Checkpoints, Operation, files_written, row_id
from dsh_tui_checkpoints.host.page.forms import RowOperation
from dsh_tui_checkpoints.host.page.listing import named
from dsh_tui_checkpoints.host.turn_operations import Chain, UndoId
from dsh_tui_checkpoints.presenting import file_words

_NAMED = 3
_UNFOLDED = 3


def _paths(operation: Operation) -> set[str]:
    """Its files, or its folders if it wrote nothing else. An undo leaves a folder that has gained a file."""
    files = {change.path for change in files_written([operation])}
    return files or {os.fsdecode(write.path) for write in (*operation.writes, *operation.private_writes)}


def still_in_effect(operation: Operation, later: list[Operation]) -> dict[int, set[str]]:
    """For an operation, its undos, their undos and so on, by number: the paths of each that no undo has taken back.

    An undo leaves the files that have changed since, so it can take several to undo one operation.
    """
    family = {operation.safety: operation}
    for each in later:
        if each.kind == "undo" and each.state == "done" and each.source in family:
            family[each.safety] = each
    taken_back: dict[int, set[str]] = defaultdict(set)
    left: dict[int, set[str]] = {}
    for number, each in reversed(family.items()):
        # An interrupted operation lists files that it never wrote, and that no undo will write either.
        is_settled = each.state != "done" and taken_back[number]
        left[number] = set() if is_settled else _paths(each) - taken_back[number]
        taken_back[each.source] |= left[number]
    return left


def _files(checkpoints: Checkpoints, operation: Operation) -> list[Change]:
    """What it wrote. A file that it moved back is one change, as it was in the plan."""
    written = {change.path: change for change in files_written([operation])}
    if not {"added", "deleted"} <= {change.status for change in written.values()}:
        return list(written.values())
    first_names: dict[str, str] = {}
    for start in sorted(operation.turns):
        with suppress(CheckpointError):  # The turn may have been pruned.
            for change in checkpoints.turn_of(row_id(start)).changes().files:
                if change.old_path:
                    first_names[change.path] = first_names.pop(change.old_path, change.old_path)
    for name, first_name in first_names.items():
        gone, back = written.get(name), written.get(first_name)
        if gone and back and (gone.status, back.status) == ("deleted", "added"):
            written[first_name] = replace(back, status="renamed", old_path=written.pop(name).path)
    return list(written.values())


class Done(NamedTuple):
    """What a row needs of one operation."""

    operation: Operation
    time: float
    files: list[Change]
    left: list[Change]
    """Those of `files` that are not undone."""
    to_undo: Operation | None
    """Undoing this takes back what is left."""
    newest: int
    """The number of the last of its undos and their undos, or its own."""

    @classmethod
    def of(cls, checkpoints: Checkpoints, chain: Chain, operations: list[Operation]) -> Done:
        first, last = chain[0], chain[-1]
        in_effect, files = still_in_effect(first, operations), _files(checkpoints, first)
        left = in_effect[first.safety]
        is_redone = len(chain) % 2 == 1 and in_effect[last.safety] == left
        return cls(
            first,
            checkpoints.get(first.id).time,
            files,
            [change for change in files if left & {change.path, change.old_path}],
            (last if is_redone else first) if left else None,
            max(in_effect),
        )


def _text(done: Done, turn_start: int) -> str:
    operation = done.operation
    if operation.kind == "reject":
        text = _("rejected changes in {files}")
    elif operation.kind != "restore":
        text = _("took changes out of {files}")
    elif operation.source == turn_start:
        text = _("restored {files} to before this turn")
    else:
        text = _("restored {files} to this turn")
    moment = time.localtime(done.time)
    parts = [
        time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%m-%d %H:%M", moment),
        text.format(files=file_words.count(len(done.files))),
        named(done.files, _NAMED),
    ]
    if operation.state == "interrupted":
        parts.append(_("interrupted"))
    elif not done.to_undo:
        parts.append(_("undone"))
    elif len(done.left) < len(done.files):
        parts.append(_("undone except for {files}").format(files=named(done.left, _NAMED)))
    return " · ".join(filter(None, parts))


def listed(checkpoints: Checkpoints, session: str, turn_start: int, done: list[Done]) -> list[RowOperation]:
    """A long list is folded, but for its last entry and the last few that can be undone."""
    undoable = [each for each in done if each.to_undo]
    shown = done if len(done) <= _UNFOLDED else [*undoable[-_UNFOLDED:], done[-1]]
    unfolded = {each.operation.safety for each in shown}
    return [
        RowOperation(
            number=each.operation.safety,
            text=_text(each, turn_start),
            undo_id=str(UndoId.of(checkpoints, session, each.to_undo)) if each.to_undo else None,
            folded=each.operation.safety not in unfolded,
        )
        for each in done
    ]
