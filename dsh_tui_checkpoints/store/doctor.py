"""Checks a store from end to end, and repairs what can be repaired."""

from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import repository, upgrade
from dsh_tui_checkpoints.store.catalog import CATALOG_FILE
from dsh_tui_checkpoints.store.packs import Read
from dsh_tui_checkpoints.store.reach import commit_of, trees_of
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import FOLDER_IN_GIT, parse_tree
from dsh_tui_checkpoints.store.store import Store


class Diagnosis(NamedTuple):
    """How many rows were checked, and those that cannot be restored whole."""

    checkpoints: int
    damaged: list[Checkpoint]
    rebuilt_catalog: bool


def examine(store: Store) -> Diagnosis:
    if not store.exists():
        return Diagnosis(0, [], rebuilt_catalog=False)
    with store.exclusive():
        found = upgrade.format_by_files(store.folder)
        try:
            found = max(found, repository.describe(store.folder).format)
        except CheckpointError as error:
            if error.code != "damaged":
                raise
        repository.write_frame(store.folder, repository.Description(found, store.workspace))
        rebuilt = not _has_sound_catalog(store)
        if rebuilt:
            store.rebuild_catalog()
    store.audit_all()
    rows = store.catalog.rows()
    read = store.objects.fetch
    whole: dict[Oid, bool] = {}
    damaged = [
        row
        for row in rows
        if not (read(commit_of(row)) and all(_is_whole(tree, read, whole) for tree in trees_of(row)))
    ]
    with store.locked():
        repository.reset_refs(store.folder, [row for row in store.catalog.rows() if read(commit_of(row))])
    return Diagnosis(len(rows), damaged, rebuilt_catalog=rebuilt and found == repository.FORMAT)


def _has_sound_catalog(store: Store) -> bool:
    file = store.folder / CATALOG_FILE
    if not file.exists() or not file.stat().st_size:
        return False
    try:
        store.catalog.check()
    except CheckpointError:
        return False
    return True


def _is_whole(top: Oid, read: Read, whole: dict[Oid, bool]) -> bool:
    """Whether a tree and all below it can be read. `whole` keeps the answer for each object."""
    work = [top]
    while work:
        tree = work[-1]
        found = None if tree in whole else read(tree)
        children = parse_tree(found[1]) if found else []
        if waiting := [oid for mode, _name, oid in children if mode == FOLDER_IN_GIT and oid not in whole]:
            work += waiting
            continue
        whole.update((oid, read(oid) is not None) for _mode, _name, oid in children if oid not in whole)
        whole.setdefault(work.pop(), found is not None and all(whole[oid] for _mode, _name, oid in children))
    return whole[top]
