"""Rows and files as the command line's JSON and the routes give them. Fields may be added, but never changed."""

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.presenting import file_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Change, Checkpoint


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


class RowJson(Struct):
    """A checkpoint. Its time is in ISO 8601."""

    id: str
    kind: str
    hash: str
    time: str
    label: str
    session: str | None
    turn: int | None
    late: bool
    recovered: bool
    unclosed: bool
    branch: str | None

    @classmethod
    def of(cls, row: Checkpoint) -> RowJson:
        time = iso_time(row.time)
        marks = row.late, row.recovered, row.unclosed
        return cls(row.id, row.kind, row.hash, time, row.label, row.session, row.turn, *marks, row.branch)


class FileJson(Struct, rename="camel"):
    """A changed file. Its paths are quoted as git quotes them."""

    path: str
    old_path: str | None
    status: str
    added: int | None
    removed: int | None
    binary: bool
    folder: bool
    reason: str | None
    optional: bool
    outside: bool
    doubtful: bool
    rescued: bool
    lost: str | None
    notes: list[str]

    @classmethod
    def of(cls, change: Change, *, planned: bool) -> FileJson:
        return cls(
            path=quote(change.path),
            old_path=change.old_path and quote(change.old_path),
            status=change.status,
            added=change.added,
            removed=change.removed,
            binary=change.binary,
            folder=change.is_folder,
            reason=change.reason or None,
            optional=change.optional,
            outside=change.outside,
            doubtful=change.doubtful,
            rescued=change.rescued,
            lost=change.lost or None,
            notes=file_words.notes(change, planned=planned),
        )
