"""A checkpoint as a line of a list, or in the middle of a sentence."""

import time
from collections.abc import Container, Iterable, Reversible, Sequence
from typing import NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import first_line, shortened
from dsh_tui_checkpoints.logbook import Checkpoint, Operation, row_id

MARKS = {"pre-turn": "◦", "post-turn": "●", "baseline": "◇", "manual": "◆", "safety": "⟲", "step": "·", "between": "·"}


class Row(NamedTuple):
    """The columns of one line."""

    id: str
    mark: str
    turn: str
    short_hash: str
    when: str
    flags: str
    title: str


class Rows:
    """Describes checkpoints. A safety row, and the row after it, are explained by their operation."""

    def __init__(self, operations: Iterable[Operation] = (), rewound: Container[int] = ()) -> None:
        """`rewound` has the first rows of the turns that the conversation no longer holds."""
        self._operations = {operation.safety: operation for operation in operations}
        self._rewound = rewound
        self._taken_out = _taken_out(self._operations.values())

    def of(self, row: Checkpoint) -> Row:
        operation = self._operations.get(row.number)
        is_turn, taken_out = row.kind == "post-turn", self._taken_out.get(row.turn_start)
        marks = [
            (row.late, _("late")),
            (row.stopped, _("stopped")),
            (is_turn and taken_out == "whole", _("taken out")),
            (is_turn and taken_out == "part", _("partly taken out")),
            (is_turn and row.turn_start in self._rewound, _("rewound")),
            (row.recovered, _("recovered")),
            (row.unclosed, _("not closed")),
            (operation is not None and operation.state == "interrupted", _("interrupted")),
        ]
        flags = "".join(f"[{word}] " for applies, word in marks if applies)
        return Row(row.id, MARKS[row.kind], turn_number(row), row.short_hash, _when(row), flags, self._title(row))

    def _title(self, row: Checkpoint) -> str:
        if row.kind == "safety" and (operation := self._operations.get(row.number)):
            before = {
                "restore": _("before restoring {id}"),
                "revert": _("before reverting {id}"),
                "reject": _("before a reject"),
                "undo": _("before undoing {id}"),
                "bisect": _("before bisect"),
                "trial": _("during bisect"),
            }
            return before[operation.kind].format(id=row.label) + f" · {row.branch}"
        if row.kind == "between" and (operation := self._operations.get(row.number - 1)) and operation.kind != "trial":
            return _("after: {operation}").format(operation=operation_name(operation))
        return title(row)


def _taken_out(operations: Reversible[Operation]) -> dict[int | None, str]:
    """For the first row of each turn that a revert has taken out and no undo has brought back: how much of it."""
    undone: set[int] = set()
    found: dict[int | None, str] = {}
    for operation in reversed(operations):
        if operation.safety in undone:
            continue
        if operation.kind == "undo":
            undone.add(operation.source)
        for start in operation.turns or [operation.source] if operation.kind == "revert" else ():
            if found.get(start) != "whole":
                found[start] = "part" if operation.is_partial else "whole"
    return found


def _when(row: Checkpoint) -> str:
    moment = time.localtime(row.time)
    return time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%m-%d %H:%M", moment)


def turn_number(row: Checkpoint) -> str:
    if row.kind == "safety":
        return _("safety")
    return "" if row.turn is None else _("turn {turn}").format(turn=row.turn)


def turn_span(turns: Sequence[Checkpoint]) -> str:
    """One turn, or a run of them, in the middle of a sentence."""
    if len(turns) == 1:
        return turn_number(turns[0])
    return _("turns {first} to {last}").format(first=turns[0].turn, last=turns[-1].turn)


def title(row: Checkpoint) -> str:
    unnamed = {"baseline": _("session start"), "manual": _("saved"), "between": _("edits outside any turn")}
    return first_line(row.label) or unnamed.get(row.kind, "")


def name(row: Checkpoint) -> str:
    """A row in the middle of a sentence."""
    places = {"pre-turn": _("before turn {turn}"), "post-turn": _("after turn {turn}"), "step": _("in turn {turn}")}
    return f"{row.id} ({places[row.kind].format(turn=row.turn)})" if row.kind in places else row.id


def operation_name(operation: Operation) -> str:
    if operation.kind == "revert" and operation.turn is not None:
        return _("revert of turn {turn}").format(turn=operation.turn)
    if operation.kind == "revert" and len(operation.turns) > 1:
        return _("revert of {count} turns").format(count=len(operation.turns))
    if operation.kind == "reject":
        return _("reject")
    kinds = {"restore": _("restore to {id}"), "revert": _("revert of {id}"), "undo": _("undo of {id}")}
    return kinds.get(operation.kind, _("bisect")).format(id=row_id(operation.source))


def author(turn: Checkpoint | None) -> str:
    """Who wrote a line."""
    return f"{turn.id} {turn_number(turn)} {shortened(turn.label, 32)}" if turn else _("outside any turn")
