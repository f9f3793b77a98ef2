"""Which rows the panel lists. This runs off the main thread, and knows nothing of widgets."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints

_FIRST_ROWS = 300  # the first listing only has to fill the screen; the first poll brings the rest


class Scope(NamedTuple):
    session: str | None = None
    text: str = ""  # in a prompt, a label or a changed path
    path: str | None = None  # only the rows that changed this file
    expanded: frozenset[int] = frozenset()  # the rows whose steps are listed


class Lister:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._has_listed = False
        self._paths: dict[int, str] = {}

    def rows(self, scope: Scope, outdated: Callable[[], bool]) -> list[Checkpoint]:
        recent = [] if self._has_listed else self._checkpoints.history(scope.session, recent=_FIRST_ROWS)
        self._has_listed = True
        rows = recent or self._checkpoints.history(scope.session)
        if scope.path is not None:
            touching = (touch.turn or touch.row for touch in self._checkpoints.log(scope.path))
            rows = list({row.number: row for row in touching if row}.values())
        if text := scope.text.casefold():
            rows = [row for row in rows if not outdated() and self._matches(row, text)]
        return [each for row in rows for each in (row, *self._steps(row, scope))] if scope.expanded else rows

    def _steps(self, row: Checkpoint, scope: Scope) -> list[Checkpoint]:
        """Any row can close a step, such as another session's; here it is shown as that step."""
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
