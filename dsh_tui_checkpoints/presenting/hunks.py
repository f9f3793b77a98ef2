"""A diff as people read it: its hunks, the lines of each with their context, and the words that changed in a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import Literal

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import source_line

CONTEXT = 3
LONGEST_LINE = 2000
_PAIRED_LINES = 400
_WORD = re.compile(r"\w+|\s+|.")

LineKind = Literal["same", "removed", "added", "both"]


def shown(line: bytes) -> str:
    """A line of a file as inert text, cut if it is very long."""
    return source_line(line[:LONGEST_LINE]).expandtabs(4) + "…" * (len(line) > LONGEST_LINE + 2)


def grouped(edits: Sequence[Edit], context: int = CONTEXT) -> list[list[Edit]]:
    """The edits of each hunk. As in git, those whose context would meet are one hunk."""
    groups: list[list[Edit]] = []
    for edit in edits:
        if groups and edit.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def hunk_lines(
    old: Sequence[bytes], new: Sequence[bytes], edits: Sequence[Edit], context: int = CONTEXT, *, split: bool = False
) -> Iterator[tuple[LineKind, int, int]]:
    """Each line of one hunk, with its index in `old` and in `new`.

    The other index of a removed or added line is that of the line that it most resembles, or -1. With `split`, such a
    pair comes once, as "both".
    """
    position = max(edits[0].start - context, 0)
    for edit in edits:
        yield from (("same", line, line + edit.new_start - edit.start) for line in range(position, edit.start))
        pairs = _paired_lines(old, new, edit)
        if split:
            yield from (("both", before, after) for before, after in pairs)
        else:
            yield from (("removed", before, after) for before, after in pairs if before >= 0)
            yield from (("added", before, after) for before, after in pairs if after >= 0)
        position = edit.end
    shift = edits[-1].new_end - position
    yield from (("same", line, line + shift) for line in range(position, min(position + context, len(old))))


def changed_words(text: str, other: str) -> list[tuple[int, int]]:
    """The spans of `text` that `other` lacks; none if the two have too little in common for that to help."""
    words = _WORD.findall(text)
    starts = [0, *accumulate(map(len, words))]
    edits = lines.edits(*("".join(word + "\n" for word in each).encode() for each in (words, _WORD.findall(other))))
    spans = [(starts[edit.start], starts[edit.end]) for edit in edits if edit.end > edit.start]
    return spans if sum(end - start for start, end in spans) < 0.7 * len(text.strip()) else []


def _paired_lines(old: Sequence[bytes], new: Sequence[bytes], edit: Edit) -> list[tuple[int, int]]:
    """An edit's old and new lines, each beside the one that it most resembles, or beside -1."""
    olds, news = range(edit.start, edit.end), range(edit.new_start, edit.new_end)
    pairs: list[tuple[int, int]] = []
    if len(olds) != len(news) and 0 < len(olds) * len(news) <= _PAIRED_LINES:
        words = {line: set(_WORD.findall(shown(new[line]))) for line in news}
        for line in olds:
            own = set(_WORD.findall(shown(old[line])))
            scores = ((len(own & words[each]) / (len(own | words[each]) or 1), -each) for each in news)
            score, best = max(scores, default=(0, 0))
            if score >= 0.5:
                pairs += [*zip_longest(range(olds.start, line), range(news.start, -best), fillvalue=-1), (line, -best)]
                olds, news = range(line + 1, olds.stop), range(1 - best, news.stop)
    return [*pairs, *zip_longest(olds, news, fillvalue=-1)]
