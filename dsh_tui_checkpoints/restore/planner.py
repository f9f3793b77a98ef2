"""Plans that go back to a checkpoint, or back or forward along an operation's writes."""

from functools import cache, partial

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.hand_edits import edited_outside
from dsh_tui_checkpoints.restore import rescued
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.records import Operation
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, is_folder, is_left_out
from dsh_tui_checkpoints.workspace.disk import Disk


def plan_restore(builder: PlanBuilder) -> Plan:
    """Make the workspace as it was at `builder.target`."""
    history, target = builder.history, builder.target
    present: dict[RepoPath, Entry | None] = {}
    for write in history.store.snapshots.compare(builder.present.snapshot, target.snapshot):
        if is_left_out(write.old) or is_left_out(write.new):
            builder.skip_left_out(*write)
        else:
            builder.writes[write.path], present[write.path] = write, write.old
    newest = history.store.catalog.newest() or target
    # This reads the history since the target, so it waits until somebody looks at the plan.
    builder.edited_outside = cache(partial(edited_outside, history.timeline, present, target.number, newest.number))
    builder.original = history.store.snapshots.finder(target.snapshot)
    if builder.action != "trial":  # Bisect runs its test beside the ignored files as they are now.
        rescued.bring_back(builder, history.rescued.between(target, None), target.number)
    builder.warn_of(target)
    return builder.build()


def plan_undo(builder: PlanBuilder, operation: Operation) -> Plan:
    if operation.kind == "bisect":
        return plan_restore(builder)
    builder.original = builder.history.store.snapshots.finder(builder.target.snapshot)
    _replay(builder, operation, [Difference(path, new, old) for path, old, new in _all_writes(operation)])
    changed = [path for path, reason in builder.skipped.items() if reason == "changed"]
    if changed and not builder.writes:
        message = _("Nothing was written: {files} changed after the restore. To lose that, restore {id}.")
        raise CheckpointError("stale-plan", message.format(files=names(changed), id=operation.id))
    if operation.kind in ("revert", "reject", "undo"):
        captured = (write for write in builder.writes.values() if write.path not in builder.private)
        builder.moves = builder.history.renames.among(captured, builder.contents.read)
    return builder.build()


def plan_finish(builder: PlanBuilder, operation: Operation) -> Plan:
    builder.finishes = True
    _replay(builder, operation, _all_writes(operation))
    return builder.build()


def _all_writes(operation: Operation) -> list[Difference]:
    return [*operation.writes, *operation.private_writes]


def _replay(builder: PlanBuilder, operation: Operation, writes: list[Difference]) -> None:
    """Plan those of `writes` that still apply. The disk is asked, since an operation can change what is ignored."""
    interrupted, made_ignored = operation.state != "done", set(operation.made_ignored)
    disk = Disk(builder.history.tracker.root)
    builder.private = {write.path for write in operation.private_writes}
    made_ignored |= builder.private
    repositories = dict(operation.repositories)
    for path, expected, wanted in writes:
        if path in repositories:
            rescued.replay_repository(builder, disk, path, repositories[path] if wanted else None)
            continue
        found = disk.read(path)[0]
        if found and wanted is None and not interrupted and path not in made_ignored:
            stored = builder.now(path)
            if stored and is_left_out(stored):
                builder.skipped[path] = stored.reason
                continue
        if found == wanted or (expected == wanted and not interrupted):
            continue
        changes_kind = is_folder(expected) != is_folder(wanted)
        halfway = interrupted and (is_folder(found) or (found is None and changes_kind))
        if found == expected or (is_folder(found) and is_folder(expected)) or halfway:
            builder.writes[path] = Difference(path, found, wanted)
        else:
            builder.skipped[path] = "changed"
    rescued.find_content(builder)
