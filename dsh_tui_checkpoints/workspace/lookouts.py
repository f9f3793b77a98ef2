"""Compares stamps with the disk, on several processors if there are many."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import attrgetter

from dsh_tui_checkpoints.base import identities
from dsh_tui_checkpoints.base.helpers import Helpers, taking, with_help
from dsh_tui_checkpoints.base.identities import ITSELF, Answer, Question
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace.cache import Folder, Prefix

_NAMES_IN_BATCH = 100
_FIRST_SHARE = 0.8
_stamp_of = attrgetter("stamp")

Changed = dict[Prefix, list[bytes]]
"""The names whose stamps differ, in each folder that has any."""


class Lookouts:
    """Finds the files and folders whose stamps have changed. Its processes start when there is enough to look at."""

    def __init__(self, root: AbsolutePath) -> None:
        self._root = root
        self._helpers = Helpers[Question, Answer](["-I", "-S", identities.__file__])
        self._questions: dict[Prefix, Question] = {}

    def forget(self, folder: Folder) -> None:
        """Call this whenever the names or the stamps that are known of a folder change."""
        self._questions.pop(folder.path, None)

    def close(self) -> None:
        self._helpers.close()

    def changed(self, folders: Iterable[Folder]) -> Changed:
        """Whoever is free takes the next batch, this process too, so a busy processor holds nobody up."""
        waiting, found = deque(_batches(folders)), Changed()
        lookouts = self._helpers.enlist(len(waiting))

        def work(ask: Callable[[list[Question]], list[Answer] | None], share: float = 0) -> None:
            batches = taking(waiting)
            while some := list(chain.from_iterable(islice(batches, max(1, int(len(waiting) * share))))):
                questions = [self._questions.get(folder.path) or self._question(folder) for folder in some]
                for folder, stamps in zip(some, ask(questions) or identities.answers(questions), strict=True):
                    if stamps is not None:
                        found[folder.path] = _differing(folder, stamps)

        # A lookout idles between two questions, so it takes most of its share at once, and less towards the end.
        share = _FIRST_SHARE / (len(lookouts) + 1)
        with_help(partial(work, identities.answers), [partial(work, ask, share) for ask in lookouts])
        return found

    def _question(self, folder: Folder) -> Question:
        question = self._questions[folder.path] = identities.question(self._root + folder.path, *_known(folder))
        return question


def _known(folder: Folder) -> tuple[list[bytes], tuple[int, ...]]:
    """The names that have stamps, and those stamps."""
    files = folder.files | folder.over_limit if folder.over_limit else folder.files
    return [ITSELF, *files], (folder.stamp, *map(_stamp_of, files.values()))


def _differing(folder: Folder, stamps: tuple[int, ...]) -> list[bytes]:
    if not stamps:
        return [ITSELF]
    return [name for name, old, new in zip(*_known(folder), stamps, strict=True) if old != new]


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
