"""What the catalog holds for review. These are stored as JSON, so a field may be added but never renamed."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, NewType

from msgspec import Struct

from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.types import EditedBy, Oid, RepoPath
from dsh_tui_checkpoints.store.snapshot import Entry, blob_of

Scope = NewType("Scope", str)
"""Whose turns a review is about: those of one conversation with all its forks, or everyone's."""
ALL_SESSIONS = Scope("all")


class Credit(Struct, frozen=True, omit_defaults=True):
    """Who is behind an unreviewed change: some of the turns whose first rows lie from `first` to `last`."""

    first: int = 0
    last: int = 0
    edited: EditedBy = ""
    contested: Literal["", "overlap", "after-turn"] = ""
    """Why it may not be those turns' work at all."""

    @classmethod
    def joining(cls, credits: Iterable[Credit]) -> Credit:
        every = [cls(), *credits]
        return cls(
            min((credit.first for credit in every if credit.first), default=0),
            max(credit.last for credit in every),
            max(credit.edited for credit in every),
            max(credit.contested for credit in every),
        )


class Hunk(NamedTuple):
    """One edit between a file's reviewed text and its present one."""

    edit: Edit
    credit: Credit


class FileReview(Struct, frozen=True, omit_defaults=True):
    """What is unreviewed in a file while it is `present`. That is remembered, since the file may become so again."""

    scope: Scope
    path: RepoPath
    reviewed: Entry | None
    """The file without its unreviewed changes."""
    present: Entry | None
    reviewed_path: RepoPath | None = None
    """Where it was before a turn moved it, until that is reviewed."""
    credit: Credit = Credit()
    """For all that `hunks` does not cover: that it exists, its name, its mode, and content that has no lines."""
    hunks: tuple[Hunk, ...] = ()
    """Empty for as long as `credit` holds for every line too, which saves comparing them."""
    keeps: int = 0
    """Goes up with each keep in the file, so it tells whether an earlier review may be out of date."""
    moved_to: RepoPath | None = None
    """Where the file that was here went, by which a keep finds it to be taken back."""

    @property
    def is_open(self) -> bool:
        return self.reviewed != self.present or self.reviewed_path is not None

    @property
    def paths(self) -> list[RepoPath]:
        """Where it is and, if a turn moved it, where it was."""
        return [self.path, self.reviewed_path] if self.reviewed_path else [self.path]

    def is_reviewed_like(self, other: FileReview) -> bool:
        """Whether nothing was kept between the two."""
        return (self.reviewed, self.reviewed_path) == (other.reviewed, other.reviewed_path)

    def settled(self, present: Entry | None) -> FileReview:
        """A review of this path with nothing unreviewed."""
        return FileReview(self.scope, self.path, present, present, keeps=self.keeps)

    @property
    def credits(self) -> list[Credit]:
        return [self.credit, *(hunk.credit for hunk in self.hunks)]


class Keep(Struct, frozen=True, omit_defaults=True):
    """What it takes to take a keep back: each file's review before it, and the reviewed entry that it led to."""

    number: int
    scope: Scope
    files: tuple[tuple[FileReview, Entry | None], ...] = ()
    """Empty once it has been taken back."""


class Progress(Struct, frozen=True, omit_defaults=True):
    """The files' reviews take in all up to this row, and what the project's git HEAD held when it was `head`."""

    row: int = 0
    head: str | None = None
    followed: tuple[Scope, ...] = ()
    """The conversations that were last at work, oldest first. The reviews of others may be of an earlier content."""


class ReviewUpdate(Struct, frozen=True, omit_defaults=True):
    """One line of the log, so that its parts are stored together or not at all. The files come oldest first."""

    progress: Progress
    files: tuple[FileReview, ...] = ()
    keeps: tuple[Keep, ...] = ()


def blobs_of(files: Iterable[FileReview], keeps: Iterable[Keep] = ()) -> Iterator[Oid]:
    sides = [side for file in files for side in (file.reviewed, file.present)]
    sides += [side for keep in keeps for file, kept in keep.files for side in (file.reviewed, file.present, kept)]
    return filter(None, map(blob_of, sides))


class Comment(Struct, frozen=True, omit_defaults=True):
    """A remark on some lines, which waits to be sent to the agent. One with no `text` was sent or deleted."""

    number: int
    scope: Scope = ALL_SESSIONS
    path: RepoPath = RepoPath(b"")
    line: int = 0
    """The first of the lines, counted from 1. For lines that were removed, it is the line that came after them."""
    quoted: tuple[bytes, ...] = ()
    removed: bool = False
    """The quoted lines are ones that the change removed."""
    text: str = ""
