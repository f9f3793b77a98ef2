"""One file's change as numbered lines. The page adds the syntax colours, with the host's own highlighter."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.checkpoints import Change, ChangeList
from dsh_tui_checkpoints.host.page.forms import DiffHunk, DiffLine, FileDiff
from dsh_tui_checkpoints.presenting import hunks

_MOST_LINES = 3000  # The page draws every line that it is given.


class Allowance:
    """How much more of one file's diff may be given. `is_spent` says that something was left off."""

    def __init__(self, max_bytes: int) -> None:
        self._bytes, self._lines = max_bytes, _MOST_LINES
        self.is_spent = False

    def take(self, offered: Iterator[DiffLine]) -> list[DiffLine]:
        taken = []
        for line in offered:
            self._bytes -= sum(len(part.encode()) for part in line.parts) + 1
            self._lines -= 1
            if min(self._bytes, self._lines) < 0:
                self.is_spent = True
                break
            taken.append(line)
        return taken


def _parts(line: bytes, counterpart: bytes | None = None) -> list[str]:
    text = hunks.shown(line)
    spans = hunks.changed_words(text, hunks.shown(counterpart)) if counterpart else []
    return [text[start:end] for start, end in pairwise([0, *(cut for span in spans for cut in span), len(text)])]


class FileSides:
    """The two sides of a change, and its hunks. It has none if its lines cannot be compared, and `notes` says why."""

    def __init__(self, changes: ChangeList, change: Change) -> None:
        old, new = changes.sides(change)
        is_text = lines.can_compare(old, new)
        self.old, self.new = (lines.split(side) if is_text else [] for side in (old, new))
        self.hunks = hunks.grouped(lines.edits(old, new)) if is_text else []
        sizes = {"old": size(len(old)), "new": size(len(new))}
        if self.hunks:
            self.notes = []
        elif not change.has_content:
            self.notes = [_("No checkpoint holds this path, so there are no lines to show.")]
        elif is_text:
            self.notes = [_("No lines differ.")]
        elif lines.is_binary(old) or lines.is_binary(new):
            self.notes = [_("A binary file: {old} → {new}.").format(**sizes)]
        else:
            self.notes = [_("Too large to show, though it restores: {old} → {new}.").format(**sizes)]

    def lines_of(self, edits: Sequence[Edit]) -> Iterator[DiffLine]:
        for kind, old, new in hunks.hunk_lines(self.old, self.new, edits):
            before, after = self.old[old] if old >= 0 else None, self.new[new] if new >= 0 else None
            if kind == "same":
                yield DiffLine(kind, old + 1, new + 1, _parts(self.old[old]))
            elif kind == "removed":
                yield DiffLine(kind, old + 1, None, _parts(self.old[old], after))
            else:
                yield DiffLine("added", None, new + 1, _parts(self.new[new], before))


def of_change(changes: ChangeList, change: Change, max_bytes: int) -> FileDiff:
    sides, allowance = FileSides(changes, change), Allowance(max_bytes)
    shown = [DiffHunk("", allowance.take(sides.lines_of(edits))) for edits in sides.hunks if not allowance.is_spent]
    return FileDiff(sides.notes, [hunk for hunk in shown if hunk.lines], truncated=allowance.is_spent)


def of_conflict(change: Change, max_bytes: int) -> FileDiff:
    """The lines that stand in the way, as if they were removed, and what the revert wants there, as if added."""
    allowance, shown = Allowance(max_bytes), []
    for start, now, wanted in change.clashes:
        if wanted:
            title = _("Line {line}: − as it is now, + as it was before the turn")
        else:
            title = _("Line {line}: a later edit, inside what the turn added")
        present = (
            DiffLine("removed", number, None, _parts(line)) for number, line in enumerate(lines.split(now), start)
        )
        former = (DiffLine("added", None, None, _parts(line)) for line in lines.split(wanted))
        if taken := allowance.take(present) + allowance.take(former):
            shown.append(DiffHunk(title.format(line=start), taken))
    notes = [] if change.clashes else [_("The whole file conflicts, so there are no single lines to show.")]
    return FileDiff(notes, shown, truncated=allowance.is_spent)
