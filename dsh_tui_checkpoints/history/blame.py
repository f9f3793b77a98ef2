"""The turn behind each line of a file."""

from bisect import bisect_left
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


def _went_back_to(found: list[Version], version: Version) -> int:
    """How many versions the file had had at the row that an operation took its lines from."""
    source = version.interval.operation.source if version.interval.operation else 0
    return bisect_left(found, True, key=lambda each: not each.interval.is_within(source))


def blame(history: History, path: RepoPath) -> list[Line]:
    now, contents = history.present(), history.contents()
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
    found = list(versions(history, path, now, contents))[::-1]
    oids = [blob_of(found[0].difference.old) if found else current, *(blob_of(each.difference.new) for each in found)]
    # Only the versions that something comes back from keep their authors, so memory does not grow with the history.
    returning = {blob_of(each.difference.new) for each in found if not each.interval.origins(each.difference)}
    sources = {_went_back_to(found, each) for each in found if each.interval.operation}
    text = read(oids[0])
    authors = [_Author()] * len(lines.split(text))
    by_content, by_position = {oids[0]: authors}, {0: authors}
    for position, version in enumerate(found, 1):
        oid, origins = oids[position], version.interval.origins(version.difference)
        before, text = text, read(oid)
        source = _went_back_to(found, version) if version.interval.operation else position
        if source < position and oids[source] == oid:
            authors = by_position[source]
        elif not origins and oid in by_content:
            authors = by_content[oid]
        elif source < position:
            put_back = _carried_over(read(oids[source]), text, by_position[source], _Author())
            kept = _carried_over(before, text, authors, unknown := _Author((-1,)))
            authors = [old if author == unknown else author for author, old in zip(kept, put_back, strict=True)]
        else:
            writer = _Author(turn_starts(origins), any(origin.is_doubtful for origin in origins))
            authors = _carried_over(before, text, authors, writer)
        if oid in returning:
            by_content[oid] = authors
        if position in sources:
            by_position[position] = authors
    turns = {author: turn_rows(history, author.turn_starts) for author in set(authors)}
    return [_line(text, turns[each], each.doubtful) for text, each in zip(lines.split(final), authors, strict=True)]
