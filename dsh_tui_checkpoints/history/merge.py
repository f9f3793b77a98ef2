"""Takes one change back out of a file that has changed again since, by a three-way merge of bytes.

libgit2's merge of trees cannot write conflict markers, and pygit2's merge of files is not safe for bytes. This joins
libgit2's own line edits the way that git does: edits that overlap or touch conflict, unless they are the same.
"""

import codecs
import stat
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.store.snapshot import Entry, blob_of, is_folder


class Clash(NamedTuple):
    """Lines of a file that stand in the way of a revert. They start at `line`, counted from 1."""

    line: int
    now: bytes
    wanted: bytes
    """What the revert would put in their place."""


class Merged(NamedTuple):
    """`data` has markers around each conflict. It is None for content that cannot take them."""

    data: bytes | None
    conflicts: tuple[bytes, ...]
    """Our side of each conflict."""
    clashes: tuple[Clash, ...] = ()


def regions(
    ours: list[Edit], theirs: list[Edit], touching: bool = True
) -> Iterator[tuple[int, int, list[Edit], list[Edit]]]:
    """Runs of base lines, each with the edits that both sides make in it. With `touching`, neighbours stay apart."""
    start = end = -1
    sides: tuple[list[Edit], list[Edit]] = [], []
    for edit, side in sorted([(edit, 0) for edit in ours] + [(edit, 1) for edit in theirs]):
        same_insertion_point = start == edit.end
        if edit.start > end or (edit.start == end and touching and not same_insertion_point):
            if start >= 0:
                yield start, end, *sides
            start, sides = edit.start, ([], [])
        end = max(end, edit.end)
        sides[side].append(edit)
    if start >= 0:
        yield start, end, *sides


def _with_markers(ours: bytes, theirs: bytes, newline: bytes) -> bytes:
    parts = b"<<<<<<< now", ours, b"=======", theirs, b">>>>>>> before the turn"
    return b"".join(part if part.endswith(b"\n") else part + newline for part in parts if part)


def merge(base: bytes, ours: bytes, theirs: bytes, *, touching: bool = False) -> Merged:
    """With `touching`, edits on neighbouring lines do not conflict."""
    texts = base, ours, theirs
    wide = all(text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) for text in texts)
    if lines.is_too_long(*texts) or (not wide and any(map(lines.is_binary, texts))):
        return Merged(None, (ours,))
    # A last line with no ending would run into whatever the other side puts after it.
    touching = touching and all(text.endswith(b"\n") or not text for text in texts)
    old, mine, other = map(lines.split, texts)
    newline = b"\r\n" if mine and mine[0].endswith(b"\r\n") else b"\n"
    parts, clashes = [], []
    position = shift = 0
    made, wanted = lines.edits(base, ours, as_git=True), lines.edits(base, theirs, as_git=True)
    for start, end, my_edits, other_edits in regions(made, wanted, touching):
        left, right = lines.splice(old, mine, my_edits, start, end), lines.splice(old, other, other_edits, start, end)
        if not my_edits or not other_edits or left == right:
            joined = left if my_edits else right
        else:
            joined = _with_markers(left, right, newline)
            clashes.append(Clash(start + shift + 1, left, right))
        parts += [*old[position:start], joined]
        position, shift = end, my_edits[-1].new_end - my_edits[-1].end if my_edits else shift
    conflicts = tuple(clash.now for clash in clashes)
    if conflicts and wide:
        return Merged(None, conflicts)
    return Merged(b"".join(parts + old[position:]), conflicts, tuple(clashes))


class TakenOut(NamedTuple):
    """What a path is to become. If there are `conflicts`, `entry` has markers, or is None where it cannot have them."""

    entry: Entry | None
    conflicts: tuple[object, ...] = ()
    """Equal for two versions of a file exactly if they stand in the way in the same manner."""
    clashes: tuple[Clash, ...] = ()


def take_out(
    old: Entry | None, new: Entry | None, current: Entry | None, contents: Contents, *, touching: bool = False
) -> TakenOut:
    """A path went from `old` to `new`, and is `current` now. Undo the first change, and keep what came after it."""
    if current == new or (is_folder(current) and is_folder(new) and not is_folder(old)):
        return TakenOut(old)
    if old in (current, new) or not (blob_of(old) or blob_of(new)):
        return TakenOut(current)  # There is nothing to undo, or it is a folder that has since been dealt with.
    if old is None and new and current and current.oid == new.oid:
        return TakenOut(None)
    if not (old and new and current and all(stat.S_ISREG(entry.mode) for entry in (old, new, current))):
        return TakenOut(None, (current and current.oid,))
    mode = old.mode if current.mode == new.mode else current.mode
    if current.oid == new.oid or old.oid in (new.oid, current.oid):
        return TakenOut(Entry(mode, old.oid if current.oid == new.oid else current.oid))
    data, conflicts, clashes = merge(*(contents.read(entry.oid) for entry in (new, current, old)), touching=touching)
    return TakenOut(None if data is None else Entry(mode, contents.add(data)), conflicts, clashes)


def later_edits(left: Entry | None, current: Entry | None, contents: Contents) -> tuple[Clash, ...]:
    """The lines behind a conflict that is about a whole file, such as one that a turn added and another edited."""
    if not (left and current and stat.S_ISREG(left.mode) and stat.S_ISREG(current.mode)):
        return ()
    texts = contents.read(left.oid), contents.read(current.oid)
    if not lines.can_compare(*texts):
        return ()
    now = lines.split(texts[1])
    return tuple(
        Clash(edit.new_start + 1, b"".join(now[edit.new_start : edit.new_end]), b"") for edit in lines.edits(*texts)
    )
