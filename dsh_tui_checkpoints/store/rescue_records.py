"""The records of what happened to the paths that checkpoints leave out. They hold names and hashes, never content."""

from typing import Literal

from msgspec import Struct

from dsh_tui_checkpoints.base.types import LossReason, Oid, RepoPath
from dsh_tui_checkpoints.store.snapshot import Entry

Fate = Literal["deleted", "overwritten", "created", "changed"]
"""The last two destroy nothing: a file that `changed` only grew at its end, or got another mode."""


class Kept(Struct, frozen=True, array_like=True):
    """Where the vault holds a file's bytes: in its rescue's archive or, with no offset, in a file of their own."""

    oid: Oid
    size: int
    offset: int | None


class Affected(Struct, frozen=True, omit_defaults=True):
    """One path that no checkpoint holds, and what a call did to it."""

    path: RepoPath
    fate: Fate
    mode: int = 0
    """As it was before."""
    kept: Kept | None = None
    lost: LossReason | None = None
    left: Entry | None = None
    """What the call left there. It is only noted for a path that has been rescued."""
    made_in_turn: bool = False
    """An earlier call of the same turn had made it, so taking the turn out does not bring it back."""

    @property
    def is_destroyed(self) -> bool:
        return self.fate in ("deleted", "overwritten")

    @property
    def former(self) -> Entry:
        return Entry(self.mode, self.kept.oid) if self.kept else Entry(self.mode)


class KeptRepository(Struct, frozen=True):
    """A whole version-control folder as it was before a call that `deleted` it, or took commits out of it."""

    path: RepoPath
    deleted: bool
    files: tuple[Affected, ...]


class RefChange(Struct, frozen=True, omit_defaults=True):
    """What a call did to one ref of the git repository at `repository`."""

    repository: RepoPath
    kind: Literal["committed", "switched", "moved", "lost"]
    name: str
    commit: str = ""
    """For a lost ref, the commit that it held."""
    replaced: bool = False
    """The name is still in use, for another commit."""
    orphaned: bool = False
    """No other ref leads to that commit."""
    missing: bool = False
    """The repository no longer has that commit."""


class Rescue(Struct, frozen=True, omit_defaults=True):
    """What one call did outside the checkpoints, or what one operation of ours replaced there."""

    number: int
    time: float
    after_row: int
    """The newest row from before it. For an operation, that is its safety row."""
    turn_start: int | None = None
    """None for an operation."""
    tool: str = ""
    summary: str = ""
    began: float = 0.0
    contested: bool = False
    """A command of another turn was running too."""
    paths: tuple[Affected, ...] = ()
    repositories: tuple[KeptRepository, ...] = ()
    refs: tuple[RefChange, ...] = ()

    def all_paths(self) -> list[Affected]:
        return [*self.paths, *(each for repository in self.repositories for each in repository.files)]

    @property
    def size(self) -> int:
        return sum(each.kept.size for each in self.all_paths() if each.kept)
