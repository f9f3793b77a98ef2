"""Which objects the catalog's records need."""

from collections.abc import Iterable, Iterator

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import Read
from dsh_tui_checkpoints.store.records import Checkpoint, Operation
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE, FOLDER_IN_GIT, blob_of, parse_tree


def commit_of(row: Checkpoint) -> Oid:
    return Oid(bytes.fromhex(row.hash))


def trees_of(row: Checkpoint) -> list[Oid]:
    return [tree for tree in (*row.snapshot, *(row.before or ())) if tree != EMPTY_TREE]


def blobs_of(operation: Operation) -> list[Oid]:
    return [oid for write in operation.writes for side in (write.old, write.new) if (oid := blob_of(side))]


class Reach:
    """Visits each object once, however many checkpoints share it."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self.seen = {EMPTY_TREE}

    def new_in(
        self, rows: Iterable[Checkpoint], operations: Iterable[Operation] = (), blobs: Iterable[Oid] = ()
    ) -> Iterator[Oid]:
        """The objects that these records need, and these blobs, unless they were counted earlier."""
        work = [(oid, False) for operation in operations for oid in blobs_of(operation)]
        work += [(oid, False) for oid in blobs]
        for row in rows:
            work += [(commit_of(row), False), *((tree, True) for tree in trees_of(row))]
        while work:
            oid, is_tree = work.pop()
            if oid in self.seen:
                continue
            self.seen.add(oid)
            yield oid
            if is_tree and (found := self.read(oid)):
                children = parse_tree(found[1])
                work += [(child, mode == FOLDER_IN_GIT) for mode, _name, child in children if child not in self.seen]
