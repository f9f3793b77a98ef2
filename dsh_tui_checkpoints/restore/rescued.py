"""The part of a plan that brings rescued files back."""

import os

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history import rescued
from dsh_tui_checkpoints.history.rescued import Destroyed
from dsh_tui_checkpoints.rescue.refs import RefState
from dsh_tui_checkpoints.restore import databases
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.plan import Conflict
from dsh_tui_checkpoints.store.rescue_records import KeptRepository, Rescue
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Difference, Entry, blob_of, is_folder
from dsh_tui_checkpoints.workspace.disk import VERSION_CONTROL, Disk
from dsh_tui_checkpoints.workspace.project import Project
from dsh_tui_checkpoints.workspace.times import last_change


def bring_back(builder: PlanBuilder, rescues: list[Rescue], since: int) -> None:
    """Plan to undo what these calls destroyed. What a turn made after the row `since` did not exist to begin with."""
    disk = Disk(builder.history.tracker.root)
    destroyed = {
        path: net
        for path, net in rescued.destroyed_paths(rescues).items()
        if not (net.first.made_in_turn and (net.rescue.turn_start or 0) >= since)
        and net.first.lost != "not-guarded"
        and path not in builder.writes
        and path not in builder.conflicts
    }
    for path, net in destroyed.items():
        builder.skipped.pop(path, None)
        builder.origins[path] = rescued.origin_of(net.rescue)
        _plan_path(builder, disk, path, net)
    for path, (rescue, repository) in rescued.former_repositories(rescues).items():
        if repository.deleted:
            builder.origins[path] = rescued.origin_of(rescue)
            plan_repository(builder, disk, rescue, repository)
    _name_lost_refs(builder, rescues)
    began = {path: net.rescue.began for path, net in destroyed.items()}
    _keep_databases_whole(builder, began)


def _plan_path(builder: PlanBuilder, disk: Disk, path: RepoPath, net: Destroyed) -> None:
    former = net.first.former
    if lost := builder.history.rescued.loss(net.rescue, net.first):
        builder.skipped[path] = lost
        return
    found = disk.read(path)[0]
    if found == former or (is_folder(found) and is_folder(former)):
        return
    builder.private.add(path)
    if not VERSION_CONTROL.isdisjoint(path.split(b"/")[:-1]):
        builder.skipped[path] = "off-limits"
    elif found and is_folder(found) != is_folder(former):
        builder.skipped[path] = "blocked"  # What stands there is ignored too, and such a thing is never deleted.
    elif found is None or (found == net.left and not (net.edited_between and builder.action == "revert")):
        builder.writes[path] = Difference(path, found, former)
        if net.first.kept:
            builder.rescued_content[former.oid] = net.rescue, net.first.kept
        if net.contested and builder.action == "revert":
            builder.offer(path, "overlap")
    elif builder.action == "revert":
        builder.conflicts[path] = Conflict()
    else:
        builder.skipped[path] = "changed"


def plan_repository(builder: PlanBuilder, disk: Disk, rescue: Rescue, repository: KeptRepository) -> None:
    """A version-control folder comes back whole, and only where there is none."""
    path = repository.path
    builder.skipped.pop(path, None)
    if not builder.history.rescued.is_kept(rescue):
        if disk.status(path) is None:
            builder.skipped[path] = "expired" if rescue.size else "no-room"
        return
    builder.private.add(path)
    if disk.status(path):
        # It may be the very one that an earlier restore put back, and then there is nothing to say.
        written = (
            write.path
            for each in builder.history.store.catalog.operations(rescue.after_row)
            for write in each.private_writes
        )
        if path not in written:
            builder.skipped[path] = "blocked"
        return
    mode = next((each.mode for each in repository.files if each.path == path), FOLDER_MODE)
    builder.writes[path] = Difference(path, None, Entry(mode))
    builder.repositories[path] = rescue, repository
    builder.rescued_content.update((each.kept.oid, (rescue, each.kept)) for each in repository.files if each.kept)
    builder.skipped.update((each.path, each.lost) for each in repository.files if each.lost)


def replay_repository(builder: PlanBuilder, disk: Disk, path: RepoPath, rescue_number: int | None) -> None:
    """Finish putting a repository back or, with None, decline to remove it."""
    if rescue_number is None:
        if disk.status(path):
            builder.skipped[path] = "off-limits"
    elif rescue := builder.history.store.catalog.rescue(rescue_number):
        for repository in rescue.repositories:
            if repository.path == path:
                plan_repository(builder, disk, rescue, repository)


def find_content(builder: PlanBuilder) -> None:
    """Find the new side of each private write in the vault, or leave the write out."""
    wanted = {
        path: oid for path, _old, new in builder.writes.values() if path in builder.private and (oid := blob_of(new))
    }
    history = builder.history
    for rescue in filter(history.rescued.is_kept, history.store.catalog.rescues()) if wanted else ():
        builder.rescued_content.update((each.kept.oid, (rescue, each.kept)) for each in rescue.paths if each.kept)
    for path, oid in wanted.items():
        if oid not in builder.rescued_content:
            del builder.writes[path]
            builder.private.remove(path)
            builder.skipped[path] = "expired"


def _name_lost_refs(builder: PlanBuilder, rescues: list[Rescue]) -> None:
    """The repository that exists is never written, so all that a plan can do is to say what brings each ref back."""
    root = builder.history.tracker.root
    kept = {
        path
        for path, (rescue, _each) in rescued.former_repositories(rescues).items()
        if builder.history.rescued.is_kept(rescue)
    }
    for path, changes in rescued.ref_changes(rescues).items():
        lost = [each for each in changes if each.kind == "lost"]
        project = (
            Project.around(root + path.removesuffix(b".git")) if lost and path not in builder.repositories else None
        )
        present = set(RefState.of(project).own_commits()) if project else set()
        if still_lost := project and [each for each in lost if each.missing or (each.name, each.commit) not in present]:
            builder.skipped[path], builder.lost_refs[path] = "lost-refs", tuple(still_lost)
            if path in kept:
                builder.private.add(path)


def _keep_databases_whole(builder: PlanBuilder, began: dict[RepoPath, float]) -> None:
    """A rescued database must not arrive beside a log that was written for another."""
    root = builder.history.tracker.root
    for files in databases.groups_around(path for path in began if path in builder.private):
        planned = [path for path in files if path in began]
        others = [path for path in files if path not in began and os.path.lexists(root + path)]
        if len(planned) + len(others) < 2:
            continue
        builder.rescued_databases.append(files)
        since = min(began[path] for path in planned)
        newer = (
            path
            for path in others
            if not databases.is_rebuilt_by_sqlite(path)
            and os.path.getsize(root + path)
            and last_change(root, path) > since
        )
        if any(newer) or any(path in builder.skipped or path in builder.conflicts for path in planned):
            for path in planned:
                if builder.writes.pop(path, None):
                    builder.skipped[path] = "database"
