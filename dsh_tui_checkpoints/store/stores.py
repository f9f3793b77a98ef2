"""All the stores under one `storeDir`, whether or not their workspaces still exist."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import remove_tree, tree_size
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import LeftOutReason
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.vault import Vault


class Summary(NamedTuple):
    """What one store holds. `problem` says why it cannot be read, if it cannot."""

    workspace: Path
    folder: Path
    size: int
    checkpoints: int
    left_out: dict[str, LeftOutReason]
    problem: str | None


class Stores:
    """Finds, describes, moves and removes whole histories. A workspace is given by its real path."""

    def __init__(self, settings: Settings) -> None:
        self._root = settings.store_root
        self._rescue_days = settings.rescue_days

    def has(self, workspace: Path) -> bool:
        return Store(self._root, workspace).exists()

    def has_checkpoints(self, workspace: Path) -> bool:
        """A mere look, or a first checkpoint that was refused, leaves a store with none. This opens no catalog."""
        return self.has(workspace) and repository.has_objects(repository.location(self._root, workspace))

    def require(self, workspace: Path) -> None:
        if not self.has(workspace):
            message = _("{folder} has no checkpoints. `dsh-checkpoints status` lists the stores.")
            raise CheckpointError("bad-workspace", message.format(folder=quote(workspace)))

    def workspaces(self) -> Iterator[Path]:
        """Those whose stores this version can open."""
        return (each.workspace for each in self._descriptions())

    def _descriptions(self) -> Iterator[repository.Description]:
        with store_errors(self._root):
            folders = repository.all_folders(self._root)
        for folder in folders:
            with suppress(CheckpointError):
                yield repository.describe(folder)

    def workspaces_of(self, session: str) -> list[Path]:
        """Those that know a session, which may have moved between several. The one with its newest turn is last."""
        newest_turn: dict[Path, float] = {}
        for format_, workspace in sorted(self._descriptions(), reverse=True):
            if newest_turn and format_ < repository.FORMAT:
                break  # Asking a store upgrades it, and a session that has moved has done so to all of its own.
            with suppress(CheckpointError), closing(Store(self._root, workspace)) as store:
                if store.catalog.session(session):
                    first = store.catalog.last_turn_start(session)
                    newest_turn[workspace] = first.time if first else 0
        return sorted(newest_turn, key=newest_turn.__getitem__)

    def expire_rescued(self) -> None:
        """Remove the expired rescued files of every store, since a workspace may never be opened again."""
        with suppress(CheckpointError, OSError):
            for folder in repository.all_folders(self._root):
                with suppress(CheckpointError):
                    Vault(folder).expire(self._rescue_days)

    def summary(self, workspace: Path) -> Summary:
        with closing(Store(self._root, workspace)) as store:
            try:
                count, newest = store.catalog.count(), store.catalog.newest()
                left_out = store.snapshots.left_out(newest.snapshot) if newest else []
                problem = None
            except CheckpointError as error:
                count, left_out, problem = 0, [], str(error)
            reasons = {os.fsdecode(path): entry.reason for path, entry in left_out}
            return Summary(workspace, store.folder, tree_size(store.folder), count, reasons, problem)

    def remove(self, workspace: Path) -> None:
        self.require(workspace)
        store = Store(self._root, workspace)
        with store.collecting(), store.exclusive():
            # The rename keeps a kill from leaving half a store. Making a store clears this name too.
            doomed = store.folder.with_suffix(".new")
            remove_tree(doomed)
            system.replace(store.folder, doomed)
            remove_tree(doomed)

    def attach(self, workspace: Path, former: Path) -> None:
        """Make the history that was recorded at `former` the history of `workspace`."""
        self.require(former)
        old, new = Store(self._root, former), Store(self._root, workspace)
        with closing(new):
            if new.catalog.newest():
                message = _("{folder} has checkpoints of its own. Run `dsh-checkpoints forget` there first.")
                raise CheckpointError("bad-workspace", message.format(folder=quote(workspace)))
        if former == workspace:
            return
        with old.collecting(), old.exclusive(), new.exclusive():
            description = repository.describe(old.folder)._replace(workspace=workspace)
            remove_tree(new.folder)
            system.replace(old.folder, new.folder)
            repository.stamp(new.folder, description)
