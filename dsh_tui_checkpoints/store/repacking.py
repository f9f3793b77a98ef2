"""Turns the packs that checkpoints wrote into compact ones. The slow part runs without the store's lock.

`repack_all` rebuilds everything, and is the only way in which an object leaves the store. `repack_new` costs only what
was recorded since the last run. The caller of either holds the gc lock.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.files import is_there, remove_tree
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import packs, repository, review_retention
from dsh_tui_checkpoints.store.objects import damaged
from dsh_tui_checkpoints.store.packs import BASE_PREFIX, LAYER_PREFIX, GitObject, Pack, PackWriter, copy_objects
from dsh_tui_checkpoints.store.reach import Reach, commit_of
from dsh_tui_checkpoints.store.store import Store

_WORK_FOLDER = "repacking"
_MOST_LAYERS = 6  # Each checkpoint asks every pack whether it has an object.
_JOINED_AT_LEAST = 4


def was_interrupted(store: Store) -> bool:
    return is_there(store.folder / _WORK_FOLDER)


def _named(store: Store, prefix: str) -> list[Pack]:
    return [pack for pack in store.objects.packs if pack.path.name.startswith(prefix)]


def has_one_base(store: Store) -> bool:
    """It has none before its first `gc` or after damage, and two if a `gc` could not remove the old one."""
    return len(_named(store, BASE_PREFIX)) == 1


def _size(store: Store, pack: Pack) -> int:
    return store.objects.inventory[pack.path.name][0]


@contextmanager
def _work_folder(store: Store, needed: int) -> Iterator[Path]:
    work = store.folder / _WORK_FOLDER
    remove_tree(work)
    if shutil.disk_usage(store.folder).free < needed * 1.2:
        message = _("Repacking needs {size} free beside {store}. Free some space, then run gc again.")
        raise CheckpointError("io", message.format(size=size(needed * 1.2), store=store.folder.name))
    work.mkdir()
    try:
        yield work
    finally:
        remove_tree(work)


def _read(store: Store, oid: Oid) -> GitObject | None:
    """An object that a pack has and does not give up stops the run: the old packs would be deleted with it."""
    found = store.objects.fetch(oid)
    if found is None and oid in store.objects:
        raise damaged(oid)
    return found


def _build(store: Store, objects: Iterable[tuple[Oid, bytes]], work: Path) -> Path:
    """A pack of those objects that can be read. Each comes with a name, by which libgit2 pairs a file's versions."""
    import pygit2
    from pygit2.ffi import C, ffi

    git = repository.open_repository(store.folder)
    builder = pygit2.PackBuilder(git)
    try:
        # `PackBuilder.add` takes no name, and `add_recur` walks every file of each state again.
        git_oid = ffi.new("git_oid *")
        for oid, name in objects:
            ffi.buffer(git_oid)[: len(oid)] = oid
            C.git_packbuilder_insert(builder._packbuilder, git_oid, name)  # Lost objects are for doctor to report.
        builder.write(work)
    except (KeyError, pygit2.GitError) as error:
        raise OSError(str(error)) from error
    finally:
        # These have the old packs open, which Windows would not let go. Importing pygit2 keeps this frame alive.
        del builder
        git.free()
    return next(work.glob("*.pack"))


def _install(store: Store, built: Path, prefix: str, needed: Iterable[Oid]) -> set[Path]:
    """Put a built pack in place, with a second for those of `needed` that it lacks. Gives the paths of both."""
    folder, packed = store.objects.pack_folder, Pack(built)
    rest = copy_objects(folder, partial(_read, store), (oid for oid in needed if oid not in packed))
    destination = folder / f"{prefix}{packed.checksum.hex()}.pack"
    packs.install(built, built.with_suffix(".idx"), destination, durable=True)
    return {destination, rest or destination}


def _remove(store: Store, doomed: Iterable[Pack], keep: set[Path]) -> None:
    for pack in doomed:
        if pack.path not in keep:
            packs.remove(pack.path)
    store.objects.adopt(store.objects.look())


def repack_all(store: Store) -> list[Path]:
    """Replace all packs by one that holds what the catalog needs. Gives those that the system would not let go."""
    objects = store.objects
    with store.locked():
        objects.write()
        rows, operations, needed = store.catalog.rows(), store.catalog.operations(), objects.size
    with _work_folder(store, needed) as work:
        reach = Reach(partial(_read, store))
        reach.visit(rows, operations)
        with store.locked():
            reach.visit(store.catalog.rows(rows[-1].number if rows else 0), store.catalog.operations())
            review_retention.drop_outdated(store.catalog, reach.seen)
            reach.visit([], blobs=review_retention.all_blobs(store.catalog))
        built = _build(store, reach.seen.items(), work)
        with store.locked():
            objects.write()
            rows = store.catalog.rows()
            reach.visit(rows, store.catalog.operations(), review_retention.all_blobs(store.catalog))
            keep = _install(store, built, BASE_PREFIX, reach.seen)
            repository.reset_refs(store.folder, [row for row in rows if reach.read(commit_of(row))])
            store.new_epoch()
            for loose in objects.folder.glob("??"):
                remove_tree(loose)
            _remove(store, objects.packs, keep)
            return [pack.path for pack in objects.packs if pack.path not in keep]


def _ids(pack: Pack) -> Iterator[Oid]:
    return (oid for oid, _crc, _offset in pack.entries())


def repack_new(store: Store, since: int) -> None:
    """Replace the packs that no run has compacted by one layer. The rows from `since` on give its objects their names.

    Every object stays, needed or not, so no process has to check again what it knows of the store.
    """
    with store.locked():
        store.objects.write()
        rows, loose = store.catalog.rows(since), [pack for pack in store.objects.packs if not pack.is_compact]
        needed = sum(_size(store, pack) for pack in loose)
    if not loose:
        return
    new = dict.fromkeys((oid for pack in loose for oid in _ids(pack)), b"")
    with _work_folder(store, needed) as work:
        reach = Reach(partial(_read, store), within=new)
        reach.visit(rows)
        named = {oid: name for oid, name in reach.seen.items() if oid in new}
        built = _build(store, (named | new | named).items(), work)
        with store.locked():
            store.objects.write()
            # A checkpoint may have joined some of those packs with newer ones meanwhile.
            replaced = [
                pack for pack in store.objects.packs if not (pack.is_compact or new.keys().isdisjoint(_ids(pack)))
            ]
            needed_ids = dict.fromkeys(oid for pack in replaced for oid in _ids(pack))
            _remove(store, replaced, _install(store, built, LAYER_PREFIX, needed_ids))
    _join_layers(store)


def _join_layers(store: Store) -> None:
    """Keep the layers few. They are only copied end to end, and each a logarithmic number of times."""
    with store.locked():
        sizes = {pack: _size(store, pack) for pack in _named(store, LAYER_PREFIX)}
    if len(sizes) <= _MOST_LAYERS:
        return
    with _work_folder(store, sum(sizes.values())) as work:
        writer = PackWriter(work)
        try:
            joined = writer.add_smallest(sizes, _JOINED_AT_LEAST)
            built = writer.finish()
        finally:
            writer.abandon()
        with store.locked():
            _remove(store, joined, _install(store, built, LAYER_PREFIX, ()))
