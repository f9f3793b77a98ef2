"""Carries out a plan: check, save, flush, and only then write."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import first_line, inert, names
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.packs import BLOB
from dsh_tui_checkpoints.store.records import Checkpoint, Journal
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshot, blob_of, is_folder, is_left_out
from dsh_tui_checkpoints.workspace.disk import Disk
from dsh_tui_checkpoints.workspace.write import Writer

_KEPT_BYTES = 32 << 20


class Restored(NamedTuple):
    """`safety` holds the state that was replaced. `skipped` maps each path that was left alone to the reason."""

    safety: Checkpoint
    written: list[str]
    skipped: dict[str, str]


def check_idle(tracker: Tracker, own_session: str | None = None) -> None:
    """Refuse while a turn is running, other than that of `own_session`."""
    for activity in tracker.running():
        if activity.session != own_session:
            first = tracker.store.catalog.row(activity.start)
            message = _("Turn {turn} of session {session} is running here (“{prompt}”). Wait for it, or stop it.")
            turn, prompt = (first.turn, first_line(first.label)[:60]) if first else ("?", "")
            raise CheckpointError(
                "turn-running", message.format(turn=turn, session=inert(activity.session), prompt=prompt)
            )


def check_unexpired(plan: Plan) -> None:
    if time.time() > plan.expires:
        raise CheckpointError("expired-plan", _("This plan has expired. Preview again."))


def check_usable(plan: Plan) -> None:
    if plan.spent:
        raise CheckpointError("unknown-plan", _("This plan has been used. Preview again."))
    check_unexpired(plan)
    if plan.conflicts:
        raise conflict_error(plan)


def conflict_error(plan: Plan) -> CheckpointError:
    turns = ", ".join(map(str, sorted(set().union(*plan.conflicts.values()))))
    later = _("later turns ({turns})").format(turns=turns) if turns else _("edits outside any turn")
    message = _("Nothing was written: {later} conflict in {files}. Leave those files out, or ask for conflict markers.")
    return CheckpointError("conflict", message.format(later=later, files=names(plan.conflicts)))


def _stale(paths: list[bytes]) -> CheckpointError:
    message = _("Nothing was written: {files} changed after the preview. Preview again.")
    return CheckpointError("stale-plan", message.format(files=names(paths)))


def _read_planned(plan: Plan) -> tuple[dict[bytes, os.stat_result | None], list[Difference]]:
    """Read every planned path. Returns their statuses, and the writes with each read-only parent added."""
    disk = Disk(plan.tracker.root)
    writes = {write.path: write for write in plan.writes}
    seen: dict[bytes, os.stat_result | None] = {}
    stale = []
    for path, old, _new in plan.writes:
        folder = path.rpartition(b"/")[0]
        above = writes.get(folder)
        if above and not is_folder(above.old):
            seen[path] = None
            continue
        found, seen[path] = disk.read(path)
        if old is None and seen[path] and not disk.is_spelled_so(path):
            found = seen[path] = None
        if found != old or (folder and not disk.is_folder(folder)):
            stale.append(path)
        elif folder and not above and folder not in seen:
            entry, seen[folder] = disk.read(folder)
            if entry and entry.mode & 0o700 != 0o700:
                writes[folder] = Difference(folder, entry, entry)
    if stale:
        plan.tracker.snapshot(distrust=stale)
        raise _stale(stale)
    return seen, sorted(writes.values(), key=lambda write: write.path)


def _save_present(plan: Plan) -> Snapshot:
    """The present state, with the content of each planned file read back from the store."""
    tracker = plan.tracker
    snapshots, objects = tracker.store.snapshots, tracker.store.objects
    now = tracker.snapshot()

    def unsaved() -> list[bytes]:
        return [path for path, old, _new in plan.writes if old and snapshots.entry(now, path) != old]

    if differing := unsaved():
        now = tracker.snapshot(distrust=differing)
        # What a replay replaces may be ignored by now, but a journal has it.
        if plan.action != "undo" and not plan.finishes and (differing := unsaved()):
            raise _stale(differing)
    objects.write()
    for write in plan.writes:
        if oid := blob_of(write.old):
            objects.read(oid)
    return now


def _read_wanted(plan: Plan) -> dict[bytes, bytes]:
    """Check that all planned content can be read, and keep what fits in memory."""
    kept, room = {}, _KEPT_BYTES
    for write in plan.writes:
        if (oid := blob_of(write.new)) and (room := room - len(data := plan.content(oid))) > 0:
            kept[oid] = data
    return kept


def _safety_row(plan: Plan, now: Snapshot, writes: list[Difference]) -> Checkpoint:
    store = plan.tracker.store
    for data in plan.blobs.values():
        store.objects.put(BLOB, data)
    row = plan.tracker.draft("safety", now, plan.target.id, action=plan.action, state="writing")
    if not store.objects.was_flushed:
        repository.flush_frame(store.folder)
    store.objects.flush()
    row = replace(row, branch=repository.add_safety_branch(store.folder, row.hash, row.number))
    # Undoing a finished restore must take back both of its halves.
    journal = store.catalog.journal(plan.target.number).writes if plan.finishes else writes
    store.catalog.put(row, Journal(row.number, journal), durable=True)
    return row


def _made_but_left_out(tracker: Tracker, writes: list[Difference]) -> list[bytes]:
    """An undo may remove these, though it spares a path that the user has chosen to ignore since."""
    with suppress(CheckpointError):
        if made := [write.path for write in writes if write.old is None]:
            now = tracker.snapshot()
            return [path for path in made if is_left_out(tracker.store.snapshots.entry(now, path))]
    return []


def apply(plan: Plan, own_session: str | None = None, *, despite_turns: bool = False) -> Restored:
    tracker = plan.tracker
    store = tracker.store
    with tracker.locked():
        check_usable(plan)
        if not despite_turns:
            check_idle(tracker, own_session)
        plan.spent = True
        seen, writes = _read_planned(plan)
        with store.auditing_damage():
            contents = _read_wanted(plan)
            now = _save_present(plan)
        row = _safety_row(plan, now, writes)
        writer = Writer(tracker.root, row.id, seen, lambda oid: contents.get(oid) or plan.content(oid))
        try:
            writer.run(writes)
        except OSError as error:
            with suppress(CheckpointError, OSError):
                store.catalog.put(replace(row, state="interrupted"))
            message = _("The restore stopped halfway ({cause}). Fix that, then run `undo` or `restore --finish`.")
            raise CheckpointError("interrupted", message.format(cause=cause(error))) from error
        row = replace(row, state="done")
        done = [write for write in writes if write.path not in writer.skipped]
        journal = store.catalog.journal(row.number).writes if plan.finishes else done
        unseen = _made_but_left_out(tracker, journal)
        store.catalog.put(row, *([Journal(row.number, journal, unseen)] if writer.skipped or unseen else []))
    written = [os.fsdecode(path) for path, old, new in done if blob_of(old) or blob_of(new)]
    return Restored(row, written, {os.fsdecode(path): why for path, why in (plan.skipped | writer.skipped).items()})
