"""The operations that were aimed at each turn, and whether each is still in effect."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Operation, Plan, row_id
from dsh_tui_checkpoints.host import places

Chain = list[Operation]
"""An operation, the undo of it, the undo of that undo, and so on. With an odd length, the first is in effect."""


class UndoId(NamedTuple):
    """Names an operation by its safety row, its workspace's `places.tag`, and a session that works there."""

    row: str
    tag: str | None
    session: str

    @classmethod
    def of(cls, checkpoints: Checkpoints, session: str, safety: Checkpoint | Operation) -> UndoId:
        return cls(safety.id, places.tag(checkpoints.path), session)

    @classmethod
    def parse(cls, given: str) -> UndoId:
        """One with no tag is about the session's latest workspace."""
        name, _at, session = given.partition("@")
        if not session:
            raise CheckpointError("unknown-id", _("There is no such undoId. Use the one that a restore returned."))
        row, _dot, tag = name.partition(".")
        return cls(row, tag or None, session)

    def __str__(self) -> str:
        return f"{self.row}.{self.tag}@{self.session}"


def plan_undo(checkpoints: Checkpoints, undo_id: UndoId) -> Plan:
    """Like a plan, an undoId works once."""
    later = checkpoints.operations(since=(number := checkpoints.get(undo_id.row).number))
    if any(each.kind == "undo" and each.source == number and each.state == "done" for each in later):
        raise CheckpointError("nothing-to-undo", _("That restore has been undone already."))
    return checkpoints.plan_undo(undo_id.row).for_session(undo_id.session)


def chains_by_turn(checkpoints: Checkpoints) -> dict[int, list[Chain]]:
    """By the number of a turn's first row, oldest first."""
    found: dict[int, list[Chain]] = defaultdict(list)
    by_last: dict[int, Chain] = {}
    for operation in checkpoints.operations():
        if operation.kind == "undo":
            # An undo that did not finish can be asked for again.
            if operation.state == "done" and (chain := by_last.pop(operation.source, None)):
                chain.append(operation)
                by_last[operation.safety] = chain
        elif operation.kind != "bisect" and operation.is_undoable:
            with suppress(CheckpointError):  # The row that it went back to may have been pruned.
                for start in operation.turns or [checkpoints.get(row_id(operation.source)).turn_start or 0]:
                    found[start].append(by_last.setdefault(operation.safety, [operation]))
    return found


def way_to_undo(checkpoints: Checkpoints, session: str, chain: Chain) -> str | None:
    """The undoId that takes back a chain's first operation, unless that has been done."""
    return str(UndoId.of(checkpoints, session, chain[-1])) if len(chain) % 2 else None
