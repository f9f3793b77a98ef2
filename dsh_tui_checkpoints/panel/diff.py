"""A change's hunks, in one column or side by side, with the comments below the lines that they are about."""

import stat
from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace
from rich.style import Style
from rich.text import Text

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.checkpoints import NAME_AND_MODE, Change, Comment, located
from dsh_tui_checkpoints.panel.document import DiffQuery, Document, Hunk, Kind, wrapped_length, wrapped_part
from dsh_tui_checkpoints.panel.palette import BAD, GOOD, NOTICE, PLAIN, QUIET, STRONG, Palette
from dsh_tui_checkpoints.panel.source import Source
from dsh_tui_checkpoints.presenting import file_words, hunks

SIDE_BY_SIDE_WIDTH = 120
_Place = tuple[bool, int]
"""Whether a line is of the old text, and its index."""


class Diff(Document):
    """It reads forward: from the older content to the newer."""

    def __init__(self, change: Change, old: bytes, new: bytes, query: DiffQuery) -> None:
        options, sides = query.options, (change.old, change.new)
        edits = lines.edits(old, new, ignore_space=options.ignore_space)
        super().__init__([*query.notes, *([] if edits else [_("No lines differ.")])], query.width)
        self._change = change
        self._old, self._new = Source(old, change.path), Source(new, change.path)
        self._digits = len(str(max(len(self._old.lines), len(self._new.lines))))
        self._split = options.side_by_side and self.width >= SIDE_BY_SIDE_WIDTH and bool(old and new)
        self._room = (self.width - 1) // 2 - self._digits - 3 if self._split else self.width - 2 * self._digits - 4
        self._waiting_comments = self._placed(query.comments)
        is_one_item = old == new or not all(side and stat.S_ISREG(side.mode) for side in sides)
        if is_one_item:
            self._add_header(None)
        elif change.old_path or len({side.mode for side in sides if side}) > 1:
            self._add_header([NAME_AND_MODE])
        self.add_comments(self._waiting_comments.pop((False, -1), ()))
        for group in hunks.grouped(edits, options.context):
            if not is_one_item:
                self._add_header(group)
            for line in hunks.hunk_lines(self._old.lines, self._new.lines, group, options.context, split=self._split):
                self._add_line(*line)
        self.add_comments(comment for comments in self._waiting_comments.values() for comment in comments)

    def _placed(self, comments: Collection[Comment]) -> dict[_Place, list[Comment]]:
        """Each comment under the last of its lines. One about the whole file, or lines that are gone, is at the top."""
        places = defaultdict(list)
        for comment in comments:
            found = located(comment, (self._old if comment.removed else self._new).lines)
            places[(comment.removed, found.line + len(found.quoted) - 2) if found else (False, -1)].append(comment)
        return places

    def _add_header(self, edits: list[Edit] | None) -> None:
        self.hunks.append(Hunk(len(self.rows), edits))
        self.rows.append(("hunk", len(self.hunks) - 1, -1, 0))

    def _add_line(self, kind: Kind, old: int, new: int) -> None:
        shown_old, shown_new = -1 if kind == "added" else old, -1 if kind == "removed" else new
        parts = max(wrapped_length(self._old, shown_old, self._room), wrapped_length(self._new, shown_new, self._room))
        self.rows += [(kind, old, new, part) for part in range(parts)]
        for place in ((True, shown_old), (False, shown_new)) if self._waiting_comments else ():
            self.add_comments(self._waiting_comments.pop(place, ()))

    def _header(self, number: int, palette: Palette, marked: Collection[Edit]) -> Text:
        edits, counts = self.hunks[number].edits, {"number": number + 1, "count": len(self.hunks)}
        if edits is None:
            label = _("the whole file")
        elif edits == [NAME_AND_MODE]:
            label = _("hunk {number} of {count}, {what}").format(**counts, what=file_words.name_or_mode(self._change))
        else:
            label = _("hunk {number} of {count}, line {line}").format(**counts, line=edits[0].new_start + 1)
        header = Text.assemble(("✓ " if edits and edits[0] in marked else "@ ", STRONG), label, style=palette.accent)
        if edits != [NAME_AND_MODE] and self._change.is_edited_in(edits):
            header.append(" · " + (_("you edited this") if self._change.outside else _("edited since")), NOTICE)
        return header

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        kind, old, new, part = self.rows[index]
        if kind in ("note", "comment"):
            return super().draw(index, palette, marked)
        if kind == "hunk":
            return self._header(old, palette, marked)
        if self._split:
            left, right = (self._cell(kind != "same", side, old, new, part, palette) for side in (False, True))
            return Text.assemble(left, ("│", QUIET), right)
        numbers = [-1 if kind == "added" else old, -1 if kind == "removed" else new]
        return self._cell(kind != "same", kind != "removed", old, new, part, palette, numbers)

    def _cell(
        self,
        changed: bool,
        is_new: bool,
        old: int,
        new: int,
        part: int,
        palette: Palette,
        numbers: list[int] | None = None,
    ) -> Text:
        source, line, other, partner = (self._new, new, self._old, old) if is_new else (self._old, old, self._new, new)
        if line < 0:
            return Text(" " * (self._digits + 3 + self._room))
        text = source.text(line)
        tint, word, colour = (
            (palette.added, palette.added_word, GOOD) if is_new else (palette.removed, palette.removed_word, BAD)
        )
        if changed and partner >= 0:
            for start, end in hunks.changed_words(text.plain, other.plain(partner)):
                text.stylize(word, start, end)
            if text.plain == other.plain(partner):
                raw = source.lines[line]
                text.append(" CRLF" if raw.endswith(b"\r\n") else " LF" if raw.endswith(b"\n") else " EOF", QUIET)
        gutter = "".join(f"{'' if part or n < 0 else n + 1:>{self._digits}} " for n in numbers or [line])
        sign = "↪" if part else "-+"[is_new] if changed else " "
        edge = (colour if tint else colour + Style(reverse=True)) if changed else QUIET
        return Text.assemble(
            (gutter + sign, edge), " ", wrapped_part(text, part, self._room), style=tint if changed else PLAIN
        )

    def plain(self, index: int) -> str:
        kind, old, new, part = self.rows[index]
        if kind in ("note", "hunk", "comment") or part:
            return ""
        shown = [(self._old, -1 if kind == "added" else old), (self._new, -1 if kind == "removed" else new)]
        return b"".join(source.lines[line] for source, line in shown if line >= 0).decode(errors="replace")

    def line_number(self, index: int) -> int:
        """For a line that was removed, it is that of the next line which is still there."""
        following = (self.rows[each] for each in range(index, len(self.rows)))
        lines_there = (new for kind, _old, new, _part in following if kind in ("same", "added", "both") and new >= 0)
        return next(lines_there, max(len(self._new.lines) - 1, 0)) + 1

    def _draft_at(self, index: int, draft: Comment) -> Comment:
        kind, old, new, _part = self.rows[index]
        if kind == "hunk" and (edits := self.hunks[old].edits) and edits != [NAME_AND_MODE]:
            span = Edit(edits[0].start, edits[-1].end, edits[0].new_start, edits[-1].new_end)
        elif kind in ("note", "hunk"):
            return draft
        elif kind == "removed" or new < 0:
            span = Edit(old, old + 1, *[self.line_number(index) - 1] * 2)
        else:
            span = Edit(0, 0, new, new + 1)
        added = self._new.lines[span.new_start : span.new_end]
        quoted = added or self._old.lines[span.start : span.end]
        return replace(draft, line=span.new_start + 1, quoted=tuple(quoted), removed=not added)
