"""Shares work that waits outside Python's lock, in a system call or in compression, among threads."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def taking(waiting: deque[T]) -> Iterator[T]:
    """The items of a queue from which other threads take too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def with_help(work: Callable[[], None], helpers: Collection[Callable[[], None]]) -> None:
    """Do `work`, with each helper in a thread beside it. It must do whatever they leave, since they may not run."""
    if not helpers:
        work()
        return
    from concurrent.futures import ThreadPoolExecutor  # It is slow to import, and small commands never need it.

    started = []
    with ThreadPoolExecutor(len(helpers)) as threads:
        with suppress(RuntimeError):  # A program that is exiting gets no more threads.
            for helper in helpers:
                started.append(threads.submit(helper))
        work()
    for each in started:
        each.result()
