"""Which rows the top pane lists. This runs off the main thread, and knows nothing of widgets."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Comment, Reviewer, row_id
from dsh_tui_checkpoints.presenting.row_words import Rows

_FIRST_ROWS = 300  # The first listing only has to fill the screen. The first refresh brings the rest.

Row = Checkpoint | None
"""None is the row "now", which stands for what is unreviewed."""


@dataclass(frozen=True)
class Scope:
    """Which rows are asked for."""

    session: str | None = None
    everyone: bool = False
    """The review is of all sessions. Otherwise it is of `session` or, outside a host, of the newest turn's."""
    text: str = ""
    """Only the rows with this text in their prompt, their label or a changed path."""
    path: str | None = None
    """Only the rows that changed this file: its log."""
    expanded: frozenset[int] = frozenset()
    """The numbers of the rows whose steps are listed."""

    @property
    def is_filtered(self) -> bool:
        return bool(self.text or self.path)


@dataclass(frozen=True)
class RowListing:
    """The rows of a scope, newest first, or the reason why they could not be read."""

    scope: Scope
    rows: list[Row] = field(default_factory=list)
    words: Rows = field(default_factory=Rows)
    comments: tuple[Comment, ...] = ()
    folded: dict[int, int] = field(default_factory=dict)
    """For a safety row that stands for a run of rejects: how many there are."""
    failure: str = ""

    @cached_property
    def ended_turns(self) -> set[int | None]:
        """The first rows of the turns whose last row is listed."""
        return {row.turn_start for row in self.rows if row and row.kind == "post-turn"}


def identity(row: Row) -> tuple[int, str]:
    """The kind is part of it because a row can be listed twice: as itself, and as the end of a step."""
    return (row.number, row.kind) if row else (0, "now")


def turn_id(row: Checkpoint) -> str:
    """An id in the turn that a row is listed under. A step's own id can belong to another session's turn."""
    return row_id(row.turn_start or row.number)


def _fold(
    rows: list[Checkpoint], rejects: set[int], expanded: frozenset[int]
) -> tuple[list[Checkpoint], dict[int, int]]:
    """Each rejected hunk has a safety row, and they would push the turns off the screen. A run shows its newest."""
    listed, folded = [], {}
    for is_run, members in groupby(rows, key=lambda row: row.number in rejects):
        run = list(members)
        if is_run and len(run) > 1 and expanded.isdisjoint(row.number for row in run):
            folded[run[0].number], run = len(run), run[:1]
        listed += run
    return listed, folded


class RowLister:
    """Reads the rows, and remembers the paths that each changed so that typing a filter stays fast."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._has_listed = False
        self._paths: dict[int, str] = {}

    def read(self, scope: Scope, reviewer: Reviewer, is_abandoned: Callable[[], bool]) -> RowListing:
        rows = self._history(scope.session) if scope.path is None else self._log(scope.path, scope.session)
        if text := scope.text.casefold():
            rows = [row for row in rows if not is_abandoned() and self._matches(row, text)]
        if scope.expanded:
            rows = [each for row in rows for each in (row, *self._steps(row, scope))]
        since = min((row.number for row in rows), default=1) - 1
        rewound = self._checkpoints.rewound_turns(reviewer.session) if reviewer.session else set()
        operations = self._checkpoints.operations(since)
        rejects = {operation.safety for operation in operations if operation.kind == "reject"}
        rows, folded = (rows, {}) if scope.is_filtered else _fold(rows, rejects, scope.expanded)
        now: list[Row] = [None] if rows and not scope.is_filtered else []
        return RowListing(scope, [*now, *rows], Rows(operations, rewound), tuple(reviewer.comments.waiting()), folded)

    def _history(self, session: str | None) -> list[Checkpoint]:
        recent = [] if self._has_listed else self._checkpoints.history(session, recent=_FIRST_ROWS)
        self._has_listed = True
        return recent or self._checkpoints.history(session)

    def _log(self, path: str, session: str | None) -> list[Checkpoint]:
        """A turn is listed as its last row, and a restore, revert or undo as its safety row."""
        touching = (
            row for touch in self._checkpoints.log(path) for row in (touch.turn or touch.row, *touch.other_turns)
        )
        rows = {row.number: row for row in touching if row}
        if session:
            return [row for row in self._checkpoints.history(session, steps=True) if row.number in rows]
        return list(rows.values())

    def _steps(self, row: Checkpoint, scope: Scope) -> list[Checkpoint]:
        """A step can end at any kind of row, even another session's. It is listed as a step of this turn."""
        steps = self._checkpoints.turn_of(row.id).steps() if row.number in scope.expanded and row.turn_start else []
        return [
            replace(step, kind="step", turn_start=row.turn_start, turn=row.turn, label=f"{call.tool}: {call.summary}")
            for step, call in reversed(steps)
        ]

    def _matches(self, row: Checkpoint, text: str) -> bool:
        return text == row.id or row.hash.startswith(text) or text in row.label.casefold() or text in self._changed(row)

    def _changed(self, row: Checkpoint) -> str:
        key = row.turn_start or row.number
        if key not in self._paths or (row.kind == "post-turn" and not self._paths[key]):
            files = []
            with suppress(CheckpointError):
                at = self._checkpoints
                files = (at.turn_of(row.id).changes() if row.turn_start else at.leading_to(row.id)).files
            self._paths[key] = "\0".join(f"{change.path}\0{change.old_path or ''}" for change in files).casefold()
        return self._paths[key]
