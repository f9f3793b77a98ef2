"""Plans that take the net change of some turns, or of a step, out of the workspace as it is now, and keep all else."""

from collections.abc import Collection
from functools import cached_property

from dsh_tui_checkpoints.base.types import RepoPath, SkipReason, is_within, parents, repo_path
from dsh_tui_checkpoints.history.changes import Pick, of_files
from dsh_tui_checkpoints.history.merge import take_out
from dsh_tui_checkpoints.history.net import NetPath
from dsh_tui_checkpoints.history.turns import Work
from dsh_tui_checkpoints.restore import aftermath, rescued
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.picked import picked_part
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_folder, is_left_out


class _Reverter:
    """Works out, on a draft of the workspace, what each path that the turn wrote is to become."""

    def __init__(self, builder: PlanBuilder, work: Work, picks: Collection[Pick] | None, markers: bool) -> None:
        self._builder = builder
        self._work = work
        self._markers = markers
        self._picks = picks
        self._net = work.net(builder.contents) if picks is None else picked_part(work, picks, builder.contents)
        self._at_first = builder.history.store.snapshots.finder(work.first.snapshot)
        self._draft: dict[RepoPath, Entry | None] = {}
        self._conflicts: dict[RepoPath, tuple[NetPath, NetPath]] = {}
        self._with_markers: set[RepoPath] = set()
        self._on_request: dict[RepoPath, SkipReason] = {}

    @cached_property
    def _trails(self) -> dict[RepoPath, aftermath.Trail]:
        """Only a missing file or a conflict makes the plan read the later history."""
        return aftermath.follow(self._builder, self._work, self._net.paths.values())

    def _current(self, path: RepoPath) -> Entry | None:
        return self._draft[path] if path in self._draft else self._builder.now(path)

    def plan(self) -> Plan:
        builder, net = self._builder, self._net
        sources = {target: net.paths[source] for source, target in net.moves.items()}
        written = [each for each in net.paths.values() if each.path not in net.moves]
        missing = [each for each in written if blob_of(each.result) and builder.now(each.path) is None]
        places = {each.path: self._trails[each.path].place for each in missing}
        for each in written:
            place = places.get(each.path, each.path)
            if is_left_out(each.without) or is_left_out(each.result):
                builder.skip_left_out(each.path, each.result, each.without)
            elif source := sources.get(each.path):
                self._undo_move(source, each, place)
            else:
                self._undo_change(each, each, place)
        self._hand_over()
        if self._picks is None:
            return builder.build()
        picked = {repo_path(pick.change.path) for pick in self._picks}
        involved = {*self._draft, *self._conflicts, *self._on_request}
        return builder.build().narrowed(lambda path: path in involved or is_within(path, picked))

    def _note_origins(self, place: RepoPath, *written: NetPath) -> None:
        origins = {
            **dict.fromkeys(self._builder.origins.get(place, ())),
            **{o: None for each in written for o in each.origins},
        }
        self._builder.origins[place] = tuple(origins)
        for origin in origins:
            if origin.is_contested:
                self._on_request[place] = "overlap" if origin.doubt == "overlap" else "after-turn"

    def _undo_change(self, source: NetPath, written: NetPath, place: RepoPath) -> None:
        """The file that `source` names, as it would be without the turn, became `written`, and is at `place` now."""
        self._note_origins(place, source, written)
        current = self._current(place)
        if current and is_left_out(current):
            self._builder.skipped[place] = current.reason
            return
        entry, conflicts, _clashes = take_out(source.without, written.result, current, self._builder.contents)
        if source.without is None and (place != written.path or written.moved_by_others):
            # That this is the file which the turn made is only a guess, and nothing is deleted on a guess.
            self._on_request[place] = "moved"
            if conflicts:
                self._builder.skipped[place] = "moved"
                return
        if conflicts or source.entangled:
            can_be_marked = entry is not None and (source.has_markers or not source.entangled)
            if not (self._markers and can_be_marked):
                self._conflicts[place] = written, source
                return
            self._with_markers.add(place)
        self._put(place, entry)

    def _undo_move(self, source: NetPath, written: NetPath, place: RepoPath) -> None:
        if place == written.path and self._current(place) is None and blob_of(self._current(source.path)):
            place = source.path  # It has been moved back.
        self._note_origins(source.path, source, written)
        self._undo_change(source, written, place)
        if place != written.path or place in self._conflicts or not blob_of(moving := self._current(place)):
            return  # A later move wins over the turn's.
        if self._current(source.path) == moving:  # Someone has put the same file there again.
            self._draft[place] = None
        elif self._current(source.path) is None:
            self._draft[place] = None
            self._put(source.path, moving)
            self._builder.moves[place] = source.path
        else:
            self._conflicts |= {place: (written, source), source.path: (source, source)}

    def _put(self, path: RepoPath, entry: Entry | None) -> None:
        self._draft[path] = entry
        for folder in parents(path) if entry else ():
            if self._builder.now(folder) is not None:
                break
            if is_folder(before := self._before_the_turn(folder)):
                self._builder.spare_folders[folder] = Difference(folder, None, before)

    def _before_the_turn(self, path: RepoPath) -> Entry | None:
        return self._net.paths[path].without if path in self._net.paths else self._at_first(path)

    def _hand_over(self) -> None:
        builder, work = self._builder, self._work
        for path, entry in self._draft.items():
            if path not in self._conflicts and path not in builder.skipped and entry != builder.now(path):
                builder.writes[path] = Difference(path, builder.now(path), entry)
        for path, reason in self._on_request.items():
            builder.offer(path, reason)
        for path, (written, source) in self._conflicts.items():
            conflict = aftermath.cause_of_conflict(builder, self._trails[written.path], self._trails[source.path])
            if path in self._on_request:
                builder.skipped[path], builder.conflicts_if_picked[path] = self._on_request[path], conflict
                continue
            builder.conflicts[path] = conflict
            left, now = blob_of(written.result), blob_of(builder.now(path))
            if left and now and left != now and builder.contents.read(now).startswith(builder.contents.read(left)):
                builder.growing.add(path)
        if work.last and work.step is None and self._picks is None:
            during = of_files(builder.history.store.snapshots.compare(work.first.snapshot, work.last.snapshot))
            paths = (repo_path(change.path) for change in during)
            builder.kept = [path for path in paths if path not in self._net.touched and path not in builder.origins]
        builder.with_markers = {builder.moves.get(path, path) for path in self._with_markers}
        rescued.bring_back(builder, work.rescues(), work.first.number)
        builder.kept = [path for path in builder.kept if path not in builder.private]
        builder.turns = work.turns
        builder.is_partial = work.step is not None or self._picks is not None or work.first != work.turns[0]
        builder.original = self._before_the_turn
        builder.warn_of(work.first, work.last)


def plan_revert(builder: PlanBuilder, work: Work, picks: Collection[Pick] | None, *, markers: bool) -> Plan:
    """`picks` are parts of `work.changes()`. None stands for all of it."""
    return _Reverter(builder, work, picks, markers).plan()
