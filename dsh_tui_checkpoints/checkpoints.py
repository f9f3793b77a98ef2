"""The public API. Every front end goes through it."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import names, storable
from dsh_tui_checkpoints.history import blame, changes, patch, sessions
from dsh_tui_checkpoints.history.changes import Change, LineCounter, Renames
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.recording.upkeep import Upkeep
from dsh_tui_checkpoints.restore import bisect, planner
from dsh_tui_checkpoints.restore.apply import Restored, apply
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.restore.revert import plan_revert
from dsh_tui_checkpoints.store import doctor, forget, gc
from dsh_tui_checkpoints.store.records import Action, Activity, Call, Checkpoint
from dsh_tui_checkpoints.store.snapshot import Snapshot, is_left_out
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.contents import Progress
from dsh_tui_checkpoints.workspace.paths import PathLike, choose, is_within, relative

Paths = Collection[PathLike] | None


class Checkpoints:
    """The checkpoints of one workspace. Safe to use from several threads, and beside other processes.

    With `watch`, a checkpoint costs what changed rather than what the workspace holds, and a thread looks after the
    store while it is idle. Every method raises `CheckpointError` when it refuses or fails.
    """

    def __init__(
        self,
        path: PathLike = ".",
        *,
        watch: bool = False,
        settings: Settings | None = None,
        progress: Progress | None = None,
    ) -> None:
        if settings is None:
            settings, warnings = Settings.load()
            for warning in warnings:
                log.warning("%s", warning)
        self.tracker = Tracker(Path(path), settings, watch=watch, progress=progress)
        self.path, self.settings, self.store = self.tracker.path, settings, self.tracker.store
        self.counter, self.renames = LineCounter(), Renames(self.store)
        self._upkeep = Upkeep(self.tracker) if watch else None
        if self._upkeep:
            self._upkeep.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._upkeep:
            self._upkeep.stop()
        self.tracker.close()

    # Recording

    def save(self, label: str = "") -> Checkpoint:
        """Take a checkpoint. One with a label is never pruned automatically."""
        with self.tracker.locked():
            self.tracker.recover()
            return self.tracker.record("manual", label=label)

    @contextmanager
    def turn(self, prompt: str, session: str = "run") -> Iterator[Checkpoint]:
        """Record the block as one turn, and yield the checkpoint from before it."""
        with self.tracker.locked():
            self.tracker.recover()
            catalog = self.store.catalog
            last = catalog.last_turn_start(session)
            number = (last.turn or 0) + 1 if last else 1
            first = self.tracker.record("pre-turn", label=prompt, session=session, turn=number)
            call = Call(secrets.token_hex(4), first.number, "run", storable(prompt, 200))
            catalog.begin(activity := Activity(session, first.number, Process.of(os.getpid()), call))
        try:
            yield first
        finally:
            self.tracker.finish(activity)

    # Looking

    def get(self, id: str) -> Checkpoint:
        """The checkpoint with this id, hash or safety branch."""
        return self.store.find(id)

    def history(self, session: str | None = None, *, steps: bool = False, since: int = 0) -> list[Checkpoint]:
        """Newest first. With `session`: its rows, those of the sessions it was forked from, and those of none."""
        catalog = self.store.catalog
        rows = catalog.rows(since)[::-1]
        if not steps:
            rows = [row for row in rows if row.is_milestone]
        if session:
            family = {None, *(each for each, _limit in sessions.lineage(catalog, session))}
            rows = [row for row in rows if row.session in family]
        return rows

    def changes(self, old: str, new: str | None = None, paths: Paths = None) -> list[Change]:
        """What changed from checkpoint `old` to `new`, or to the workspace as it is now."""
        return self.count([change for change in self.compare(*self.states(old, new), paths) if change.is_written])

    def states(self, old: str, new: str | None) -> tuple[Snapshot, Snapshot]:
        return self.get(old).snapshot, self.get(new).snapshot if new else self.tracker.snapshot()

    def count(self, found: list[Change]) -> list[Change]:
        return self.counter.count(found, self.store.objects.read)

    def compare(self, old: Snapshot, new: Snapshot, paths: Paths = None) -> list[Change]:
        """Not yet counted, and with the files that changed but could not be saved."""
        differences = self.store.snapshots.compare(old, new)
        renames = self.renames.among(differences, old, new)
        if paths is not None:
            chosen = self._choose(paths, old, new)
            differences = [each for each in differences if is_within(each.path, chosen)]
        return changes.of_files(differences, renames) + changes.of_unsaved(differences)

    def turn_changes(self, id: str) -> list[Change]:
        """What the turn that checkpoint `id` is part of changed, each file with the calls that it came from."""
        return self.count(Turn.of(self.store, self.get(id)).changes(self.renames))

    def diff(self, old: str, new: str | None = None, paths: Paths = None) -> bytes:
        """`changes` as a patch for `git apply`."""
        found = self.compare(*self.states(old, new), paths)
        return b"".join(patch.unified(change, self.store.objects.read, binary=True) for change in found)

    def left_out(self, id: str | None = None) -> dict[str, str]:
        """Each path that a checkpoint, or the workspace now, leaves out, and why."""
        snapshot = self.get(id).snapshot if id else self.tracker.snapshot()
        return {os.fsdecode(path): entry.reason for path, entry in self.store.snapshots.left_out(snapshot)}

    def log(self, path: PathLike) -> list[blame.Touch]:
        """The changes to a file, newest first, through its renames."""
        touches = blame.log(self.store, self.renames, relative(self.tracker.root, path), self.tracker.snapshot())
        self.count([touch.change for touch in touches])
        return touches

    def blame(self, path: PathLike) -> list[blame.Line]:
        """Each line of a file as it is now, with the turn that wrote it."""
        return blame.blame(self.store, self.renames, relative(self.tracker.root, path), self.tracker.snapshot())

    def interrupted(self) -> Checkpoint | None:
        """The row to go back to, if the last restore or bisect did not finish."""
        if self.store.catalog.in_state("writing"):
            with self.tracker.locked():
                pass
        if not self.store.catalog.in_state("interrupted"):
            return None
        last = self._last_restore()
        return last if last and last.state == "interrupted" else None

    # Planning

    def plan(self, id: str, paths: Paths = None) -> Plan:
        """What it would take to make the workspace, or `paths` in it, as it was at a checkpoint."""
        return self._plan("restore", self.get(id), paths, planner.plan_restore)

    def plan_revert(self, id: str, paths: Paths = None, *, markers: bool = False) -> Plan:
        """What it would take to remove the changes of the turn that checkpoint `id` is part of."""
        turn = Turn.of(self.store, self.store.find(id, hashes=False))

        def make(plan: Plan, now: Snapshot) -> Plan:
            plan.marked = markers
            return plan_revert(plan, turn, self.renames, now)

        return self._plan("revert", turn.last or turn.first, paths, make)

    def plan_undo(self, id: str | None = None) -> Plan:
        """What it would take to undo the last restore, revert or undo, or the one whose safety row is `id`."""
        self.interrupted()
        row = self.get(id) if id else self._last_restore()
        if row is None or row.state is None:
            raise CheckpointError("nothing-to-undo", _("There is no restore to undo. To go back, use restore."))
        if row.kind != "safety":  # a bisect that was killed
            return self._plan("restore", row, None, planner.plan_restore)
        plan = self._plan("undo", row, None, planner.plan_replay)
        if plan.skipped and not plan.writes:
            message = _("Nothing was written: {files} changed after the restore. To lose that, restore {id}.")
            raise CheckpointError("stale-plan", message.format(files=names(plan.skipped), id=row.id))
        return plan

    def plan_finish(self) -> Plan:
        """What is left to do of an interrupted restore."""
        row = self.interrupted()
        if row is None or row.action is None:
            raise CheckpointError("nothing-to-undo", _("No restore was interrupted, so there is nothing to finish."))

        def make(plan: Plan, now: Snapshot) -> Plan:
            plan.finishes = True
            return planner.plan_replay(plan, now)

        return self._plan(row.action, row, None, make)

    def _plan(self, action: Action, row: Checkpoint, paths: Paths, make: Callable[[Plan, Snapshot], Plan]) -> Plan:
        with self.tracker.locked():
            now = self.tracker.snapshot()
            plan = Plan(action, self.get(row.id), self.tracker, self.counter)
            self.store.catalog.pin(row.number, plan.expires)
            plan = make(plan, now)
            if paths is None:
                return plan
            first = self.store.catalog.row(row.group) or row
            return plan.below(self._choose(paths, now, row.snapshot, first.snapshot))

    def _choose(self, paths: Collection[PathLike], *snapshots: Snapshot) -> set[bytes]:
        chosen = choose(self.tracker.root, paths)
        entry = self.store.snapshots.entry
        if unknown := sorted(path for path in chosen if path and not any(entry(each, path) for each in snapshots)):
            message = _("{files}: no such path on either side. Paths are relative to the workspace.")
            raise CheckpointError("bad-path", message.format(files=names(unknown)))
        return chosen

    def _last_restore(self) -> Checkpoint | None:
        return next((row for row in reversed(self.store.catalog.restores_after(0)) if row.action != "bisect"), None)

    # Writing

    def apply(self, plan: Plan, *, session: str | None = None) -> Restored:
        """Carry out a plan. A running turn refuses it, unless that is the turn of `session`."""
        with self.tracker.locked():
            self.tracker.recover()
            return apply(plan, session)

    def _apply_at_once(self, make: Callable[[], Plan]) -> Restored:
        """Plan and apply in one go. Nobody saw the plan, so one that a stale cache spoiled is made again."""
        with self.tracker.locked():
            plan = make()
            try:
                return self.apply(plan)
            except CheckpointError as error:
                if error.code != "stale-plan":
                    raise
            return self.apply(make())

    def restore(self, id: str, paths: Paths = None) -> Restored:
        return self._apply_at_once(lambda: self.plan(id, paths))

    def revert(self, id: str, paths: Paths = None, *, markers: bool = False) -> Restored:
        return self._apply_at_once(lambda: self.plan_revert(id, paths, markers=markers))

    def undo(self, id: str | None = None) -> Restored:
        return self._apply_at_once(lambda: self.plan_undo(id))

    def bisect(self, test: Callable[[Checkpoint], bisect.Verdict], since: str | None = None) -> bisect.Bisection:
        """Find the first checkpoint that `test` calls bad. It runs with each checkpoint's files in the workspace."""
        rows = self.store.catalog.rows(self.get(since).number if since else 0)
        return bisect.bisect(
            self.tracker, rows, lambda row: self._plan("bisect", row, None, planner.plan_restore), test
        )

    # Looking after the store

    def gc(self) -> gc.Collected:
        """Prune by the retention settings, and repack."""
        return gc.collect(self.store, self.settings)

    def doctor(self) -> doctor.Diagnosis:
        return doctor.examine(self.store)

    def forget(self, path: PathLike) -> int:
        """Remove a path from every checkpoint, for good, and leave it out from now on. Counts the rows that held it."""
        name = relative(self.tracker.root, path)
        entry_in = self.store.snapshots.follower(name)
        states = (state for row in self.store.catalog.rows() for state in (row.snapshot, row.step_base) if state)
        if not name or not any((entry := entry_in(state)) and not is_left_out(entry) for state in states):
            raise CheckpointError("bad-path", _("No checkpoint holds {path}.").format(path=names([name or b"."])))
        return forget.forget_path(self.store, name, disk.FORGOTTEN)
