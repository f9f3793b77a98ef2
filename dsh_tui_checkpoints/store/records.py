"""What the catalog holds. These are stored as JSON, so a field may be added but never renamed."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot

Kind = Literal["baseline", "pre-turn", "post-turn", "step", "between", "manual", "safety"]
OperationKind = Literal["restore", "revert", "reject", "undo", "bisect", "trial"]
OperationState = Literal["writing", "interrupted", "done"]
ID_PREFIX = "cp"  # "p" is not a hex digit, so an id never looks like a hash.


def row_id(number: int) -> str:
    return f"{ID_PREFIX}{number}"


class Call(Struct, frozen=True, omit_defaults=True):
    """One call of a tool, in the turn whose first row has the number `turn_start`."""

    id: str
    turn_start: int
    tool: str
    summary: str = ""
    paths: tuple[RepoPath, ...] | None = None
    """All that a file tool may write. None stands for a command, which may write anything."""
    changed_later: frozenset[RepoPath] = frozenset()
    """If the call's end was recorded late: the paths that were last changed after its turn was over."""
    seq: int | None = None
    """How many events the host's log had when the call began. A fork that inherits fewer has cut the call off."""


def unknown_steps(turn_start: int) -> Call:
    """Stands in for the calls of a turn that were not recorded one by one, or were pruned."""
    return Call("unknown", turn_start, "")


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """A row of the history: one state of the workspace. Rows with the same state share the commit `hash`."""

    number: int
    kind: Kind
    hash: str
    snapshot: Snapshot
    time: float
    label: str = ""
    """The prompt, the name given to `save`, or on a safety row the id that its operation went back to."""
    session: str | None = None
    turn: int | None = None
    turn_start: int | None = None
    """The number of the first row of this row's turn. Unlike `turn`, it is unique across sessions."""
    seq: int | None = None
    """The host's number for the event that started the turn, by which a rewind names it."""
    head: str | None = None
    """The project's own git HEAD."""
    calls: tuple[Call, ...] = ()
    """The calls that were running while the state `before` turned into this row's."""
    before: Snapshot | None = None
    """Set with `calls`, so that what they changed stays known if the row before this one is pruned."""
    branch: str | None = None
    late: bool = False
    """The host had stopped waiting for this checkpoint."""
    recovered: bool = False
    """The host died during the turn, and this closing row was taken afterwards."""
    unclosed: bool = False
    """The turn's closing checkpoint failed. If it has one, that was taken afterwards."""
    trial: bool = False
    """Bisect saved this state between its trials. It is nobody's work, so the history passes over it."""
    stopped: bool = False
    """On a turn's last row: the user stopped the turn, or it failed."""
    seq_time: int | None = None
    """The time that the host gave the event `seq`. Together they identify the turn in any copy of the host's log."""

    @property
    def id(self) -> str:
        return row_id(self.number)

    @property
    def short_hash(self) -> str:
        return self.hash[:7]

    @property
    def is_milestone(self) -> bool:
        """Neither the middle of a turn nor a trial of bisect."""
        return self.kind not in ("step", "between") and not self.trial


def credit(rows: Sequence[Checkpoint], call: Call) -> list[Checkpoint]:
    """Those of `rows`, after the first, that changed the workspace, each with `call` among the calls that ran."""
    return [
        replace(row, before=previous.snapshot, calls=(*row.calls, call))
        for previous, row in pairwise(row for row in rows if not row.trial)
        if previous.snapshot != row.snapshot and call not in row.calls
    ]


class Operation(Struct, frozen=True, omit_defaults=True):
    """A write of ours to the workspace. It is known by its safety row, which holds the state that it replaced.

    A bisect is one operation that writes nothing itself, and then a `trial` for each write out and back.
    """

    safety: int
    kind: OperationKind
    source: int
    """The row that was restored; the row before what was reverted or rejected; the safety row of what was undone."""
    state: OperationState
    writes: tuple[Difference, ...] = ()
    """What it set out to write. Once it is done, what it did write."""
    turn: int | None = None
    """The turn that a revert took out, if it was only one."""
    turns: tuple[int, ...] = ()
    """The first rows of the turns that a revert or reject was about."""
    is_partial: bool = False
    """A revert left some of its turns' changes in."""
    with_markers: tuple[RepoPath, ...] = ()
    """The files that a revert wrote conflict markers into."""
    made_ignored: tuple[RepoPath, ...] = ()
    """The paths that it made where an ignore rule hid them from the start. An undo may remove these."""
    private_writes: tuple[Difference, ...] = ()
    """Like `writes`, for rescued files. Their content is in the vault, and no view may show it."""
    repositories: tuple[tuple[RepoPath, int], ...] = ()
    """The version-control folders among those, each with the number of the rescue that it came from."""

    @property
    def id(self) -> str:
        return row_id(self.safety)

    @property
    def is_undoable(self) -> bool:
        return self.kind != "trial" and (self.state != "done" or bool(self.writes or self.private_writes))


class Session(Struct, frozen=True, omit_defaults=True):
    """A conversation in a host, or the name under which a program records its turns."""

    id: str
    parent: str | None = None
    inherited: int = 0
    """A fork shares its parent's events below this number."""
    parent_turn: int | None = None
    """For a subagent: the first row of the turn that its changes belong to."""
    reported_up_to: int = 0
    """The model has been told of the operations up to this row."""


class Activity(Struct, frozen=True):
    """A turn, or one of its calls, that has begun and is not yet recorded as over."""

    session: str
    turn_start: int
    owner: Process | None
    """None if the catalog was rebuilt, which loses who was running the turn."""
    began: float
    call: Call | None = None
