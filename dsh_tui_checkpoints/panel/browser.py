"""The three panes, kept up to date with the store, the workspace and each other."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import Container
from textual.message import Message
from textual.worker import Worker, WorkerCancelled, get_current_worker

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoints,
)
from dsh_tui_checkpoints.panel import document
from dsh_tui_checkpoints.panel.lanes import Lanes
from dsh_tui_checkpoints.panel.listing import Lister, Scope
from dsh_tui_checkpoints.panel.palette import Palette
from dsh_tui_checkpoints.panel.panes import DiffView, FileList, RowList
from dsh_tui_checkpoints.panel.review import Mode, Question, Review, review
from dsh_tui_checkpoints.presenting import file_words
from dsh_tui_checkpoints.presenting.row_words import Rows

_POLL_SECONDS = 0.4
_COUNTED_AT_ONCE = 250


class Browser(Container):
    class Reviewed(Message):
        """The files pane shows something new."""

    def __init__(self, checkpoints: Checkpoints, session: str | None, palette: Palette) -> None:
        super().__init__()
        self.rows, self.files, self.diff = RowList(palette), FileList(palette), DiffView(palette)
        self.rows.moved, self.files.moved = self._row_moved, self.load_diff
        self.lanes = Lanes()
        self.scope = Scope(session)
        self.options = document.Options()
        self.usual_mode: Mode = "restore"
        self.mode: Mode | None = None
        """Set while the pane shows what a key other than `r` would write."""
        self.markers = False
        self.blaming = False
        self.frozen = False
        """While a write is armed, what is shown must stay what will be done."""
        self.review: Review | None = None
        self._checkpoints = checkpoints
        self._session = session
        self._lister = Lister(checkpoints)
        self._loading: tuple[Question, Worker[Review]] | None = None
        self._in_diff: tuple[object, ...] = ()

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.files, self.diff)

    def on_mount(self) -> None:
        self.rows.placeholder = _("Loading…")
        self.load_rows()
        self._follow()

    def on_unmount(self) -> None:
        self.lanes.close()

    def question(self) -> Question | None:
        row, base = self.rows.selected, self.rows.base
        mode = self.mode or ("compare" if base else self.usual_mode)
        if row is None:
            return None
        return Question(mode, row, base if mode == "compare" else None, self.markers and mode == "revert")

    def narrow(self, **changes: object) -> None:
        self.scope = self.scope._replace(**changes)  # type: ignore[arg-type]
        self.load_rows()

    def _row_moved(self) -> None:
        self.mode, self.blaming = None, False
        self.files.clear_marks()
        self.load_files()

    def on_diff_view_resized(self) -> None:
        self.load_diff()

    @work(group="follow")
    async def _follow(self) -> None:
        """Reload when the catalog or the workspace changes. Without a watcher, looking costs more and is done less."""
        seen: list[object] = [None, None]
        pause = _POLL_SECONDS
        while True:
            await asyncio.sleep(pause)
            began = time.monotonic()
            with suppress(CheckpointError):
                revision = await self.lanes.run("rows", lambda: self._checkpoints.status().revision)
                if revision != seen[0] and not self.frozen:
                    seen[0] = revision
                    self.load_rows(again=True)
                if self.rows.rows:
                    snapshot = await self.lanes.run("follow", self._checkpoints.fingerprint)
                    plan = self.review and self.review.plan
                    expired = plan and time.time() > plan.expires - 10
                    if (snapshot != seen[1] or expired) and not self.frozen:
                        seen[1] = snapshot
                        self.load_files(again=True)
            pause = min(max(_POLL_SECONDS, 10 * (time.monotonic() - began)), 10)

    @work(exclusive=True, group="rows")
    async def load_rows(self, *, again: bool = False) -> None:
        scope, worker = self.scope, get_current_worker()
        empty = _("No checkpoints yet. One is taken before and after each turn; s saves one now.")
        try:
            rows = await self.lanes.run("rows", lambda: self._lister.rows(scope, lambda: worker.is_cancelled))
            since = min((row.number for row in rows), default=1) - 1
            self.rows.words = Rows(await self.lanes.run("rows", lambda: self._checkpoints.operations(since)))
            self.rows.placeholder = _("No rows match.") if scope.text or scope.path else empty
        except CheckpointError as error:
            rows, self.rows.placeholder = [], str(error)
        details = [_("this session") if scope.session else _("all sessions")]
        details += [f"/{inert(scope.text)}"] if scope.text else []
        details += [_("log of {path}").format(path=quote(scope.path))] if scope.path else []
        self.rows.heading(_("Checkpoints"), " · ".join([quote(self._checkpoints.path.name), *details]))
        before = self.rows.selected
        self.rows.show(rows)
        if before and (self.rows.selected is None or self.rows.selected.number != before.number):
            self._row_moved()
        self.load_files(again=again)

    def load_files(self, *, again: bool = False) -> None:
        question = self.question()
        if question is None:
            self.workers.cancel_group(self, "files")
            self._loading, self.review = None, None
            self.files.placeholder = ""
            self.files.heading("")
            self.files.show([], planned=False)
            self.load_diff()
        elif again or self._loading is None or self._loading[0] != question:
            self._loading = question, self._review(question)

    async def reviewed(self) -> Review | None:
        """What the files pane shows for the present question, once it does."""
        self.load_files()
        while self._loading:
            with suppress(WorkerCancelled):
                return await self._loading[1].wait()
            await asyncio.sleep(0.01)
        return None

    @work(exclusive=True, group="files")
    async def _review(self, question: Question) -> Review:
        def first_screenful() -> Review:
            found = review(self._checkpoints, self._session, question)
            self._count(found, 0)
            return found

        slow = self.set_timer(0.15, self._show_loading) if not self.review or self.review.question != question else None
        try:
            found = await self.lanes.run("files", first_screenful)
        finally:
            if slow:
                slow.stop()
        self._drop_outdated_marks(found)
        self.review = found
        self.files.placeholder = found.refusal or _("No files differ.")
        if not found.changes and question.mode == "restore" and question.row.turn is not None and not found.refusal:
            self.files.placeholder += " " + _("Press t to see what this turn changed.")
        self.files.show(found.changes, planned=found.plan is not None)
        self._show_heading(found, counted=len(found.changes) <= _COUNTED_AT_ONCE)
        self.load_diff()
        self._count_the_rest(found)
        return found

    def _show_loading(self) -> None:
        self.review, self.files.placeholder = None, _("Loading…")
        self.files.heading("")
        self.files.show([], planned=False)

    def _drop_outdated_marks(self, found: Review) -> None:
        """A marked hunk means something only between the two contents that it was marked in."""
        before = {change.path: (change.old, change.new) for change in self.files.changes if self.files.marked_edits}
        same = {change.path for change in found.changes if before.get(change.path) == (change.old, change.new)}
        for path in self.files.marked_edits.keys() - same:
            del self.files.marked_edits[path]

    def _count(self, found: Review, start: int) -> None:
        with suppress(CheckpointError):  # damage is reported where the file is shown or restored
            if found.listing:
                found.listing.counted(start, start + _COUNTED_AT_ONCE)

    @work(exclusive=True, group="count")
    async def _count_the_rest(self, found: Review) -> None:
        for start in range(_COUNTED_AT_ONCE, len(found.changes), _COUNTED_AT_ONCE):
            await self.lanes.run("files", partial(self._count, found, start))
            if self.review is not found:
                return
            self.files.refresh()
        self._show_heading(found, counted=True)

    def _show_heading(self, found: Review, *, counted: bool) -> None:
        self.files.heading(found.heading, file_words.summary(found.changes, counted=counted) if found.changes else "")
        self.post_message(self.Reviewed())

    @work(exclusive=True, group="diff")
    async def load_diff(self) -> None:
        found, change, width = self.review, self.files.selected, self.diff.content_size.width - 2
        if not self.diff.display or width <= 0:
            return
        if found is None or change is None:
            self._in_diff = ()
            self.diff.heading("")
            self.diff.show(document.Document([], width), same_file=False)
            return
        shown = (
            change.path,
            self.blaming,
            change.old,
            change.new,
            change.status,
            self.options,
            width,
            found.plan is None,
        )
        if shown != self._in_diff:
            made = await self.lanes.run("diff", partial(self._document, found, change, width, self.blaming))
            self.diff.show(made, same_file=shown[:2] == self._in_diff[:2])
            self._in_diff = shown
        self.diff.marked = self.files.marked_edits.setdefault(change.path, set())
        details = _("blame") if self.blaming else _("whitespace hidden") if self.options.ignore_space else ""
        self.diff.heading(file_words.path_of(change), details)

    def shows(self, change: Change) -> bool:
        return self._in_diff[:4] == (change.path, False, change.old, change.new)

    def _document(self, found: Review, change: Change, width: int, blaming: bool) -> document.Document:
        try:
            if blaming:
                return document.Blame(width, change.path, self._checkpoints.blame(change.path))
            assert found.listing
            return document.of_change(change, found.listing, width, self.options, planned=found.plan is not None)
        except CheckpointError as error:
            return document.Document([str(error)], width)
