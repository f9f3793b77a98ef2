"""The reasons for refusing a plan that do not depend on its files' contents."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, listed, names, quote, shortened
from dsh_tui_checkpoints.history.timeline import folders_of
from dsh_tui_checkpoints.recording.activity import running_turns
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.snapshot import is_folder
from dsh_tui_checkpoints.store.store import Store


def check_open(store: Store, plan: Plan) -> None:
    if time.time() > plan.expires:
        raise CheckpointError("expired-plan", _("This plan has expired. Preview again."))
    if not store.catalog.is_plan_open(plan.background.token):
        raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))


def check_no_conflicts(plan: Plan) -> None:
    if not plan.conflicts:
        return
    turns = listed(map(str, sorted({turn for conflict in plan.conflicts.values() for turn in conflict.turns})))
    later = _("later turns ({turns})").format(turns=turns) if turns else _("later edits")
    message = _(
        "Nothing was written: {later} conflict in {files}. Leave those files out. "
        "Conflict markers fit only edited text, not a file that is binary or too large, or was added or deleted."
    )
    raise CheckpointError("conflict", message.format(later=later, files=names(sorted(plan.conflicts))))


def _refusal(store: Store, own_session: str | None) -> CheckpointError | None:
    for turn in running_turns(store):
        if turn.session != own_session:
            first = store.catalog.row(turn.turn_start)
            message = _(
                "Turn {turn} of session {session} is running in {folder} (“{prompt}”). Wait for it, or stop it."
            )
            number, prompt = (first.turn, shortened(first.label, 60)) if first else ("?", "")
            fields = {
                "turn": number,
                "session": inert(turn.session),
                "folder": quote(store.workspace.name),
                "prompt": prompt,
            }
            return CheckpointError("turn-running", message.format(**fields))
    return None


def check_idle(store: Store, own_session: str | None = None) -> None:
    """Refuse while a turn is running in the workspace, other than that of `own_session`."""
    if refusal := _refusal(store, own_session):
        raise refusal


def _overlapping_workspaces(store: Store, plan: Plan) -> Iterator[Path]:
    """The folders above the workspace, and those inside it that the plan writes to."""
    yield from store.workspace.parents if plan.writes else ()
    folders = folders_of([write.path for write in plan.writes])
    folders.update(write.path for write in plan.writes if is_folder(write.old))
    yield from (store.workspace / os.fsdecode(folder) for folder in folders)


def check_neighbours_idle(store: Store, plan: Plan) -> None:
    """A folder above or inside the workspace can have its own store, and a turn running on the same files."""
    others = {folder.name for folder in repository.all_folders(store.root)} - {store.folder.name}
    for workspace in _overlapping_workspaces(store, plan) if others else ():
        refusal = None
        if repository.location(store.root, workspace).name in others:
            # A neighbour's store that does not open must not stand in the way of a restore here.
            with suppress(CheckpointError), closing(Store(store.root, workspace)) as other:
                refusal = _refusal(other, None)
        if refusal:
            raise refusal
