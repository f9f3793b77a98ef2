"""Makes the document for one change: its diff, its blame, its conflicts, or words where it has no lines."""

from collections.abc import Collection

from rich.cells import set_cell_size
from rich.text import Text

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Checkpoints, Clash, Line
from dsh_tui_checkpoints.panel.diff import Diff
from dsh_tui_checkpoints.panel.document import DiffQuery, Document, wrapped_length, wrapped_part
from dsh_tui_checkpoints.panel.palette import QUIET, Palette
from dsh_tui_checkpoints.panel.source import Source
from dsh_tui_checkpoints.presenting import hunks, messages

_CLASH_LINES = 200


class Blame(Document):
    """A file as it is, with the turn that wrote each line in the margin."""

    def __init__(self, width: int, path: str, blamed: list[Line]) -> None:
        super().__init__([] if blamed else [_("The file is empty.")], width)
        self._blamed = blamed
        self._source = Source(b"".join(line.text for line in blamed), path)
        self._digits = len(str(len(blamed)))
        self._margin = min(40, self.width // 3)
        self._room = self.width - self._margin - self._digits - 3
        for line in range(len(blamed)):
            self.rows += [("same", line, line, part) for part in range(wrapped_length(self._source, line, self._room))]

    def draw(self, index: int, palette: Palette, marked: Collection[Edit]) -> Text:
        kind, line, _same, part = self.rows[index]
        if kind == "note":
            return super().draw(index, palette, marked)
        turn, name = self._blamed[line].turn, messages.line_author(self._blamed[line])
        repeated = part or (line and messages.line_author(self._blamed[line - 1]) == name)
        author = set_cell_size("│" if repeated else name, self._margin)
        number = f" {'' if part else line + 1:>{self._digits}}  "
        text = wrapped_part(self._source.text(line), part, self._room)
        return Text.assemble((author, palette.accent if turn else QUIET), (number, QUIET), text)

    def plain(self, index: int) -> str:
        kind, line, _same, part = self.rows[index]
        return "" if part or kind == "note" else self._source.plain(line)

    def line_number(self, index: int) -> int:
        return self.rows[index][1] + 1


def _clash_lines(clash: Clash) -> list[str]:
    def quoted(text: bytes) -> list[str]:
        return [f"  │ {hunks.shown(line)}" for line in lines.split(text)[:_CLASH_LINES]] or ["  " + _("(nothing)")]

    now = _("Line {line} is now:").format(line=clash.line)
    return [now, *quoted(clash.now), _("Before the turn it was:"), *quoted(clash.wanted)]


def read(checkpoints: Checkpoints, changes: ChangeList, change: Change, query: DiffQuery) -> Document:
    def in_words(*said: str) -> Document:
        return Document.in_words([*query.notes, *said], query)

    if query.blame:
        return Blame(query.width, change.path, checkpoints.blame(change.path))
    if change.rescued or change.lost or change.refs:
        return in_words(_("No checkpoint holds this path, so there are no lines to show."))
    if change.clashes:
        return in_words(*(line for clash in change.clashes for line in _clash_lines(clash)))
    if not (change.is_written or change.optional):
        return in_words(_("This path is left as it is.") if query.planned else _("There are no lines to show."))
    if change.is_folder:
        return in_words(_("A folder, with no changed files in it."))
    old, new = changes.sides(change)[:: -1 if query.is_turned_round else 1]
    sizes = {"old": size(len(old)), "new": size(len(new))}
    if lines.is_binary(old) or lines.is_binary(new):
        return in_words(_("A binary file: {old} → {new}.").format(**sizes))
    if not lines.can_compare(old, new):
        return in_words(_("Too large to show, though it restores: {old} → {new}.").format(**sizes))
    return Diff(change, old, new, query)
