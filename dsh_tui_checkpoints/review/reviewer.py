"""The review of one conversation's turns, or of all: what is unreviewed, and keeping and rejecting it."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import ROOT, is_within, repo_path
from dsh_tui_checkpoints.history.changes import Pick
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.timeline import Present, State, folders_of
from dsh_tui_checkpoints.history.turns import Work
from dsh_tui_checkpoints.recording.closing import recording
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.restore.restorer import Paths, Restorer
from dsh_tui_checkpoints.review import rejecting
from dsh_tui_checkpoints.review.comments import Comments
from dsh_tui_checkpoints.review.following import Follower, scope_of
from dsh_tui_checkpoints.review.listing import Review
from dsh_tui_checkpoints.store.review_records import ALL_SESSIONS, Credit, FileReview, Keep
from dsh_tui_checkpoints.workspace.paths import choose


class Kept(NamedTuple):
    """The files in which a keep, or the taking back of one, changed what is unreviewed."""

    number: int | None
    """Names the keep. It is None if there was nothing to keep."""
    paths: list[str]
    files: tuple[FileReview, ...] = ()
    """For `Review.revised`."""
    gone: tuple[str, ...] = ()
    """The files that have been deleted since, so that a keep cannot be taken back for them."""


def take_in_finished_turns(history: History) -> None:
    """Do the work of review while it is small, and before `gc` may prune the rows that it learns from."""
    if history.store.exists():
        with recording(history.tracker):
            follower = Follower(history, history.contents())
            follower.take_in_finished_turns()
            follower.ledger.save()


def _kept(number: int | None, files: list[FileReview]) -> Kept:
    return Kept(number, sorted({os.fsdecode(file.path) for file in files}), tuple(files))


class Reviewer:
    """With `session` None it is about all sessions. A keep there counts in each session's review, and the reverse."""

    def __init__(self, history: History, restorer: Restorer, session: str | None) -> None:
        self.session = session
        self._history = history
        self._store = history.store
        self._restorer = restorer
        self._scope = scope_of(self._store.catalog, session) if session else ALL_SESSIONS
        self.comments = Comments(history, self._scope)

    # Reading

    def _up_to(self, present: Present, contents: Contents) -> Follower:
        """All that is final is stored on the way, so that it is worked out only once."""
        follower = Follower(self._history, contents)
        follower.take_in_finished_turns()
        follower.ledger.save()
        follower.take_in_rows()
        if follower.take_in_present(present) and not self._store.catalog.running():
            follower.ledger.save()
        follower.follow(self._scope, State(present.snapshot))
        return follower

    def _unreviewed(self, present: Present, contents: Contents, paths: Paths) -> list[FileReview]:
        files = self._up_to(present, contents).ledger.open_files(self._scope)
        contents.note_present((file.path, file.present) for file in files)
        if paths is None:
            return files
        chosen = choose(self._history.tracker.root, paths, (path for file in files for path in file.paths))
        found = [file for file in files if any(is_within(path, chosen) for path in file.paths)]
        # A path with nothing unreviewed must at least exist, so that a typo does not read as no change.
        unreviewed = {path for file in found for path in file.paths}
        idle = chosen - unreviewed - folders_of(unreviewed) - {ROOT}
        self._history.choose(list(map(os.fsdecode, idle)), present.snapshot)
        return found

    def _listing(self, files: list[FileReview], contents: Contents) -> Review:
        return Review(self._scope, files, contents, self._history.counter)

    def changes(self, paths: Paths = None) -> Review:
        """What the turns changed and the user has neither kept nor rejected. It has no line counts at first."""
        contents = self._history.contents()
        if not self._store.exists():
            return self._listing([], contents)
        with recording(self._history.tracker):
            return self._listing(self._unreviewed(self._history.present(), contents, paths), contents)

    def are_unreviewed(self, picks: Iterable[Pick], work: Work) -> list[bool]:
        """For each part of the changes of `work`: whether `keep` would find anything left to keep in it."""
        with recording(self._history.tracker):
            follower = self._up_to(self._history.present(), self._history.contents())
            files = ((follower.ledger.get(self._scope, repo_path(pick.change.path)), pick) for pick in picks)
            pairs = ((file, follower.files.after_keep(file, pick, _written_in(work))) for file, pick in files)
            return [not old.is_reviewed_like(new) for old, new in pairs]

    # Keeping

    @contextmanager
    def _changing(self) -> Iterator[tuple[Follower, State]]:
        """What is stored must be true of a row, so the present files get one first if they have none."""
        tracker = self._history.tracker
        with recording(tracker):
            tracker.record_change(snapshot := tracker.capture())
            follower = Follower(self._history, self._history.contents())
            follower.take_in_rows()
            follower.take_in_present(Present(snapshot))
            yield follower, State(snapshot)

    def keep(self, picks: Collection[Pick], work: Work | None = None) -> Kept:
        """Count these as reviewed. They come from `changes` or, if `work` is given, from its changes."""
        if not picks:
            return Kept(None, [])
        with self._changing() as (follower, state):
            scopes = {follower.scope_of_turn(start) for start in work.starts} if work else {self._scope}
            before, after = [], []
            for pick in picks:
                files = follower.ledger.at(
                    repo_path(pick.change.path), () if scopes == {ALL_SESSIONS} else {*scopes, ALL_SESSIONS}
                )
                wrote = _written_in(work) if work else _written_like(files.get(self._scope))
                for file in [follower.caught_up(each, state) for each in files.values() if each.is_open]:
                    if kept := follower.put_kept(file, follower.files.after_keep(file, pick, wrote)):
                        before.append((file, kept.reviewed))
                        after.append(kept)
            if not after:
                follower.ledger.save()
                return Kept(None, [])
            keep = Keep(self._store.catalog.reviews.new_number(), self._scope, tuple(before))
            follower.ledger.save(keep)
            return _kept(keep.number, after)

    def take_back(self, number: int | None = None) -> Kept:
        """Make what a keep kept, by default the last one, unreviewed again. Files that have gone since stay kept."""
        nothing = CheckpointError("nothing-to-undo", _("There is no keep to take back."))
        if not self._store.exists():
            raise nothing
        with self._changing() as (follower, state):
            reviews = self._store.catalog.reviews
            if (keep := reviews.last_keep(self._scope) if number is None else reviews.keep(number)) is None:
                raise nothing
            reopened, gone = [], set()
            for earlier, kept in keep.files:
                file = follower.caught_up(follower.ledger.whereabouts(earlier.scope, earlier.path), state)
                if not (file.present or file.is_open) and earlier.present:
                    gone.add(os.fsdecode(earlier.path))
                    continue
                # The file may yet go back to the path and the content that it had then.
                follower.ledger.remember(earlier)
                follower.ledger.put(
                    file := replace(follower.files.before_keep(file, earlier, kept), keeps=file.keeps + 1)
                )
                reopened += [file] * file.is_open
            follower.ledger.save(Keep(keep.number, keep.scope))
            return _kept(keep.number, reopened)._replace(gone=tuple(sorted(gone)))

    # Rejecting

    def plan_reject(self, picks: Collection[Pick] | None = None, paths: Paths = None) -> Plan:
        """What it would take to put these parts of `changes`, or all of it in `paths`, back to the reviewed text."""
        catalog = self._store.catalog
        if (last := catalog.last_state()) is None:
            raise CheckpointError("nothing-to-undo", _("No turn has been recorded, so there is nothing to reject."))
        with self._restorer.building("reject", last) as builder:
            files = self._unreviewed(builder.present, builder.contents, paths)
            if picks is not None:
                wanted = {repo_path(pick.change.path) for pick in picks}
                files = [file for file in files if file.path in wanted]
            review = self._listing(files, builder.contents)
            by_path = {change.path: change for change in review.files}
            credits = {credit for file in files for credit in file.credits if credit.first}
            starts = sorted({start for credit in credits for start in (credit.first, credit.last)})
            builder.turns = tuple(filter(None, map(self._store.catalog.turn_beginning, starts)))
            builder.target = builder.turns[0] if builder.turns else builder.target
            builder.session = self.session
            plan = rejecting.plan_reject(
                builder, review.picks() if picks is None else rejecting.fresh_picks(picks, by_path)
            )
        return plan if paths is None else plan.below(choose(self._history.tracker.root, paths, plan.items))


def _written_in(work: Work) -> Callable[[Credit], bool]:
    return lambda credit: any(credit.first <= start <= credit.last for start in work.starts)


def _written_like(file: FileReview | None) -> Callable[[Credit], bool]:
    """Accepts the changes from the same turns as those that are open in `file`."""
    turns = Credit.joining(file.credits if file else [])
    return lambda credit: credit.first <= turns.last and turns.first <= credit.last
