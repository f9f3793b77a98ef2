"""One workspace's store, and the lock under which it changes."""

import math
import os
import re
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.audit import audit
from dsh_tui_checkpoints.store.catalog import CATALOG_FILE, LOG_FILE, Catalog
from dsh_tui_checkpoints.store.lock_file import LockFile
from dsh_tui_checkpoints.store.objects import Inventory, Objects
from dsh_tui_checkpoints.store.records import ID_PREFIX, Checkpoint
from dsh_tui_checkpoints.store.snapshot import Snapshots
from dsh_tui_checkpoints.store.upgrade import upgrade
from dsh_tui_checkpoints.store.vault import Vault

ROW_NAME = re.compile(rf"(?:{ID_PREFIX}|safety-\w+-)([0-9]{{1,15}})")
_LOCK_SECONDS = 900


class _Packs(msgspec.Struct):
    """The pack folder as the lock's last holder left it."""

    epoch: str = ""
    inventory: Inventory = {}


class Store:
    """The repository and catalog of one workspace. Reading makes no store; the first `locked()` does."""

    def __init__(self, root: Path, workspace: Path) -> None:
        self.root = root
        self.workspace = workspace
        self.folder = repository.location(root, workspace)
        self.objects = Objects(self.folder / "objects", self.locked)
        self.snapshots = Snapshots(self.objects)
        self.vault = Vault(self.folder)
        self.mutex = threading.RLock()
        self.epoch = ""
        """Changes whenever objects may have gone. What was learned under another epoch must be checked again."""
        # The lock files lie outside the store, which may be removed while they are held.
        self._lock = LockFile(root / "locks" / f"{self.folder.stem}.write")
        self._gc_lock = LockFile(root / "locks" / f"{self.folder.stem}.gc")
        self._gc_mutex = threading.RLock()
        self.is_locked = False
        self._entered: Catalog | None = None  # While the lock is held, no other process can replace the catalog.
        self._catalog_file = str(self.folder / CATALOG_FILE)
        self._catalog: Catalog | None = None
        self._catalog_inode: int | None = None
        self._opening = threading.RLock()

    def exists(self) -> bool:
        """Raises if a file stands in the store's place, which must not read as a workspace with no checkpoints."""
        with store_errors(self.folder), suppress(FileNotFoundError):
            os.stat(os.path.join(self.folder, ""))
            return True
        return False

    @contextmanager
    def collecting(self, *, wait: bool = True) -> Iterator[None]:
        """Be the only one who may remove objects. Take this before `locked`. Can be nested."""
        with self._gc_mutex, store_errors(self.folder), self._gc_lock.held(math.inf if wait else 0):
            yield

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The lock alone, for work on a store that may not open."""
        with self.mutex, store_errors(self.folder), ExitStack() as stack:
            try:
                stack.enter_context(self._lock.held(_LOCK_SECONDS))
            except TimeoutError as error:
                message = _("Another process has held the store for 15 minutes. End it, then try again.")
                raise CheckpointError("io", message) from error
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the store, with its packs as they are expected to be. Can be nested."""
        with self.mutex:
            if self.is_locked:
                yield
                return
            with self.exclusive():
                self.is_locked = True
                try:
                    known = self._enter()
                    yield
                    self.objects.settle()
                    self._note_packs(known)
                except BaseException as error:
                    if not isinstance(error, CheckpointError) or self.objects.is_writing:
                        self.objects.discard()
                    raise
                finally:
                    self.is_locked, self._entered = False, None

    def _enter(self) -> _Packs:
        if self._inode() is None and not self.exists():
            repository.create(self.folder, self.workspace)
        self._entered = self.catalog
        known = self._entered.fact("packs", _Packs) or _Packs()
        try:
            expected = self.objects.look() == known.inventory
        except FileNotFoundError:
            expected = False
        if known.epoch != self.epoch:
            self.objects.discard()
        self.epoch = known.epoch
        if not expected:
            if audit(self.objects, known.inventory):
                self.epoch = ""
        elif known.inventory != self.objects.inventory:
            self.objects.adopt(known.inventory)
        if not self.epoch:
            self.new_epoch()
        return self._note_packs(known)

    def _note_packs(self, known: _Packs) -> _Packs:
        now = _Packs(self.epoch, self.objects.inventory)
        if now != known:
            self.catalog.set_fact("packs", now)
        return now

    def new_epoch(self) -> None:
        self.objects.discard()
        self.epoch = secrets.token_hex(8)
        self._note_packs(_Packs())

    def audit_all(self) -> None:
        """Read every pack, for damage that left its size and time as they were."""
        with self.locked():
            if audit(self.objects, {}):
                self.new_epoch()

    @contextmanager
    def auditing_damage(self) -> Iterator[None]:
        """Follow a report of damage with an audit, so that the next attempt starts from sound packs."""
        try:
            yield
        except CheckpointError as error:
            if error.code == "damaged":
                self.audit_all()
            raise

    def _inode(self) -> int | None:
        try:
            status = os.stat(self._catalog_file)
        except FileNotFoundError, NotADirectoryError:
            return None
        return status.st_ino if status.st_size else None

    @property
    def catalog(self) -> Catalog:
        """Opened again if another process replaced or removed it, and rebuilt if it is lost.

        A store of an earlier format has no catalog under this format's name, so this is also where it is upgraded.
        """
        if entered := self._entered:
            return entered
        try:
            inode = self._inode()
            if inode is None and self.exists():
                inode = self.rebuild_catalog(only_if_lost=True)
            with self._opening:
                if self._catalog is None or inode != self._catalog_inode:
                    self._close_catalog()
                    if inode is not None:
                        repository.describe(self.folder)  # This refuses a newer format.
                    self._catalog, self._catalog_inode = Catalog(None if inode is None else self.folder), inode
                return self._catalog
        except OSError, sqlite3.Error:
            with store_errors(self.folder):
                raise

    def rebuild_catalog(self, *, only_if_lost: bool = False) -> int | None:
        with self.exclusive():
            if not only_if_lost or self._inode() is None:
                upgrade(self.folder)
                self._close_catalog()
                Catalog.rebuild(self.folder)
            return self._inode()

    def _close_catalog(self) -> None:
        with self._opening:
            if self._catalog:
                self._catalog.close()
            self._catalog = None

    def close(self) -> None:
        with self.mutex:
            self.objects.discard()
            self.objects.adopt({})
            self._close_catalog()

    def revision(self) -> tuple[int, int]:
        """Changes whenever any process adds or changes a record."""
        newest = self.catalog.newest()
        with store_errors(self.folder):
            return (newest.number, (self.folder / LOG_FILE).stat().st_size) if newest else (0, 0)

    def find(self, name: str) -> Checkpoint:
        """The row with this id or safety branch. `history/ids.py` knows all the other names."""
        if match := ROW_NAME.fullmatch(name):
            if row := self.catalog.row(int(match[1])):
                return row
            newest = self.catalog.newest()
            if newest and 0 < int(match[1]) < newest.number:
                message = _("{id} was pruned to keep the store small. `dsh-checkpoints list` shows what remains.")
                raise CheckpointError("pruned", message.format(id=name))
        raise unknown(name)


def unknown(name: str) -> CheckpointError:
    message = _("There is no checkpoint {id} in this workspace. `dsh-checkpoints list` shows their ids.")
    return CheckpointError("unknown-id", message.format(id=inert(name[:80]) or '""'))
