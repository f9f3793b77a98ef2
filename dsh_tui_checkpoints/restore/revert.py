"""Plans that take one turn's changes out of the workspace as it is now, and keep everything else."""

import os
import stat

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import parents
from dsh_tui_checkpoints.history import blame
from dsh_tui_checkpoints.history.changes import Renames, of_files
from dsh_tui_checkpoints.history.merge import merge
from dsh_tui_checkpoints.history.turns import Step, Turn, origins_of
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.restore.planner import warn_of, why_skipped
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot, blob_of, is_folder, is_left_out


class _Reverter:
    """Undoes a turn's steps, last first, on a draft of the workspace."""

    def __init__(self, plan: Plan, renames: Renames, now: Snapshot) -> None:
        self.draft: dict[bytes, Entry | None] = {}
        self.conflicts: set[bytes] = set()
        self.with_markers: set[bytes] = set()
        self.folders: dict[bytes, Difference] = {}
        self.followed: dict[bytes, bytes] = {}
        self._plan = plan
        self._renames = renames
        self._now = now
        self._snapshots = plan.tracker.store.snapshots

    def on_disk(self, path: bytes) -> Entry | None:
        return self._snapshots.entry(self._now, path)

    def _current(self, path: bytes) -> Entry | None:
        return self.draft[path] if path in self.draft else self.on_disk(path)

    def undo(self, step: Step) -> None:
        left = {difference.path: difference for difference in step.differences}
        for source, target in self._renames.between(step.interval.old, step.interval.new).items():
            if source in left and target in left and left[source].new is None and left[target].old is None:
                self._undo_rename(step, left.pop(source), left.pop(target))
        for path, old, new in left.values():
            if is_left_out(old) or is_left_out(new):
                if reason := why_skipped(new, old):
                    self._plan.skipped[path] = reason
            else:
                self._undo_change(step, self._locate(step, path) if blob_of(new) else path, old, new)

    def _locate(self, step: Step, path: bytes) -> bytes:
        """Where the file that a step left at `path` is now."""
        if path not in self.draft and self.on_disk(path) is None and path not in self.followed:
            moved = self._renames.between(step.interval.new, self._now).get(path)
            self.followed[path] = moved or self._trace(step, path)
        return self.followed.get(path, path)

    def _trace(self, step: Step, path: bytes) -> bytes:
        """Follow a file row by row, for one that changed too much after its rename to be recognised in one leap."""
        state = step.interval.new
        later = self._plan.tracker.store.catalog.rows(step.interval.row.number if step.interval.row else 0)
        for snapshot in (*(row.snapshot for row in later), self._now):
            if self._snapshots.entry(snapshot, path) is None:
                moved = self._renames.between(state, snapshot).get(path)
                if moved is None:
                    break
                path = moved
            state = snapshot
        return path

    def _undo_rename(self, step: Step, gone: Difference, made: Difference) -> None:
        place = self._locate(step, made.path)
        if self._current(place) is None and self._current(gone.path) == gone.old:
            return
        if place == made.path and self._current(gone.path) is not None:
            self.conflicts.update((place, gone.path))
            return
        self._undo_change(step, place, gone.old, made.new)
        if place != made.path:  # a later rename wins
            self.followed[gone.path] = place
        elif place not in self.conflicts and blob_of(moving := self._current(place)):
            self.draft[place] = None
            self._put(step, gone.path, moving)
            origin = next((start for start, end in self._plan.moves.items() if end == place), place)
            self._plan.moves[origin] = gone.path

    def _undo_change(self, step: Step, path: bytes, old: Entry | None, new: Entry | None) -> None:
        current = self._current(path)
        if current and is_left_out(current):
            self._plan.skipped[path] = current.reason
        elif current == new or (is_folder(current) and is_folder(new) and not is_folder(old)):
            self._put(step, path, old)
        elif current == old or not (blob_of(old) or blob_of(new)):
            return  # undone already; or a folder that has since been dealt with
        elif old and new and current and all(stat.S_ISREG(entry.mode) for entry in (old, new, current)):
            self._merge(path, old, new, current)
        elif old is None and new and current and current.oid == new.oid:
            self._put(step, path, None)
        else:
            self.conflicts.add(path)

    def _merge(self, path: bytes, old: Entry, new: Entry, current: Entry) -> None:
        mode = old.mode if current.mode == new.mode else current.mode
        if current.oid == new.oid or old.oid in (new.oid, current.oid):
            self.draft[path] = Entry(mode, old.oid if current.oid == new.oid else current.oid)
            return
        data, clean = merge(*(self._plan.content(entry.oid) for entry in (new, current, old)))
        if data is None or not (clean or self._plan.marked):
            self.conflicts.add(path)
            return
        self.draft[path] = Entry(mode, self._plan.add_blob(data))
        if not clean:
            self.with_markers.add(path)

    def _put(self, step: Step, path: bytes, entry: Entry | None) -> None:
        self.draft[path] = entry
        for folder in parents(path) if entry else ():
            if self._current(folder) is not None:
                break
            self.folders[folder] = Difference(folder, None, self._snapshots.entry(step.interval.old, folder))


def plan_revert(plan: Plan, turn: Turn, renames: Renames, now: Snapshot) -> Plan:
    store = plan.tracker.store
    steps = turn.steps()
    reverter = _Reverter(plan, renames, now)
    for step in reversed(steps):
        reverter.undo(step)
    origins = origins_of(steps)
    plan.origins = origins | {place: origins[path] for path, place in reverter.followed.items() if path in origins}
    for path in sorted(reverter.conflicts):
        turns = (touch.turn for touch in blame.log(store, renames, path, now, turn.first.number))
        plan.conflicts[path] = tuple(sorted({row.turn or 0 for row in turns if row and row.start != turn.first.number}))
    if turn.last:
        during = of_files(store.snapshots.compare(turn.first.snapshot, turn.last.snapshot))
        plan.kept = [path for change in during if (path := os.fsencode(change.path)) not in origins]
    if reverter.with_markers:
        plan.warnings.append(_("Conflict markers go into {files}.").format(files=names(sorted(reverter.with_markers))))
    warn_of(plan, turn.first, turn.last)
    writes = {
        path: Difference(path, reverter.on_disk(path), entry)
        for path, entry in reverter.draft.items()
        if path not in reverter.conflicts and path not in plan.skipped
    }
    return plan.settled(writes, reverter.folders)
