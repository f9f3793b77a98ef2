"""Plans that go back to a checkpoint, or back or forward along a restore's journal."""

from functools import cache

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.history.turns import edited_outside
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, Snapshot, is_folder, is_left_out
from dsh_tui_checkpoints.workspace.disk import Disk

_UNREMARKABLE = ("ignored", "off-limits", "forgotten", "special")


def why_skipped(now: Entry | None, wanted: Entry | None) -> str:
    """Why a path that one side left out is worth naming; empty for new build output and the like."""
    if wanted and is_left_out(wanted):
        return wanted.reason
    return now.reason if now and (wanted or now.reason not in _UNREMARKABLE) else ""


def warn_of(plan: Plan, *rows: Checkpoint | None) -> None:
    """Say what is doubtful about the checkpoints that a plan is built on."""
    for row in filter(None, rows):
        if row.late and row.kind != "post-turn":
            plan.warnings.append(_("{id} was taken late: it may hold some of the turn's edits.").format(id=row.id))
        elif row.late or row.recovered:
            warning = _("{id} was taken some time after its turn: it may hold later edits.")
            plan.warnings.append(warning.format(id=row.id))
    then, now = plan.target.head, plan.tracker.head()
    if then and now and then != now:
        warning = _("The project's git HEAD has moved from {then} to {now}. Only files change; HEAD and index stay.")
        plan.warnings.append(warning.format(then=inert(then), now=inert(now)))


def plan_restore(plan: Plan, now: Snapshot) -> Plan:
    store = plan.tracker.store
    writes = {}
    for write in store.snapshots.compare(now, plan.target.snapshot):
        if not (is_left_out(write.old) or is_left_out(write.new)):
            writes[write.path] = write
        elif reason := why_skipped(write.old, write.new):
            plan.skipped[write.path] = reason
    plan.outside = cache(lambda: edited_outside(store, plan.target.number, now))
    warn_of(plan, plan.target)
    return plan.settled(writes)


def plan_replay(plan: Plan, now: Snapshot) -> Plan:
    """Undo the restore `plan.target`, or finish it. The disk is asked, since a restore can change what is ignored."""
    store = plan.tracker.store
    journal = store.catalog.journal(plan.target.number)
    interrupted = plan.target.state != "done"
    unseen = set(journal.unseen)
    disk = Disk(plan.tracker.root)
    writes = {}
    for path, before, after in journal.writes:
        wanted, expected = (after, before) if plan.finishes else (before, after)
        found = disk.read(path)[0]
        if found and (wanted is None or expected is None):
            stored = store.snapshots.entry(now, path)
            if stored is None and not disk.is_spelled_so(path):
                found = None
            elif stored and is_left_out(stored) and wanted is None and not interrupted and path not in unseen:
                plan.skipped[path] = stored.reason
                continue
        halfway = interrupted and (is_folder(found) or (found is None and is_folder(before) != is_folder(after)))
        if found == wanted or (before == after and not interrupted):
            continue
        if found == expected or (is_folder(found) and is_folder(expected)) or halfway:
            writes[path] = Difference(path, found, wanted)
        else:
            plan.skipped[path] = "changed"
    return plan.settled(writes)
