"""What the page's own routes take and give. They change with the page, and are no interface for other programs.

They are part of `plugin/protocol.d.ts` too. After a change here, run `python -m tests.host.declarations`.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from dsh_tui_checkpoints.host.protocol import Message
from dsh_tui_checkpoints.host.route_forms import Id, Reply, TurnNumber

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Action = Literal["revert", "restore", "retry"]
"""revert: take the turn out. restore: go back to its end. retry: go back to before it, to fork the conversation."""
ConflictChoice = Literal["leave", "markers"]


class Place(Message):
    """The base of the requests about one workspace of a session. `place` comes from a `TurnRow`."""

    session_id: Id
    place: Id


# The rows


class RowsRequest(Message, forbid_unknown_fields=True):
    """Asks for the rows that are on the page."""

    session_id: Id
    turns: list[TurnNumber]


class RowOperation(Message):
    """A restore, revert or reject that was aimed at a row's turn. It has no `undo_id` once all of it is undone."""

    number: int
    text: str
    undo_id: str | None
    folded: bool
    """It is old, and is shown only on request."""


class TurnRow(Message):
    """The row under one turn."""

    turn: int
    place: str
    """Names the workspace. A turn that changed files in several has a row for each."""
    folder: str
    ended: bool
    summary: str
    warnings: list[str]
    notices: list[str]
    can_review: bool
    can_revert: bool
    first_files: list[str]
    """The dialog shows these names while its plan is being made."""
    operations: list[RowOperation]
    last_operation: int
    """The number of the newest of `operations` and their undos. An `Outcome` from before that is out of date."""


class RowsReply(Reply):
    """Those of the asked turns that are recorded, and what is wrong with recording, if anything."""

    rows: list[TurnRow]
    revision: str
    """Changes whenever the store does, so that an open review can follow it too."""
    problem: str | None
    has_moved: bool = False
    """The session has worked in several workspaces, so each row has to say which it is about."""


# Lists of files


class ListedFile(Message, kw_only=True):
    """One line of a list of files."""

    path: str
    name: str
    added: int | None
    removed: int | None
    notes: list[str]
    alarming: bool
    """The first note is a warning."""
    has_diff: bool


class Paging(Message):
    """Which part of the files that match the filter is given. `first` counts from zero."""

    page: int
    pages: int
    first: int
    matching: int
    size: int


class DiffLine(Message):
    """One line of a diff. Its numbers count from 1."""

    kind: Literal["same", "removed", "added"]
    old: int | None
    new: int | None
    parts: list[str]
    """The text in pieces. Every second piece is a changed word."""


class DiffHunk(Message):
    """Some changed lines, with those around them."""

    title: str
    lines: list[DiffLine]


def halve(hunks: list[Any]) -> bool:
    """Leaves off half of the hunks, or of the lines of the only one. Returns False if nothing was left."""
    some = hunks[0].lines if len(hunks) == 1 and len(hunks[0].lines) > 1 else hunks
    had_any = bool(some)
    del some[len(some) // 2 :]
    return had_any


class FileDiff(Reply):
    """One file's lines, or the words that stand in for them."""

    notes: list[str]
    hunks: list[DiffHunk]

    def shorten(self) -> bool:
        return halve(self.hunks)


# The dialog of a plan


class Choice(Message, forbid_unknown_fields=True):
    """The user has ticked or unticked one `path`, or else all that match `filter`."""

    ticked: bool
    path: str | None = None
    filter: str = ""


class OpenRequest(Place, forbid_unknown_fields=True):
    """Asks for a plan, and for the first view of it."""

    turn: TurnNumber
    action: Action


class Selection(Message, forbid_unknown_fields=True):
    """What the user has chosen in a dialog. A later choice overrides an earlier one."""

    dialog_id: Id
    choices: list[Choice] = field(default_factory=list)
    conflicts: ConflictChoice | None = None


class ViewRequest(Selection, forbid_unknown_fields=True):
    """Asks how a dialog looks with these choices."""

    filter: str = ""
    page: Count = 0


class PlannedDiffRequest(Message, forbid_unknown_fields=True):
    """Asks what a dialog's plan would do to one file, or where it conflicts."""

    dialog_id: Id
    path: str
    conflicts: ConflictChoice | None = None


class PlannedFile(ListedFile, kw_only=True):
    """A file in a plan."""

    box: Literal["none", "off-limits", "unticked", "ticked"]
    in_conflict: bool


class PlanView(Reply):
    """A plan, as the user's choices leave it."""

    dialog_id: str
    about: list[str]
    warnings: list[str]
    summary: str
    selected: str
    """How many are ticked, in words. It is empty if nothing can be ticked."""
    total: int
    files: list[PlannedFile]
    paging: Paging
    conflict_question: str | None
    conflicts: ConflictChoice | None
    choices_made: int
    """How many of the user's choices this view follows from."""
    writes: bool
    """Something is ticked, and no conflict waits for a decision."""
    is_plain: bool
    """It skips nothing and warns of nothing, so a reject or an undo can apply it without showing it."""
    fork_at: int | None
    """For a retry: the last event of the conversation that the fork inherits."""


class Outcome(Reply):
    """What a write did, in sentences. `operation` is its number, or None if nothing was written.

    After an undo, `undo_id` takes back what that has left, if anything.
    """

    text: str
    complete: bool
    """Nothing was left out, but for what the user unticked."""
    operation: int | None
    undo_id: str | None
