"""The operations that were aimed at each turn, and whether each is still in effect."""

from collections import defaultdict
from contextlib import suppress

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Operation, Plan, row_id

Chain = list[Operation]
"""An operation, the undo of it, the undo of that undo, and so on. With an odd length, the first is in effect."""


def undo_id(session: str, safety: Checkpoint | Operation) -> str:
    return f"{safety.id}@{session}"


def parse_undo_id(given: str) -> tuple[str, str]:
    """The safety row's id, and the session whose workspace has it."""
    row, _at, session = given.partition("@")
    if not session:
        raise CheckpointError("unknown-id", _("There is no such undoId. Use the one that a restore returned."))
    return row, session


def plan_undo(checkpoints: Checkpoints, row: str) -> Plan:
    """Like a plan, an undoId works once."""
    later = checkpoints.operations(since=(number := checkpoints.get(row).number))
    if any(each.kind == "undo" and each.source == number and each.state == "done" for each in later):
        raise CheckpointError("nothing-to-undo", _("That restore has been undone already."))
    return checkpoints.plan_undo(row)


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
                turn_start = checkpoints.get(row_id(operation.source)).turn_start
                found[turn_start or 0].append(by_last.setdefault(operation.safety, [operation]))
    return found


def way_to_undo(session: str, chain: Chain) -> str | None:
    """The undoId that takes back a chain's first operation, unless that has been done."""
    return undo_id(session, chain[-1]) if len(chain) % 2 else None
