"""Checks a store from end to end, and repairs what can be repaired."""

from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.store import repository
from dsh_tui_checkpoints.store.catalog import CATALOG_FILE
from dsh_tui_checkpoints.store.packs import Read
from dsh_tui_checkpoints.store.reach import trees_of
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import parse_tree
from dsh_tui_checkpoints.store.store import Store


class Diagnosis(NamedTuple):
    checkpoints: int
    damaged: list[Checkpoint]
    rebuilt_catalog: bool


def examine(store: Store) -> Diagnosis:
    if not store.exists():
        return Diagnosis(0, [], rebuilt_catalog=False)
    with store.exclusive():
        try:
            repository.workspace_of(store.folder)
        except CheckpointError as error:
            if error.code != "damaged":
                raise
        repository.write_frame(store.folder, store.workspace)
        rebuilt = not _has_sound_catalog(store)
        if rebuilt:
            store.rebuild_catalog()
    store.audit_all()
    rows = store.catalog.rows()
    read = store.objects.fetch
    whole: dict[bytes, bool] = {}
    damaged = [
        row
        for row in rows
        if not (read(bytes.fromhex(row.hash)) and all(_is_whole(tree, read, whole) for tree in trees_of(row)))
    ]
    with store.locked():
        repository.reset_refs(store.folder, [row for row in store.catalog.rows() if read(bytes.fromhex(row.hash))])
    return Diagnosis(len(rows), damaged, rebuilt)


def _has_sound_catalog(store: Store) -> bool:
    file = store.folder / CATALOG_FILE
    try:
        return file.exists() and file.stat().st_size > 0 and store.catalog.is_sound()
    except CheckpointError:
        return False


def _is_whole(top: bytes, read: Read, whole: dict[bytes, bool]) -> bool:
    """Whether a tree and all below it can be read. `whole` keeps the answer for each object."""
    work = [top]
    while work:
        tree = work[-1]
        found = None if tree in whole else read(tree)
        children = parse_tree(found[1]) if found else []
        if waiting := [oid for mode, _name, oid in children if mode == b"40000" and oid not in whole]:
            work += waiting
            continue
        whole.update((oid, read(oid) is not None) for _mode, _name, oid in children if oid not in whole)
        whole.setdefault(work.pop(), found is not None and all(whole[oid] for _mode, _name, oid in children))
    return whole[top]
