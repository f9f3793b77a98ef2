"""Reads and writes what the panel's state asks for, and hands the results back to it. It knows nothing of widgets."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.checkpoints import ChangeList, Checkpoints, Reviewer
from dsh_tui_checkpoints.panel import file_listing, reading, writing
from dsh_tui_checkpoints.panel.document import Document
from dsh_tui_checkpoints.panel.file_listing import FileListing
from dsh_tui_checkpoints.panel.keeping import KeepOutcome
from dsh_tui_checkpoints.panel.lanes import Lanes
from dsh_tui_checkpoints.panel.row_counts import RowCounter
from dsh_tui_checkpoints.panel.row_listing import RowLister, RowListing
from dsh_tui_checkpoints.panel.state import PanelState
from dsh_tui_checkpoints.panel.viewer import Viewer
from dsh_tui_checkpoints.panel.writing import Offer
from dsh_tui_checkpoints.presenting.review_words import to_review

Job = Callable[[], Awaitable[None]]

_POLL_SECONDS = 0.4
_LONGEST_POLL_SECONDS = 10
_TICK_SECONDS = 0.1
_FLICKER_SECONDS = 0.15
_COUNTED_AT_ONCE = 250
_ROWS_IN_VIEW = 20


def _count(changes: ChangeList | None, start: int) -> None:
    with suppress(CheckpointError):  # Damage is reported where the file is shown or restored.
        if changes:
            changes.counted(start, start + _COUNTED_AT_ONCE)


class Jobs:
    """The panel's background work. `changed` is called whenever a job has changed the state."""

    def __init__(self, checkpoints: Checkpoints, state: PanelState, changed: Callable[[], None]) -> None:
        self.lanes = Lanes()
        self._checkpoints = checkpoints
        self._state = state
        self._changed = changed
        self._lister = RowLister(checkpoints)
        self._counter = RowCounter(checkpoints)
        self._already_shown: dict[object, object] = {}
        """For each revision of the catalog that only the panel's own keep made: the one before that."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._latest: dict[Job, tuple[object, asyncio.Task[None] | None]] = {}

    def open(self) -> None:
        self.catch_up()
        self.start(partial(self._follow, self._look_at_catalog, self._state.refresh))
        self.start(partial(self._follow, self._look_at_workspace, self._state.refresh_files))
        self.start(self._report_interruption)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.lanes.close()

    def start(self, job: Job) -> asyncio.Task[None]:
        """Run a job. Whatever it raises goes to the message line."""

        async def guarded() -> None:
            try:
                await job()
            except Exception as error:
                self._state.say(explain(error), "bad")
            self._changed()

        # Textual has tasks begin at once. One that also ended at once would re-enter `catch_up` halfway through.
        self._tasks.add(task := asyncio.create_task(guarded(), eager_start=False))
        task.add_done_callback(self._tasks.discard)
        return task

    def catch_up(self) -> None:
        """Start the jobs that the state calls for, and cancel those whose results it no longer wants."""
        state = self._state
        self._keep_up(self._read_rows, (state.rows.scope, state.row_refreshes))
        self._keep_up(self._read_files, state.file_query and (state.file_query, state.file_refreshes))
        self._keep_up(self._read_diff, state.diff_query and (state.diff_query, state.shown))
        in_view = state.rows.index // _ROWS_IN_VIEW
        self._keep_up(self._count_rows, (in_view, state.rows.scope, state.row_refreshes, state.file_refreshes))
        self._keep_up(self._run_errand, state.errand)
        self._keep_up(self._make_offer, state.press.armed)
        self._keep_up(self._count_down, state.press.armed)
        self._keep_up(self._write, state.press.writing)

    def _reviewer(self) -> Reviewer:
        everyone = self._state.rows.scope.everyone
        return self._checkpoints.reviewer(None if everyone else self._state.session, all_sessions=everyone)

    def _keep_up(self, job: Job, request: object) -> None:
        """Run `job` once for each new request, in place of its last run. None asks for no run."""
        previous, task = self._latest.get(job, (None, None))
        if request != previous:
            if task:
                task.cancel()
            self._latest[job] = request, None if request is None else self.start(job)

    @contextmanager
    def _if_slow(self, change: Callable[[], None]) -> Iterator[None]:
        def make_change() -> None:
            change()
            self._changed()

        timer = asyncio.get_running_loop().call_later(_FLICKER_SECONDS, make_change)
        try:
            yield
        finally:
            timer.cancel()

    # Reading

    async def _read_rows(self) -> None:
        scope, abandoned = self._state.rows.scope, threading.Event()
        try:
            listing = await self.lanes.run("rows", lambda: self._lister.read(scope, self._reviewer(), abandoned.is_set))
        except Exception as error:
            listing = RowListing(scope, failure=explain(error))
        finally:
            abandoned.set()
        self._state.show_rows(listing)

    async def _read_files(self) -> None:
        state, keeps = self._state, self._state.keeps
        if (query := state.file_query) is None:
            return

        def with_first_counts() -> FileListing:
            listing = file_listing.read(self._checkpoints, self._reviewer(), query)
            _count(listing.changes, 0)
            return listing

        try:
            with self._if_slow(state.hide_outdated_files):
                listing = await self.lanes.run("files", with_first_counts)
        except Exception as error:
            listing = file_listing.failed(query, explain(error))
        while state.errand:
            await asyncio.sleep(_TICK_SECONDS)
        if state.keeps != keeps:
            state.refresh_files()
            return
        state.show_files(listing, _COUNTED_AT_ONCE)
        await self._count_files(state.view)

    async def _count_files(self, viewer: Viewer) -> None:
        while (listing := viewer.listing) and (start := max(viewer.counted, 0)) < len(listing.files):
            self._changed()
            await self.lanes.run("files", partial(_count, listing.changes, start))
            self._state.show_counts(viewer, listing, start + _COUNTED_AT_ONCE)

    async def _read_diff(self) -> None:
        state = self._state
        query, change, listing = state.diff_query, state.shown.file, state.shown.listing
        if query and change and listing and listing.changes and not state.diff_is_current:
            try:
                with self._if_slow(state.shown.hide_outdated_diff):
                    read = partial(reading.read, self._checkpoints, listing.changes, change, query)
                    made = await self.lanes.run("diff", read)
            except Exception as error:
                made = Document.in_words([explain(error)], query)
            state.show_diff(query, made)

    async def _count_rows(self) -> None:
        """The nearest rows come first, and none before what the user is looking at."""
        await self._until_read()
        rows, run = self._state.rows, partial(self.lanes.run, "counts")
        if not (listed := rows.rows):
            return
        present = await run(self._checkpoints.fingerprint)
        near = range(max(rows.index - 2 * _ROWS_IN_VIEW, 0), min(rows.index + 2 * _ROWS_IN_VIEW, len(listed)))
        for row in [listed[index] for index in sorted(near, key=lambda index: abs(index - rows.index))]:
            with suppress(CheckpointError):  # The reason is shown when the row is selected.
                if row:
                    rows.show_count(row, await run(partial(self._counter.count, row, present)))
                elif not self._state.shows_review:
                    rows.show_count(row, await run(lambda: to_review(self._reviewer().changes().counted())))
            self._changed()

    async def _follow(self, look: Callable[[], object], refresh: Callable[[], None]) -> None:
        """Refresh whenever `look` gives a new value. Looking may take a tenth of the time, and refreshing half."""
        seen, pause = None, _POLL_SECONDS
        while True:
            await asyncio.sleep(min(max(pause, _POLL_SECONDS), _LONGEST_POLL_SECONDS))
            began = time.monotonic()
            try:
                found = await self.lanes.run(look.__name__, look)
            except Exception as error:
                if not isinstance(error, CheckpointError):  # The panes report those when they are read.
                    self._state.say(explain(error), "bad")
                    self._changed()
                found = seen
            pause = 10 * (time.monotonic() - began)
            if found != seen:
                # A refresh cancels a read, so in a workspace that never stops changing, no read would ever finish.
                await self._until_read()
                seen, began = found, time.monotonic()
                refresh()
                self._changed()
                await self._until_read()
                pause = max(pause, time.monotonic() - began)

    async def _until_read(self) -> None:
        jobs = (self._read_rows, self._read_files, self._read_diff)
        while running := [task for job in jobs if (task := self._latest.get(job, (None, None))[1]) and not task.done()]:
            await asyncio.wait(running)

    def _look_at_catalog(self) -> object:
        revision = self._checkpoints.status().revision
        return self._already_shown.get(revision, revision)

    def _look_at_workspace(self) -> object:
        return self._checkpoints.fingerprint() if self._state.rows.rows else None

    # Writing

    async def _report_interruption(self) -> None:
        with suppress(CheckpointError):
            if text := await self.lanes.run("write", partial(writing.interruption, self._checkpoints)):
                self._state.say(text, "warning")

    async def _run_errand(self) -> None:
        if (errand := self._state.errand) is None:
            return

        def run() -> object:
            before = self._look_at_catalog()
            result = errand.run(self._checkpoints, self._reviewer())
            if isinstance(result, KeepOutcome) and result.listing:  # Reading a long review again would slow the keys.
                self._already_shown[self._checkpoints.status().revision] = before
            return result

        try:
            result = await self.lanes.run("write", run)
        except Exception as error:
            self._state.fail_errand(explain(error))
        else:
            self._state.finish_errand(result)

    async def _make_offer(self) -> None:
        if (armed := self._state.press.armed) is None:
            return

        def with_first_counts() -> Offer:
            offer = writing.offer(self._checkpoints, self._reviewer(), self._state.session, armed.request)
            _count(offer.listing.changes, 0)
            return offer

        try:
            self._state.press.show_offer(await self.lanes.run("write", with_first_counts), _COUNTED_AT_ONCE)
        except Exception as error:
            self._state.refuse_write(explain(error))
        await self._count_files(armed.viewer)

    async def _count_down(self) -> None:
        while self._state.press.armed:
            await asyncio.sleep(_TICK_SECONDS)
            self._state.press.tick()
            self._changed()

    async def _write(self) -> None:
        if offer := self._state.press.writing:
            write = partial(writing.carry_out, self._checkpoints, self._state.session, offer)
            try:
                self._state.finish_write(await self.lanes.run("write", write))
            except Exception as error:
                self._state.fail_write(explain(error))
