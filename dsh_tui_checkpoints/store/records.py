"""What the catalog holds. These are stored as JSON, so a field may be added but never renamed."""

from typing import Literal

from msgspec import Struct

from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot

Kind = Literal["baseline", "pre-turn", "post-turn", "step", "between", "manual", "safety"]
Action = Literal["restore", "revert", "undo", "bisect"]
ID_PREFIX = "cp"  # "p" is not a hex digit, so an id never looks like a hash


class Call(Struct, frozen=True, omit_defaults=True):
    """A tool call. `start` numbers the first row of its turn; `paths` are those that a file tool named."""

    id: str
    start: int
    tool: str
    summary: str = ""
    paths: tuple[bytes, ...] = ()


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """A row of the history. Several rows can share one commit, whose name is `hash`."""

    number: int
    kind: Kind
    hash: str
    snapshot: Snapshot
    time: float
    label: str = ""  # the prompt, the name given to `save`, or what a safety checkpoint came before
    session: str | None = None
    turn: int | None = None
    seq: int | None = None  # the host's number for the event that started the turn
    start: int | None = None  # the first row of this row's turn
    head: str | None = None  # the project's own git HEAD
    base: Snapshot | None = None  # the state of the row before, if it was another
    calls: tuple[Call, ...] = ()  # what was running while `base` turned into `snapshot`
    late: bool = False
    recovered: bool = False
    coarse: bool = False  # on a pre-turn row: the turn's steps are not all known
    action: Action | None = None  # on a safety row, like the next two
    branch: str | None = None
    state: Literal["writing", "interrupted", "done"] | None = None

    @property
    def id(self) -> str:
        return f"{ID_PREFIX}{self.number}"

    @property
    def short_hash(self) -> str:
        return self.hash[:7]

    @property
    def group(self) -> int:
        """The number of the first row of this row's turn, or its own if it is part of none."""
        return self.start or self.number

    @property
    def is_step(self) -> bool:
        return self.kind in ("step", "between")

    @property
    def is_milestone(self) -> bool:
        """Neither the middle of a turn nor a trial of bisect."""
        return not self.is_step and self.action != "bisect"

    @property
    def step_base(self) -> Snapshot | None:
        """`base`, where tool calls changed it. Only then is it kept when the row that held it is pruned."""
        return self.base if self.calls else None


class Session(Struct, frozen=True, omit_defaults=True):
    id: str
    parent: str | None = None
    inherited: int = 0  # a fork shares its parent's events below this number
    works_for: int | None = None  # a subagent's changes go to the turn that starts at this row
    told: int = 0  # the model knows of the restores up to this row


class Journal(Struct, frozen=True):
    """What the restore after a safety row set out to write."""

    number: int
    writes: list[Difference]
    unseen: list[bytes] = []  # paths that it made, and that the ignore rules hid from the start


class Activity(Struct, frozen=True):
    """A turn, or one of its tool calls, that is running now."""

    session: str
    start: int
    owner: Process
    call: Call | None = None
