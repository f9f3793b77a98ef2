"""What the questions about one workspace's history have in common."""

from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.spelling import Aliases
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import RepoPath, is_within, repo_path
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import Change, ChangeList, LineCounter
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.renames import Renames
from dsh_tui_checkpoints.history.rescued import Rescued, joined
from dsh_tui_checkpoints.history.timeline import Present, Timeline
from dsh_tui_checkpoints.recording.closing import close_if_overdue
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store import spellings
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Rescue
from dsh_tui_checkpoints.store.snapshot import Snapshot
from dsh_tui_checkpoints.workspace.paths import PathLike, choose, spelled_like


class History:
    """Holds the timeline and the caches, and makes lists of changes between two states."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.store = tracker.store
        self.timeline = Timeline(self.store)
        self.renames = Renames()
        self.rescued = Rescued(self.store, tracker.settings)
        self.counter = LineCounter()

    def present(self) -> Present:
        return Present(self.tracker.look(), self.tracker.running_calls())

    def about_now[T](self, question: Callable[[History, RepoPath], T], path: RepoPath) -> T:
        """Answer a long question that starts from the present state, without making recording wait for it."""
        close_if_overdue(self.tracker)
        try:
            return question(self, path)
        except CheckpointError as error:
            if error.code != "damaged":
                raise
        with self.tracker.locked():  # A new row, or `gc`, may only have dropped what the first attempt was reading.
            return question(self, path)

    def contents(self) -> Contents:
        return Contents(self.tracker)

    def listing(self, files: list[Change], contents: Contents) -> ChangeList:
        return ChangeList(files, contents, self.counter)

    def choose(
        self, paths: Collection[PathLike], *snapshots: Snapshot, among: Iterable[RepoPath] = ()
    ) -> set[RepoPath]:
        """The paths that a caller names, as each snapshot spells them, and as `among` does.

        Each must be in a snapshot, so that a typo does not read as no change.
        """
        root = self.tracker.root
        aliases, named = Aliases(root), choose(root, paths)
        found = {
            path: {each for snapshot in snapshots for each in self._spellings(aliases, path, snapshot)}
            for path in named
        }
        if unknown := sorted(path for path in named if path and not found[path]):
            message = _("{files}: the workspace has no such path on either side. Check the spelling.")
            raise CheckpointError("bad-path", message.format(files=names(unknown)))
        return spelled_like(root, named, among).union(*found.values())

    def spelled(self, path: RepoPath, snapshot: Snapshot) -> RepoPath:
        """A path that a caller names, as `snapshot` spells it. One that it lacks stays as it is."""
        return min(self._spellings(Aliases(self.tracker.root), path, snapshot), default=path)

    def _spellings(self, aliases: Aliases, path: RepoPath, snapshot: Snapshot) -> set[RepoPath]:
        if not path or self.store.snapshots.entry(snapshot, path):
            return {path}
        return spellings.in_snapshots(self.store, aliases, path, [snapshot]) if aliases.may_exist_for(path) else set()

    def compare(self, old: Checkpoint, new: Checkpoint | None, paths: Collection[PathLike] | None = None) -> ChangeList:
        """From one row to another, or with None to the workspace as it is now."""
        first, last = (new, old) if new and new.number < old.number else (old, new)
        return self._compare(old.snapshot, new.snapshot if new else None, paths, self.rescued.between(first, last))

    def _compare(
        self, old: Snapshot, new: Snapshot | None, paths: Collection[PathLike] | None, rescues: list[Rescue]
    ) -> ChangeList:
        contents = self.contents()
        with nullcontext() if new else self.tracker.locked():  # The next row would drop the trees that were looked at.
            end = new or self.tracker.look()
            differences = self.store.snapshots.compare(old, end)
            rescued = (each.path for rescue in rescues for each in rescue.all_paths())
            chosen = None if paths is None else self.choose(paths, old, end, among=rescued)
        if new is None:
            contents.note_present((path, now) for path, _was, now in differences)
        wanted = differences if chosen is None else [each for each in differences if is_within(each.path, chosen)]
        moves = self.renames.among(differences, contents.read) if wanted else {}
        # No patch can hold what was rescued, so it is listed as skipped, like all else that a comparison cannot show.
        outside = [
            replace(change, status="skipped", reason=change.lost or "ignored") if change.is_written else change
            for change in self.rescued.changes(rescues)
            if chosen is None or is_within(repo_path(change.path), chosen)
        ]
        named = {change.path for change in outside if change.rescued or change.lost}
        unsaved = [change for change in changes.of_unsaved(wanted) if change.path not in named]
        return self.listing(joined(changes.of_files(wanted, moves) + unsaved, outside), contents)

    def leading_to(self, row: Checkpoint) -> ChangeList:
        """What changed between the row before and this one."""
        previous = self.store.catalog.last_state(before=row.number) or row
        return self._compare(row.before or previous.snapshot, row.snapshot, None, self.rescued.between(previous, row))
