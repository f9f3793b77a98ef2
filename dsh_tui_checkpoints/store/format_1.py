"""Reads the records of store format 1, and writes them as format 2. Objects and refs are the same in both."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.files import write_atomically
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store import record_log
from dsh_tui_checkpoints.store.record_log import Record
from dsh_tui_checkpoints.store.records import (
    ID_PREFIX,
    Call,
    Checkpoint,
    Kind,
    Operation,
    OperationKind,
    OperationState,
    Session,
    credit,
    unknown_steps,
)
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot

_LOG, _CATALOG, _NEXT_LOG = "records.jsonl", "catalog.sqlite", "records-2.jsonl"
FILES = (_LOG, f"{_LOG}.lock", _CATALOG, f"{_CATALOG}-wal", f"{_CATALOG}-shm")


class _Call(Struct):
    """A tool call. A command has no `paths`."""

    id: str
    start: int
    tool: str
    summary: str = ""
    paths: tuple[RepoPath, ...] = ()


class _Row(Struct):
    """A row. With a `state`, it stands for an operation too."""

    number: int
    kind: Kind
    hash: str
    snapshot: Snapshot
    time: float
    label: str = ""
    session: str | None = None
    turn: int | None = None
    seq: int | None = None
    start: int | None = None
    head: str | None = None
    base: Snapshot | None = None
    calls: tuple[_Call, ...] = ()
    late: bool = False
    recovered: bool = False
    coarse: bool = False  # The steps of the turn that starts here are not all known.
    action: OperationKind | None = None
    branch: str | None = None
    state: OperationState | None = None


class _Journal(Struct):
    """The writes of the operation at the row `number`."""

    number: int
    writes: tuple[Difference, ...] = ()
    unseen: tuple[RepoPath, ...] = ()


class _Session(Struct):
    """As `Session`, under other names."""

    id: str
    parent: str | None = None
    inherited: int = 0
    works_for: int | None = None
    told: int = 0


_KINDS = {"session": _Session, "checkpoint": _Row, "journal": _Journal}


def convert(folder: Path) -> None:
    _retire_catalog(folder)
    records = list(record_log.read(folder / _LOG, _KINDS))
    write_atomically(folder / _NEXT_LOG, record_log.encode(_converted(records)), durable=True)


def _retire_catalog(folder: Path) -> None:
    """Bring the log level with the catalog, which was flushed more often, and remove the catalog.

    A running program of format 1 looks at the stamp again only once its catalog is gone, so this must come first.
    """
    file = folder / _CATALOG
    if not file.exists():
        return
    try:
        with closing(sqlite3.connect(file, timeout=60)) as db:
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            lines = [
                record_log.line(name, json)
                for name in _KINDS
                if f"{name}s" in tables
                for (json,) in db.execute(f"SELECT CAST(data AS BLOB) FROM {name}s")
            ]
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        lines = []  # The catalog is damaged, so the log is all that there is.
    if lines:
        write_atomically(folder / _LOG, b"".join(lines), durable=True)
    file.unlink()
    system.flush(folder)


def _converted(records: list[object]) -> Iterator[Record]:
    old_rows = dict(sorted({each.number: each for each in records if isinstance(each, _Row)}.items()))
    journals = {each.number: each for each in records if isinstance(each, _Journal)}
    for each in {each.id: each for each in records if isinstance(each, _Session)}.values():
        yield Session(each.id, each.parent, each.inherited, each.works_for, each.told)
    rows = {number: _row(old) for number, old in old_rows.items()}
    for last in old_rows.values():
        if last.kind == "post-turn" and (first := old_rows.get(last.start or 0)) and first.coarse:
            during = [rows[number] for number in range(first.number, last.number + 1) if number in rows]
            rows.update((row.number, row) for row in credit(during, unknown_steps(first.number)))
    yield from rows.values()
    for old in old_rows.values():
        if old.state:
            yield _operation(old, old.state, journals.get(old.number, _Journal(old.number)), rows)


def _row(old: _Row) -> Checkpoint:
    calls = tuple(Call(call.id, call.start, call.tool, call.summary, call.paths or None) for call in old.calls)
    same = ("number", "kind", "hash", "snapshot", "time", "label", "session", "turn", "seq", "branch")
    return Checkpoint(
        **{name: getattr(old, name) for name in (*same, "late", "recovered")},
        head=None if old.head == ".invalid" else old.head,  # That is all that a reftable repository's HEAD file says.
        turn_start=old.number if old.kind == "pre-turn" else old.start,
        calls=calls if old.base else (),
        before=old.base if calls else None,
        trial=old.action == "bisect",
    )


def _operation(old: _Row, state: OperationState, journal: _Journal, rows: dict[int, Checkpoint]) -> Operation:
    if old.action is None:  # Only the starting point of a bisect that was killed has a state and no action.
        return Operation(old.number, "bisect", old.number, state)
    source, turn = int(old.label.removeprefix(ID_PREFIX)), None
    if old.action == "revert" and (row := rows.get(source)):
        source, turn = row.turn_start or source, row.turn
    kind = "trial" if old.action == "bisect" else old.action
    return Operation(old.number, kind, source, state, journal.writes, turn, journal.unseen)
