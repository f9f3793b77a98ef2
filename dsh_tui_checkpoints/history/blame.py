"""The turn behind each line of a file."""

from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import Oid, RepoPath
from dsh_tui_checkpoints.history.file_log import Version, turn_rows, turn_starts, versions
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import blob_of, is_folder


class _LineFields(NamedTuple):
    """What a `Line` unpacks into."""

    text: bytes
    turn: Checkpoint | None
    doubtful: bool


class Line(_LineFields):
    """`turn` is the last row of the turn that wrote the line, or None if it came from outside any turn."""

    other_turns: tuple[Checkpoint, ...] = ()
    """The turns that may equally have written it, since their calls ran at the same time."""


class _Author(NamedTuple):
    """The first row of each turn that may have written a line."""

    turn_starts: tuple[int, ...] = ()
    doubtful: bool = False


def _line(text: bytes, turns: list[Checkpoint], doubtful: bool) -> Line:
    line = Line(text, turns[0] if turns else None, doubtful)
    if len(turns) > 1:
        line.other_turns = tuple(turns[1:])
    return line


def _carried_over(old: bytes, new: bytes, authors: list[_Author], writer: _Author) -> list[_Author]:
    """The authors of `new`, given those of `old`. `writer` gets the lines that differ."""
    authors = authors[:]
    for edit in reversed(lines.edits(old, new, as_git=True)):
        authors[edit.start : edit.end] = [writer] * (edit.new_end - edit.new_start)
    return authors


class _Revision(NamedTuple):
    """The little that is kept of each version, of which a long history has many."""

    old: Oid | None
    new: Oid | None
    writer: _Author
    first_holder: float
    source: int | None
    """The row that an operation took its lines from."""


def _revision(version: Version) -> _Revision:
    interval, difference, _source = version
    origins, operation = interval.origins(difference), interval.operation
    writer = _Author(turn_starts(origins), any(origin.is_doubtful for origin in origins))
    source = operation.source if operation else None
    return _Revision(blob_of(difference.old), blob_of(difference.new), writer, interval.first_holder, source)


def _authors(found: list[_Revision], current: Oid, read: Callable[[Oid | None], bytes]) -> list[_Author]:
    """Who wrote each line of the last of these versions. A position counts the versions that the file has had."""
    oids = [found[0].old if found else current, *(each.new for each in found)]
    holders = [each.first_holder for each in found]
    sources = {
        position: held
        for position, each in enumerate(found, 1)
        if each.source is not None and (held := bisect_right(holders, each.source)) < position
    }
    # A version keeps its authors only until the last one that comes back to it, so memory does not grow with history.
    content_needed_at = {each.new: position for position, each in enumerate(found, 1) if not each.writer.turn_starts}
    position_needed_at = {source: position for position, source in sources.items()}
    text = read(oids[0])
    authors = [_Author()] * len(lines.split(text))
    by_content, by_position = {oids[0]: authors}, {0: authors}
    for position, (_old, oid, writer, _holder, _row) in enumerate(found, 1):
        before, text, source = text, read(oid), sources.get(position)
        if source is not None and oids[source] == oid:
            authors = by_position[source]
        elif not writer.turn_starts and oid in by_content:
            authors = by_content[oid]
        elif source is not None:
            put_back = _carried_over(read(oids[source]), text, by_position[source], _Author())
            kept = _carried_over(before, text, authors, unknown := _Author((-1,)))
            authors = [old if author == unknown else author for author, old in zip(kept, put_back, strict=True)]
        else:
            authors = _carried_over(before, text, authors, writer)
        by_content[oid] = by_position[position] = authors
        if content_needed_at.get(oid, 0) <= position:
            del by_content[oid]
        for each in (position, source):
            if each is not None and position_needed_at.get(each, 0) <= position:
                del by_position[each]
    return authors


def blame(history: History, path: RepoPath) -> list[Line]:
    now, contents = history.present(), history.contents()
    path = history.spelled(path, now.snapshot)
    entry = history.store.snapshots.entry(now.snapshot, path)
    if not path or is_folder(entry):
        message = _("{path} is a folder. Name a file in it, or use `dsh-checkpoints log`, which takes a folder.")
        raise CheckpointError("bad-path", message.format(path=quote(path or b".")))
    if (current := blob_of(entry)) is None:
        message = _("{path} is not a captured file now. `dsh-checkpoints log` and `status` say what became of it.")
        raise CheckpointError("bad-path", message.format(path=quote(path)))
    contents.note_present([(path, entry)])

    def read(oid: Oid | None) -> bytes:
        lines.check_length(path, data := contents.read(oid) if oid else b"")
        return data

    if lines.is_binary(final := read(current)):
        raise CheckpointError("bad-path", _("{path} is binary, and has no lines. Use log.").format(path=quote(path)))
    authors = _authors(list(map(_revision, versions(history, path, now, contents)))[::-1], current, read)
    turns = {author: turn_rows(history, author.turn_starts) for author in set(authors)}
    return [_line(text, turns[each], each.doubtful) for text, each in zip(lines.split(final), authors, strict=True)]
