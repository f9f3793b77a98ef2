"""Copies rescued files into a folder outside the workspace."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names, quote
from dsh_tui_checkpoints.base.types import Oid, RepoPath, SkipReason, is_within, parents
from dsh_tui_checkpoints.history import rescued
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Kept, Rescue
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Difference, Entry, blob_of
from dsh_tui_checkpoints.workspace.paths import PathLike, plain_paths, real_folder
from dsh_tui_checkpoints.workspace.write import Writer


class Exported(NamedTuple):
    """The files that were written into the folder, and the reason for each that could not be."""

    written: list[str]
    skipped: dict[str, SkipReason]


def new_folder(workspace: Path, to: PathLike) -> Path:
    """Make the folder, as private as the store. One that exists must be empty."""
    folder = real_folder(to)
    if folder.is_relative_to(workspace):
        message = _(
            "{folder} is inside the workspace, where the next checkpoint would store these files. Choose another."
        )
        raise CheckpointError("bad-path", message.format(folder=quote(folder)))
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        is_empty = not os.listdir(folder)
    except OSError as error:
        raise CheckpointError(
            "bad-path", _("Cannot use that folder ({cause}). Choose another.").format(cause=cause(error))
        ) from error
    if not is_empty:
        raise CheckpointError("bad-path", _("{folder} is not empty. Name a new folder.").format(folder=quote(folder)))
    return folder


def export_rescued(history: History, row: Checkpoint, to: PathLike, paths: Collection[PathLike] | None) -> Exported:
    """Each file as it was before the turn of `row` first destroyed it, or before the operation at `row` replaced it."""
    store = history.store
    if row.turn_start:
        rescues = store.catalog.rescues_of(row.turn_start)
    else:
        rescues = [each for each in store.catalog.rescues(row.number, row.number + 1) if not each.turn_start]
    found = [(net.rescue, net.first) for net in rescued.destroyed_paths(rescues).values()]
    found += [
        (rescue, each)
        for rescue, repository in rescued.former_repositories(rescues).values()
        for each in repository.files
    ]
    if paths is not None:
        chosen = plain_paths(paths)
        if unknown := [
            top for top in sorted(chosen) if not any(is_within(each.path, [top]) for _rescue, each in found)
        ]:
            message = _("{files}: not rescued from {id}. `dsh-checkpoints rescue` shows what is kept.")
            raise CheckpointError("bad-path", message.format(files=names(unknown), id=row.id))
        found = [(rescue, each) for rescue, each in found if is_within(each.path, chosen)]
    entries: dict[RepoPath, Entry] = {}
    content: dict[Oid, tuple[Rescue, Kept]] = {}
    skipped: dict[RepoPath, SkipReason] = {}
    for rescue, each in found:
        if lost := history.rescued.loss(rescue, each):
            skipped[each.path] = lost
            continue
        entries[each.path] = each.former
        if each.kept:
            content[each.kept.oid] = rescue, each.kept
    if not content:
        message = _("Nothing rescued from {id} is kept. `dsh-checkpoints rescue` shows what is.")
        raise CheckpointError("unknown-id", message.format(id=row.id))
    entries = {folder: Entry(FOLDER_MODE) for path in entries for folder in parents(path)} | entries
    root = os.fsencode(new_folder(history.tracker.path, to).as_posix()) + b"/"
    writer = Writer(root, row.id, dict.fromkeys(entries), lambda oid: store.vault.read(*content[oid]))
    try:
        writer.run([Difference(path, None, entry) for path, entry in sorted(entries.items())])
    except OSError as error:
        raise CheckpointError(
            "io", _("Copying stopped halfway ({cause}). Fix that, then name a new folder.").format(cause=cause(error))
        ) from error
    written = [path for path, entry in sorted(entries.items()) if blob_of(entry) and path not in writer.skipped]
    return Exported(
        list(map(os.fsdecode, written)), {os.fsdecode(path): why for path, why in (skipped | writer.skipped).items()}
    )
