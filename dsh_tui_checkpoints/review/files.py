"""How one file's review follows what happens to it. A file with lines is left to `texts`; any other is one item."""

import stat
from collections.abc import Callable

from msgspec.structs import replace

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.types import EditedBy, RepoPath
from dsh_tui_checkpoints.history.changes import NAME_AND_MODE, Pick
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.review import texts
from dsh_tui_checkpoints.review.texts import Text
from dsh_tui_checkpoints.store.review_records import Credit, FileReview
from dsh_tui_checkpoints.store.snapshot import Entry, is_left_out

CommittedFile = Callable[[RepoPath], bytes | None]
"""The content of a path in one commit."""


def _are_regular(*entries: Entry | None) -> bool:
    return all(entry and stat.S_ISREG(entry.mode) for entry in entries)


def _with_mode(entry: Entry | None, model: Entry | None) -> Entry | None:
    return entry._replace(mode=model.mode) if entry and model and _are_regular(entry, model) else entry


def changes_name_or_mode(file: FileReview) -> bool:
    return file.reviewed_path is not None or _with_mode(file.reviewed, file.present) != file.reviewed


class Files:
    """Each method takes a file's review, and gives the next."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def _read(self, *entries: Entry | None) -> list[bytes] | None:
        """None unless all have lines. Lost content counts as having none, so that it does not stop all review."""
        if not _are_regular(*entries):
            return None
        try:
            found = [self._contents.read(entry.oid) for entry in entries if entry]
        except CheckpointError as error:
            if error.code != "damaged":
                raise
            return None
        return found if lines.can_compare(*found) else None

    def text(self, file: FileReview) -> Text | None:
        if (sides := self._read(file.reviewed, file.present)) is None:
            return None
        return Text(sides[0], sides[1], file.hunks) if file.hunks else Text.credited_to(sides[0], sides[1], file.credit)

    def _with_text(self, file: FileReview, text: Text) -> FileReview:
        assert file.reviewed
        reviewed = file.reviewed._replace(oid=self._contents.add(text.reviewed))
        credit = file.credit if changes_name_or_mode(file) else Credit()
        return replace(file, reviewed=reviewed, credit=credit, hunks=tuple(text.hunks))

    @staticmethod
    def _as_one_item(file: FileReview, *more: Credit) -> FileReview:
        credit = Credit.joining([*file.credits, *more]) if file.is_open else Credit()
        return replace(file, credit=credit, hunks=())

    def after_turn(self, file: FileReview, present: Entry | None, writer: Credit) -> FileReview:
        changed = replace(file, present=present)
        if not file.is_open:
            return replace(changed, credit=writer, hunks=())
        if (text := self.text(file)) and (read := self._read(present)):
            if _with_mode(present, file.present) != present:
                changed = replace(changed, credit=Credit.joining([file.credit, writer]))
            written = Text.credited_to(text.present, read[0], writer).hunks
            return self._with_text(changed, texts.after_turn(text, read[0], written))
        return self._as_one_item(changed, writer)

    def after_outside_edit(self, file: FileReview, present: Entry | None, editor: EditedBy) -> FileReview:
        """A file that the user deletes takes its unreviewed changes with it."""
        if not file.is_open or present is None:
            return file.settled(present)
        changed = replace(file, present=present)
        if _with_mode(present, file.present) != present:
            changed = replace(changed, reviewed=_with_mode(file.reviewed, present))
        if file.present and present.oid == file.present.oid:
            return changed
        if (text := self.text(file)) and (read := self._read(present)):
            return self._with_text(changed, texts.after_outside_edit(text, read[0], editor))
        if file.reviewed and file.present and file.reviewed.oid == file.present.oid and not is_left_out(present):
            return replace(changed, reviewed=_with_mode(present, changed.reviewed))  # Only its name or mode is open.
        return self._as_one_item(changed, Credit(edited=editor))

    def after_return(self, file: FileReview, remembered: FileReview, *, goes_back: bool = True) -> FileReview:
        """The file has a content that it had before. What was unreviewed then is so again, unless it has been kept.

        Unless it `goes_back` to that time, this may be chance: a turn may have taken out what the user had added since.
        """
        may_hide_a_hunk = not goes_back and file.is_open and file.reviewed != remembered.reviewed
        if remembered.keeps == file.keeps and not may_hide_a_hunk:
            return remembered
        remembered = replace(remembered, keeps=file.keeps)
        if file.reviewed == remembered.present and not file.reviewed_path:
            return file.settled(remembered.present)
        if file.reviewed and remembered.present and file.reviewed.mode == remembered.present.mode:
            remembered = replace(remembered, reviewed=_with_mode(remembered.reviewed, file.reviewed))
        if file.reviewed and not file.reviewed_path:
            remembered = replace(remembered, reviewed_path=None)
        if read := self._read(file.reviewed):
            if text := self.text(remembered):
                return self._with_text(
                    remembered, texts.after_return(text, self.text(file) or Text(read[0], read[0], []))
                )
            if remembered.is_open:
                return self._as_one_item(replace(remembered, reviewed=file.reviewed))
        return remembered

    def after_keep(self, file: FileReview, pick: Pick, wrote: Callable[[Credit], bool]) -> FileReview:
        """`pick` may come from an earlier turn's diff, or from one that is out of date. Only what it shows is kept."""
        shown = pick.change
        if not (file.is_open and any(map(wrote, file.credits))):
            return file
        if not shown.is_written:  # It was only named, since a checkpoint could not save it.
            return file.settled(file.present) if is_left_out(file.reviewed) or is_left_out(file.present) else file
        shows_all = (shown.old, shown.new) == (file.reviewed, file.present) and (
            shown.old_path or not file.reviewed_path
        )
        if pick.edits is None and shows_all:
            return file.settled(file.present)
        kept = file
        if pick.has_name_and_mode and wrote(file.credit):
            if shown.old_path:
                kept = replace(kept, reviewed_path=None)
            if _with_mode(shown.old, shown.new) != shown.old:
                kept = replace(kept, reviewed=_with_mode(kept.reviewed, file.present))
        if shown.old and shown.new and shown.old.oid == shown.new.oid:
            return kept
        if _are_regular(shown.old, shown.new) and (text := self.text(file)):
            old, new = pick.sides()
            if lines.can_compare(old, new):
                edits = lines.edits(old, new) if pick.edits is None else pick.edits - {NAME_AND_MODE}
                return self._with_text(kept, texts.after_keep(text, old, new, edits, wrote))
        if pick.edits is not None or (file.reviewed is None and shown.old and shown.new):
            return kept  # Some lines of a file cannot be kept while the file itself, or its deletion, is not.
        if shown.new and shown.new != file.present:
            self._contents.add(pick.sides()[1])  # No row may hold it.
        return self._as_one_item(replace(kept, reviewed=shown.new))

    def before_keep(self, file: FileReview, earlier: FileReview, kept: Entry | None) -> FileReview:
        """Take back the keep that turned the reviewed entry of `earlier` into `kept`. It may have changed since."""
        first_path = earlier.reviewed_path or file.reviewed_path
        earlier = replace(earlier, path=file.path, reviewed_path=None if first_path == file.path else first_path)
        if (file.reviewed, file.present) == (kept, earlier.present):
            return replace(earlier, keeps=file.keeps)
        # The keep is replayed as a turn's change, then the hand edits since, and then the turns' changes since.
        replay = self._as_one_item(replace(earlier, present=kept, keeps=file.keeps))
        if file.reviewed != kept:
            replay = self.after_outside_edit(replay, file.reviewed, "hand")
        result = replace(replay, present=file.present, reviewed_path=earlier.reviewed_path)
        if (text := self.text(replay)) and (later := self.text(file)):
            result = replace(result, credit=Credit.joining([earlier.credit, file.credit]))
            return self._with_text(result, texts.after_turn(text, later.present, later.hunks))
        return self._as_one_item(result, *file.credits)

    def after_commit(self, file: FileReview, old: CommittedFile, new: CommittedFile) -> FileReview:
        """The project's HEAD has moved. What it held before does not count: that is a turn wiping uncommitted work."""
        before, after = old(file.path), new(file.path)
        if is_left_out(file.present) or (before == after and not changes_name_or_mode(file)):
            return file
        present = self._contents.read(file.present.oid) if file.present else None
        if after == present or (after and present and after == present.replace(b"\r\n", b"\n")):
            return file.settled(file.present)
        if after is None:
            return file
        if file.reviewed is None and before is None and file.present:
            return replace(file, reviewed=file.present._replace(oid=self._contents.add(_in_endings_of(present, after))))
        if file.reviewed_path and before is None and new(file.reviewed_path) is None:
            before, file = old(file.reviewed_path), replace(file, reviewed_path=None)
        if (text := self.text(file)) and lines.can_compare(before or b"", after):
            held = texts.held_by(text, after) - (set() if before is None else texts.held_by(text, before))
            if held:
                return self._with_text(file, texts.after_keep(text, text.reviewed, text.present, held, bool))
        return file


def _in_endings_of(model: bytes | None, committed: bytes) -> bytes:
    """A committed text with the line endings that git gave it in the workspace."""
    converted = model and b"\r\n" in model and b"\r\n" not in committed and not lines.is_binary(committed)
    return committed.replace(b"\n", b"\r\n") if converted else committed
