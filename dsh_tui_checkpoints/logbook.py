"""The part of the public API that needs only the catalog. It loads in a fraction of the time that the rest takes."""

import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import storable
from dsh_tui_checkpoints.recording import activity, sessions
from dsh_tui_checkpoints.store.records import Checkpoint, Operation, row_id
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.stores import Stores
from dsh_tui_checkpoints.workspace.paths import real_folder

__all__ = ["Checkpoint", "Logbook", "Operation", "Stores", "real_folder", "row_id"]


class Logbook:
    """The rows and operations of one workspace. It never looks at the files. `Checkpoints` adds all else."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        with suppress(CheckpointError):
            store.vault.expire(settings.rescue_days)

    @staticmethod
    def open(workspace: Path, settings: Settings) -> Logbook:
        """`workspace` is a real path."""
        return Logbook(Store(settings.store_root, workspace), settings)

    def close(self) -> None:
        self._store.close()

    def is_settled(self) -> bool:
        """Whether it has rows, and its last operation, if any, has finished."""
        catalog = self._store.catalog
        return bool(catalog.newest()) and not (catalog.operations_in("writing") or catalog.interrupted())

    def history(
        self, session: str | None = None, *, steps: bool = False, limit: int | None = None, recent: int = 0
    ) -> list[Checkpoint]:
        """Newest first. With `session`: its rows, those of the sessions it was forked from, and those of none.

        It gives at most `limit` rows. With `recent`, only that many of the newest rows are read.
        """
        if limit is not None and limit < 0:
            raise CheckpointError("bad-request", _("The limit cannot be negative. Give a number of rows, or None."))
        catalog = self._store.catalog
        newest = catalog.newest() if recent else None
        since = newest.number - recent if newest else 0
        rows = (row for row in catalog.newest_first(since) if steps or row.is_milestone)
        if session:
            family = {None, *(each for each, _limit in sessions.lineage(catalog, storable(session)))}
            rows = (row for row in rows if row.session in family)
        return self._marked(list(islice(rows, limit and min(limit, sys.maxsize))))

    def _marked(self, rows: list[Checkpoint]) -> list[Checkpoint]:
        """The store cannot note that a turn is not closed while it cannot be written, so that is added here."""
        overdue = {each.turn.turn_start for each in activity.abandoned_turns(self._store) if not each.host_died}
        return [replace(row, unclosed=True) if row.number in overdue else row for row in rows] if overdue else rows

    def operations(self, since: int = 0) -> list[Operation]:
        """The restores, reverts, undos and bisects from the row with the number `since` on, oldest first."""
        return self._store.catalog.operations(since)

    def operation_at(self, safety: Checkpoint) -> Operation | None:
        """The restore, revert, undo or bisect that began at a safety row."""
        return next((each for each in self.operations(safety.number) if each.safety == safety.number), None)
