"""Brings a store of an earlier format up to date, one numbered step at a time.

A step writes the next format's files beside the old ones, and only then is the store stamped. Before the stamp the
store is whole in the old format, and after it in the new one, so a kill or a full disk at any point loses nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.store import format_1, repository


class _Step(NamedTuple):
    """The way out of one format. `convert` and `retire` can be repeated, wherever they were stopped."""

    has_records: Callable[[Path], bool]
    convert: Callable[[Path], None]
    retire: Callable[[Path], None]


_STEPS = {1: _Step(format_1.has_records, format_1.convert, format_1.retire)}


def upgrade(folder: Path) -> None:
    """The caller holds the store's lock. Refuses a format that is newer than this program's."""
    found = repository.describe(folder)
    for number, step in _STEPS.items():
        if number >= found.format:
            if step.has_records(folder):  # An older `doctor` replaces a lost stamp with its own, whatever is there.
                step.convert(folder)
            repository.stamp(folder, found._replace(format=number + 1), durable=True)
        step.retire(folder)
    system.flush(folder)  # Old records that came back after a power cut could pass for the current ones.


def format_by_files(folder: Path) -> int:
    """The oldest format whose records are still there."""
    return next((number for number, step in _STEPS.items() if step.has_records(folder)), repository.FORMAT)
