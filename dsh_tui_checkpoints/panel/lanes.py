"""Slow work off the main thread. Each lane runs one job at a time, and drops those that a newer one overtakes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


class Lanes:
    def __init__(self) -> None:
        self._threads: dict[str, ThreadPoolExecutor] = {}

    async def run(self, lane: str, work: Callable[[], T]) -> T:
        """Cancelling the caller, as an exclusive worker's successor does, withdraws a job that has not begun."""
        if lane not in self._threads:
            self._threads[lane] = ThreadPoolExecutor(1, f"panel-{lane}")
        return await asyncio.wrap_future(self._threads[lane].submit(copy_context().run, work))

    def close(self) -> None:
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)
