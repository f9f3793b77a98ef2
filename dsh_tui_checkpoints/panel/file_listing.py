"""Which files the panel lists for a row. This runs off the main thread, and knows nothing of widgets."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Checkpoint, Checkpoints, Plan, files_written
from dsh_tui_checkpoints.panel.row_listing import turn_id
from dsh_tui_checkpoints.presenting import messages, row_words

Action = Literal["restore", "revert", "rewind", "undo"]
"""What a double press writes."""
Mode = Literal[Action, "turn", "compare"]
"""What the files pane shows: the plan of an action, what the row's turn changed, or how two rows differ."""


class FileQuery(NamedTuple):
    """All that decides which files are listed."""

    mode: Mode
    row: Checkpoint
    base: Checkpoint | None = None
    """The other row of a comparison."""
    markers: bool = False
    """A revert writes conflict markers."""
    logged_path: str | None = None
    """The file in whose log the row is listed."""


@dataclass(frozen=True, eq=False)
class FileListing:
    """The answer to a query: a list of changes, with its plan if it can be written, or the reason why there is none."""

    query: FileQuery
    heading: str
    changes: ChangeList | None = None
    plan: Plan | None = None
    failure: str = ""

    @property
    def files(self) -> list[Change]:
        return self.changes.files if self.changes else []


def failed(query: FileQuery, failure: str) -> FileListing:
    return FileListing(query, row_words.name(query.row), failure=failure)


def read(checkpoints: Checkpoints, session: str | None, query: FileQuery) -> FileListing:
    """The files come without their line counts."""
    if query.mode in ("turn", "compare"):
        return FileListing(query, *_recorded(checkpoints, query))
    heading, plan = _planned(checkpoints, session, query)
    return FileListing(query, heading, plan.preview, plan)


def _recorded(checkpoints: Checkpoints, query: FileQuery) -> tuple[str, ChangeList]:
    row = query.row
    if query.base:
        old, new = sorted((query.base, row), key=lambda each: each.number)
        heading = _("What changed from {old} to {new}").format(old=row_words.name(old), new=row_words.name(new))
        return heading, checkpoints.compare(old.id, new.id)
    if row.kind in ("pre-turn", "post-turn"):
        return _("What turn {turn} changed").format(turn=row.turn), checkpoints.turn_of(row.id).changes()
    changes = checkpoints.leading_to(row.id)
    if row.kind == "safety" and (operation := checkpoints.operation_at(row)):
        written = files_written([operation])
        # A safety row is also in a file's log if it was the first row to hold an edit of that file by hand.
        if written and (_has(written, query.logged_path) or not _has(changes.files, query.logged_path)):
            changes.files = written
            return _("What the {operation} wrote").format(operation=row_words.operation_name(operation)), changes
    return _("What this step changed") if row.calls else _("What changed just before {id}").format(id=row.id), changes


def _has(files: list[Change], path: str | None) -> bool:
    return any(change.path == path for change in files)


def _planned(checkpoints: Checkpoints, session: str | None, query: FileQuery) -> tuple[str, Plan]:
    row = query.row
    if query.mode == "undo":
        plan = checkpoints.plan_undo()
        heading = _("What undoing the {operation} would change")
        return heading.format(operation=messages.operation_name_at(checkpoints, plan.target)), plan
    if query.mode == "revert":
        plan = checkpoints.plan_revert(turn_id(row), markers=query.markers)
        return _("What taking out turn {turn} would change").format(turn=plan.target.turn), plan
    if query.mode == "rewind":
        if session is None:
            raise CheckpointError("bad-request", _("Only dsh-TUI can rewind a conversation. Use r r for the files."))
        row = checkpoints.turn_of(turn_id(row)).first
        if row.number not in {turn.first.number for turn in checkpoints.turns(session)}:
            raise CheckpointError("bad-request", _("That turn is not in this conversation. Use r r for the files."))
    return _("What a restore to {name} would change").format(name=row_words.name(row)), checkpoints.plan(row.id)
