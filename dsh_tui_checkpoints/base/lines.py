"""Line diffs of bytes, by libgit2. Callers keep texts that are too long away from it."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote

if TYPE_CHECKING:
    import pygit2

MAX_BYTES = 16 << 20
MAX_LINES = 1_000_000
"""libgit2 needs some hundred bytes for each line, and crashes the process if it cannot have them."""


class Edit(NamedTuple):
    """Lines `start:end` of the old text became lines `new_start:new_end` of the new. All count from zero."""

    start: int
    end: int
    new_start: int
    new_end: int

    def reversed(self) -> Edit:
        return Edit(self.new_start, self.new_end, self.start, self.end)


def is_binary(data: bytes) -> bool:
    return data.find(b"\0", 0, 8000) >= 0  # git's own test


def is_too_long(*texts: bytes) -> bool:
    return any(len(text) > MAX_LINES and text.count(b"\n") > MAX_LINES for text in texts)


def can_compare(*texts: bytes) -> bool:
    """Whether these have lines, and few enough. A diff holds the interpreter's lock for as long as it takes."""
    return not (is_too_long(*texts) or any(is_binary(text) or len(text) > MAX_BYTES for text in texts))


def check_length(path: str | bytes, *texts: bytes) -> None:
    if is_too_long(*texts):
        message = _("{path} has over {limit:,} lines, too many to compare. It still restores; name the other paths.")
        raise CheckpointError("too-large", message.format(path=quote(path), limit=MAX_LINES))


def split(data: bytes) -> list[bytes]:
    """Lines with their endings. Unlike `splitlines`, only a line feed ends one, as in git."""
    return io.BytesIO(data).readlines()


def patch(old: bytes, new: bytes, context: int = 0, *, ignore_space: bool = False, as_git: bool = True) -> pygit2.Patch:
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    flag = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC
    if ignore_space:
        flag |= DiffOption.IGNORE_WHITESPACE
    if not as_git:
        flag |= DiffOption.PATIENCE
    return Patch.create_from(old, new, flag=flag, context_lines=context)


def edits(old: bytes, new: bytes, *, ignore_space: bool = False, as_git: bool = False) -> list[Edit]:
    """A line that occurs once on each side is matched first, so blank lines and braces never make it look rewritten.

    With `as_git`, these are the fewest edits instead, which is what git's own merge goes by.
    """
    found = []
    for hunk in patch(old, new, ignore_space=ignore_space, as_git=as_git).hunks:
        start, new_start = hunk.old_start - bool(hunk.old_lines), hunk.new_start - bool(hunk.new_lines)
        found.append(Edit(start, start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return found


def count(old: bytes, new: bytes) -> tuple[int, int]:
    """Lines added and removed."""
    if old and new:
        return patch(old, new).line_stats[1:]
    total = (old or new).count(b"\n") + ((old or new)[-1:] not in (b"\n", b""))
    return (total, 0) if new else (0, total)


def spliced(
    old: list[bytes], new: list[bytes], chosen: Iterable[Edit], start: int = 0, end: int | None = None
) -> list[bytes]:
    """Lines `start:end` of `old`, with only the chosen edits made."""
    parts = []
    for edit in chosen:
        parts += old[start : edit.start] + new[edit.new_start : edit.new_end]
        start = edit.end
    return parts + old[start:end]


def splice(old: list[bytes], new: list[bytes], chosen: Iterable[Edit], start: int = 0, end: int | None = None) -> bytes:
    return b"".join(spliced(old, new, chosen, start, end))


def joined(parts: list[bytes]) -> bytes:
    """Lines from several texts as one. A text's last line gets an ending, or it would run into the next."""
    newline = b"\r\n" if any(part.endswith(b"\r\n") for part in parts[:2]) else b"\n"
    return b"".join([*(part if part.endswith(b"\n") else part + newline for part in parts[:-1]), *parts[-1:]])
