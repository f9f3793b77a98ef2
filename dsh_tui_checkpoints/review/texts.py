"""How a file's reviewed text follows edits and keeps, and who is behind each hunk. These functions see only bytes."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.types import EditedBy
from dsh_tui_checkpoints.history.merge import regions
from dsh_tui_checkpoints.store.review_records import Credit, Hunk


class Span(NamedTuple):
    """Lines `start:end` of one text, and who is behind them. An empty span is the place between two lines."""

    start: int
    end: int
    credit: Credit = Credit()


class Spans:
    """Spans in the order of their starts and of their ends."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = list(spans)

    @classmethod
    def in_old(cls, hunks: Iterable[Hunk]) -> Spans:
        return cls(Span(edit.start, edit.end, credit) for edit, credit in hunks)

    @classmethod
    def in_new(cls, hunks: Iterable[Hunk]) -> Spans:
        return cls(Span(edit.new_start, edit.new_end, credit) for edit, credit in hunks)

    def carried_through(self, edits: Sequence[Edit]) -> Spans:
        """The same spans in the text that `edits` lead to. One that ends inside an edit takes in all of that."""

        def carried(line: int, *, is_end: bool) -> int:
            index = bisect_left(edits, line, key=lambda edit: edit.start)
            if not index:
                return line
            edit = edits[index - 1]
            if line < edit.end:
                return edit.new_end if is_end else edit.new_start
            return line + edit.new_end - edit.end

        return Spans(
            Span(carried(start, is_end=False), carried(end, is_end=True), by) for start, end, by in self._spans
        )

    def meeting(self, start: int, end: int) -> list[Credit]:
        """The credits of the spans that share a line with `start:end` or, where either is empty, touch it."""
        found = []
        for index in range(bisect_left(self._spans, start, key=lambda span: span.end), len(self._spans)):
            span = self._spans[index]
            if span.start > end:
                break
            if start == end or span.start == span.end or (span.start < end and start < span.end):
                found.append(span.credit)
        return found


class Text(NamedTuple):
    """A file's reviewed text, its present text, and the hunks between them."""

    reviewed: bytes
    present: bytes
    hunks: Sequence[Hunk]

    @classmethod
    def credited_to(cls, reviewed: bytes, present: bytes, credit: Credit) -> Text:
        return cls(reviewed, present, [Hunk(edit, credit) for edit in lines.edits(reviewed, present)])

    @property
    def credit(self) -> Credit:
        return Credit.joining(hunk.credit for hunk in self.hunks)


def _meeting(in_old: Spans, *in_new: Spans) -> Callable[[Edit], list[Credit]]:
    """A new diff may cut the hunks differently, so a credit is looked for in both texts."""
    return lambda edit: [
        *in_old.meeting(edit.start, edit.end),
        *(credit for spans in in_new for credit in spans.meeting(edit.new_start, edit.new_end)),
    ]


def _compared(reviewed: bytes, present: bytes, credits_of: Callable[[Edit], list[Credit]], otherwise: Credit) -> Text:
    """Among repeated lines a diff can put an edit where no span is. It then gets the credit `otherwise`."""
    edits = lines.edits(reviewed, present)
    return Text(reviewed, present, [Hunk(edit, Credit.joining(credits_of(edit) or [otherwise])) for edit in edits])


def _with_reviewed(text: Text, reviewed: bytes) -> Text:
    return _compared(reviewed, text.present, _meeting(Spans([]), Spans.in_new(text.hunks)), text.credit)


def after_turn(text: Text, present: bytes, written: Iterable[Hunk]) -> Text:
    """Turns have made `present` of the file, by the edits in `written`. The reviewed text stays."""
    written = list(written)
    earlier = Spans.in_old(text.hunks)
    carried = Spans.in_new(text.hunks).carried_through([hunk.edit for hunk in written])
    credits_of = _meeting(earlier, carried, Spans.in_new(written))

    everyone = Credit.joining(hunk.credit for hunk in (*text.hunks, *written))
    return _compared(text.reviewed, present, credits_of, everyone)


def after_outside_edit(text: Text, present: bytes, editor: EditedBy) -> Text:
    """Something other than a turn has made `present` of the file. Its edits outside the hunks count as reviewed."""
    if present == text.reviewed:
        return Text(present, present, [])
    old, edited, reviewed = map(lines.split, (text.present, present, text.reviewed))
    credits = Spans.in_new(text.hunks)
    parts: list[bytes] = []
    pending, inside, position = [], [], 0
    # Both diffs start from the same text, so that they agree on where an edit among repeated lines is.
    made, unreviewed = lines.edits(text.present, present), lines.edits(text.present, text.reviewed)
    for start, end, edits, hunks in regions(made, unreviewed):
        parts += old[position:start]
        first, position = len(parts), end
        parts += lines.spliced(old, reviewed if hunks else edited, hunks or edits, start, end)
        if hunks:
            credit = Credit.joining(credits.meeting(start, end) or [text.credit])
            credit = Credit.joining([credit, Credit(edited=editor)]) if edits else credit
            lead, tail = hunks[0].start - start, end - hunks[-1].end
            pending.append(Span(first + lead, len(parts) - tail, credit))
            inside += [Span(edit.new_start, edit.new_end, credit) for edit in edits]
    parts += old[position:]
    # One edit can put a hunk's lines back and change their neighbours too. What is left of it is then no turn's work.
    hunk_spans = Spans(pending)
    credits_of = _meeting(hunk_spans, credits.carried_through(made), Spans(inside))
    found = _compared(lines.joined(parts), present, credits_of, text.credit)
    strays = [
        edit
        for edit, _credit in found.hunks
        if not hunk_spans.meeting(edit.start, edit.end)
        and any(span.start <= edit.new_start and edit.new_end <= span.end for span in inside)
    ]
    return _with_reviewed(found, lines.splice(lines.split(found.reviewed), edited, strays)) if strays else found


def after_keep(text: Text, old: bytes, new: bytes, kept: Collection[Edit], wrote: Callable[[Credit], bool]) -> Text:
    """The user has kept some of the edits from `old` to `new`, which need not be the texts of today.

    An edit counts only where it meets a hunk that `wrote` accepts. Elsewhere it has been kept or taken out already.
    """
    before, after, reviewed = map(lines.split, (old, new, text.reviewed))
    if (old, new) == (text.reviewed, text.present):
        return _with_reviewed(text, lines.splice(before, after, sorted(kept)))
    pending = Spans.in_old(text.hunks)
    parts: list[bytes] = []
    position = shift = 0
    for start, end, edits, chosen in regions(lines.edits(old, text.reviewed), sorted(kept)):
        as_reviewed = lines.spliced(before, reviewed, edits, start, end)
        applies = chosen and any(map(wrote, pending.meeting(start + shift, start + shift + len(as_reviewed))))
        parts += before[position:start] + (lines.spliced(before, after, chosen, start, end) if applies else as_reviewed)
        position, shift = end, shift + len(as_reviewed) - (end - start)
    return _with_reviewed(text, lines.joined(parts + before[position:]))


def after_return(remembered: Text, text: Text) -> Text:
    """A file is again as it once was, and keeps have been made or taken back since.

    The hunks of that time remain unless today's reviewed text holds them. So do today's hunks that are still there.
    """
    present, reviewed, leaving = map(lines.split, (remembered.present, text.reviewed, text.present))
    todays = {
        (edit.start, edit.end, tuple(leaving[edit.new_start : edit.new_end])): credit for edit, credit in text.hunks
    }
    credits = Spans.in_new(remembered.hunks)
    hunks = []
    then, now = (lines.edits(remembered.present, each) for each in (remembered.reviewed, text.reviewed))
    for start, end, earlier, edits in regions(then, now):
        for edit in edits:
            if earlier:
                hunks.append(Hunk(edit.reversed(), Credit.joining(credits.meeting(start, end) or [remembered.credit])))
            elif credit := todays.get((edit.new_start, edit.new_end, tuple(present[edit.start : edit.end]))):
                hunks.append(Hunk(edit.reversed(), credit))
    remaining = lines.splice(present, reviewed, [hunk.edit.reversed() for hunk in hunks])
    return _with_reviewed(remembered._replace(hunks=hunks), remaining)


def held_by(text: Text, committed: bytes) -> set[Edit]:
    """The hunks whose present lines are in `committed` too. Line endings do not count, since git may convert them."""
    present, committed = (each.replace(b"\r\n", b"\n") for each in (text.present, committed))
    lacking = Spans(Span(edit.new_start, edit.new_end) for edit in lines.edits(committed, present))
    return {edit for edit, _credit in text.hunks if not lacking.meeting(edit.new_start, edit.new_end)}
