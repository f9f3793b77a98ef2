"""Reads the records of store format 1, and writes them as format 2. Objects and refs are the same in both.

It writes with the classes of `records.py` and `snapshot.py`, which is right for as long as those are format 2's. A
format 3 that changes them must first copy them, with `credit` and `unknown_steps`, into its own `format_2.py`, where it
needs them to read format 2, and import them here from there. The tests of the upgrade take a store through every step.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.files import is_there, write_atomically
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
from dsh_tui_checkpoints.store.review_records import Progress, ReviewUpdate
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot

_LOG, _CATALOG, _NEXT_LOG = "records.jsonl", "catalog.sqlite", "records-2.jsonl"
_LEFTOVERS = (_CATALOG, f"{_CATALOG}.lock", f"{_CATALOG}-wal", f"{_CATALOG}-shm", f"{_LOG}.lock")
# SQLite reports a garbled schema or header as its plain error.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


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


def has_records(folder: Path) -> bool:
    log = folder / _LOG
    return not log.is_dir() if is_there(log) else is_there(folder / _CATALOG)


def convert(folder: Path) -> None:
    _merge_catalog_into_log(folder)
    records = list(record_log.read(folder / _LOG, _KINDS))
    write_atomically(folder / _NEXT_LOG, record_log.encode(_converted(records)), durable=True)


def retire(folder: Path) -> None:
    """Remove the files of format 1, and leave an empty folder in the place of its log.

    Should the store lose its stamp, the `doctor` of format 1 would take it for an empty one of its own, and the next
    `gc` would remove every object. It stops at a log that it cannot read.
    """
    for name in _LEFTOVERS:
        (folder / name).unlink(missing_ok=True)
    if (folder / _LOG).is_file():
        (folder / _LOG).unlink()
    (folder / _LOG).mkdir(exist_ok=True)


def _merge_catalog_into_log(folder: Path) -> None:
    """Either may have lost records that the other has. Where both have one, the catalog's is what the user was shown.

    A running program of format 1 looks at the stamp again only once its catalog is gone, so this must come first.
    """
    file = folder / _CATALOG
    if is_there(file):
        lines = b"".join(_catalog_lines(file))
        with open(folder / _LOG, "ab") as log:
            log.write(lines)
        system.flush(folder / _LOG)
        file.unlink()
        system.flush(folder)


def _catalog_lines(file: Path) -> Iterator[bytes]:
    """The catalog's records as lines of the log, as far as they can be read."""
    with closing(sqlite3.connect(file, timeout=60)) as db:
        for name in _KINDS:
            try:
                for (json,) in db.execute(f"SELECT CAST(data AS BLOB) FROM {name}s WHERE data IS NOT NULL"):
                    yield record_log.line(name, json)
            except UnicodeDecodeError:  # SQLite's message quotes the damaged part of the schema.
                continue
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                    raise


def _converted(records: list[object]) -> Iterator[Record]:
    old_rows = dict(sorted({each.number: each for each in records if isinstance(each, _Row)}.items()))
    for each in {each.id: each for each in records if isinstance(each, _Session)}.values():
        yield Session(each.id, each.parent, each.inherited, each.works_for, each.told)
    yield from _rows(old_rows)
    newest = old_rows[max(old_rows)] if old_rows else None
    if newest:  # The turns from before there was review count as reviewed.
        yield ReviewUpdate(Progress(newest.number, newest.head))
    yield from _operations(old_rows, {each.number: each for each in records if isinstance(each, _Journal)})


def _rows(old_rows: dict[int, _Row]) -> Iterable[Checkpoint]:
    """All that changed during a coarse turn is credited to it. One that has no end lasted until its last step."""
    rows = {number: _row(old) for number, old in old_rows.items()}
    ends = {old.start: old.number for old in old_rows.values()}
    ends |= {old.start: old.number for old in old_rows.values() if old.kind == "post-turn"}
    for first in (number for number, old in old_rows.items() if old.coarse):
        during = [rows[number] for number in range(first, ends.get(first, first) + 1) if number in rows]
        rows.update((row.number, row) for row in credit(during, unknown_steps(first)))
    return rows.values()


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


def _operations(rows: dict[int, _Row], journals: dict[int, _Journal]) -> Iterable[Operation]:
    operations: dict[int, Operation] = {}
    for number, old in rows.items():
        if old.state is None:
            continue
        if old.action is None:  # Only the starting point of a bisect that was killed has a state and no action.
            operations[number] = Operation(number, "bisect", number, old.state)
            continue
        target, journal = int(old.label.removeprefix(ID_PREFIX)), journals.get(number, _Journal(number))
        kind = "trial" if old.action == "bisect" else old.action
        operation = Operation(number, kind, target, old.state, journal.writes, made_ignored=journal.unseen)
        if kind == "revert" and (last := rows.get(target)):
            operation = replace(operation, source=last.start or target, turn=last.turn)
        if (begun := operations.get(target)) and begun.state != "done" and kind != "trial":
            if not operation.writes:
                # Going back took no write. That ended the interruption, and cannot itself be undone in format 2.
                operations[target] = replace(begun, state="done", writes=())
            elif kind == begun.kind and operation.writes == begun.writes:  # This is `restore --finish`.
                operation = replace(operation, source=begun.source, turn=begun.turn)
        operations[number] = operation
    return operations.values()
