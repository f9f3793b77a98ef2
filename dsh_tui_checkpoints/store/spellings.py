"""How the records spell a path, on a disk that takes several spellings for one."""

from collections.abc import Iterable, Iterator

from dsh_tui_checkpoints.base.spelling import Aliases, loosely
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store import review_retention
from dsh_tui_checkpoints.store.snapshot import Snapshot, is_left_out
from dsh_tui_checkpoints.store.store import Store


def in_snapshots(store: Store, aliases: Aliases, path: RepoPath, snapshots: Iterable[Snapshot]) -> set[RepoPath]:
    """Each spelling of `path` that one of the snapshots holds or leaves out."""
    found: set[RepoPath] = set()
    places = {(b"", snapshot) for snapshot in snapshots}
    names = path.split(b"/")
    for depth, name in enumerate(names, 1):
        wanted, deeper = loosely(name), set()
        for prefix, snapshot in places:
            listing = store.snapshots.listing(snapshot)
            for each in (each for each in (*listing.tree, *listing.notes) if loosely(each) == wanted):
                if depth == len(names) or is_left_out(listing.entry(each)):
                    found.add(RepoPath(b"/".join([prefix + each, *names[depth:]])))
                else:
                    deeper.add((prefix + each + b"/", listing.inside(each)))
        places = deeper
    return {each for each in found if aliases.are_one(path, each)}


def _states(store: Store) -> set[Snapshot]:
    return {state for row in store.catalog.rows() for state in (row.snapshot, row.before) if state}


def _outside_rows(store: Store) -> Iterator[RepoPath]:
    """The paths that operations, rescues and reviews name."""
    for operation in store.catalog.operations():
        yield from (write.path for write in (*operation.writes, *operation.private_writes))
    for rescue in store.catalog.rescues():
        yield from (each.path for each in rescue.all_paths())
        yield from (each.path for each in rescue.repositories)
        yield from (each.repository for each in rescue.refs)
    yield from review_retention.named_paths(store.catalog)


def in_records(store: Store, aliases: Aliases, path: RepoPath) -> set[RepoPath]:
    """Each spelling of `path` under which a row holds something, or another record names something."""
    states = _states(store)

    def is_held(spelling: RepoPath) -> bool:
        return any(entry and not is_left_out(entry) for entry in map(store.snapshots.follower(spelling), states))

    in_rows = in_snapshots(store, aliases, path, states) if aliases.may_exist_for(path) else {path}
    return {*filter(is_held, in_rows), *aliases.among([path], _outside_rows(store))[path]}
