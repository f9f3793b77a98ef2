"""One SQLite connection that holds JSON records, and that any thread may use."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dsh_tui_checkpoints.base.errors import store_errors


class Database:
    """Failures of SQLite and records that do not decode are raised as `CheckpointError`."""

    def __init__(self, file: Path | None) -> None:
        """With None, the database is in memory."""
        self._folder = file and file.parent
        self._mutex = threading.RLock()
        self._db = sqlite3.connect(file or ":memory:", timeout=60, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 65536")
        except sqlite3.Error:
            self._db.close()  # Windows would not let `doctor` replace a file that is still open.
            raise

    def close(self) -> None:
        with self._mutex:
            self._db.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        """The first column of each row."""
        with self._mutex:
            try:
                return [row[0] for row in self._db.execute(sql, values)]
            except sqlite3.Error:
                with store_errors(self._folder):
                    raise

    def records[T](self, kind: type[T], sql: str, *values: object) -> list[T]:
        found = self.query(sql, *values)
        try:
            return [msgspec.json.decode(data, type=kind) for data in found]
        except (msgspec.DecodeError, UnicodeError, TypeError) as error:
            with store_errors():
                raise sqlite3.DatabaseError(error) from error

    def first[T](self, kind: type[T], sql: str, *values: object) -> T | None:
        return next(iter(self.records(kind, sql, *values)), None)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        with self._mutex:
            if self._db.in_transaction:
                yield
                return
            if durable:
                self.query("PRAGMA synchronous = FULL")
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            finally:
                self._db.rollback()
                if durable:
                    self.query("PRAGMA synchronous = NORMAL")

    def fact[T](self, key: str, kind: type[T]) -> T | None:
        return self.first(kind, "SELECT data FROM facts WHERE key = ?", key)

    def set_fact(self, key: str, value: object) -> None:
        self.query("REPLACE INTO facts VALUES (?,?)", key, msgspec.json.encode(value))
