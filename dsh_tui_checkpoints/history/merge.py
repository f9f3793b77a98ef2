"""A three-way merge of bytes.

libgit2's merge of trees cannot write conflict markers, and pygit2's merge of files is not safe for bytes. This joins
libgit2's own line edits the way that git does: edits that overlap or touch conflict, unless they are the same.
"""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.lines import Edit


class Merged(NamedTuple):
    """`data` holds conflict markers unless `clean`, and is None for content that cannot take them."""

    data: bytes | None
    clean: bool


def _regions(ours: list[Edit], theirs: list[Edit]) -> Iterator[tuple[int, int, list[Edit], list[Edit]]]:
    """Runs of base lines, each with the edits that both sides make in it."""
    start = end = -1
    sides: tuple[list[Edit], list[Edit]] = [], []
    for edit, side in sorted([(edit, 0) for edit in ours] + [(edit, 1) for edit in theirs]):
        if edit.start > end:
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


def merge(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    texts = base, ours, theirs
    wide = all(text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) for text in texts)
    if not wide and any(map(lines.is_binary, texts)):
        return Merged(None, clean=False)
    old, mine, other = map(lines.split, texts)
    newline = b"\r\n" if mine and mine[0].endswith(b"\r\n") else b"\n"
    parts, position, clean = [], 0, True
    for start, end, my_edits, other_edits in _regions(lines.edits(base, ours), lines.edits(base, theirs)):
        left, right = lines.splice(old, mine, my_edits, start, end), lines.splice(old, other, other_edits, start, end)
        agreed = not my_edits or not other_edits or left == right
        parts += [
            *old[position:start],
            (left if my_edits else right) if agreed else _with_markers(left, right, newline),
        ]
        position, clean = end, clean and agreed
    return Merged(b"".join(parts + old[position:]) if clean or not wide else None, clean)
