"""The diffstat at the end of each row. This runs off the main thread, and knows nothing of widgets."""

from collections.abc import Callable

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import ChangeList, Checkpoint, Checkpoints
from dsh_tui_checkpoints.panel.file_listing import work_of
from dsh_tui_checkpoints.presenting import file_words

_FILES_WITH_LINE_COUNTS = 2000
_REMEMBERED = 2000


class RowCounter:
    """Remembers each result for as long as it is true, since every refresh asks for all rows in view again."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._known: dict[object, str] = {}

    def count(self, row: Checkpoint, present: object) -> str:
        """What the row's turn or step changed, or else what has changed since. `present` is the files' fingerprint."""
        if row.kind in ("post-turn", "step"):
            work = work_of(self._checkpoints, row)
            return self._diffstat((row.number, row.kind, work.last_step()), work.changes) or _("no changes")
        since = self._diffstat((row.snapshot, present), lambda: self._checkpoints.compare(row.id))
        return _("since: {changes}").format(changes=since) if since else _("same as now")

    def _diffstat(self, key: object, read: Callable[[], ChangeList]) -> str:
        if key not in self._known:
            changes = read()
            counted = len(changes.files) <= _FILES_WITH_LINE_COUNTS
            files = changes.counted() if counted else changes.files
            totals = f" {file_words.line_totals(files)}" * (counted and any(change.has_content for change in files))
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            self._known[key] = file_words.count(len(files)) + totals if files else ""
        return self._known[key]
