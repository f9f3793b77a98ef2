"""Copies a checkpoint's files, or rescued ones, into a new folder."""

import io
import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.system import as_prefix
from dsh_tui_checkpoints.base.text import names, quote
from dsh_tui_checkpoints.base.types import ROOT, UNSAVED, Oid, RepoPath, SkipReason, is_within, parents
from dsh_tui_checkpoints.history import rescued
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.report import held
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Affected, Rescue
from dsh_tui_checkpoints.store.snapshot import EMPTY, FOLDER_MODE, Difference, Entry, blob_of, is_left_out
from dsh_tui_checkpoints.workspace.disk import is_version_control
from dsh_tui_checkpoints.workspace.paths import (
    PathLike,
    each_path,
    plain_paths,
    real_folder,
    recorded_path,
    spelled_like,
)
from dsh_tui_checkpoints.workspace.write import Writer

_Skipped = dict[RepoPath, SkipReason]


class Exported(NamedTuple):
    """The files that were written into the folder, and the reason for each that could not be."""

    written: list[str]
    skipped: dict[str, SkipReason]


class _Copier(Writer):
    """In a new folder no file has to be replaced in one step, so each is written in its place, in half the time."""

    def _replace(self, path: RepoPath, new: Entry) -> None:
        if not stat.S_ISREG(new.mode):
            super()._replace(path, new)
            return
        self._confirm_parent(path)
        descriptor = os.open(place := self._root + path, system.WRITE_FLAGS | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with open(descriptor, "wb", buffering=io.DEFAULT_BUFFER_SIZE) as file:
                file.writelines(self._content(new.oid))
            os.chmod(place, stat.S_IMODE(new.mode))
        except BaseException:
            with suppress(OSError):
                system.unlink(place)
            raise


def _make_folder(folder: Path, mode: int) -> None:
    """One that exists must be empty."""
    if any(
        is_version_control(os.fsencode(each.parent) + b"/", os.fsencode(each.name))
        for each in (folder, *folder.parents)
    ):
        message = _("{path} belongs to version control, which checkpoints never touch.")
        raise CheckpointError("bad-path", message.format(path=quote(folder)))
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        is_empty = not os.listdir(folder)
    except OSError as error:
        message = _("Cannot use that folder ({cause}). Choose another.")
        raise CheckpointError("bad-path", message.format(cause=cause(error))) from error
    if not is_empty:
        raise CheckpointError("bad-path", _("{folder} is not empty. Name a new folder.").format(folder=quote(folder)))


def _copy(
    folder: Path, entries: dict[RepoPath, Entry], content: Callable[[Oid], Iterable[bytes]], unsaved: _Skipped
) -> Exported:
    """Fill the folder that was just made. `entries` also has each folder that its files are in."""
    writer = _Copier(as_prefix(folder), "export", dict.fromkeys(entries), content)
    try:
        writer.run([Difference(path, None, entry) for path, entry in sorted(entries.items())])
    except OSError as error:
        message = _("Copying stopped halfway ({cause}). Fix that, then name a new folder.")
        raise CheckpointError("io", message.format(cause=cause(error))) from error
    written = [path for path, entry in sorted(entries.items()) if blob_of(entry) and path not in writer.skipped]
    skipped = {os.fsdecode(path): why for path, why in (unsaved | writer.skipped).items()}
    return Exported(list(map(os.fsdecode, written)), skipped)


def export_state(history: History, row: Checkpoint, to: PathLike, paths: Collection[PathLike] | None) -> Exported:
    """The files of a checkpoint. Those that it should have held, but could not save, are skipped."""
    snapshots, root = history.store.snapshots, history.tracker.root
    chosen = {ROOT} if paths is None else {recorded_path(root, path) for path in each_path(paths)}
    chosen = {history.spelled(path, row.snapshot) for path in chosen}
    for path in chosen:
        held(history, row, path)
    above = {folder for path in chosen for folder in parents(path)}
    found = {
        path: entry
        for path, _nothing, entry in snapshots.compare(EMPTY, row.snapshot)
        if entry and (path in above or is_within(path, chosen))
    }
    unsaved: _Skipped = {
        path: each.reason for path, each in found.items() if is_left_out(each) and each.reason in UNSAVED
    }
    entries = {path: entry for path, entry in found.items() if not is_left_out(entry)}
    _make_folder(folder := real_folder(to), 0o777)
    return _copy(folder, entries, lambda oid: [history.store.objects.read(oid)], unsaved)


_Found = list[tuple[Rescue, Affected]]


def _destroyed_at(history: History, row: Checkpoint) -> _Found:
    catalog = history.store.catalog
    if row.turn_start:
        rescues = catalog.rescues_of(row.turn_start)
    else:
        rescues = [each for each in catalog.rescues(row.number, row.number + 1) if not each.turn_start]
    found = [(net.rescue, net.first) for net in rescued.destroyed_paths(rescues).values()]
    for rescue, repository in rescued.former_repositories(rescues).values():
        found += [(rescue, each) for each in repository.files]
    return found


def _chosen(root: bytes, found: _Found, paths: Collection[PathLike], row: Checkpoint) -> _Found:
    chosen = spelled_like(root, plain_paths(paths), (each.path for _rescue, each in found))
    if unknown := [top for top in sorted(chosen) if not any(is_within(each.path, [top]) for _rescue, each in found)]:
        message = _("{files}: not rescued from {id}. `dsh-checkpoints rescue` shows what is kept.")
        raise CheckpointError("bad-path", message.format(files=names(unknown), id=row.id))
    return [(rescue, each) for rescue, each in found if is_within(each.path, chosen)]


def export_rescued(history: History, row: Checkpoint, to: PathLike, paths: Collection[PathLike] | None) -> Exported:
    """Each file as it was before the turn of `row` first destroyed it, or before the operation at `row` replaced it."""
    found = _destroyed_at(history, row)
    found = found if paths is None else _chosen(history.tracker.root, found, paths, row)
    losses = {each.path: lost for rescue, each in found if (lost := history.rescued.loss(rescue, each))}
    found = [(rescue, each) for rescue, each in found if each.path not in losses]
    content = {each.kept.oid: (rescue, each.kept) for rescue, each in found if each.kept}
    if not content:
        message = _("Nothing rescued from {id} is kept. `dsh-checkpoints rescue` shows what is.")
        raise CheckpointError("unknown-id", message.format(id=row.id))
    entries = {above: Entry(FOLDER_MODE) for _rescue, each in found for above in parents(each.path)}
    entries |= {each.path: each.former for _rescue, each in found}
    if (folder := real_folder(to)).is_relative_to(history.tracker.path):
        message = _(
            "{folder} is inside the workspace, where the next checkpoint would store these files. Choose another."
        )
        raise CheckpointError("bad-path", message.format(folder=quote(folder)))
    _make_folder(folder, 0o700)  # These may be secrets, so it is as private as the store.
    gone: _Skipped = {path: why for path, why in losses.items() if why != "not-guarded"}
    return _copy(folder, entries, lambda oid: history.store.vault.read(*content[oid]), gone)
