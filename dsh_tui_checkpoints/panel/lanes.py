"""Slow work off the main thread."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context


class Lanes:
    """Named threads. Each runs one call at a time, so that a slow diff does not hold up the rows or a write."""

    def __init__(self) -> None:
        self._threads: dict[str, ThreadPoolExecutor] = {}

    async def run[T](self, lane: str, work: Callable[[], T]) -> T:
        """Cancelling the caller withdraws a call that has not begun. One that has runs on, and its result is lost."""
        if lane not in self._threads:
            self._threads[lane] = ThreadPoolExecutor(1, f"panel-{lane}")
        return await asyncio.wrap_future(self._threads[lane].submit(copy_context().run, work))

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)
