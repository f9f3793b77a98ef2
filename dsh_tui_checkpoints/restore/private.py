"""What applying a plan does for its rescued files. Neither side of them may reach the checkpoints."""

import os
import stat
import time

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.contents import changed_since_preview
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.packs import FileChangedError
from dsh_tui_checkpoints.store.rescue_records import Affected, Kept, Rescue
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.vault import Deposit, has_room
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.write import Statuses


def whole_folders(plan: Plan) -> dict[RepoPath, list[Difference]]:
    """For each repository that comes back: the writes inside it, by their paths from there."""
    return {
        top: [
            Difference(RepoPath(each.path[len(top) + 1 :]), None, each.former)
            for each in repository.files
            if each.path != top and not each.lost
        ]
        for top, (_rescue, repository) in plan.background.rescued.repositories.items()
    }


def check_readable(store: Store, plan: Plan) -> None:
    """Damage must show before anything is written."""
    rescued, inside = plan.background.rescued, whole_folders(plan)
    for write in plan.writes:
        for each in inside.get(write.path, [write]) if write.path in rescued.paths else ():
            for _chunk in store.vault.read(*rescued.content[oid]) if (oid := blob_of(each.new)) else ():
                pass


def _save(deposit: Deposit, root: bytes, path: RepoPath, present: Entry, size: int) -> Kept:
    if not has_room(deposit.folder, size):
        message = _("Nothing was written: there is no room to save {files} first. Free some space, then try again.")
        raise CheckpointError("io", message.format(files=names([path])))
    try:
        kept = deposit.add(
            size, [os.readlink(root + path)] if stat.S_ISLNK(present.mode) else disk.chunks(root + path, size)
        )
    except (FileChangedError, FileNotFoundError) as error:
        raise changed_since_preview([path]) from error
    if kept.oid != present.oid:
        raise changed_since_preview([path])
    return kept


def save_present(tracker: Tracker, plan: Plan, statuses: Statuses, safety: int) -> list[Rescue]:
    """Put the private files that the plan replaces into the vault. Returns the record of that, if there are any."""
    store = tracker.store
    replaced = [write for write in plan.writes if write.path in plan.background.rescued.paths and blob_of(write.old)]
    if not replaced:
        return []
    number = store.catalog.last_rescue_number() + 1
    deposit, saved = store.vault.deposit(number), []
    try:
        for path, old, new in replaced:
            if old and (status := statuses[path]):
                kept = _save(deposit, tracker.root, path, old, status.st_size)
                saved.append(Affected(path, "overwritten" if new else "deleted", old.mode, kept, left=new))
        deposit.finish()
    except BaseException:
        deposit.abandon()
        raise
    return [Rescue(number, time.time(), safety, paths=tuple(saved))]
