"""Ties a workspace to its store: takes its state, and records it as a row."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings, dsh_home
from dsh_tui_checkpoints.base.text import quote, storable
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.records import Activity, Checkpoint, Kind
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE, Snapshot
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.workspace import cache
from dsh_tui_checkpoints.workspace.contents import Progress
from dsh_tui_checkpoints.workspace.disk import VERSION_CONTROL
from dsh_tui_checkpoints.workspace.rules import Rules
from dsh_tui_checkpoints.workspace.scan import Scanner
from dsh_tui_checkpoints.workspace.write import remove_temporaries


def _as_prefix(path: Path) -> bytes:
    return os.fsencode(path.as_posix()) + b"/"


def _check_workspace(path: Path, settings: Settings) -> None:
    if not path.is_dir():
        message = _("{folder} is not a folder. Check the path.")
    elif path == path.parent or Path.home().resolve().is_relative_to(path):
        message = _("{folder} is your home folder or above it, too wide to checkpoint. Work in a project's folder.")
    elif path.is_relative_to(settings.store_root.resolve() / "repos") or path == settings.store_root.resolve():
        message = _("{folder} is the checkpoint store itself. Work in a project's folder, or set storeDir.")
    elif VERSION_CONTROL.intersection(map(os.fsencode, path.parts)):
        message = _("{folder} belongs to version control. Work in the project's folder.")
    else:
        return
    raise CheckpointError("bad-workspace", message.format(folder=quote(path)))


class Tracker:
    def __init__(self, path: Path, settings: Settings, *, watch: bool, progress: Progress | None) -> None:
        self.path = Path(os.path.realpath(path))
        _check_workspace(self.path, settings)
        self.root = _as_prefix(self.path)
        self.settings = settings
        self.store = Store(settings.store_root, self.path)
        self.scanner: Scanner | None = None
        self.last_used = 0.0
        self._watch = watch
        self._progress = progress or (lambda _done, _total: None)
        self._checked = "", 0  # the epoch and the losses up to which the scanner's objects are known to be stored
        self._context = repr((self.root, settings.max_file_bytes, self._off_limits(), os.path.expanduser("~")))

    def _off_limits(self) -> list[bytes]:
        return [_as_prefix(path.resolve())[:-1] for path in (dsh_home(), self.store.root)]

    def _outer_rules(self) -> Rules:
        return Rules(self.root, self._off_limits(), os.fsencode(self.store.folder / repository.FORGOTTEN_FILE))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The store's lock. Whoever takes it clears up after a restore that died holding it."""
        with self.store.locked():
            for row in self.store.catalog.in_state("writing"):
                remove_temporaries(self.root, self.store.catalog.journal(row.number).writes, row.id)
                self.store.catalog.put(replace(row, state="interrupted"))
            yield

    def snapshot(self, distrust: Iterable[bytes] = ()) -> Snapshot:
        """The workspace as it is now. Its new objects can be read, but stay in memory until a row needs them."""
        with self.store.locked():
            try:
                scanner = self.scanner or self._open_scanner()
                if self._checked != (now := (self.store.epoch, self.store.objects.losses)):
                    scanner.recheck_objects(self.store.objects.scratch)
                    self._checked = now
                scanner.distrust(distrust)
                return scanner.scan(self.store.objects, self._progress)
            except BaseException:
                self.drop_scanner()
                raise

    def _last_recorded(self) -> Snapshot | None:
        newest = self.store.catalog.newest()
        return newest.snapshot if newest else None

    def _open_scanner(self) -> Scanner:
        saved = cache.load(self.store.folder, self._context)
        self._checked = saved.epoch if saved else self.store.epoch, self.store.objects.losses
        folders = saved.folders if saved else []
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
        if scanner and scanner.unsaved and not objects.has_unpacked and self.store.exists():
            with suppress(CheckpointError), self.store.locked():
                if self._checked == (self.store.epoch, objects.losses) and not objects.has_unpacked:
                    cache.save(self.store.folder, self._context, self.store.epoch, list(scanner.folders.values()))
                    scanner.unsaved = False

    def close(self) -> None:
        with self.store.mutex:
            self.save_cache()
            self.drop_scanner()
            self.store.close()

    def head(self) -> str | None:
        project = self.scanner.rules_in(b"").project if self.scanner else None
        return project.head() if project else None

    def running(self) -> list[Activity]:
        return [activity for activity in self.store.catalog.running() if activity.owner.is_alive()]

    def recover(self) -> None:
        """Give each turn whose host has died its closing checkpoint."""
        with self.locked():
            activities = self.store.catalog.running()
            for activity in sorted(activities, key=lambda activity: activity.call is not None):
                if not activity.owner.is_alive():
                    self.finish(activity, recovered=True)

    def finish(self, activity: Activity, **fields: Any) -> Checkpoint | None:
        """End an activity, and with it the turn, if that is its session's own and not a subagent's parent's."""
        with self.locked():
            catalog = self.store.catalog
            first = catalog.row(activity.start)
            try:
                if first and first.session == activity.session and not catalog.turn_end(first.number):
                    return self.record("post-turn", **turn_fields(first), **fields)
                return self.record_change()
            finally:
                catalog.end(activity.session, activity.call.id if activity.call else None)

    def record_change(self) -> Checkpoint | None:
        """Record the workspace only if it changed, as a step of the calls that are running, if any."""
        with self.locked():
            snapshot = self.snapshot()
            catalog = self.store.catalog
            newest = catalog.newest()
            if newest and newest.snapshot == snapshot:
                return None
            call = next(iter(catalog.running_calls()), None)
            first = catalog.row(call.start) if call else None
            if call and first:
                return self.record("step", snapshot, **turn_fields(first) | {"label": call.summary or call.tool})
            return self.record("between", snapshot)

    def record(self, kind: Kind, snapshot: Snapshot | None = None, **fields: Any) -> Checkpoint:
        with self.locked():
            row = self.draft(kind, snapshot or self.snapshot(), **fields)
            self.store.catalog.put(row)
            self.store.objects.join_small_packs()
            return row

    def draft(self, kind: Kind, snapshot: Snapshot, label: str = "", **fields: Any) -> Checkpoint:
        """Commit `snapshot`, and make the row that will name it. The caller holds the lock until that is added."""
        catalog, objects = self.store.catalog, self.store.objects
        self.last_used = time.monotonic()
        newest = catalog.newest()
        number = newest.number + 1 if newest else 1
        now, label = time.time(), storable(label)
        if newest and newest.snapshot == snapshot and bytes.fromhex(newest.hash) in objects:
            objects.write()
            return Checkpoint(number, kind, newest.hash, snapshot, now, label, head=self.head(), **fields)
        commit = repository.write_commit(objects, snapshot, number, kind, label, now)
        objects.write()
        known = (EMPTY_TREE, newest.snapshot.attributes if newest else None)
        repository.publish(self.store.folder, commit, None if snapshot.attributes in known else snapshot.attributes)
        if newest and newest.snapshot != snapshot:
            fields |= {"base": newest.snapshot, "calls": catalog.running_calls()}
        return Checkpoint(number, kind, commit, snapshot, now, label, head=self.head(), **fields)


def turn_fields(first: Checkpoint) -> dict[str, Any]:
    """What every row of a turn shares with its first."""
    return {"session": first.session, "turn": first.turn, "start": first.number, "label": first.label}
