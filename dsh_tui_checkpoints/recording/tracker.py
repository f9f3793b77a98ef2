"""Ties a workspace to its store: takes its state, and records it as a row."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dsh_tui_checkpoints.base import descriptors
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.installation import dsh_home
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.spelling import real_path
from dsh_tui_checkpoints.base.system import as_prefix
from dsh_tui_checkpoints.base.text import quote, storable
from dsh_tui_checkpoints.base.types import VERSION_CONTROL, RepoPath
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.reach import commit_of
from dsh_tui_checkpoints.store.records import Call, Checkpoint, Kind
from dsh_tui_checkpoints.store.snapshot import EMPTY, EMPTY_TREE, Snapshot
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.workspace import cache
from dsh_tui_checkpoints.workspace.contents import Progress
from dsh_tui_checkpoints.workspace.rules import Rules
from dsh_tui_checkpoints.workspace.scan import Scanner
from dsh_tui_checkpoints.workspace.write import remove_temporaries

_SCRATCH_BYTES = 256 << 20


def _check_workspace(path: Path, settings: Settings) -> None:
    is_remembered = not os.path.lexists(path) and os.path.isdir(repository.location(settings.store_root, path))
    if not (os.path.isdir(path) or is_remembered):
        message = _("{folder} is not a folder. Check the path.")
    elif path == path.parent or real_path(Path.home()).is_relative_to(path):
        message = _("{folder} is your home folder or above it, too wide to checkpoint. Work in a project's folder.")
    elif path.is_relative_to((store_root := real_path(settings.store_root)) / "repos") or path == store_root:
        message = _("{folder} is the checkpoint store itself. Work in a project's folder, or set storeDir.")
    elif VERSION_CONTROL.intersection(map(os.fsencode, path.parts)):
        message = _("{folder} belongs to version control. Work in the project's folder.")
    else:
        return
    raise CheckpointError("bad-workspace", message.format(folder=quote(path)))


class Tracker:
    """One workspace and its store. `look` and `capture` take its state, and `record` adds that as a row."""

    def __init__(self, path: Path, settings: Settings, *, watch: bool, progress: Progress | None) -> None:
        self.path = path
        _check_workspace(self.path, settings)
        self.root = as_prefix(self.path)
        self.settings = settings
        self.store = Store(settings.store_root, self.path)
        self.scanner: Scanner | None = None
        self.last_used = 0.0
        self._watch = watch
        self._progress = progress or (lambda _done, _total: None)
        self._checked = "", 0  # The store's epoch and losses when the scanner's objects were last known to be there.
        self._scratch_limit = _SCRATCH_BYTES
        self._context = repr((self.root, settings.max_file_bytes, self._off_limits(), os.path.expanduser("~")))

    def _off_limits(self) -> list[bytes]:
        return [as_prefix(real_path(path))[:-1] for path in (dsh_home(), self.store.root)]

    def _outer_rules(self) -> Rules:
        return Rules(self.root, self._off_limits(), os.fsencode(self.store.folder / repository.FORGOTTEN_FILE))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The store's lock. Whoever takes it clears up after an operation that died holding it."""
        with self.store.mutex:
            is_nested = self.store.is_locked
            with self.store.locked():
                for operation in () if is_nested else self.store.catalog.operations_in("writing"):
                    remove_temporaries(self.root, (*operation.writes, *operation.private_writes), operation.id)
                    self.store.catalog.put(replace(operation, state="interrupted"))
                yield

    # Taking the workspace's state

    def is_gone(self) -> bool:
        """Whether the whole folder has been removed. If it has a history, it then counts as empty."""
        return not os.path.lexists(self.path)

    @property
    def is_watching(self) -> bool:
        return bool(self.scanner and self.scanner.suspects.watcher)

    def make_root(self) -> None:
        if self.is_gone():
            self.path.mkdir(0o700, parents=True)
            self.path.chmod(self.store.catalog.fact("root mode", int) or 0o755)

    def look(self, distrust: Iterable[RepoPath] = ()) -> Snapshot:
        """The workspace as it is now. Its new objects can be read until the next row, but the store gains none."""
        objects = self.store.objects
        with self.store.locked():
            if objects.scratch.size > self._scratch_limit:  # It holds every version of a file that keeps changing.
                objects.discard()
                snapshot = self._scan(objects.scratch, distrust)
                self._scratch_limit = max(_SCRATCH_BYTES, 2 * objects.scratch.size)
                return snapshot
            return self._scan(objects.scratch, distrust)

    def capture(
        self, distrust: Iterable[RepoPath] = (), *, verify: bool = False, only: Collection[RepoPath] | None = None
    ) -> Snapshot:
        """The workspace as it is now, for a row. With `verify`, a watcher's word is not taken for it.

        Given `only`, any other path may be as the last scan found it.
        """
        objects = self.store.objects
        with self.store.locked():
            if verify and self.scanner and self.is_watching:
                self.scanner.suspects.look_everywhere()
            snapshot = self._scan(objects, distrust, only)
            rewritten, snapshots = self.scanner.take_rewritten() if self.scanner else [], self.store.snapshots
            objects.keep_from_scratch(
                oid
                for folder in rewritten
                for oid in (*snapshots.own_objects(folder.snapshot), *(file.oid for file in folder.files.values()))
            )
            return snapshot

    def _scan(self, sink: Sink, distrust: Iterable[RepoPath], only: Collection[RepoPath] | None = None) -> Snapshot:
        if self.is_gone() and self._last_recorded():
            self.drop_scanner()
            return EMPTY
        try:
            scanner = self.scanner or self._open_scanner()
            if self._checked != (now := (self.store.epoch, self.store.objects.losses)):
                scanner.recheck_objects(self.store.objects.scratch)
                self._checked = now
            scanner.distrust(distrust)
            return scanner.scan(sink, self._progress, only)
        except BaseException:
            self.drop_scanner()
            raise

    def _last_recorded(self) -> Snapshot | None:
        last = self.store.catalog.last_state()
        return last.snapshot if last else None

    def _open_scanner(self) -> Scanner:
        saved = cache.load(self.store.folder, self._context)
        self._checked = saved.epoch if saved else self.store.epoch, self.store.objects.losses
        folders = saved.folders if saved else []
        with suppress(FileNotFoundError):
            if (mode := stat.S_IMODE(self.path.stat().st_mode)) != self.store.catalog.fact("root mode", int):
                self.store.catalog.set_fact("root mode", mode)
        self.scanner = Scanner(
            self.root,
            self.settings,
            self._outer_rules,
            self.store.snapshots,
            self._last_recorded,
            folders,
            watch=self._watch,
        )
        return self.scanner

    def drop_scanner(self) -> None:
        scanner, self.scanner = self.scanner, None
        if scanner:
            scanner.suspects.close()

    def save_cache(self) -> None:
        """Keep the stat cache for the next process, if all that it names is in a pack."""
        scanner, objects = self.scanner, self.store.objects
        with suppress(CheckpointError):
            if scanner and scanner.image.unsaved and not objects.has_unpacked and self.store.exists():
                with self.store.locked():
                    if self._checked == (self.store.epoch, objects.losses) and not objects.has_unpacked:
                        cache.save(self.store.folder, self._context, self.store.epoch, list(scanner.folders.values()))
                        scanner.image.unsaved = False

    def close(self) -> None:
        with self.store.mutex:
            self.save_cache()
            self.drop_scanner()
            self.store.close()
            descriptors.close_parked()

    def head(self) -> str | None:
        project = self.scanner.rules_in(b"").project if self.scanner else None
        return project.head() if project else None

    # Adding rows. The caller holds the lock.

    def running_calls(self) -> tuple[Call, ...]:
        return tuple(activity.call for activity in self.store.catalog.running() if activity.call)

    def record_change(self, snapshot: Snapshot | None = None) -> None:
        """Record the workspace only if it changed, as a step of the calls that are running, if any."""
        snapshot = snapshot or self.capture()
        if snapshot == self._last_recorded():
            return
        call = next(iter(self.running_calls()), None)
        if call and (first := self.store.catalog.row(call.turn_start)):
            self.record("step", snapshot, **turn_fields(first) | {"label": call.summary or call.tool})
        else:
            self.record("between", snapshot)

    def record(self, kind: Kind, snapshot: Snapshot | None = None, **fields: Any) -> Checkpoint:
        row = self.draft(kind, snapshot, **fields)
        self.store.catalog.put(row)
        return row

    def draft(self, kind: Kind, snapshot: Snapshot | None = None, label: str = "", **fields: Any) -> Checkpoint:
        """Commit a state, by default the present one, and make the row that will name it."""
        catalog, objects = self.store.catalog, self.store.objects
        snapshot = snapshot or self.capture()
        self.last_used = time.monotonic()
        newest = catalog.newest()
        last = catalog.last_state() if newest and newest.trial else newest
        if last and last.snapshot != snapshot and not fields.get("trial") and (calls := self.running_calls()):
            fields |= {"before": last.snapshot, "calls": calls}
        number = newest.number + 1 if newest else 1
        row = Checkpoint(number, kind, "", snapshot, time.time(), storable(label), head=self.head(), **fields)
        twin = newest if newest and newest.snapshot == snapshot else catalog.holding(snapshot)
        row = replace(
            row, hash=twin.hash if twin and commit_of(twin) in objects else repository.write_commit(objects, row)
        )
        objects.write()
        if not newest or row.hash != newest.hash:
            known = (EMPTY_TREE, newest.snapshot.attributes if newest else None)
            repository.publish(
                self.store.folder, row.hash, None if snapshot.attributes in known else snapshot.attributes
            )
            objects.join_small_packs()
        return row


def turn_fields(first: Checkpoint) -> dict[str, Any]:
    """What every row of a turn shares with its first."""
    return {"session": first.session, "turn": first.turn, "turn_start": first.number, "label": first.label}
