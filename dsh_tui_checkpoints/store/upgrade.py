"""Brings a store of an earlier format up to date, one numbered step at a time.

A step writes the next format's files beside the old ones, and only then is the store stamped. Before the stamp the
store is whole in the old format, and after it in the new one, so a kill or a full disk at any point loses nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.store import format_1, repository


class _Step(NamedTuple):
    """The way out of one format. `outdated` names the files that only that format uses."""

    convert: Callable[[Path], None]
    outdated: tuple[str, ...]


_STEPS = {1: _Step(format_1.convert, format_1.FILES)}


def upgrade(folder: Path) -> None:
    """The caller holds the store's lock. Refuses a format that is newer than this program's."""
    found = repository.describe(folder)
    for number, step in _STEPS.items():
        if number >= found.format:
            step.convert(folder)
            repository.stamp(folder, found._replace(format=number + 1), durable=True)
        for name in step.outdated:
            (folder / name).unlink(missing_ok=True)


def format_by_files(folder: Path) -> int:
    """The format of a store that has lost its stamp."""
    older = (number for number, step in _STEPS.items() if any((folder / name).exists() for name in step.outdated))
    return next(older, repository.FORMAT)
