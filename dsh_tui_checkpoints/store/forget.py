"""Removes a history, or one path from all of it; and gives a history to a workspace that has moved."""

import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.store import gc, repository
from dsh_tui_checkpoints.store.audit import QUARANTINE
from dsh_tui_checkpoints.store.files import remove_tree
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import Snapshot
from dsh_tui_checkpoints.store.store import Store


def check_exists(store: Store) -> None:
    if not store.exists():
        message = _("{folder} has no checkpoints. `dsh-checkpoints status` lists the stores.")
        raise CheckpointError("bad-workspace", message.format(folder=quote(store.workspace)))


def forget_all(store: Store) -> None:
    check_exists(store)
    with store_errors(), store.lock_file("gc"), store.exclusive():
        store.close()
        doomed = store.folder.with_suffix(".new")  # never a store by halves; making one clears this name too
        remove_tree(doomed)
        remove_tree(store.folder.rename(doomed))


def forget_path(store: Store, path: bytes, note: bytes) -> int:
    """Record `path` as left out wherever it was held, and from now on. Ids stay; hashes change. Counts the rows."""
    check_exists(store)
    with store_errors(), store.lock_file("gc"):
        with store.locked():
            count = _rewrite(store, path, note)
        gc.repack(store)
        with store.locked():
            remove_tree(store.folder / QUARANTINE)
            store.catalog.compact()
    return count


def _rewrite(store: Store, path: bytes, note: bytes) -> int:
    with (store.folder / repository.FORGOTTEN_FILE).open("ab") as patterns:
        patterns.write(b"/%b\n" % re.sub(rb"[][*?\\ ]", rb"\\\g<0>", path).replace(b"\n", b"?").replace(b"\r", b"?"))

    @cache
    def without(snapshot: Snapshot) -> Snapshot:
        return store.snapshots.leave_out(snapshot, path, note)

    hashes: dict[str, str] = {}
    rows: list[Checkpoint] = []
    for row in store.catalog.rows():
        snapshot, base = without(row.snapshot), without(row.step_base) if row.step_base else None
        if snapshot != row.snapshot and row.hash not in hashes:
            hashes[row.hash] = repository.write_commit(
                store.objects, snapshot, row.number, row.kind, row.label, row.time
            )
        rows.append(replace(row, hash=hashes.get(row.hash, row.hash), snapshot=snapshot, base=base))
    journals = [
        replace(journal, writes=[write for write in journal.writes if not (write.path + b"/").startswith(path + b"/")])
        for journal in store.catalog.journals()
    ]
    store.objects.flush()
    with store.catalog.transaction(durable=True):
        store.catalog.put(*rows, *journals)
        store.catalog.delete(())
    rewritten = set(hashes.values())
    return sum(row.hash in rewritten for row in rows)


def attach(store: Store, former: Path) -> None:
    """Make the history that was recorded at `former` the history of `store`'s workspace."""
    old = Store(store.root, former)
    check_exists(old)
    if store.catalog.newest():
        message = _("{folder} has checkpoints of its own. Run `dsh-checkpoints forget` there first.")
        raise CheckpointError("bad-workspace", message.format(folder=quote(store.workspace)))
    with store_errors(), old.lock_file("gc"), old.exclusive(), store.exclusive():
        repository.workspace_of(old.folder)
        store.close()
        remove_tree(store.folder)
        repository.write_frame(old.folder.rename(store.folder), store.workspace)
