"""Carries out a plan: check, save, flush, and only then write."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import FILE_MANAGERS_OWN, Oid, RepoPath, SkipReason, folder_of, is_repository_name
from dsh_tui_checkpoints.history.contents import changed_since_preview
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.restore import private
from dsh_tui_checkpoints.restore.exposure import PresentRules
from dsh_tui_checkpoints.restore.live import LiveFiles
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.packs import BLOB
from dsh_tui_checkpoints.store.records import Checkpoint, Operation
from dsh_tui_checkpoints.store.rescue_records import Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot, blob_of, is_folder, is_left_out
from dsh_tui_checkpoints.workspace.disk import Disk
from dsh_tui_checkpoints.workspace.write import Statuses, Writer

_KEPT_BYTES = 32 << 20


class Restored(NamedTuple):
    """`safety` holds the state that was replaced, or is None if there was nothing to write.

    `skipped` maps each path that was left alone to the reason.
    """

    safety: Checkpoint | None
    written: list[str]
    skipped: dict[str, SkipReason]

    @property
    def repositories(self) -> list[str]:
        """Those of `written` that are whole version-control folders, and not files."""
        return [path for path in self.written if is_repository_name(path)]


class _Checked(NamedTuple):
    """A plan whose paths were just read, and the state that holds them."""

    plan: Plan
    now: Snapshot
    statuses: Statuses
    writes: tuple[Difference, ...]
    """The plan's, and one for each read-only folder that has to be opened for them and closed again."""


def _read_planned(root: bytes, plan: Plan) -> tuple[Statuses, tuple[Difference, ...], list[RepoPath]]:
    """Read every planned path. The last of the results has those that are no longer as the plan showed them."""
    disk = Disk(root)
    writes = {write.path: write for write in plan.writes}
    statuses: Statuses = {}
    changed = []
    for path, old, _new in plan.writes:
        folder = folder_of(path)
        above = writes.get(folder)
        if above and not is_folder(above.old):
            statuses[path] = None
            continue
        found, statuses[path] = disk.read(path)
        if found != old or (folder and not disk.is_folder(folder)):
            changed.append(path)
        elif folder and not above and folder not in statuses:
            entry, statuses[folder] = disk.read(folder)
            if entry and entry.mode & 0o700 != 0o700:
                writes[folder] = Difference(folder, entry, entry)
    return statuses, tuple(write for _path, write in sorted(writes.items())), changed


def _public(plan: Plan, writes: tuple[Difference, ...]) -> tuple[Difference, ...]:
    """The writes whose content is in the checkpoints, and not in the vault."""
    private = plan.background.rescued.paths
    return tuple(write for write in writes if write.path not in private) if private else writes


def _capture(tracker: Tracker, plan: Plan) -> tuple[Snapshot, list[RepoPath]]:
    """The present state, and the planned paths that it does not hold as the plan showed them."""

    def unsaved(now: Snapshot) -> list[RepoPath]:
        entry_at = tracker.store.snapshots.finder(now)
        return [path for path, old, _new in _public(plan, plan.writes) if old and entry_at(path) != old]

    if differing := unsaved(now := tracker.capture()):
        differing = unsaved(now := tracker.capture(distrust=differing))
    # What an undo replaces may be ignored by now. The operation that wrote it still holds its content.
    return now, [] if plan.action == "undo" or plan.finishes else differing


def _in_use(plan: Plan, paths: set[RepoPath]) -> dict[RepoPath, SkipReason]:
    return {path: "database-in-use" if path in plan.background.databases else "in-use" for path in paths}


def _check(tracker: Tracker, live: LiveFiles, plan: Plan) -> _Checked | Plan:
    """Leave out the files that a program is writing, and refuse if another has changed. An empty plan comes bare."""
    plan = plan.leaving(_in_use(plan, live.held_open(write.path for write in plan.writes if blob_of(write.old))))
    while plan.writes:
        statuses, writes, changed = _read_planned(tracker.root, plan)
        if not changed:
            now, changed = _capture(tracker, plan)
            if not changed:
                return _Checked(plan, now, statuses, writes)
        incidental = [path for path in changed if os.path.basename(path) in FILE_MANAGERS_OWN]
        plan = plan.leaving(dict.fromkeys(incidental, "changed"))
        plan = plan.leaving(_in_use(plan, live.still_changing(set(changed).difference(incidental))))
        if quiet := [path for path in changed if path not in plan.skipped]:
            tracker.look(distrust=quiet)  # If the stat cache was what misled the plan, the next one must be right.
            raise changed_since_preview(quiet)
    return plan


def _read_contents(tracker: Tracker, plan: Plan) -> dict[Oid, bytes]:
    """Prove that both sides of each write can be read from the store, and keep what fits in memory of the new ones."""
    objects, kept, room = tracker.store.objects, {}, _KEPT_BYTES
    for write in plan.writes:
        if (oid := blob_of(write.new)) and (merged := plan.background.contents.made(oid)) is not None:
            objects.put(BLOB, merged)
    objects.write()
    for write in _public(plan, plan.writes):
        if oid := blob_of(write.old):
            objects.read(oid)
        if (oid := blob_of(write.new)) and (room := room - len(data := objects.read(oid))) > 0:
            kept[oid] = data
    return kept


def begin_operation(tracker: Tracker, row: Checkpoint, operation: Operation, *rescues: Rescue) -> Checkpoint:
    """Put a safety row, its branch and its operation on the disk itself. Only then may files be written."""
    store = tracker.store
    with system.flushing_together(store.folder):
        if not store.objects.was_flushed:
            repository.flush_frame(store.folder)
        store.objects.flush()
        row = replace(row, branch=repository.add_safety_branch(store.folder, row.hash, row.number))
        store.catalog.put(row, operation, *rescues, durable=True)
    return row


def _operation(tracker: Tracker, plan: Plan, safety: int, writes: tuple[Difference, ...]) -> Operation:
    if plan.finishes and (begun := tracker.store.catalog.operation(plan.target.number)):
        return replace(begun, safety=safety, state="writing")  # Undoing it must take back both of its halves.
    rescued, is_revert = plan.background.rescued, plan.action == "revert"
    return Operation(
        safety,
        plan.action,
        (plan.turns[0] if plan.turns else plan.target).number,
        "writing",
        _public(plan, writes),
        turn=plan.target.turn if is_revert and len(plan.turns) == 1 else None,
        turns=tuple(first.number for first in plan.turns),
        is_partial=is_revert and (plan.is_partial or bool(plan.skipped or plan.with_markers)),
        with_markers=plan.with_markers,
        private_writes=tuple(write for write in writes if write.path in rescued.paths),
        repositories=tuple((path, rescue.number) for path, (rescue, _each) in rescued.repositories.items()),
    )


def _made_ignored(tracker: Tracker, writes: tuple[Difference, ...]) -> tuple[RepoPath, ...]:
    with suppress(CheckpointError):
        if made := [write.path for write in writes if write.old is None]:
            entry_at = tracker.store.snapshots.finder(tracker.look())
            return tuple(path for path in made if is_left_out(entry_at(path)))
    return ()


def _settle_interrupted(tracker: Tracker, plan: Plan) -> None:
    """An interrupted operation that needs no write to be finished, or to be undone, is over."""
    catalog = tracker.store.catalog
    operation = catalog.operation(plan.target.number) if plan.finishes or plan.action == "undo" else None
    if operation and operation.state != "done" and not plan.skipped:
        operation = operation if plan.finishes else replace(operation, writes=(), private_writes=())
        catalog.put(replace(operation, state="done"))


def _mark_done(tracker: Tracker, operation: Operation, skipped: Container[RepoPath]) -> None:
    writes = tuple(write for write in operation.writes if write.path not in skipped)
    private_writes = tuple(write for write in operation.private_writes if write.path not in skipped)
    done = replace(operation, state="done", writes=writes, private_writes=private_writes)
    tracker.store.catalog.put(replace(done, made_ignored=_made_ignored(tracker, writes)))


def apply(tracker: Tracker, live: LiveFiles, plan: Plan) -> Restored:
    """The caller holds the lock, and has checked that the plan may be used."""
    store = tracker.store
    store.catalog.close_plan(plan.background.token)
    with store.auditing_damage():
        checked = _check(tracker, live, plan)
        if isinstance(checked, Plan):
            _settle_interrupted(tracker, checked)
            return Restored(None, [], {os.fsdecode(path): why for path, why in checked.skipped.items()})
        plan, now, statuses, writes = checked
        contents = _read_contents(tracker, plan)
    private.check_readable(store, plan)
    row = tracker.draft("safety", now, plan.target.id, trial=plan.action == "trial", session=plan.session)
    operation = _operation(tracker, plan, row.number, writes)
    row = begin_operation(tracker, row, operation, *private.save_present(tracker, plan, statuses, row.number))

    def content(oid: Oid) -> Iterable[bytes]:
        if oid not in contents and (source := plan.background.rescued.content.get(oid)):
            return store.vault.read(*source)
        return [contents.get(oid) or store.objects.read(oid)]

    writer = Writer(tracker.root, row.id, statuses, content, private.whole_folders(plan))
    try:
        tracker.make_root()
        # The plan's own ignore files come first, so a kill never leaves a rescued file where it would be captured.
        writer.run(writes, plan.background.rescued.needing_rules, PresentRules(tracker).would_capture)
    except OSError as error:
        with suppress(CheckpointError):
            store.catalog.put(replace(operation, state="interrupted"))
        message = _("The restore stopped halfway ({cause}). Fix that, then run `undo` or `restore --finish`.")
        raise CheckpointError("interrupted", message.format(cause=cause(error))) from error
    _mark_done(tracker, operation, writer.skipped)
    written = [
        path
        for path, old, new in writes
        if path not in writer.skipped and (blob_of(old) or blob_of(new) or path in plan.background.rescued.repositories)
    ]
    skipped = {os.fsdecode(path): why for path, why in {**plan.skipped, **writer.skipped}.items()}
    return Restored(row, list(map(os.fsdecode, written)), skipped)
