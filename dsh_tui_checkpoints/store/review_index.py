"""The catalog's tables for review. What is unreviewed is found without reading anything that is not."""

from collections.abc import Collection

import msgspec

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.database import Database
from dsh_tui_checkpoints.store.review_records import (
    ALL_SESSIONS,
    Comment,
    FileReview,
    Keep,
    Progress,
    ReviewUpdate,
    Scope,
)
from dsh_tui_checkpoints.store.snapshot import Entry

SCHEMA = """
CREATE TABLE file_reviews (
    version INTEGER PRIMARY KEY, scope TEXT, path BLOB, present BLOB, is_latest INT, is_open INT, data BLOB
);
CREATE UNIQUE INDEX by_content ON file_reviews (path, scope, present);
CREATE INDEX latest_by_path ON file_reviews (path, scope) WHERE is_latest;
CREATE INDEX open_by_scope ON file_reviews (scope) WHERE is_open;
CREATE TABLE keeps (number INTEGER PRIMARY KEY, scope TEXT, data BLOB);
CREATE TABLE comments (number INTEGER PRIMARY KEY, data BLOB);
"""
_OUTDATE = """
UPDATE file_reviews INDEXED BY latest_by_path SET is_latest = 0, is_open = 0 WHERE is_latest AND path = ? AND scope = ?
"""
_encode = msgspec.json.encode


class ReviewIndex:
    """In each scope, a path has a review for each content that it has had. The latest is the one in force."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def index(self, record: ReviewUpdate | Comment) -> None:
        query = self._database.query
        if isinstance(record, Comment):
            if record.text:
                query("REPLACE INTO comments VALUES (?,?)", record.number, _encode(record))
            else:
                query("DELETE FROM comments WHERE number = ?", record.number)
            return
        self._database.set_fact("review", record.progress)
        for file in record.files:
            query(_OUTDATE, file.path, file.scope)
            values = file.scope, file.path, _encode(file.present), file.is_open, _encode(file)
            query("REPLACE INTO file_reviews VALUES (NULL,?,?,?,1,?,?)", *values)
        for keep in record.keeps:
            if keep.files:
                query("REPLACE INTO keeps VALUES (?,?,?)", keep.number, keep.scope, _encode(keep))
            else:
                query("DELETE FROM keeps WHERE number = ?", keep.number)

    def reset(self, files: Collection[FileReview], keeps: Collection[Keep], comments: Collection[Comment]) -> None:
        """Leave only these. The caller rewrites the log in the same transaction."""
        for table in ("file_reviews", "keeps", "comments"):
            self._database.query(f"DELETE FROM {table}")
        self.index(ReviewUpdate(self.progress(), tuple(files), tuple(keeps)))
        for comment in comments:
            self.index(comment)

    def records(self) -> list[ReviewUpdate | Comment]:
        """All that there is, for a new log."""
        return [ReviewUpdate(self.progress(), tuple(self.all_files()), tuple(self.keeps())), *self.comments()]

    def progress(self) -> Progress:
        return self._database.fact("review", Progress) or Progress()

    def all_files(self) -> list[FileReview]:
        return self._database.records(FileReview, "SELECT data FROM file_reviews ORDER BY version")

    def open_files(self, scope: Scope | None = None) -> list[FileReview]:
        sql = "SELECT data FROM file_reviews INDEXED BY open_by_scope WHERE is_open"
        return self._database.records(FileReview, *((sql + " AND scope = ?", scope) if scope else (sql,)))

    def latest(self, path: RepoPath, scopes: Collection[Scope] = ()) -> list[FileReview]:
        """In each of `scopes` that has one. With none given, in every scope."""
        among = f" AND scope IN ({','.join('?' * len(scopes))})" if scopes else ""
        sql = "SELECT data FROM file_reviews INDEXED BY latest_by_path WHERE is_latest AND path = ?" + among
        return self._database.records(FileReview, sql, path, *scopes)

    def remembered(self, scope: Scope, path: RepoPath, present: Entry | None) -> FileReview | None:
        sql = "SELECT data FROM file_reviews WHERE path = ? AND scope = ? AND present = ?"
        return self._database.first(FileReview, sql, path, scope, _encode(present))

    def keeps(self) -> list[Keep]:
        return self._database.records(Keep, "SELECT data FROM keeps ORDER BY number")

    def keep(self, number: int) -> Keep | None:
        return self._database.first(Keep, "SELECT data FROM keeps WHERE number = ?", number)

    def last_keep(self, scope: Scope) -> Keep | None:
        """The newest that touched this scope."""
        sql = "SELECT data FROM keeps WHERE scope = ?1 OR ?2 IN (scope, ?1) ORDER BY number DESC LIMIT 1"
        return self._database.first(Keep, sql, scope, ALL_SESSIONS)

    def comments(self) -> list[Comment]:
        return self._database.records(Comment, "SELECT data FROM comments ORDER BY number")

    def new_number(self) -> int:
        """For a keep or a comment. None is used twice, since another front end may still hold one that is gone."""
        taken = self._database.query("SELECT max(number) FROM keeps UNION ALL SELECT max(number) FROM comments")
        number = 1 + max(filter(None, [self._database.fact("review number", int), *taken]), default=0)
        self._database.set_fact("review number", number)
        return int(number)
