"""Collects what a plan is to write, holds back what must not be written, and makes the frozen `Plan`."""

import secrets
import time
from collections.abc import Callable, Collection
from functools import partial

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.base.types import Oid, RepoPath, SkipReason
from dsh_tui_checkpoints.history.changes import Change
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.renames import Moves
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.restore import databases, exposure
from dsh_tui_checkpoints.restore.folders import Writes
from dsh_tui_checkpoints.restore.live import LiveFiles, is_named_like_a_log
from dsh_tui_checkpoints.restore.plan import Background, Conflict, Plan, RescuedPart
from dsh_tui_checkpoints.store.records import Checkpoint, OperationKind
from dsh_tui_checkpoints.store.rescue_records import Kept, KeptRepository, RefChange, Rescue
from dsh_tui_checkpoints.store.snapshot import Entry, blob_of, is_left_out

_UNREMARKABLE = ("ignored", "off-limits", "forgotten", "special")


class PlanBuilder:
    """Each kind of plan fills in the public fields, under the store's lock, and calls `build`."""

    def __init__(self, history: History, live: LiveFiles, action: OperationKind, target: Checkpoint) -> None:
        self.history = history
        self.action = action
        self.target = target
        self.present = history.present()
        self.contents = history.contents()
        self.finishes = False
        self.turns: tuple[Checkpoint, ...] = ()
        self.is_partial = False
        self.session = target.session
        self.writes: Writes = {}
        self.spare_folders: Writes = {}
        """Folders to make only if a file needs them."""
        self.skipped: dict[RepoPath, SkipReason] = {}
        self.optional: Writes = {}
        self.conflicts: dict[RepoPath, Conflict] = {}
        self.conflicts_if_picked: dict[RepoPath, Conflict] = {}
        self.with_markers: set[RepoPath] = set()
        self.growing: set[RepoPath] = set()
        """Files that a program may still be appending to."""
        self.kept: list[RepoPath] = []
        self.warnings: list[str] = []
        self.origins: dict[RepoPath, tuple[Origin, ...]] = {}
        self.moves: Moves = {}
        self.edited_outside: Callable[[], Collection[RepoPath]] = tuple
        self.original: Callable[[RepoPath], Entry | None] | None = None
        """What a path held in the state that the plan goes back to. A database must arrive there whole."""
        self.private: set[RepoPath] = set()
        """The paths whose content, on either side, belongs in the vault and in no view."""
        self.rescue_rows: dict[RepoPath, int] = {}
        self.rescued_content: dict[Oid, tuple[Rescue, Kept]] = {}
        self.repositories: dict[RepoPath, tuple[Rescue, KeptRepository]] = {}
        self.rescued_databases: list[frozenset[RepoPath]] = []
        self.lost_refs: dict[RepoPath, tuple[RefChange, ...]] = {}
        self.remarks: dict[RepoPath, Change] = {}
        """Left-out paths that stay as they are with nothing lost, so they do not count as skipped."""
        self._live = live
        self.now: Callable[[RepoPath], Entry | None] = history.store.snapshots.finder(self.present.snapshot)

    def skip_left_out(self, path: RepoPath, now: Entry | None, wanted: Entry | None) -> None:
        """Name a path that one side left out, unless it is only new build output or the like."""
        if wanted and is_left_out(wanted):
            self.skipped[path] = wanted.reason
        elif now and (wanted or now.reason not in _UNREMARKABLE):
            self.skipped[path] = now.reason

    def offer(self, path: RepoPath, reason: SkipReason) -> None:
        """Leave a planned write out until the user picks it."""
        if write := self.writes.pop(path, None):
            self.optional[path], self.skipped[path] = write, reason

    def warn_of(self, *rows: Checkpoint | None) -> None:
        """Say what is doubtful about the checkpoints that the plan is built on."""
        for row in filter(None, rows):
            if row.kind != "post-turn":
                warning = _("{id} was taken late: it may hold some of the turn's edits.") if row.late else ""
            elif row.unclosed:
                warning = _(
                    "Turn {turn} was not closed when it ended. {id} was taken afterwards: it may hold later edits."
                )
            else:
                warning = (
                    _("{id} was taken some time after its turn: it may hold later edits.")
                    if row.late or row.recovered
                    else ""
                )
            if warning:
                self.warnings.append(warning.format(id=row.id, turn=row.turn))
        then, now = self.target.head, self.history.tracker.head()
        if then and now and then != now:
            warning = _(
                "The project's git HEAD has moved from {then} to {now}. Only files change; HEAD and index stay."
            )
            self.warnings.append(warning.format(then=inert(then), now=inert(now)))

    def build(self) -> Plan:
        tracker = self.history.tracker
        self.writes = {path: write for path, write in self.writes.items() if write.old != write.new}
        listed = {*self.writes, *self.optional, *self.conflicts, *self.skipped} - self.private
        groups = databases.databases_among(listed, tracker.store.snapshots, self.present.snapshot, self._holds_database)
        in_use = self._in_use(groups + self.rescued_databases)
        for files in groups:
            if files.isdisjoint(self.private):
                self._keep_whole(files)
        groups += self.rescued_databases
        planned = [*self.writes.values(), *self.optional.values()]
        self.contents.note_present((path, old) for path, old, _new in planned if path not in self.private)
        background = Background(
            token=secrets.token_hex(12),
            root=tracker.root,
            contents=self.contents,
            listing=partial(self.history.listing, contents=self.contents),
            edited_outside=self.edited_outside,
            warnings=tuple(self.warnings),
            origins=self.origins,
            conflicts_if_picked=self.conflicts_if_picked,
            with_markers=frozenset(self.with_markers),
            rescued=self._rescued_part(),
            moves=self.moves,
            databases={path: files for files in groups for path in files},
            folders=self.spare_folders
            | {each.path: each for each in planned if not (blob_of(each.old) or blob_of(each.new))},
        )
        expires = time.time() + tracker.settings.plan_ttl_ms / 1000
        tracker.store.catalog.open_plan(background.token, self.target.number, expires)
        plan = Plan(
            self.action,
            self.target,
            self.finishes,
            expires,
            background,
            (),
            self.skipped,
            self.optional,
            self.conflicts,
            tuple(dict.fromkeys([*self.kept, *self.remarks])),
            self.turns,
            self.is_partial,
            self.session,
        )
        return plan.fitted(self.writes, self.spare_folders).leaving(in_use)

    def _rescued_part(self) -> RescuedPart:
        tracker, needing_rules = self.history.tracker, set()
        for path, _old, new in (*self.writes.values(), *self.optional.values()):
            source = self.rescued_content.get(new.oid) if new and path in self.private else None
            if source and exposure.needs_a_rule(tracker, path, source[1]):
                needing_rules.add(path)
        return RescuedPart(
            paths=frozenset(self.private),
            rows=self.rescue_rows,
            content=self.rescued_content,
            repositories=self.repositories,
            lost_refs=self.lost_refs,
            remarks=self.remarks,
            needing_rules=frozenset(needing_rules),
            unignored=frozenset(filter(exposure.PresentRules(tracker).would_capture, needing_rules)),
        )

    def _holds_database(self, path: RepoPath) -> bool:
        sides = [self.now(path), self.original and self.original(path)]
        return any(
            side and (is_left_out(side) or (blob_of(side) and databases.is_database(self.contents.read(side.oid))))
            for side in sides
        )

    def _in_use(self, groups: list[frozenset[RepoPath]]) -> dict[RepoPath, SkipReason]:
        existing = [path for path, old, _new in (*self.writes.values(), *self.optional.values()) if blob_of(old)]
        existing += [path for path in self.conflicts if path in self.private or blob_of(self.now(path))]
        busy = self._live.held_open(existing)
        suspects = (path for path in existing if path in self.growing or is_named_like_a_log(path))
        busy |= self._live.still_changing(path for path in suspects if path not in busy)
        reasons: dict[RepoPath, SkipReason] = dict.fromkeys(busy, "in-use")
        for files in groups:
            if not busy.isdisjoint(files) or self._live.held_open(files):
                reasons.update(dict.fromkeys(files, "database-in-use"))
        return reasons

    def _keep_whole(self, files: frozenset[RepoPath]) -> None:
        """Hold a database back unless each of its files would end up as it was at one and the same moment."""
        if self.original is None:
            return
        finals = {path: self.writes[path].new if path in self.writes else self.now(path) for path in files}
        astray = [
            final
            for path, final in finals.items()
            if not databases.is_rebuilt_by_sqlite(path) and (is_left_out(final) or final != self.original(path))
        ]
        for path in files & self.writes.keys() if astray else ():
            self.offer(path, "database")
            # Without its log a database only lacks its last transactions. With another moment's log, it is corrupt.
            if any(astray):
                del self.optional[path]
