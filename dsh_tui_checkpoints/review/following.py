"""Brings the files' reviews up to date with the history, one interval at a time.

Each conversation has a review of its own, in which all other work counts as an outside edit. One more is about all
sessions together. Only the conversations that were last at work are followed step by step, so that the cost of a turn
does not grow with the number of old ones. Any other catches up in one leap when it is next needed.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.types import UNSAVED, EditedBy, RepoPath, parents
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.renames import Moves
from dsh_tui_checkpoints.history.timeline import Interval, Present, State
from dsh_tui_checkpoints.recording import sessions
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.review.commits import Commit, UnreadableCommitError
from dsh_tui_checkpoints.review.files import Files
from dsh_tui_checkpoints.review.ledger import Ledger
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import unknown_steps
from dsh_tui_checkpoints.store.review_records import ALL_SESSIONS, Credit, FileReview, Scope
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_folder, is_left_out

_FOLLOWED_CONVERSATIONS = 4


def scope_of(catalog: Catalog, session: str) -> Scope:
    """A fork goes on with the review of the session that it was cut from."""
    *_descendants, (first_session, _limit) = sessions.lineage(catalog, session)
    return Scope(f"session {first_session}")


def _scope_of_turn(catalog: Catalog, turn_start: int) -> Scope:
    first = catalog.row(turn_start)
    return scope_of(catalog, first.session) if first and first.session else ALL_SESSIONS


def _is_hidden(entry: Entry | None) -> bool:
    """Whether the user chose to leave the path out. Review then has nothing to say about it."""
    return entry is not None and is_left_out(entry) and entry.reason not in UNSAVED


def _as_file(entry: Entry | None) -> Entry | None:
    return None if is_folder(entry) or _is_hidden(entry) else entry


def _credit(origins: list[Origin]) -> Credit:
    return Credit.joining(
        Credit(call.turn_start, call.turn_start, contested=doubt if doubt in ("overlap", "after-turn") else "")
        for call, doubt in ((origin.call, origin.doubt) for origin in origins)
    )


def _editor(interval: Interval, origins: list[Origin]) -> EditedBy:
    return "" if interval.operation else "others" if origins else "hand"


class Follower:
    """Works on a ledger, under the store's lock."""

    def __init__(self, history: History, contents: Contents) -> None:
        self.ledger = Ledger(history.store, contents)
        self.files = Files(contents)
        self._history = history
        self._timeline = history.timeline
        self._catalog = history.store.catalog
        self._contents = contents
        self._has_gap = False
        # Caching a method would make a cycle, which keeps each turn's texts in memory until a full collection.
        self.scope_of_turn = cache(partial(_scope_of_turn, self._catalog))

    # How far to go

    def take_in_finished_turns(self) -> None:
        """Whose work a row of a running turn is can still change, so nothing is stored beyond such a turn's start."""
        self.take_in_rows(min((activity.turn_start for activity in self._catalog.running()), default=None))

    def take_in_rows(self, until: int | None = None) -> None:
        since = self.ledger.progress.row
        rows = [row for row in self._catalog.rows(since + 1, until) if not row.trial]
        intervals = deque(self._timeline.intervals(since, rows[-1].number) if rows else ())
        previous = self._catalog.row(since)
        for row in rows:
            leading = []
            while intervals and intervals[0].is_within(row.number):
                leading.append(intervals.popleft())
            self._take_in(leading, State((previous or row).snapshot), State(row.snapshot), row.head)
            self.ledger.progress, previous = replace(self.ledger.progress, row=row.number), row

    def take_in_present(self, present: Present) -> bool:
        """Go on from the newest row. Returns whether that row holds the present files, so that this may be stored."""
        last = self._catalog.last_state()
        intervals = list(self._timeline.intervals(last.number, now=present)) if last else []
        start = State(last.snapshot if last else present.snapshot)
        self._take_in(intervals, start, State(present.snapshot), self._history.tracker.head())
        return not intervals

    def _take_in(self, intervals: list[Interval], start: State, end: State, head: str | None) -> None:
        """Nobody knows whether HEAD moved before the files changed or after, so it is asked at both times."""
        former = self.ledger.progress.head
        has_moved = head not in (None, former)
        if has_moved:
            self._past_damage(self._take_in_commit, former, head, start)
        for interval in intervals:
            self._past_damage(self._take_in_interval, interval)
        if self._has_gap:
            self._has_gap = False
            self._past_damage(self._bridge_gap, end)
        if has_moved:
            self.ledger.progress = replace(self.ledger.progress, head=head)
            if intervals:
                self._past_damage(self._take_in_commit, former, head, end)

    def _past_damage[**Given](self, work: Callable[Given, None], *given: Given.args, **named: Given.kwargs) -> None:
        """A checkpoint that a power cut has damaged stays so, and must not stop all review from then on."""
        try:
            work(*given, **named)
        except CheckpointError as error:
            if error.code != "damaged":
                raise
            self._has_gap = True

    def _bridge_gap(self, state: State) -> None:
        for file in self.ledger.open_files():
            self.caught_up(file, state)

    def _take_in_commit(self, former: str | None, head: str | None, state: State) -> None:
        if not (files := self.ledger.open_files()):
            return
        old, new = (Commit(self._history.tracker.root, each) for each in (former, head))
        for file in files:
            with suppress(UnreadableCommitError):  # The change then stays to be reviewed.
                if old.find(file.path) != new.find(file.path) and (file := self.caught_up(file, state)).is_open:
                    self.put_kept(file, self.files.after_commit(file, old.content, new.content))

    def put_kept(self, file: FileReview, kept: FileReview) -> FileReview | None:
        """Returns the file's new review, unless nothing was kept."""
        if kept.is_reviewed_like(file):
            return None
        self.ledger.put(kept := replace(kept, keeps=file.keeps + 1))
        return kept

    # Conversations that are not followed

    def follow(self, scope: Scope, state: State) -> None:
        followed = self.ledger.progress.followed
        if scope != ALL_SESSIONS:
            for file in () if scope in followed else self.ledger.open_files(scope):
                self.caught_up(file, state)
            followed = (*(each for each in followed if each != scope), scope)[-_FOLLOWED_CONVERSATIONS:]
            self.ledger.progress = replace(self.ledger.progress, followed=followed)

    def caught_up(self, file: FileReview, state: State) -> FileReview:
        now = _as_file(self._timeline.entry(state, file.path))
        if not file.is_open:
            return file.settled(now)
        if now != file.present:
            self.ledger.put(file := self._after_outside_change(file, now, "others"))
        return file

    # One interval

    def _take_in_interval(self, interval: Interval) -> None:
        for call in interval.calls:
            self.follow(self.scope_of_turn(call.turn_start), interval.old)
        scopes = (ALL_SESSIONS, *self.ledger.progress.followed)
        differences = self._timeline.differences(interval.old, interval.new)
        self._leave_out({path for path, old, new in differences if is_folder(old) and is_left_out(new)})
        files = {each.path: each for each in differences if _as_file(each.old) != _as_file(each.new)}
        for source, target in self._moves(interval, differences).items():
            self._take_in_move(interval, files.pop(source), files.pop(target), scopes)
        # A moved file that is deleted goes back to its first path, so what happened at that path must be known by then.
        for difference in sorted(files.values(), key=lambda each: _as_file(each.new) is None):
            self._take_in_change(interval, difference, scopes)

    def _leave_out(self, folders: set[RepoPath]) -> None:
        for file in self.ledger.open_files() if folders else ():
            if not folders.isdisjoint(parents(file.path)):
                self.ledger.put(file.settled(None))

    def _goes_back(self, interval: Interval, difference: Difference) -> bool:
        """Whether an operation gave a path just what it had at some earlier time."""
        operation = interval.operation
        if operation is None or operation.kind in ("revert", "reject"):
            return False
        source = self._catalog.row(operation.source) if operation.kind == "restore" else None
        return source is None or self._timeline.entry(State(source.snapshot), difference.path) == difference.new

    def _moves(self, interval: Interval, differences: list[Difference]) -> Moves:
        """Finding moves reads files, so it is done only where one could matter."""
        gone = (each for each in differences if blob_of(each.old) and not blob_of(each.new))
        if any(interval.origins(each) or self.ledger.at(each.path) for each in gone):
            return self._history.renames.among(differences, self._contents.read)
        return {}

    @staticmethod
    def _origins(interval: Interval, difference: Difference) -> list[Origin]:
        """Conflict markers count as the reverted turns' work, since nobody has reviewed them."""
        if _is_hidden(difference.old) or _is_hidden(difference.new):
            return []
        if interval.operation and difference.path in interval.operation.with_markers:
            return [Origin(unknown_steps(start), "") for start in interval.operation.turns]
        return interval.origins(difference)

    def _writer(self, scope: Scope, origins: list[Origin]) -> Credit | None:
        own = [each for each in origins if scope in (ALL_SESSIONS, self.scope_of_turn(each.call.turn_start))]
        if not own:
            return None
        credit = _credit(own)
        is_shared = len(own) < len(origins)  # Among all sessions it is no matter which of two made a change.
        return credit if is_shared or credit.contested != "overlap" else replace(credit, contested="")

    def _take_in_change(self, interval: Interval, difference: Difference, scopes: Sequence[Scope]) -> None:
        known = self.ledger.at(difference.path, scopes)
        origins = self._origins(interval, difference)
        old, new = _as_file(difference.old), _as_file(difference.new)
        for scope in scopes if origins else known:
            file = known.get(scope) or FileReview(scope, difference.path, old, old)
            file = file if file.is_open else file.settled(old)
            if writer := self._writer(scope, origins):
                self._put_written(self.files.after_turn(file, new, writer), interval.new)
            elif scope in known:
                goes_back = self._goes_back(interval, difference)
                changed = self._after_outside_change(file, new, _editor(interval, origins), goes_back)
                if file.is_open or changed.is_open:
                    self.ledger.put(changed)

    def _after_outside_change(
        self, file: FileReview, present: Entry | None, editor: EditedBy, goes_back: bool = False
    ) -> FileReview:
        # That is no turn's work, even if one had deleted the file before.
        is_users_deletion = present is None and bool(editor)
        if not is_users_deletion and (remembered := self.ledger.remembered(file.scope, file.path, present)):
            return self.files.after_return(file, remembered, goes_back=goes_back)
        if goes_back:  # It has no review of that time, so nothing was unreviewed then.
            return self.files.after_return(file, replace(file.settled(present), keeps=0))
        return self.files.after_outside_edit(file, present, editor)

    def _put_written(self, file: FileReview, state: State) -> None:
        """A file that turns moved and then deleted is a deletion at its first path, unless another file is there."""
        if file.present is None and file.reviewed_path:
            home = self.ledger.get(file.scope, file.reviewed_path)
            now = _as_file(self._timeline.entry(state, home.path))
            if now is None or (home.is_open and home.reviewed is None):
                credit = Credit.joining([*file.credits, *home.credits])
                self.ledger.put(FileReview(file.scope, home.path, file.reviewed, now, credit=credit, keeps=home.keeps))
                file = file.settled(None)
            else:
                file = replace(file, reviewed_path=None)
        self.ledger.put(file)

    def _take_in_move(self, interval: Interval, gone: Difference, made: Difference, followed: Sequence[Scope]) -> None:
        sources, targets = self.ledger.at(gone.path), self.ledger.at(made.path)
        origins = self._origins(interval, made)
        has_one_cause = bool(origins) == bool(self._origins(interval, gone))
        for scope in dict.fromkeys([*followed, *(scope for scope, file in sources.items() if file.is_open)]):
            source = sources.get(scope) or FileReview(scope, gone.path, None, None)
            source = source if source.is_open else source.settled(gone.old)
            target = targets.get(scope) or FileReview(scope, made.path, None, None)
            writer = self._writer(scope, origins)
            if target.is_open or not has_one_cause or not (writer or scope in sources):
                for difference in (made, gone) if scope in followed else ():
                    self._take_in_change(interval, difference, [scope])
                continue
            file = replace(source, path=made.path, keeps=source.keeps + target.keeps)
            if self._goes_back(interval, made) and (then := self.ledger.remembered(scope, made.path, made.new)):
                file = self.files.after_return(replace(file, reviewed_path=source.reviewed_path or gone.path), then)
            elif writer:
                first_path = source.reviewed_path or (gone.path if source.reviewed else None)
                file = replace(file, reviewed_path=first_path, credit=Credit.joining([source.credit, writer]))
                file = file if made.new == file.present else self.files.after_turn(file, made.new, writer)
            elif scope in followed and made.new != file.present:
                file = self._after_outside_change(
                    file, made.new, _editor(interval, origins), self._goes_back(interval, made)
                )
            self.ledger.put(replace(source.settled(None), moved_to=made.path))
            self.ledger.put(replace(file, reviewed_path=None) if file.reviewed_path == file.path else file)
