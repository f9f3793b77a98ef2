"""What the routes take and give. These are documented, so a field may be added but never changed.

They are part of `plugin/protocol.d.ts` too. After a change here, run `python -m tests.host.declarations`.
"""

from typing import Annotated, Literal

from msgspec import Meta

from dsh_tui_checkpoints.host.protocol import Message
from dsh_tui_checkpoints.presenting.json_forms import FileJson

Id = Annotated[str, Meta(pattern=r"\A[ -~]{1,300}\Z")]
TurnNumber = Annotated[int, Meta(ge=0, lt=2**31)]
Side = Literal["start", "end"]
"""start: revert the turn. end: restore the workspace to the turn's end."""


class TurnsRequest(Message):
    """Asks for a conversation's turns, or for one of them."""

    session_id: Id
    turn: TurnNumber | None = None
    files: bool = True


class NoticeRequest(Message):
    """Asks what a conversation's running turn has destroyed so far."""

    session_id: Id


class PlanRequest(Message, forbid_unknown_fields=True):
    """Asks what going back would change, in the whole workspace or in the files and folders `paths`."""

    session_id: Id
    turn: TurnNumber
    side: Side = "start"
    paths: list[str] | None = None
    markers: bool = False


class DiffRequest(Message):
    """Asks for one file of a plan."""

    plan_id: Id
    path: str


class RestoreRequest(Message, forbid_unknown_fields=True):
    """Applies a plan, or exactly its items `paths`, which may be optional ones."""

    plan_id: Id
    paths: list[str] | None = None


class UndoRequest(Message, forbid_unknown_fields=True):
    """Takes back the restore that gave this id."""

    undo_id: Id


class Reply(Message, kw_only=True):
    """The base of what a route gives when it succeeds."""

    truncated: bool = False
    """Some of it was left off, to keep within a limit."""

    def shorten(self) -> bool:
        """Leave off about half of what only informs. Returns False if there is none of that left."""
        return False


class TurnJson(Message):
    """One turn of a conversation."""

    turn: int | None
    prompt: str
    start_id: str
    end_id: str | None
    late: bool
    recovered: bool
    unclosed: bool
    undo_id: str | None
    """Takes back the last restore to this turn, or revert of it, that is still in effect."""
    file_count: int
    """An item of `files` with the status "refs" is no file, and is not counted."""
    files: list[FileJson]
    notes: list[str]
    """What it did outside the checkpoints: rescued, lost and unsaved paths, and git refs."""
    notice: str | None
    """It deleted guarded files that are still gone, or lost commits."""
    can_revert: bool
    """A plan to revert it may have something to write or to tell."""


class NoticeReply(Reply):
    """One line, from the call that deleted guarded files or lost commits until the user's next turn."""

    notice: str | None


class TurnsReply(Reply):
    """The turns, oldest first, and what is wrong with recording, if anything."""

    turns: list[TurnJson]
    problem: str | None

    def shorten(self) -> bool:
        if any(turn.files for turn in self.turns):
            for turn in self.turns:
                del turn.files[len(turn.files) // 2 :]
            return True
        oldest = (len(self.turns) + 1) // 2
        del self.turns[:oldest]
        return oldest > 0


class PlanReply(Reply):
    """A plan. It is never shortened, since it must show all that it would write."""

    plan_id: str
    expires_at: int
    warnings: list[str]
    summary: str
    file_count: int
    files: list[FileJson]


class DiffReply(Reply):
    """One file of a plan, as a patch from its present state to its planned one."""

    path: str
    diff: str
    rescued: bool
    """The content of a rescued file is never given, so `diff` is empty."""

    def shorten(self) -> bool:
        had_text, self.diff = bool(self.diff), self.diff[: len(self.diff) // 2]
        return had_text


class SkippedJson(Message):
    """A path that a restore left alone, and why, in words."""

    path: str
    reason: str


class RestoreReply(Reply):
    """What a restore or an undo did. It has no `undo_id` if there was nothing to write."""

    undo_id: str | None
    written: list[str]
    skipped: list[SkippedJson]

    def shorten(self) -> bool:
        had_paths = bool(self.written or self.skipped)
        del self.written[len(self.written) // 2 :], self.skipped[len(self.skipped) // 2 :]
        return had_paths


class Refusal(Message):
    """What a route gives with any status but 200."""

    code: str
    message: str
