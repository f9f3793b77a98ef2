"""What `o` and `x` act on: what is marked, or else the hunk, the file or the row that has the focus."""

from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Checkpoint, Pick
from dsh_tui_checkpoints.panel.file_listing import FileListing
from dsh_tui_checkpoints.panel.marks import Marks
from dsh_tui_checkpoints.panel.viewer import Viewer
from dsh_tui_checkpoints.presenting import file_words

PaneName = Literal["rows", "files", "diff"]


class Focus(NamedTuple):
    """It is taken from the screen when the key is pressed, so no later refresh can change what the key does."""

    level: Literal["row", "marks", "file", "hunk"]
    row: Checkpoint | None
    listing: FileListing | None = None
    picks: tuple[Pick, ...] | None = None
    """None for all of the row."""
    name: str = ""
    """The picks in the middle of a sentence."""
    hunk: int = 0
    """The number of the hunk in its file."""

    @property
    def mode(self) -> str:
        return self.listing.query.mode if self.listing and self.listing.query else ""


def marked(row: Checkpoint | None, listing: FileListing | None, marks: Marks) -> Focus:
    """What is marked, or else the whole row."""
    if not (marks and listing and listing.changes):
        return Focus("row", row, listing)
    picks = tuple(marks.picks(listing.changes))
    name = _("what is marked in {files}").format(files=file_words.count(len(picks)))
    return Focus("marks", row, listing, picks, name)


def on_screen(row: Checkpoint | None, viewer: Viewer, pane: PaneName, marks: Marks) -> Focus:
    listing, change = viewer.listing, viewer.file
    if marks or pane == "rows" or not (listing and listing.changes):
        return marked(row, listing, marks)
    if change is None:
        return Focus("file", row, listing, ())
    hunks = viewer.document.hunks
    if pane == "files" or not hunks:
        return Focus("file", row, listing, (listing.changes.pick(change),), file_words.path_of(change))
    edits, name = hunks[viewer.hunk_number].edits, file_words.path_of(change)
    if edits and edits[0].start < 0:
        name = _("{what} of {path}").format(what=file_words.name_or_mode(change), path=quote(change.path))
    elif edits:
        lines = sum(max(edit.end - edit.start, edit.new_end - edit.new_start) for edit in edits)
        name = ngettext("{count} line at {path}:{line}", "{count} lines at {path}:{line}", lines)
        name = name.format(count=lines, path=quote(change.path), line=edits[0].new_start + 1)
    return Focus("hunk", row, listing, (listing.changes.pick(change, edits),), name, viewer.hunk_number)
