"""Makes and applies the plans of one workspace. A new kind of plan gets its method here."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.history.changes import Pick
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.turns import Work
from dsh_tui_checkpoints.recording.closing import recording
from dsh_tui_checkpoints.restore import guards, planner
from dsh_tui_checkpoints.restore.apply import Restored, apply
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.live import LiveFiles
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.restore.revert import plan_revert
from dsh_tui_checkpoints.store.records import Checkpoint, Operation, OperationKind
from dsh_tui_checkpoints.workspace.paths import PathLike, each_path, plain_paths

Paths = Collection[PathLike] | None


class Restorer:
    """Takes the store's lock around each plan, so that a plan sees one state of the workspace and of the history."""

    def __init__(self, history: History) -> None:
        self.tracker = history.tracker
        self._history = history
        self._store = history.store
        self._live = LiveFiles(self.tracker.root)

    @contextmanager
    def building(self, action: OperationKind, row: Checkpoint) -> Iterator[PlanBuilder]:
        with recording(self.tracker):  # The row is read again, since it may have been pruned or rewritten meanwhile.
            yield PlanBuilder(self._history, self._live, action, self._store.find(row.id))

    def _narrowed(self, plan: Plan, builder: PlanBuilder, paths: Paths, *rows: Checkpoint) -> Plan:
        if paths is None:
            return plan
        states = (builder.present.snapshot, *(row.snapshot for row in (builder.target, *rows)))
        # A deleted `.git` can be named, though no path inside one that exists can.
        repositories = plain_paths(paths) & builder.repositories.keys() if builder.repositories else set()
        others = [each for each in each_path(paths) if not (repositories and plain_paths([each]) <= repositories)]
        return plan.below(repositories | self._history.choose(others, *states, among=plan.items))

    def plan_restore(self, row: Checkpoint, paths: Paths = None, action: OperationKind = "restore") -> Plan:
        with self.building(action, row) as builder:
            first = self._store.catalog.row(row.turn_start or row.number) or row
            return self._narrowed(planner.plan_restore(builder), builder, paths, first)

    def plan_revert(
        self, find: Callable[[], Work], paths: Paths, picks: Collection[Pick] | None, *, markers: bool
    ) -> Plan:
        find()  # A row that is part of no turn is refused before a store is made.
        with recording(self.tracker):
            work = find()  # Taking the lock may have closed its turn.
            with self.building("revert", work.last or work.turns[-1]) as builder:
                return self._narrowed(plan_revert(builder, work, picks, markers=markers), builder, paths, work.first)

    def plan_undo(self, row: Checkpoint | None) -> Plan:
        self.interrupted()
        operation = self._store.catalog.operation(row.number) if row else self._store.catalog.last_undoable()
        if row and not (operation and operation.is_undoable):
            message = _("No restore or revert began at {id}. Give a row marked ⟲, or use restore.")
            raise CheckpointError("nothing-to-undo", message.format(id=row.id))
        if operation is None:
            raise CheckpointError("nothing-to-undo", _("There is no restore to undo. To go back, use restore."))
        with self.building("undo", self._store.find(operation.id)) as builder:
            return planner.plan_undo(builder, operation)

    def plan_finish(self) -> Plan:
        operation = self.interrupted()
        if operation is None or operation.kind == "bisect":
            raise CheckpointError("nothing-to-undo", _("No restore was interrupted, so there is nothing to finish."))
        with self.building(operation.kind, self._store.find(operation.id)) as builder:
            return planner.plan_finish(builder, operation)

    def interrupted(self) -> Operation | None:
        """The last operation, if it did not finish."""
        if self._store.catalog.operations_in("writing"):
            with self.tracker.locked():  # Either its process still holds the lock, or taking it marks it interrupted.
                pass
        return self._store.catalog.interrupted()

    def check(self, plan: Plan, own_session: str | None = None) -> None:
        guards.check_open(self._store, plan)
        guards.check_no_conflicts(plan)
        guards.check_idle(self._store, own_session)
        guards.check_neighbours_idle(self._store, plan)

    def apply(self, plan: Plan, own_session: str | None = None, *, despite_turns: bool = False) -> Restored:
        with recording(self.tracker):
            if not despite_turns:
                self.check(plan, own_session)
            return apply(self.tracker, self._live, plan)

    def apply_at_once(self, make: Callable[[], Plan]) -> Restored:
        """Plan and apply in one go. Nobody saw the plan, so one that has gone stale already is simply made again."""
        with self.tracker.locked():
            plan = make()
            try:
                return self.apply(plan)
            except CheckpointError as error:
                if error.code != "stale-plan":
                    raise
            return self.apply(make())
