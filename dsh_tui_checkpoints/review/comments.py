"""Comments on lines, which wait in the store until they are sent."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import storable
from dsh_tui_checkpoints.base.types import repo_path
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.store.review_records import ALL_SESSIONS, Comment, Scope
from dsh_tui_checkpoints.store.snapshot import blob_of

LONGEST_COMMENT = 4000
_QUOTED_LINES = 20
_QUOTED_BYTES = 400  # Of each line.


def _as_quoted(line: bytes) -> bytes:
    return line.rstrip(b"\r\n")[:_QUOTED_BYTES]


def located(comment: Comment, text: Sequence[bytes]) -> Comment | None:
    """The comment with the line at which `text` has its quoted lines, the nearest if there are several."""
    quoted = comment.quoted
    starts = (index for index, line in enumerate(text) if quoted and line.startswith(quoted[0]))
    found = [start + 1 for start in starts if tuple(map(_as_quoted, text[start : start + len(quoted)])) == quoted]
    return replace(comment, line=min(found, key=lambda line: abs(line - comment.line))) if found else None


class Comments:
    """The comments that wait in one scope. Those that were made for all sessions wait in every scope."""

    def __init__(self, history: History, scope: Scope) -> None:
        self._history = history
        self._store = history.store
        self._scope = scope

    def waiting(self) -> list[Comment]:
        """Oldest first, each at the line where it was made."""
        stored = self._store.catalog.reviews.comments()
        return [each for each in stored if self._scope == each.scope or ALL_SESSIONS in (self._scope, each.scope)]

    def to_send(self) -> list[Comment]:
        """In the order of their paths and lines, each at the line where its quoted text is now, if it still is."""
        if not (waiting := self.waiting()):
            return []
        current = []
        with self._history.tracker.locked():
            now = self._history.tracker.look()
            for comment in waiting:
                oid = None if comment.removed else blob_of(self._store.snapshots.entry(now, comment.path))
                current.append((oid and located(comment, lines.split(self._store.objects.read(oid)))) or comment)
        return sorted(current, key=lambda comment: (comment.path, comment.line))

    def add(self, path: str, line: int, quoted: Iterable[bytes], text: str, *, removed: bool = False) -> Comment:
        """`quoted` has the lines that it is about, from `line` on. With none, it is about the whole file."""
        text = self._checked(text)
        if not text:
            raise CheckpointError("bad-request", _("The comment is empty. Type what the agent should hear."))
        excerpt = tuple(map(_as_quoted, list(quoted)[:_QUOTED_LINES]))
        with self._store.locked():
            number = self._store.catalog.reviews.new_number()
            comment = Comment(number, self._scope, repo_path(path), line, excerpt, removed, text)
            self._store.catalog.put(comment)
        return comment

    def edit(self, number: int, text: str) -> None:
        """An empty text deletes the comment."""
        text = self._checked(text)
        with self._store.locked():
            comment = next((each for each in self.waiting() if each.number == number), None)
            if comment is None:
                raise CheckpointError("unknown-id", _("That comment has been sent or deleted. Make a new one."))
            self._store.catalog.put(replace(comment, text=text) if text else Comment(number))

    def remove(self, numbers: Iterable[int]) -> None:
        """Call this once the comments have been handed over. Any that are gone already do not matter."""
        if gone := [Comment(number) for number in set(numbers) & {each.number for each in self.waiting()}]:
            with self._store.locked():
                self._store.catalog.put(*gone)

    @staticmethod
    def _checked(text: str) -> str:
        if len(text) > LONGEST_COMMENT:
            message = _("A comment can have {limit:,} characters. Shorten it, or make two.")
            raise CheckpointError("too-large", message.format(limit=LONGEST_COMMENT))
        return storable(text, LONGEST_COMMENT).strip()
