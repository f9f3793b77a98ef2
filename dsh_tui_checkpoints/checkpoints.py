"""The public API, and the front ends' way into the core. It also names the types that they get back."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple, Self

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import names, storable
from dsh_tui_checkpoints.base.types import LeftOutReason, RepoPath
from dsh_tui_checkpoints.history import blame, file_log, report
from dsh_tui_checkpoints.history.blame import Line
from dsh_tui_checkpoints.history.changes import NAME_AND_MODE, Change, ChangeList, Pick, files_written
from dsh_tui_checkpoints.history.file_log import Touch
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.ids import Ids
from dsh_tui_checkpoints.history.merge import Clash
from dsh_tui_checkpoints.history.report import Report
from dsh_tui_checkpoints.history.rescued import RescueEntry
from dsh_tui_checkpoints.history.series import Series, series
from dsh_tui_checkpoints.history.turns import Turn, Work
from dsh_tui_checkpoints.logbook import Logbook
from dsh_tui_checkpoints.recording import activity, background, closing, sessions
from dsh_tui_checkpoints.recording.forks import Cut
from dsh_tui_checkpoints.recording.guarding import Guarding
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.recording.recorder import Conversation, Recorder
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.recording.upkeep import Upkeep
from dsh_tui_checkpoints.rescue.copies import remove_leftovers
from dsh_tui_checkpoints.rescue.coverage import Coverage, coverage
from dsh_tui_checkpoints.rescue.refs import without_recovered
from dsh_tui_checkpoints.restore import bisect, guards
from dsh_tui_checkpoints.restore.apply import Restored
from dsh_tui_checkpoints.restore.bisect import Bisection, Verdict
from dsh_tui_checkpoints.restore.export import Exported, export_rescued, export_state
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.restore.restorer import Paths, Restorer
from dsh_tui_checkpoints.review.comments import LONGEST_COMMENT, located
from dsh_tui_checkpoints.review.following import scope_of
from dsh_tui_checkpoints.review.listing import Review
from dsh_tui_checkpoints.review.reviewer import Kept, Reviewer, take_in_finished_turns
from dsh_tui_checkpoints.store import doctor, forget, gc
from dsh_tui_checkpoints.store.doctor import Diagnosis
from dsh_tui_checkpoints.store.gc import Collected
from dsh_tui_checkpoints.store.records import Call, Checkpoint, Operation, row_id
from dsh_tui_checkpoints.store.rescue_records import RefChange
from dsh_tui_checkpoints.store.review_records import Comment
from dsh_tui_checkpoints.store.stores import Stores, Summary
from dsh_tui_checkpoints.workspace.contents import Progress
from dsh_tui_checkpoints.workspace.paths import (
    PathLike,
    each_path,
    real_folder,
    recorded_path,
    relative,
    repository_named,
    unanchored,
)

__all__ = [
    "LONGEST_COMMENT",
    "NAME_AND_MODE",
    "Call",
    "Change",
    "ChangeList",
    "Checkpoint",
    "Checkpoints",
    "Clash",
    "Comment",
    "Conversation",
    "Coverage",
    "Cut",
    "Exported",
    "Kept",
    "Line",
    "OnRescue",
    "Operation",
    "Origin",
    "Pick",
    "Plan",
    "Progress",
    "Recorder",
    "RefChange",
    "Report",
    "RescueEntry",
    "Restored",
    "Review",
    "Reviewer",
    "Status",
    "Stores",
    "Summary",
    "Touch",
    "Turn",
    "Verdict",
    "Work",
    "files_written",
    "located",
    "real_folder",
    "row_id",
]

OnRescue = Callable[[Checkpoint, list[Change]], None]
_turns_in_context: ContextVar[tuple[Recorder, ...]] = ContextVar("turns", default=())


class Status(NamedTuple):
    """How a workspace's store is doing."""

    running: list[str]
    """The sessions that are in the middle of a turn."""
    protected_bytes: int
    """What the rows that are never pruned took at the last `gc`, if the store was over its budget then."""
    revision: tuple[int, int]
    """Changes whenever any process adds or changes a record."""


class Forgettable(NamedTuple):
    """What `forget` would remove."""

    path: RepoPath
    is_repository: bool
    recorded_as: list[RepoPath]
    """Each spelling that the store has it under. There is none if the store holds nothing of it."""


class Checkpoints(Logbook):
    """The checkpoints of one workspace. Safe to use from several threads, and beside other processes.

    With `watch`, a checkpoint costs what changed rather than what the workspace holds, and a thread looks after the
    store while it is idle. `on_rescue` hears at once of what a call has done outside the checkpoints, with the first
    row of its turn. Every method raises `CheckpointError` when it refuses or fails.
    """

    def __init__(
        self,
        path: PathLike = ".",
        *,
        watch: bool = False,
        settings: Settings | None = None,
        progress: Progress | None = None,
        on_rescue: OnRescue | None = None,
    ) -> None:
        if settings is None:
            settings, warnings = Settings.load()
            for warning in warnings:
                log.warning("%s", warning)
        self._tracker = Tracker(real_folder(path), settings, watch=watch, progress=progress)
        self.path, self.settings = self._tracker.path, settings
        super().__init__(self._tracker.store, settings)
        self._history = History(self._tracker)
        self._restorer = Restorer(self._history)
        self._open_turns: list[Recorder] = []
        self._guarding = Guarding(self._tracker, watch=watch)
        if on_rescue:
            self._guarding.on_rescue = lambda rescue: on_rescue(*self._history.rescued.news(rescue))
        remove_leftovers(settings.store_root)
        self._upkeep = Upkeep(self._tracker, self._guarding, self._keep_review_current) if watch else None
        if self._upkeep:
            self._upkeep.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._upkeep:
            self._upkeep.stop()
        with suppress(CheckpointError):
            self._guarding.save_if_overdue()
        self._guarding.close()
        self._tracker.close()

    def _inside(self, paths: Paths) -> Paths:
        return None if paths is None else [unanchored(self._tracker.root, path) for path in each_path(paths)]

    # Recording

    def save(self, label: str = "") -> Checkpoint:
        """Take a checkpoint. One with a label is never pruned automatically."""
        with closing.recording(self._tracker):
            return self._tracker.record("manual", label=label)

    def recorder(self, conversation: Conversation, owner: Process | None = None) -> Recorder:
        """For a host, whose turns and steps begin and end as events rather than as blocks."""
        return Recorder(self._tracker, self._guarding, conversation, owner)

    @contextmanager
    def turn(self, prompt: str, session: str = "run") -> Iterator[Checkpoint]:
        """Record the block as one turn, and yield the checkpoint from before it.

        A turn with no `step` owns all that changes in its block. A turn with steps owns only what they change.
        """
        recorder = self.recorder(Conversation(storable(session)))
        first = recorder.begin_own_turn(prompt)
        self._open_turns.append(recorder)
        _turns_in_context.set((*_turns_in_context.get(), recorder))
        try:
            yield first
        finally:
            _turns_in_context.set(tuple(each for each in _turns_in_context.get() if each is not recorder))
            self._open_turns.remove(recorder)
            recorder.end_turn()
            if self._upkeep:
                self._upkeep.note_turn_end()
            else:
                self._keep_review_current()

    @contextmanager
    def step(self, tool: str, summary: str = "", paths: Paths = None) -> Iterator[None]:
        """Record the block as one tool call of the turn around it. A file tool gives all the `paths` that it writes."""
        # A thread does not inherit the context of the turn that started it, but mostly there is only one to choose.
        turns = [each for each in _turns_in_context.get() if each in self._open_turns][-1:] or self._open_turns[:]
        if len(turns) != 1:
            raise CheckpointError("bad-request", _("A step needs a turn. Put it inside `with checkpoints.turn(…)`."))
        turns[0].begin_step(call_id := secrets.token_hex(4), tool, summary, paths)
        try:
            yield
        finally:
            turns[0].end_step(call_id)

    # Rows, operations and turns

    def get(self, id: str, session: str | None = None, *, for_turn: bool = False) -> Checkpoint:
        """The checkpoint with this id, hash, safety branch or label, or `last`, `t3` or `t3^` among `session`'s turns.

        With `for_turn` the row only has to stand for its turn, so a running one will do.
        """
        return Ids(self._history, self.session(session)).find(id, for_turn=for_turn)

    def ids(self, session: str | None = None) -> dict[str, Checkpoint]:
        """The names that `get` knows, but for hashes and steps, each with a row that it speaks of."""
        return Ids(self._history, self.session(session)).all()

    def session(self, name: str | None) -> str | None:
        """The whole id of the session that a user has named by it, or by its beginning. None stays None."""
        try:
            return None if name is None else Ids(self._history).session_named(name)
        except CheckpointError:
            catalog = self._store.catalog
            if name and catalog.reviews.open_files(scope_of(catalog, storable(name))):
                return name  # What is unreviewed outlasts the pruning of its turns.
            raise

    def sessions(self) -> dict[str, Checkpoint]:
        """Each session that has turns, with a row of its newest."""
        return Ids(self._history).sessions()

    def turns(self, session: str) -> list[Turn]:
        """The turns of a conversation, inherited ones included, oldest first."""
        with suppress(CheckpointError):  # A turn that still cannot be closed is marked instead.
            closing.close_if_overdue(self._tracker)
        return [
            Turn(self._history, first) for first in self._marked(sessions.conversation(self._store.catalog, session))
        ]

    def rewound_turns(self, session: str) -> set[int]:
        """The first rows of the turns that the session's ancestors ran beyond where it was cut from them."""
        catalog = self._store.catalog
        ancestors = list(sessions.lineage(catalog, session))[1:]
        return {row.number for each, cut in ancestors for row in catalog.turn_starts(each) if (row.seq or 0) >= cut}

    def turn_of(self, id: str) -> Turn:
        """The turn that a row is part of."""
        closing.close_if_overdue(self._tracker)
        return Turn.of(self._history, self.get(id, for_turn=True))

    def interrupted(self) -> Checkpoint | None:
        """The row to go back to, if the last restore or bisect did not finish."""
        operation = self._restorer.interrupted()
        return self.get(operation.id) if operation else None

    def status(self) -> Status:
        running = [turn.session for turn in activity.running_turns(self._store)]
        return Status(running, gc.last_run(self._store).protected_bytes, self._store.revision())

    # Changes

    def compare(self, old: str | None = None, new: str | None = None, paths: Paths = None) -> ChangeList:
        """What differs from checkpoint `old` to `new`, or to now. It also names what changed but could not be saved.

        With neither, it is what the newest turn changed.
        """
        if old is None and new is None:
            return self.show("last", paths).changes
        return self._history.compare(self.get(old or ""), self.get(new) if new else None, paths)

    def leading_to(self, id: str) -> ChangeList:
        """What changed between the row before a checkpoint and that checkpoint."""
        return self._history.leading_to(self.get(id))

    def changes(self, old: str | None = None, new: str | None = None, paths: Paths = None) -> list[Change]:
        """The files of `compare` that both sides know, with their line counts."""
        return [change for change in self.compare(old, new, paths).counted() if change.is_written]

    def turn_changes(self, id: str) -> list[Change]:
        """What the turn that checkpoint `id` is part of changed, each file with the calls that it came from."""
        return self.turn_of(id).changes().counted()

    def diff(self, old: str | None = None, new: str | None = None, paths: Paths = None) -> bytes:
        """`changes` as a patch for `git apply`."""
        found = self.compare(old, new, paths)
        return b"".join(found.patch(change, binary=True) for change in found.files)

    def show(self, id: str = "last", paths: Paths = None) -> Report:
        """The prompt, calls and changes of the turn that checkpoint `id` is part of."""
        closing.close_if_overdue(self._tracker)
        return report.report(self._history, self.get(id, for_turn=True), paths)

    def read(self, id: str, path: PathLike) -> bytes | list[str]:
        """A file's exact bytes at a checkpoint. For a folder, the names in it."""
        return report.read(self._history, self.get(id), recorded_path(self._tracker.root, path))

    def export(self, id: str, to: PathLike, paths: Paths = None) -> Exported:
        """Copy a checkpoint's files into a new or empty folder."""
        return export_state(self._history, self.get(id), to, paths)

    def export_patches(self, first: str, last: str | None = None) -> Series:
        """The turns from `first` to `last`, both included, or only `first`, as mails for `git am --keep-cr`."""
        return series(self._history, self.get(first), self.get(first if last is None else last))

    def fingerprint(self) -> object:
        """A value that stays equal for as long as neither the captured files nor the project's git HEAD change."""
        with self._store.mutex:
            return self._tracker.look(), self._tracker.head()

    def left_out(self, id: str | None = None) -> dict[str, LeftOutReason]:
        """Each path that a checkpoint, or the workspace now, leaves out, and why."""
        with self._store.mutex:
            found = self._store.snapshots.left_out(self.get(id).snapshot if id else self._tracker.look())
        return {os.fsdecode(path): entry.reason for path, entry in found}

    def log(self, path: PathLike) -> list[Touch]:
        """The changes to a file through its renames, or to each file in a folder. Newest first."""
        return self._history.about_now(file_log.log, relative(self._tracker.root, path))

    def blame(self, path: PathLike) -> list[Line]:
        """Each line of a file as it is now, with the turn that wrote it."""
        return self._history.about_now(blame.blame, relative(self._tracker.root, path))

    # Plans

    def plan(self, id: str, paths: Paths = None) -> Plan:
        """What it would take to make the workspace, or `paths` in it, as it was at a checkpoint."""
        return self._restorer.plan_restore(self.get(id), self._inside(paths))

    def plan_revert(self, id: str, paths: Paths = None, *, markers: bool = False, through: str | None = None) -> Plan:
        """What it would take to remove the changes of the turn that checkpoint `id` is part of.

        With `through`, it removes those of every turn of that one's conversation from the one to the other.
        """

        def find() -> Work:
            return Turn.of(self._history, self.get(id, for_turn=True)).through(
                self.turn_of(through) if through else None
            )

        return self._restorer.plan_revert(find, self._inside(paths), None, markers=markers)

    def plan_take_out(self, work: Work, picks: Collection[Pick] | None = None, *, markers: bool = False) -> Plan:
        """What it would take to remove `work`, or only these parts of its changes."""
        return self._restorer.plan_revert(lambda: work, None, picks, markers=markers)

    def plan_undo(self, id: str | None = None) -> Plan:
        """What it would take to undo the last restore, revert or undo, or the one whose safety row is `id`."""
        return self._restorer.plan_undo(self.get(id) if id else None)

    def plan_finish(self) -> Plan:
        """What is left to do of an interrupted restore."""
        return self._restorer.plan_finish()

    def check(self, plan: Plan, *, session: str | None = None, only_open: bool = False) -> None:
        """Raise what `apply` would before it reads any file. With `only_open`, only if the plan is used or old."""
        if only_open:
            guards.check_open(self._store, plan)
        else:
            self._restorer.check(plan, session)

    def apply(self, plan: Plan, *, session: str | None = None) -> Restored:
        """Carry out a plan. A running turn refuses it, unless that is the turn of `session`."""
        return self._restorer.apply(plan, session)

    def restore(self, id: str, paths: Paths = None) -> Restored:
        return self._restorer.apply_at_once(lambda: self.plan(id, paths))

    def revert(self, id: str, paths: Paths = None, *, markers: bool = False) -> Restored:
        return self._restorer.apply_at_once(lambda: self.plan_revert(id, paths, markers=markers))

    def undo(self, id: str | None = None) -> Restored:
        return self._restorer.apply_at_once(lambda: self.plan_undo(id))

    def bisect(self, test: Callable[[Checkpoint], Verdict], since: str | None = None) -> Bisection:
        """Find the first checkpoint that `test` calls bad. It runs with each checkpoint's files in the workspace."""
        return bisect.bisect(self._restorer, self.get(since).number if since else 0, test)

    # Review

    def reviewer(self, session: str | None = None, *, all_sessions: bool = False) -> Reviewer:
        """The review of a session's turns, by default of the newest turn's session. It keeps and rejects hunks too.

        Like `history`, it takes a whole id, which may be that of a host's session that has recorded nothing yet.
        """
        if session and all_sessions:
            raise CheckpointError("bad-request", _("Ask for one session or for all, not for both."))
        if not (session or all_sessions):
            newest = self._store.catalog.newest_turn_start()
            session = newest.session if newest else None
        return Reviewer(self._history, self._restorer, session and storable(session))

    def review(self, paths: Paths = None, *, session: str | None = None, all_sessions: bool = False) -> Review:
        """What the turns changed and the user has neither kept nor rejected, with its line counts."""
        found = self.reviewer(self.session(session), all_sessions=all_sessions).changes(paths)
        found.counted()
        return found

    def keep(self, paths: Paths = None, *, session: str | None = None, all_sessions: bool = False) -> Kept:
        """Count what `review` shows as reviewed. No file is written."""
        reviewer = self.reviewer(self.session(session), all_sessions=all_sessions)
        return reviewer.keep(reviewer.changes(paths).picks())

    def plan_reject(self, paths: Paths = None, *, session: str | None = None, all_sessions: bool = False) -> Plan:
        """What it would take to put what `review` shows back to the reviewed text."""
        return self.reviewer(self.session(session), all_sessions=all_sessions).plan_reject(paths=paths)

    def reject(self, paths: Paths = None, *, session: str | None = None, all_sessions: bool = False) -> Restored:
        return self._restorer.apply_at_once(lambda: self.plan_reject(paths, session=session, all_sessions=all_sessions))

    def others_to_review(self, session: str | None) -> Iterator[str]:
        """The newest session of each review, other than that of `session`, that has unreviewed changes."""
        self._keep_review_current()
        catalog = self._store.catalog
        seen = {scope_of(catalog, session)} if session else set()
        for other in self.sessions():
            if (scope := scope_of(catalog, other)) not in seen:
                seen.add(scope)
                if catalog.reviews.open_files(scope) and self.reviewer(other).changes().files:
                    yield other

    def _keep_review_current(self) -> None:
        with suppress(CheckpointError):  # Whoever next asks for the review does this again, and hears why it fails.
            take_in_finished_turns(self._history)

    # What checkpoints leave out

    def guarded(self) -> Coverage:
        """Which of the left-out paths would have protective copies if a command ran now."""
        with self._tracker.locked():
            self._tracker.look()
            roots = self._guarding.roots()
        return coverage(self._tracker.root, roots, self.settings)

    def rescued(self) -> list[RescueEntry]:
        """What tool calls destroyed outside the checkpoints, and is kept or was lost. Newest first."""
        self._store.vault.expire(self.settings.rescue_days)
        return self._history.rescued.entries()

    def without_recovered(self, refs: tuple[RefChange, ...]) -> tuple[RefChange, ...]:
        """The `refs` of a change, less the lost ones that the user has brought back since."""
        return without_recovered(self._tracker.root, refs)

    def rescue(self, id: str, to: PathLike, paths: Paths = None) -> Exported:
        """Copy what the turn of checkpoint `id` destroyed into a new folder."""
        return export_rescued(self._history, self.get(id, for_turn=True), to, self._inside(paths))

    # Looking after the store

    def gc(self) -> Collected:
        """Prune by the retention settings, and repack."""
        self._keep_review_current()
        return background.collect(self._store, self.settings)

    def gc_if_due(self) -> None:
        """Start `gc` in a process of its own, if enough has been recorded since its last run."""
        if gc.urgency(self._store, self.settings) >= 1:
            self._keep_review_current()
            background.start(self._store, self.settings)

    def doctor(self) -> Diagnosis:
        return doctor.examine(self._store)

    def forget(self, path: PathLike) -> int | None:
        """Remove a path from every checkpoint, for good, and leave it out from now on. Counts the rows that held it.

        Its rescued copies go too. A version-control folder has only those: it stays guarded, and gives None.
        """
        name, is_repository, _recorded_as = self.find_to_forget(path)
        return (forget.forget_rescued if is_repository else forget.forget_path)(self._store, name)

    def find_to_forget(self, path: PathLike) -> Forgettable:
        """Refuses all that `forget` would."""
        repository = repository_named(self._tracker.root, path)
        name = repository or relative(self._tracker.root, path)
        if not name:
            message = _("That is the whole workspace. `dsh-checkpoints forget`, with no path, removes all its history.")
            raise CheckpointError("bad-path", message)
        if self._store.exists():
            recorded_as = forget.recorded_as(self._store, name)
            if recorded_as or os.path.lexists(self._tracker.root + name) or forget.was_forgotten(self._store, name):
                return Forgettable(name, repository is not None, recorded_as)
            # A pruned row, or a checkpoint that failed, may have left it in a pack.
            forget.drop_unreachable(self._store)
        raise CheckpointError("bad-path", _("No checkpoint holds {path}.").format(path=names([name])))
