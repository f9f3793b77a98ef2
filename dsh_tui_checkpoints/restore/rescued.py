"""The part of a plan that brings rescued files back."""

import os
from functools import cache, partial

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import DATABASE_COMPANIONS, VERSION_CONTROL, RepoPath, folder_of, repo_path
from dsh_tui_checkpoints.history import rescued
from dsh_tui_checkpoints.history.changes import Change
from dsh_tui_checkpoints.history.rescued import Destroyed
from dsh_tui_checkpoints.rescue.refs import still_lost
from dsh_tui_checkpoints.restore import databases
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.plan import Conflict
from dsh_tui_checkpoints.restore.respelling import PresentSpelling, follow_folders
from dsh_tui_checkpoints.store.rescue_records import KeptRepository, Rescue
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Difference, Entry, blob_of, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk
from dsh_tui_checkpoints.workspace.project import Project
from dsh_tui_checkpoints.workspace.times import last_change


def bring_back(builder: PlanBuilder, rescues: list[Rescue], since: int) -> None:
    """Plan to undo what these calls destroyed. What a turn made after the row `since` did not exist to begin with."""
    disk, began = Disk(builder.history.tracker.root), {}
    spelled = PresentSpelling(builder, disk)
    destroyed = rescued.destroyed_paths(rescues, spelled)
    for path in [path for path, reason in builder.skipped.items() if reason == "ignored"]:
        if (present := spelled(path)) != path and (present in destroyed or disk.status(present)):
            del builder.skipped[path]  # It only seems to be missing, since its folder is spelled differently now.
    for path, net in destroyed.items():
        is_new = net.first.made_in_turn and (net.rescue.turn_start or 0) >= since
        if is_new or path in builder.writes or path in builder.conflicts:
            continue
        builder.skipped.pop(path, None)
        builder.origins[path], began[path] = rescued.origin_of(net.rescue), net.rescue.began
        builder.rescue_rows[path] = rescued.row_of(net.rescue)
        _plan_path(builder, disk, path, net)
    changes = builder.history.rescued.changes(rescues)
    for path, (rescue, repository) in rescued.former_repositories(rescues).items():
        builder.rescue_rows[path] = rescued.row_of(rescue)
        if repository.deleted:
            builder.origins[path] = rescued.origin_of(rescue)
            _plan_repository(builder, disk, rescue, repository)
    _name_lost_refs(builder, rescues, {os.fsencode(change.path) for change in changes if change.rescued})
    _keep_databases_whole(builder, began)
    follow_folders(builder, disk)
    # A restore spans many turns, so it names their harmless changes only where it would else say that nothing differs.
    if builder.action == "revert" or not (builder.writes or builder.skipped):
        _name_what_stays(builder, changes)


def _plan_path(builder: PlanBuilder, disk: Disk, path: RepoPath, net: Destroyed) -> None:
    former, lost = net.first.former, builder.history.rescued.loss(net.rescue, net.first)
    if lost == "not-guarded":
        if disk.status(path) is None:
            builder.remarks[path] = Change(os.fsdecode(path), "kept", reason=lost, old=Entry(former.mode))
        return
    found = disk.read(path)[0]
    if (found == former and not net.first.lost) or (is_folder(found) and is_folder(former) and not lost):
        return
    if lost:
        builder.skipped[path] = lost
        return
    builder.private.add(path)
    if not VERSION_CONTROL.isdisjoint(path.split(b"/")[:-1]):
        builder.skipped[path] = "off-limits"
    elif found and is_folder(found) != is_folder(former) and not (blob_of(found) and found == builder.now(path)):
        builder.skipped[path] = "blocked"  # What stands there is ignored too, and such a thing is never deleted.
    elif found is None or _is_the_calls_work(builder, found, net):
        builder.writes[path] = Difference(path, found, former)
        if net.first.kept:
            builder.rescued_content[former.oid] = net.rescue, net.first.kept
        if net.contested and builder.action == "revert":
            builder.offer(path, "overlap")
    elif builder.action == "revert":
        builder.conflicts[path] = Conflict()
    else:
        builder.skipped[path] = "changed"


def _is_the_calls_work(builder: PlanBuilder, found: Entry, net: Destroyed) -> bool:
    """A revert must keep an edit that was made between two calls. A restore goes back past all of them."""
    if builder.action == "revert":
        return found == net.left and not net.edited_between
    return found == net.left or found in net.left_earlier


def _plan_repository(builder: PlanBuilder, disk: Disk, rescue: Rescue, repository: KeptRepository) -> None:
    """A version-control folder comes back whole, and only where there is none."""
    path = repository.path
    builder.skipped.pop(path, None)
    if lost := builder.history.rescued.loss_of_repository(rescue):
        if disk.status(path) is None:
            builder.skipped[path] = lost
        return
    builder.private.add(path)
    if disk.status(path):
        operations = builder.history.store.catalog.operations(rescue.after_row)
        if not any((path, rescue.number) in each.repositories for each in operations):  # Else it is back already.
            builder.skipped[path] = "blocked"
        return
    mode = next((each.mode for each in repository.files if each.path == path), FOLDER_MODE)
    builder.writes[path] = Difference(path, None, Entry(mode))
    builder.repositories[path] = rescue, repository
    builder.rescued_content.update((each.kept.oid, (rescue, each.kept)) for each in repository.files if each.kept)
    builder.skipped.update((each.path, each.lost) for each in repository.files if each.lost)


def _name_what_stays(builder: PlanBuilder, changes: list[Change]) -> None:
    """Commits, and ignored files that were made or appended to, are no loss. The plan leaves them, and says so."""
    for change in changes:
        path = repo_path(change.path)
        if path in builder.writes or path in builder.skipped or path in builder.conflicts:
            continue
        if refs := tuple(each for each in change.refs if each.kind != "lost"):
            builder.remarks[path] = Change(change.path, "kept", refs=refs)
        elif change.status == "skipped":
            builder.remarks[path] = replace(change, status="kept")


def replay_repository(builder: PlanBuilder, disk: Disk, path: RepoPath, rescue_number: int | None) -> None:
    """Finish putting a repository back or, with None, decline to remove it."""
    if rescue_number is None:
        if disk.status(path):
            builder.remarks[path] = Change(os.fsdecode(path), "kept", reason="off-limits", old=Entry(FOLDER_MODE))
    elif rescue := builder.history.store.catalog.rescue(rescue_number):
        for repository in rescue.repositories:
            if repository.path == path:
                _plan_repository(builder, disk, rescue, repository)


def find_content(builder: PlanBuilder) -> None:
    """Find the new side of each private write in the vault, or leave the write out."""
    private = (write for write in builder.writes.values() if write.path in builder.private)
    wanted = {write.path: oid for write in private if (oid := blob_of(write.new))}
    if not wanted:
        return
    for rescue in filter(builder.history.rescued.is_kept, builder.history.store.catalog.rescues()):
        builder.rescued_content.update((each.kept.oid, (rescue, each.kept)) for each in rescue.paths if each.kept)
    for path, oid in wanted.items():
        if oid not in builder.rescued_content:
            del builder.writes[path]
            builder.private.remove(path)
            builder.skipped[path] = "expired"


def _name_lost_refs(builder: PlanBuilder, rescues: list[Rescue], kept: set[bytes]) -> None:
    """The repository that exists is never written, so all that a plan can do is to say what brings each ref back."""
    root = builder.history.tracker.root
    for path, changes in rescued.ref_changes(rescues).items():
        lost = [each for each in changes if each.kind == "lost"]
        if not lost or path in builder.repositories:
            continue
        project = Project.around(root + path.removesuffix(b".git"))
        if project and (lost := still_lost(project, lost)):
            builder.skipped[path], builder.lost_refs[path] = "lost-refs", tuple(lost)
            if path in kept:
                builder.private.add(path)


def _is_newer_log(root: bytes, path: RepoPath, since: float) -> bool:
    has_content = not databases.is_rebuilt_by_sqlite(path) and os.lstat(root + path).st_size > 0
    return has_content and last_change(root, path) > since


def _may_hold_companions(root: bytes, folder: RepoPath) -> bool:
    """One listing spares asking for three names beside each of a folder's files."""
    try:
        return any(name.lower().endswith(DATABASE_COMPANIONS) for name in os.listdir(root + folder))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _keep_databases_whole(builder: PlanBuilder, began: dict[RepoPath, float]) -> None:
    """A rescued database must not arrive beside a log that was written for another.

    `began` has, for each destroyed path, the time at which the call that destroyed it began.
    """
    root = builder.history.tracker.root
    may_hold_companions = cache(partial(_may_hold_companions, root))
    for files in databases.groups_around(path for path in began if path in builder.private):
        planned = [path for path in files if path in began]
        if planned == [min(files)] and not may_hold_companions(folder_of(planned[0])):
            continue
        others = [path for path in files if path not in began and os.path.lexists(root + path)]
        if len(planned) + len(others) < 2:
            continue
        builder.rescued_databases.append(files)
        since = min(began[path] for path in planned)
        is_incomplete = any(path in builder.skipped or path in builder.conflicts for path in planned)
        if is_incomplete or any(_is_newer_log(root, path, since) for path in others):
            for path in planned:
                if builder.writes.pop(path, None):
                    builder.skipped[path] = "database"
