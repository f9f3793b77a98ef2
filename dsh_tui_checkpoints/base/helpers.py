"""Small processes that take a share of a large scan. Threads would mostly take turns at Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from dsh_tui_checkpoints.base import identities, system
from dsh_tui_checkpoints.base.logs import log

_BATCHES_PER_HELPER = 24  # For fewer, starting a process takes longer than the work.
_MOST_HELPERS = 3


class _Helper[Question, Answer]:
    """It holds no state, writes no file, and ends with its input."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._process = system.start_python(*arguments, piped=True)

    def answers(self, questions: list[Question]) -> list[Answer]:
        assert self._process.stdin and self._process.stdout
        identities.send(self._process.stdin, questions)
        return list(identities.receive(self._process.stdout))

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class Helpers[Question, Answer]:
    """Pythons that are started with `arguments`, which lead to `identities.serve`, once there is enough work."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._running: list[_Helper[Question, Answer]] = []
        self._most = _MOST_HELPERS

    def close(self) -> None:
        while self._running:
            self._running.pop().close()

    def enlist(self, batches: int) -> list[Callable[[list[Question]], list[Answer] | None]]:
        """For each helper that so much work is worth, the function that asks it. That gives None if it has died."""
        wanted = batches // _BATCHES_PER_HELPER
        try:
            while wanted and len(self._running) < min(wanted, self._most, (os.process_cpu_count() or 1) - 1):
                self._running.append(_Helper(self._arguments))
        except OSError as error:
            self._start_no_more(error)
        return [partial(self._ask, helper) for helper in self._running[:wanted]]

    def _start_no_more(self, cause: Exception) -> None:
        log.info("scanning with fewer processes: %r", cause)
        self._most = 0

    def _ask(self, helper: _Helper[Question, Answer], questions: list[Question]) -> list[Answer] | None:
        """Users and systems kill processes, and that must not fail a checkpoint."""
        if helper in self._running:
            try:
                return helper.answers(questions)
            except (OSError, EOFError) as error:
                self._start_no_more(error)
                self._running.remove(helper)
                helper.close()
        return None


def taking[T](waiting: deque[T]) -> Iterator[T]:
    """The items of a queue from which other threads take too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def with_help(work: Callable[[], None], asking: Collection[Callable[[], None]]) -> None:
    """Do `work`, with a thread beside it for each helper. It must do whatever they leave, since they may not run."""
    if not asking:
        work()
        return
    from concurrent.futures import ThreadPoolExecutor  # It is slow to import, and small commands never need it.

    started = []
    with ThreadPoolExecutor(len(asking)) as threads:
        with suppress(RuntimeError):  # A program that is exiting gets no more threads.
            for each in asking:
                started.append(threads.submit(each))
        work()
    for thread in started:
        thread.result()
