"""Plans that take unreviewed changes out, back to the reviewed text."""

from collections.abc import Iterable, Mapping

from dsh_tui_checkpoints.base.types import RepoPath, parents, repo_path
from dsh_tui_checkpoints.history.changes import Change, Pick
from dsh_tui_checkpoints.history.contents import changed_since_preview
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_folder, is_left_out


def fresh_picks(picks: Iterable[Pick], unreviewed: Mapping[str, Change]) -> list[Pick]:
    """The picks as they are now. Edits are line numbers, so they hold only for the contents that they were made in."""
    fresh = []
    for pick in picks:
        shown, change = pick.change, unreviewed.get(pick.change.path)
        if pick.edits is not None and not (change and (change.old, change.new) == (shown.old, shown.new)):
            raise changed_since_preview([repo_path(shown.path)])
        if change:
            fresh.append(pick._replace(change=change))
    return fresh


def plan_reject(builder: PlanBuilder, picks: list[Pick]) -> Plan:
    """`builder.target` is the row before the earliest of the turns, unless that was pruned."""
    draft: dict[RepoPath, Entry | None] = {}
    arrivals: dict[RepoPath, tuple[RepoPath, Entry | None]] = {}
    for pick in picks:
        change, path = pick.change, repo_path(pick.change.path)
        builder.origins[path] = change.origins
        if change.reason:
            builder.skipped[path] = change.reason
        elif change.old_path and pick.has_name_and_mode:
            draft[path], arrivals[path] = None, (repo_path(change.old_path), pick.taken_out(builder.contents))
        else:
            draft[path] = pick.taken_out(builder.contents)
    _move_back(builder, draft, arrivals)
    _fit_folders(builder, draft)
    for path, entry in draft.items():
        if is_left_out(now := builder.now(path)):
            builder.skip_left_out(path, now, entry)
        else:
            builder.writes[path] = Difference(path, now, entry)
    for path, origins in builder.origins.items():
        for each in filter(None, (path, builder.moves.get(path))) if origins else ():
            builder.offer(each, "overlap" if origins[0].doubt == "overlap" else "after-turn")
    edited = {repo_path(pick.change.path) for pick in picks if pick.change.is_edited_in(pick.edits)}
    builder.edited_outside = lambda: edited | {builder.moves[path] for path in edited if path in builder.moves}
    reviewed = {repo_path(pick.change.old_path or pick.change.path): pick.change.old for pick in picks}
    builder.original = lambda path: reviewed[path] if path in reviewed else builder.now(path)
    return builder.build()


def _move_back(
    builder: PlanBuilder, draft: dict[RepoPath, Entry | None], arrivals: dict[RepoPath, tuple[RepoPath, Entry | None]]
) -> None:
    """A file stays where it is if another has its first path. That keeps it in the way of a third, and so on."""

    def is_taken(home: RepoPath) -> bool:
        there = draft[home] if home in draft else builder.now(home)
        return bool(blob_of(there)) or is_left_out(there)

    while blocked := [path for path, (home, _entry) in arrivals.items() if is_taken(home)]:
        for path in blocked:
            del draft[path], arrivals[path]
            builder.skipped[path] = "blocked"
    homes: set[RepoPath] = set()
    for path, (home, entry) in arrivals.items():
        if home in homes:  # Two files came from one path, one after the other. This one keeps its name.
            draft[path] = draft[path] or entry
        else:
            draft[home], builder.moves[path] = entry, home
            homes.add(home)


def _fit_folders(builder: PlanBuilder, draft: dict[RepoPath, Entry | None]) -> None:
    """Folders that the turns made go if they end up empty, and those that they removed get their modes back."""
    around = {(folder, entry is not None) for path, entry in draft.items() for folder in parents(path)}
    entry_before = builder.history.store.snapshots.finder(builder.target.snapshot)
    for folder, is_needed in sorted(around):
        before, now = entry_before(folder), builder.now(folder)
        if not is_needed and before is None and is_folder(now):
            draft.setdefault(folder, None)
        elif is_needed and is_folder(before) and now is None:
            builder.spare_folders[folder] = Difference(folder, None, before)
