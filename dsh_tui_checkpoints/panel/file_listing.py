"""Which files the panel lists for a row. This runs off the main thread, and knows nothing of widgets."""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import (
    Change,
    ChangeList,
    Checkpoint,
    Checkpoints,
    Plan,
    Reviewer,
    Work,
)
from dsh_tui_checkpoints.panel.row_listing import turn_id
from dsh_tui_checkpoints.presenting import file_words, row_words

Mode = Literal["review", "work", "since", "compare"]
"""What is unreviewed; what a row's turn, step or operation did; what has changed since a row; how two rows differ."""


class FileQuery(NamedTuple):
    """All that decides which files are listed."""

    mode: Mode
    row: Checkpoint | None = None
    """None for the review."""
    other: Checkpoint | None = None
    """The other row of a comparison, or the other end of a run of turns."""
    logged_path: str | None = None
    """The file in whose log the row is listed."""
    all_sessions: bool = False


@dataclass(frozen=True, eq=False)
class FileListing:
    """A list of changes, or the reason why there is none. It answers a query, or else shows a plan."""

    query: FileQuery | None
    heading: str
    changes: ChangeList | None = None
    work: Work | None = None
    """The turns or the step that made the changes, if that is what is listed."""
    plan: Plan | None = None
    failure: str = ""
    groups: list[tuple[int, str]] = field(default_factory=list)
    """The index of the first file that each command wrote, and the command. Each takes a line above its files."""

    @property
    def files(self) -> list[Change]:
        return self.changes.files if self.changes else []

    @property
    def is_turned_round(self) -> bool:
        """A plan that goes back is shown as the change that it takes away, so that it reads forward too."""
        return self.plan is not None and self.plan.action != "undo"

    def line_of(self, index: int) -> int:
        return index + bisect_right(self.groups, index, key=lambda group: group[0])

    def at_line(self, line: int) -> tuple[int, str | None]:
        """The index of the file on that line. On a command's line, that of its first file, and the command."""
        above = bisect_right(range(len(self.groups)), line, key=lambda number: self.groups[number][0] + number)
        if above and self.groups[above - 1][0] + above - 1 == line:
            return self.groups[above - 1]
        return line - above, None


def failed(query: FileQuery, failure: str) -> FileListing:
    return FileListing(query, row_words.name(query.row) if query.row else "", failure=failure)


def work_of(checkpoints: Checkpoints, row: Checkpoint, other: Checkpoint | None = None) -> Work:
    """The step or the turn that a listed row stands for, or the turns from it to `other`."""
    turn = checkpoints.turn_of(turn_id(row))
    if other:
        return turn.through(checkpoints.turn_of(turn_id(other)))
    return turn.step_ending_at(row) if row.kind == "step" else turn


def read(checkpoints: Checkpoints, reviewer: Reviewer, query: FileQuery) -> FileListing:
    """The files come without their line counts."""
    row = query.row
    if row is None:
        return FileListing(query, "", reviewer.changes())
    if query.mode == "since":
        heading = _("Changed since {name}").format(name=row_words.name(row))
        return FileListing(query, heading, checkpoints.compare(row.id))
    if query.mode == "compare" and query.other:
        old, new = sorted((query.other, row), key=lambda each: each.number)
        heading = _("What changed from {old} to {new}").format(old=row_words.name(old), new=row_words.name(new))
        return FileListing(query, heading, checkpoints.compare(old.id, new.id))
    if row.turn_start:
        changes = (work := work_of(checkpoints, row, query.other)).changes()
        heading = _("What {work} changed").format(work=work_name(work))
        return FileListing(query, heading, changes, work, groups=[] if work.step else _group_by_command(changes))
    changes = checkpoints.leading_to(row.id)
    if row.kind == "safety" and (operation := checkpoints.operation_at(row)):
        written = checkpoints.show(row.id).changes.files
        # A safety row is also in a file's log if it was the first row to hold an edit of that file by hand.
        if written and (_has(written, query.logged_path) or not _has(changes.files, query.logged_path)):
            changes.files = written
            heading = _("What the {operation} wrote").format(operation=row_words.operation_name(operation))
            return FileListing(query, heading, changes)
    return FileListing(query, _("What changed just before {id}").format(id=row.id), changes)


def work_name(work: Work) -> str:
    turns = row_words.turn_span(work.turns)
    return _("a step of {turn}").format(turn=turns) if work.step else turns


def _has(files: list[Change], path: str | None) -> bool:
    return any(change.path == path for change in files)


def _command_of(change: Change) -> str:
    """The last command that wrote a file, unless a file tool wrote it too: that is the agent's own edit."""
    calls = [origin.call for origin in change.origins]
    return file_words.call_name(calls[-1]) if calls and all(call.paths is None for call in calls) else ""


def _group_by_command(changes: ChangeList) -> list[tuple[int, str]]:
    """Sort the files so that those of file tools come first, and then each command's."""
    changes.files.sort(key=_command_of)
    commands = groupby(enumerate(changes.files), key=lambda each: _command_of(each[1]))
    return [(next(files)[0], command) for command, files in commands if command]
