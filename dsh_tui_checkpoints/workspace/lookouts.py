"""Shares the comparing of stamps among several processors. Threads would only take turns at Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import attrgetter

from dsh_tui_checkpoints.base import identities, system
from dsh_tui_checkpoints.base.identities import ITSELF, Answer, Question
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.threads import taking, with_help
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix

_NAMES_IN_BATCH = 100
_BATCHES_PER_LOOKOUT = 24  # For fewer, starting a process takes longer than the work.
_MOST_LOOKOUTS = 3
_FIRST_SHARE = 0.8
_stamp_of = attrgetter("stamp")

Changed = dict[Prefix, list[bytes]]
"""The names whose stamps differ, in each folder that has any."""


class _Lookout:
    """A small process that holds no state, and ends with its input."""

    def __init__(self) -> None:
        self._process = system.start_python("-I", "-S", identities.__file__, piped=True)

    def answers(self, questions: list[Question]) -> list[Answer]:
        assert self._process.stdin and self._process.stdout
        identities.send(self._process.stdin, questions)
        return list(identities.receive(self._process.stdout))

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class Lookouts:
    """Finds the files and folders whose stamps have changed. Its processes start when there is enough to look at."""

    def __init__(self, root: AbsolutePath) -> None:
        self._root = root
        self._running: list[_Lookout] = []
        self._most = min((os.cpu_count() or 1) - 1, _MOST_LOOKOUTS)

    def close(self) -> None:
        while self._running:
            self._running.pop().close()

    def changed(self, folders: Iterable[Folder]) -> Changed:
        """Whoever is free takes the next batch, this process too, so a busy processor holds nobody up."""
        waiting, found = deque(_batches(folders)), Changed()
        lookouts = self._start(len(waiting) // _BATCHES_PER_LOOKOUT)

        def work(ask: Callable[[list[Question]], list[Answer]], share: float = 0) -> None:
            batches = taking(waiting)
            while some := list(chain.from_iterable(islice(batches, max(1, int(len(waiting) * share))))):
                answers = ask([self._question(folder) for folder in some])
                found.update((folder.path, names) for folder, names in zip(some, answers, strict=True) if names)

        # A lookout idles between two questions, so it takes most of its share at once, and less towards the end.
        share = _FIRST_SHARE / (len(lookouts) + 1)
        helpers = [partial(work, partial(self._ask, each), share) for each in lookouts]
        with_help(partial(work, identities.answers), helpers)
        return found

    def _start(self, wanted: int) -> list[_Lookout]:
        try:
            while len(self._running) < min(wanted, self._most):
                self._running.append(_Lookout())
        except OSError as error:
            self._start_no_more(error)
        return self._running[:wanted]

    def _start_no_more(self, cause: Exception) -> None:
        log.info("scanning %r with fewer processes: %r", self._root, cause)
        self._most = 0

    def _ask(self, lookout: _Lookout, questions: list[Question]) -> list[Answer]:
        """Users and systems kill processes, and that must not fail a checkpoint."""
        if lookout in self._running:
            try:
                return lookout.answers(questions)
            except (OSError, EOFError) as error:
                self._start_no_more(error)
                self._running.remove(lookout)
                lookout.close()
        return identities.answers(questions)

    def _question(self, folder: Folder) -> Question:
        files = folder.files | folder.over_limit if folder.over_limit else folder.files
        return self._root + folder.path, [ITSELF, *files], [folder.stamp, *map(_stamp_of, files.values())]


def _batches(folders: Iterable[Folder]) -> Iterator[list[Folder]]:
    batch, names = [], 0
    for folder in folders:
        batch.append(folder)
        names += 1 + len(folder.files)
        if names >= _NAMES_IN_BATCH:
            yield batch
            batch, names = [], 0
    if batch:
        yield batch
