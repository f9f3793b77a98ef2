"""The catalog: SQLite for queries, and a log in the repository from which it can be rebuilt."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dsh_tui_checkpoints.base.errors import store_errors
from dsh_tui_checkpoints.store.files import write_atomically
from dsh_tui_checkpoints.store.records import Activity, Call, Checkpoint, Journal, Session

T = TypeVar("T")
Record = Checkpoint | Session | Journal
CATALOG_FILE = "catalog.sqlite"
LOG_FILE = "records.jsonl"

_SCHEMA = """
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY, kind TEXT, hash TEXT, session TEXT, start INT, state TEXT, data);
CREATE INDEX by_session ON checkpoints (session, kind) WHERE session IS NOT NULL;
CREATE INDEX by_start ON checkpoints (start) WHERE start IS NOT NULL;
CREATE INDEX by_state ON checkpoints (state) WHERE state IS NOT NULL;
CREATE TABLE steps (start INTEGER, number INTEGER, PRIMARY KEY (start, number)) WITHOUT ROWID;
CREATE TABLE sessions (id TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE journals (number INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE running (session TEXT, call TEXT, data BLOB, PRIMARY KEY (session, call)) WITHOUT ROWID;
CREATE TABLE pins (number INTEGER PRIMARY KEY, until REAL);
CREATE TABLE facts (key TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
"""
_encode = msgspec.json.encode
_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


class _Line(msgspec.Struct, omit_defaults=True):
    checkpoint: Checkpoint | None = None
    session: Session | None = None
    journal: Journal | None = None


def _line(record: Record) -> bytes:
    """A log line. It starts with its newline, so that it never joins one that a full disk cut short."""
    return b'\n{"%b":%b}' % (type(record).__name__.lower().encode(), _encode(record))


class Catalog:
    """Safe to read from any thread at any time. Rows are added under the store's lock."""

    def __init__(self, folder: Path | None) -> None:
        """Open the catalog of a repository; with None, the empty one of a workspace that has no store yet."""
        self._folder = folder
        self._mutex = threading.RLock()
        file = folder / CATALOG_FILE if folder else ":memory:"
        self._db = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
        self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 65536")
        self._db.executescript("PRAGMA wal_autocheckpoint = 256" if folder else _SCHEMA)

    @classmethod
    def rebuild(cls, folder: Path) -> None:
        """Make a new catalog from the log. A later line for a record replaces an earlier one."""
        catalog = cls(None)
        with suppress(FileNotFoundError), (folder / LOG_FILE).open("rb") as lines:
            for text in lines:
                with suppress(msgspec.DecodeError, UnicodeError):
                    line = msgspec.json.decode(text, type=_Line)
                    if record := line.checkpoint or line.session or line.journal:
                        catalog._index(record)
        image = bytearray(catalog._db.serialize())
        image[18:20] = b"\2\2"  # the header's mark of WAL mode; switching by PRAGMA would flush the disk four times
        catalog.close()
        for suffix in ("-wal", "-shm"):
            (folder / (CATALOG_FILE + suffix)).unlink(missing_ok=True)
        write_atomically(folder / CATALOG_FILE, image)

    def close(self) -> None:
        with self._mutex:
            self._db.close()

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._mutex:
            try:
                return [row[0] for row in self._db.execute(sql, values)]
            except sqlite3.Error:
                with store_errors():
                    raise

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        with self._mutex:
            if self._db.in_transaction:
                yield
                return
            if durable:
                self._query("PRAGMA synchronous = FULL")
            try:
                self._query("BEGIN IMMEDIATE")
                yield
                self._query("COMMIT")
            finally:
                self._db.rollback()
                if durable:
                    self._query("PRAGMA synchronous = NORMAL")

    def put(self, *records: Record, durable: bool = False) -> None:
        """Add or replace records."""
        assert self._folder
        with self.transaction(durable=durable):
            with open(os.path.join(self._folder, LOG_FILE), "ab") as log:
                log.write(b"".join(map(_line, records)))
            for record in records:
                self._index(record)

    def _index(self, record: Record) -> None:
        data = _encode(record)
        match record:
            case Checkpoint():
                keys = record.number, record.kind, record.hash, record.session, record.start, record.state
                self._query("REPLACE INTO checkpoints VALUES (?,?,?,?,?,?,?)", *keys, data)
                for call in record.calls:
                    self._query("REPLACE INTO steps VALUES (?,?)", call.start, record.number)
            case Session():
                self._query("REPLACE INTO sessions VALUES (?,?)", record.id, data)
            case Journal():
                self._query("REPLACE INTO journals VALUES (?,?)", record.number, data)

    def delete(self, numbers: Iterable[int]) -> None:
        """Drop rows, and write the log afresh without them or any outdated line."""
        assert self._folder
        with self.transaction(durable=True):
            for number in numbers:
                self._query("DELETE FROM checkpoints WHERE number = ?", number)
            for table in ("steps", "journals"):
                self._query(f"DELETE FROM {table} WHERE number NOT IN (SELECT number FROM checkpoints)")
            sessions = self._records(Session, "SELECT data FROM sessions")
            records: list[Record] = [*sessions, *self.rows(), *self.journals()]
            write_atomically(self._folder / LOG_FILE, b"".join(map(_line, records)), durable=True)

    def compact(self) -> None:
        self._query("VACUUM")
        self._query("PRAGMA wal_checkpoint(TRUNCATE)")

    def is_sound(self) -> bool:
        return self._query("PRAGMA quick_check") == ["ok"]

    def _records(self, kind: type[T], sql: str, *values: object) -> list[T]:
        return [msgspec.json.decode(data, type=kind) for data in self._query(sql, *values)]

    def _where(self, clause: str, *values: object) -> list[Checkpoint]:
        return list(map(_decode_checkpoint, self._query(f"SELECT data FROM checkpoints WHERE {clause}", *values)))

    def _last(self, clause: str, *values: object) -> Checkpoint | None:
        return next(iter(self._where(f"{clause} ORDER BY number DESC LIMIT 1", *values)), None)

    def rows(self, since: int = 0) -> list[Checkpoint]:
        """Oldest first, like every list here."""
        return self._where("number >= ? ORDER BY number", since)

    def row(self, number: int) -> Checkpoint | None:
        return self._last("number = ?", number)

    def newest(self) -> Checkpoint | None:
        return self._last("1")

    def with_hash(self, prefix: str) -> list[Checkpoint]:
        return self._where("substr(hash, 1, ?) = ? ORDER BY number", len(prefix), prefix)

    def restores_after(self, number: int) -> list[Checkpoint]:
        return self._where("state IN ('writing', 'interrupted', 'done') AND number > ? ORDER BY number", number)

    def in_state(self, state: str) -> list[Checkpoint]:
        return self._where("state = ? ORDER BY number", state)

    def turn_starts(self, session: str) -> list[Checkpoint]:
        return self._where("session = ? AND kind = 'pre-turn' ORDER BY number", session)

    def last_turn_start(self, session: str) -> Checkpoint | None:
        return self._last("session = ? AND kind = 'pre-turn'", session)

    def baseline(self, session: str) -> Checkpoint | None:
        return self._last("session = ? AND kind = 'baseline'", session)

    def turn_end(self, start: int) -> Checkpoint | None:
        return self._last("start = ? AND kind = 'post-turn'", start)

    def steps(self, start: int) -> list[Checkpoint]:
        """The rows whose changes were made while a tool of this turn was running."""
        return self._where("number IN (SELECT number FROM steps WHERE start = ?) ORDER BY number", start)

    def most_turns(self) -> int:
        sql = "SELECT count(*) FROM checkpoints WHERE session IS NOT NULL AND kind = 'pre-turn' GROUP BY session"
        return int(max(self._query(sql), default=0))

    def session(self, session: str) -> Session | None:
        return next(iter(self._records(Session, "SELECT data FROM sessions WHERE id = ?", session)), None)

    def journal(self, number: int) -> Journal:
        found = self._records(Journal, "SELECT data FROM journals WHERE number = ?", number)
        return found[0] if found else Journal(number, [])

    def journals(self) -> list[Journal]:
        return self._records(Journal, "SELECT data FROM journals")

    def running(self) -> list[Activity]:
        return self._records(Activity, "SELECT data FROM running")

    def running_calls(self) -> tuple[Call, ...]:
        return tuple(activity.call for activity in self.running() if activity.call)

    def begin(self, activity: Activity) -> None:
        call = activity.call.id if activity.call else ""
        self._query("REPLACE INTO running VALUES (?,?,?)", activity.session, call, _encode(activity))

    def end(self, session: str, call: str | None = None) -> None:
        """One call has ended or, with None, all that the session was running."""
        self._query("DELETE FROM running WHERE session = ? AND call = coalesce(?, call)", session, call)

    def pin(self, number: int, until: float) -> None:
        """Keep a row from being pruned while a plan needs it."""
        self._query("INSERT INTO pins VALUES (?1,?2) ON CONFLICT DO UPDATE SET until = max(until, ?2)", number, until)

    def pinned(self, now: float) -> set[int]:
        self._query("DELETE FROM pins WHERE until < ?", now)
        return set(self._query("SELECT number FROM pins"))

    def fact(self, key: str, kind: type[T]) -> T | None:
        """A piece of bookkeeping that is not worth rebuilding."""
        return next(iter(self._records(kind, "SELECT data FROM facts WHERE key = ?", key)), None)

    def set_fact(self, key: str, value: object) -> None:
        self._query("REPLACE INTO facts VALUES (?,?)", key, _encode(value))
