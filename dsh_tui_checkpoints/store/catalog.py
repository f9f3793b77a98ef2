"""The catalog: a log of records in the repository, and an SQLite index of it that can be rebuilt."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import store_errors
from dsh_tui_checkpoints.store import record_log, review_index
from dsh_tui_checkpoints.store.database import Database
from dsh_tui_checkpoints.store.lost_log import rows_from_commits
from dsh_tui_checkpoints.store.record_log import Record
from dsh_tui_checkpoints.store.records import (
    Activity,
    Checkpoint,
    Operation,
    OperationState,
    Session,
    unknown_steps,
)
from dsh_tui_checkpoints.store.rescue_records import Rescue
from dsh_tui_checkpoints.store.review_index import ReviewIndex
from dsh_tui_checkpoints.store.review_records import Comment, ReviewUpdate
from dsh_tui_checkpoints.store.snapshot import Snapshot

# Each format has names of its own for these files, so that an older program that is still running cannot touch them.
CATALOG_FILE = "catalog-2.sqlite"
LOG_FILE = "records-2.jsonl"
_LAST_NUMBER = 2**62

_SCHEMA = """
CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY, kind TEXT, hash TEXT, tree BLOB, session TEXT, turn_start INT, trial INT, data BLOB
);
CREATE INDEX by_session ON checkpoints (session, kind) WHERE session IS NOT NULL;
CREATE INDEX by_turn ON checkpoints (turn_start) WHERE turn_start IS NOT NULL;
CREATE INDEX by_tree ON checkpoints (tree);
CREATE TABLE steps (turn_start INTEGER, number INTEGER, PRIMARY KEY (turn_start, number)) WITHOUT ROWID;
CREATE TABLE operations (safety INTEGER PRIMARY KEY, state TEXT, undoable INT, data BLOB);
CREATE INDEX by_state ON operations (state);
CREATE TABLE rescues (number INTEGER PRIMARY KEY, after_row INT, turn_start INT, data BLOB);
CREATE INDEX by_rescued_turn ON rescues (turn_start);
CREATE TABLE sessions (id TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE running (session TEXT, turn_start INT, call TEXT, data, PRIMARY KEY (session, turn_start, call))
    WITHOUT ROWID;
CREATE TABLE open_plans (token TEXT PRIMARY KEY, number INT, expires REAL) WITHOUT ROWID;
CREATE TABLE facts (key TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
"""
_DROP_RESCUES = """
DELETE FROM rescues WHERE coalesce(turn_start, after_row) NOT IN (SELECT number FROM checkpoints)
"""
_encode = msgspec.json.encode


class Catalog(Database):
    """Safe to read from any thread at any time. Rows are added under the store's lock. Lists come oldest first."""

    def __init__(self, folder: Path | None) -> None:
        """Open the catalog of a repository; with None, the empty one of a workspace that has no store yet."""
        super().__init__(folder and folder / CATALOG_FILE)
        self._db.executescript("PRAGMA wal_autocheckpoint = 256" if folder else _SCHEMA + review_index.SCHEMA)
        self.reviews = ReviewIndex(self)

    @classmethod
    def rebuild(cls, folder: Path) -> None:
        """Make a new index from the log or, if that is lost too, from the commits. Otherwise `gc` would drop them."""
        draft = folder / f"{CATALOG_FILE}.new"
        for leftover in (draft, *folder.glob(f"{draft.name}-*"), *folder.glob(f"{CATALOG_FILE}-*")):
            leftover.unlink(missing_ok=True)
        with closing(cls(None)) as catalog, closing(sqlite3.connect(draft)) as copy:
            with catalog.transaction():
                for record in record_log.read(folder / LOG_FILE):
                    catalog._index(record)
                if catalog.newest() is None and (rows := rows_from_commits(folder)):
                    record_log.append(folder / LOG_FILE, rows)
                    for row in rows:
                        catalog._index(row)
                catalog._reopen_endless_turns()
            copy.execute("PRAGMA synchronous = OFF")  # The log is the original, so the copy need not wait for the disk.
            catalog._db.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")
        system.replace(draft, folder / CATALOG_FILE)

    def _reopen_endless_turns(self) -> None:
        """The log does not say what was running. A turn with no end gets no owner, so that it is closed next."""
        ended = "SELECT turn_start FROM checkpoints WHERE kind = 'post-turn'"
        newest = self.newest()
        for first in self._where(f"kind = 'pre-turn' AND number NOT IN ({ended})"):
            turn = Activity(first.session or "", first.number, None, first.time)
            self.begin(turn)
            if newest and newest.turn_start == first.number:
                self.begin(msgspec.structs.replace(turn, began=newest.time, call=unknown_steps(first.number)))

    # Changing records

    def put(self, *records: Record, durable: bool = False) -> None:
        """Add or replace records."""
        assert self._folder
        with self.transaction(durable=durable), store_errors(self._folder):
            record_log.append(self._folder / LOG_FILE, records)
            for record in records:
                self._index(record)

    def _index(self, record: Record) -> None:
        if isinstance(record, ReviewUpdate | Comment):
            self.reviews.index(record)
            return
        data = _encode(record)
        match record:
            case Checkpoint():
                keys = record.number, record.kind, record.hash, record.snapshot.tree, record.session, record.turn_start
                self.query("REPLACE INTO checkpoints VALUES (?,?,?,?,?,?,?,?)", *keys, record.trial, data)
                for call in record.calls:
                    self.query("REPLACE INTO steps VALUES (?,?)", call.turn_start, record.number)
            case Operation():
                self.query(
                    "REPLACE INTO operations VALUES (?,?,?,?)", record.safety, record.state, record.is_undoable, data
                )
            case Rescue():
                self.query(
                    "REPLACE INTO rescues VALUES (?,?,?,?)", record.number, record.after_row, record.turn_start, data
                )
            case Session():
                self.query("REPLACE INTO sessions VALUES (?,?)", record.id, data)

    def rewrite(self, changed: Iterable[Record], dropped_rows: Iterable[int] = ()) -> None:
        """Replace some records and drop some rows, in one step. The log is written afresh, with no outdated line."""
        assert self._folder
        with self.transaction(durable=True):
            for record in changed:
                self._index(record)
            for number in dropped_rows:
                self.query("DELETE FROM checkpoints WHERE number = ?", number)
            self.query("DELETE FROM steps WHERE number NOT IN (SELECT number FROM checkpoints)")
            self.query("DELETE FROM operations WHERE safety NOT IN (SELECT number FROM checkpoints)")
            self.query(_DROP_RESCUES)
            sessions = self.records(Session, "SELECT data FROM sessions")
            records: list[Record] = [*sessions, *self.rows(), *self.operations(), *self.rescues()]
            record_log.rewrite(self._folder / LOG_FILE, [*records, *self.reviews.records()])

    def compact(self) -> None:
        self.query("VACUUM")
        self.empty_journal()

    def empty_journal(self) -> None:
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        """Raise if any part of the index cannot be read."""
        if (findings := self.query("PRAGMA quick_check")) != ["ok"]:
            with store_errors():
                raise sqlite3.DatabaseError(findings[0])
        self.records(Session, "SELECT data FROM sessions")
        for read in (self.rows, self.operations, self.rescues, self.running, self.reviews.records):
            read()

    # Rows

    def _where(self, clause: str, *values: object) -> list[Checkpoint]:
        return self.records(Checkpoint, f"SELECT data FROM checkpoints WHERE {clause}", *values)

    def _last(self, clause: str, *values: object) -> Checkpoint | None:
        return self.first(
            Checkpoint, f"SELECT data FROM checkpoints WHERE {clause} ORDER BY number DESC LIMIT 1", *values
        )

    def rows(self, since: int = 0, until: int | None = None) -> list[Checkpoint]:
        return self._where("number BETWEEN ? AND ? ORDER BY number", since, until or _LAST_NUMBER)

    def newest_first(self, since: int = 0) -> Iterator[Checkpoint]:
        """`rows` the other way round, read only as far as they are asked for."""
        clause, before = "number >= ? AND number < ? ORDER BY number DESC LIMIT 500", _LAST_NUMBER
        while rows := self._where(clause, since, before):
            yield from rows
            before = rows[-1].number

    def row(self, number: int) -> Checkpoint | None:
        return self._last("number = ?", number)

    def count(self) -> int:
        return int(self.query("SELECT count(*) FROM checkpoints")[0])

    def newest(self) -> Checkpoint | None:
        return self._last("1")

    def last_state(self, before: int = _LAST_NUMBER) -> Checkpoint | None:
        """The newest row, or the one before a number, passing over the trials of bisect."""
        return self._last("number < ? AND NOT trial", before)

    def with_hash(self, prefix: str) -> list[Checkpoint]:
        return self._where("substr(hash, 1, ?) = ? ORDER BY number", len(prefix), prefix)

    def holding(self, snapshot: Snapshot) -> Checkpoint | None:
        """The newest row with these files, if its whole state is the same too."""
        row = self._last("tree = ?", snapshot.tree)
        return row if row and row.snapshot == snapshot else None

    def turn_starts(self, session: str) -> list[Checkpoint]:
        return self._where("session = ? AND kind = 'pre-turn' ORDER BY number", session)

    def last_turn_start(self, session: str) -> Checkpoint | None:
        return self._last("session = ? AND kind = 'pre-turn'", session)

    def newest_turn_start(self) -> Checkpoint | None:
        return self._last("kind = 'pre-turn'")

    def turn_begun_by(self, seq: int, seq_time: int) -> Checkpoint | None:
        """The first row of the turn that a host began with this event, in whichever session."""
        event = "json_extract(CAST(data AS TEXT), '$.seq', '$.seq_time') = json_array(?, ?)"
        return self._last(f"session IS NOT NULL AND kind = 'pre-turn' AND {event}", seq, seq_time)

    def baseline(self, session: str) -> Checkpoint | None:
        return self._last("session = ? AND kind = 'baseline'", session)

    def turn_beginning(self, turn_start: int) -> Checkpoint | None:
        """None once the turn has been pruned."""
        return self._last("number = ? AND kind = 'pre-turn'", turn_start)

    def turn_end(self, turn_start: int) -> Checkpoint | None:
        return self._last("turn_start = ? AND kind = 'post-turn'", turn_start)

    def last_step(self, turn_start: int) -> int | None:
        """The number of the last row that changed while a call of this turn was running."""
        number: int | None = self.query("SELECT max(number) FROM steps WHERE turn_start = ?", turn_start)[0]
        return number

    def most_turns(self) -> int:
        sql = "SELECT count(*) FROM checkpoints WHERE session IS NOT NULL AND kind = 'pre-turn' GROUP BY session"
        return int(max(self.query(sql), default=0))

    # Operations, rescues and sessions

    def operations(self, since: int = 0, until: int | None = None) -> list[Operation]:
        sql = "SELECT data FROM operations WHERE safety BETWEEN ? AND ? ORDER BY safety"
        return self.records(Operation, sql, since, until or _LAST_NUMBER)

    def each_operation(self) -> Iterator[Operation]:
        """Like `operations`, with only one in memory at a time: each names all the files that it wrote."""
        return filter(None, map(self.operation, self.query("SELECT safety FROM operations ORDER BY safety")))

    def operation(self, safety: int) -> Operation | None:
        return self.first(Operation, "SELECT data FROM operations WHERE safety = ?", safety)

    def operations_in(self, state: OperationState) -> list[Operation]:
        return self.records(Operation, "SELECT data FROM operations WHERE state = ?", state)

    def last_undoable(self) -> Operation | None:
        return self.first(Operation, "SELECT data FROM operations WHERE undoable ORDER BY safety DESC LIMIT 1")

    def interrupted(self) -> Operation | None:
        """The last operation, if it is known not to have finished."""
        last = self.last_undoable() if self.operations_in("interrupted") else None
        return last if last and last.state == "interrupted" else None

    def rescues(self, after_row: int = 0, before_row: int = _LAST_NUMBER) -> list[Rescue]:
        """Those that happened between two rows."""
        sql = "SELECT data FROM rescues WHERE after_row >= ? AND after_row < ? ORDER BY number"
        return self.records(Rescue, sql, after_row, before_row)

    def turns_with_rescues(self) -> list[int]:
        return self.query("SELECT DISTINCT turn_start FROM rescues WHERE turn_start IS NOT NULL ORDER BY turn_start")

    def rescues_of(self, turn_start: int) -> list[Rescue]:
        return self.records(Rescue, "SELECT data FROM rescues WHERE turn_start = ? ORDER BY number", turn_start)

    def rescue(self, number: int) -> Rescue | None:
        return self.first(Rescue, "SELECT data FROM rescues WHERE number = ?", number)

    def last_rescue_number(self) -> int:
        return int(self.query("SELECT coalesce(max(number), 0) FROM rescues")[0])

    def session(self, session: str) -> Session | None:
        return self.first(Session, "SELECT data FROM sessions WHERE id = ?", session)

    # What follows is not in the log: it is true only for a while, or is cheap to find out again.

    def running(self) -> list[Activity]:
        return self.records(Activity, "SELECT data FROM running")

    def begin(self, activity: Activity) -> None:
        call = f"call {activity.call.id}" if activity.call else ""
        self.query(
            "REPLACE INTO running VALUES (?,?,?,?)", activity.session, activity.turn_start, call, _encode(activity)
        )

    def renew(self, turn: Activity) -> None:
        """Unlike `begin`, this needs no lock, since it cannot bring back a turn that has just been closed."""
        query = "UPDATE running SET data = ? WHERE session = ? AND turn_start = ? AND call = ''"
        self.query(query, _encode(turn), turn.session, turn.turn_start)

    def end(self, activity: Activity) -> None:
        """The end of a turn is the end of all its calls, too."""
        call = f"call {activity.call.id}" if activity.call else None
        sql = "DELETE FROM running WHERE session = ? AND turn_start = ? AND call = coalesce(?, call)"
        self.query(sql, activity.session, activity.turn_start, call)

    def open_plan(self, token: str, number: int, expires: float) -> None:
        """Note a plan that can be used once. Until then, the row that it is built on is not pruned."""
        self.query("INSERT INTO open_plans VALUES (?,?,?)", token, number, expires)

    def is_plan_open(self, token: str) -> bool:
        return bool(self.query("SELECT 1 FROM open_plans WHERE token = ?", token))

    def close_plan(self, token: str | None) -> None:
        """With None, close them all."""
        self.query("DELETE FROM open_plans WHERE token = coalesce(?, token)", token)

    def rows_of_open_plans(self, now: float) -> set[int]:
        self.query("DELETE FROM open_plans WHERE expires < ?", now)
        return set(self.query("SELECT number FROM open_plans"))
