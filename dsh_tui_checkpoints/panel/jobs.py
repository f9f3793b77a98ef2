"""Reads and writes what the panel's state asks for, and hands the results back to it. It knows nothing of widgets."""

import asyncio
import math
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.checkpoints import ChangeList, Checkpoints
from dsh_tui_checkpoints.panel import document, file_listing, writing
from dsh_tui_checkpoints.panel.file_listing import FileListing
from dsh_tui_checkpoints.panel.lanes import Lanes
from dsh_tui_checkpoints.panel.row_listing import RowLister, RowListing
from dsh_tui_checkpoints.panel.state import Notice, PanelState
from dsh_tui_checkpoints.presenting import messages

Job = Callable[[], Awaitable[None]]

_POLL_SECONDS = 0.4
_LONGEST_POLL_SECONDS = 10
_TICK_SECONDS = 0.1
_FLICKER_SECONDS = 0.15
_COUNTED_AT_ONCE = 250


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

        self._tasks.add(task := asyncio.create_task(guarded()))
        task.add_done_callback(self._tasks.discard)
        return task

    def catch_up(self) -> None:
        """Start the jobs that the state calls for, and cancel those whose results it no longer wants."""
        state = self._state
        self._keep_up(self._read_rows, (state.scope, state.row_refreshes))
        self._keep_up(self._read_files, state.file_query and (state.file_query, state.file_refreshes))
        self._keep_up(self._read_diff, state.diff_query)
        self._keep_up(self._make_offer, state.listing_to_write and state.armed)
        self._keep_up(self._count_down, state.armed)
        self._keep_up(self._write, state.writing)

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
        scope, abandoned = self._state.scope, threading.Event()
        try:
            listing = await self.lanes.run("rows", partial(self._lister.read, scope, abandoned.is_set))
        except Exception as error:
            listing = RowListing(scope, failure=explain(error))
        finally:
            abandoned.set()
        self._state.show_rows(listing)

    async def _read_files(self) -> None:
        state = self._state
        if (query := state.file_query) is None:
            return

        def with_first_counts() -> FileListing:
            listing = file_listing.read(self._checkpoints, state.session, query)
            _count(listing.changes, 0)
            return listing

        try:
            with self._if_slow(state.hide_outdated_files):
                listing = await self.lanes.run("files", with_first_counts)
        except Exception as error:
            listing = file_listing.failed(query, explain(error))
        state.show_files(listing, _COUNTED_AT_ONCE)
        while state.file_listing is listing and (start := state.files_counted) < len(listing.files):
            self._changed()
            await self.lanes.run("files", partial(_count, listing.changes, start))
            state.show_counts(start + _COUNTED_AT_ONCE)

    async def _read_diff(self) -> None:
        state = self._state
        query, change, listing = state.diff_query, state.file, state.file_listing
        if query and change and listing and listing.changes and not state.diff_is_current:
            try:
                with self._if_slow(state.hide_outdated_diff):
                    read = partial(document.read, self._checkpoints, listing.changes, change, query)
                    made = await self.lanes.run("diff", read)
            except Exception as error:
                made = document.Document([explain(error)], query.width)
            state.show_diff(query, made)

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
        while reading := [
            task for job in (self._read_rows, self._read_files) if (task := self._latest[job][1]) and not task.done()
        ]:
            await asyncio.wait(reading)

    def _look_at_catalog(self) -> object:
        return self._checkpoints.status().revision

    def _look_at_workspace(self) -> object:
        """The value also changes when the plan on screen is about to expire."""
        listing = self._state.file_listing
        expires = listing.plan.expires if listing and listing.plan else math.inf
        is_expiring = time.time() > expires - _LONGEST_POLL_SECONDS
        return (self._checkpoints.fingerprint(), is_expiring and expires) if self._state.rows else None

    # Writing

    async def _report_interruption(self) -> None:
        with suppress(CheckpointError):
            if text := await self.lanes.run("write", partial(writing.interruption, self._checkpoints)):
                self._state.say(text, "warning")

    async def _make_offer(self) -> None:
        armed, listing = self._state.armed, self._state.listing_to_write
        if armed and listing:
            make = partial(writing.offer, self._checkpoints, armed.action, listing, armed.marks)
            try:
                self._state.show_offer(await self.lanes.run("write", make))
            except Exception as error:
                self._state.refuse_write(explain(error))

    async def _count_down(self) -> None:
        while self._state.armed:
            await asyncio.sleep(_TICK_SECONDS)
            self._state.tick()
            self._changed()

    async def _write(self) -> None:
        if offer := self._state.writing:
            write = partial(writing.carry_out, self._checkpoints, self._state.session, offer)
            try:
                self._state.finish_write(await self.lanes.run("write", write))
            except Exception as error:
                self._state.fail_write(explain(error))

    async def save(self, label: str) -> None:
        row = await self.lanes.run("write", partial(self._checkpoints.save, label))
        self._state.show_new_row(row, Notice(messages.saved(row), "good"))
