"""Which objects the catalog's records need."""

from collections.abc import Container, Iterable

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import Read
from dsh_tui_checkpoints.store.records import Checkpoint, Operation
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE, FOLDER_IN_GIT, blob_of, parse_tree

_PATH_END = 16  # This is all of a path that libgit2 looks at when it packs.


def commit_of(row: Checkpoint) -> Oid:
    return Oid(bytes.fromhex(row.hash))


def trees_of(row: Checkpoint) -> list[Oid]:
    return [tree for tree in (*row.snapshot, *(row.before or ())) if tree != EMPTY_TREE]


def blobs_of(operation: Operation) -> list[Oid]:
    return [oid for write in operation.writes for side in (write.old, write.new) if (oid := blob_of(side))]


class Reach:
    """Visits each object once, however many checkpoints share it."""

    def __init__(self, read: Read, within: Container[Oid] | None = None) -> None:
        """Given `within`, it enters no other trees."""
        self.read = read
        self.seen = {EMPTY_TREE: b""}
        """Each object, newest first, with the end of a path that it was found at."""
        self._within = within

    def visit(
        self, rows: Iterable[Checkpoint], operations: Iterable[Operation] = (), blobs: Iterable[Oid] = ()
    ) -> list[Oid]:
        """The objects that these records need, and these blobs, unless they were visited earlier."""
        seen, new = self.seen, []
        work = [(oid, False, b"") for operation in operations for oid in blobs_of(operation)]
        work += [(oid, False, b"") for oid in blobs]
        for row in rows:
            work += [(commit_of(row), False, b""), *((tree, True, b"") for tree in trees_of(row))]
        while work:
            oid, is_tree, path = work.pop()
            if oid in seen:
                continue
            seen[oid] = path
            new.append(oid)
            if is_tree and (self._within is None or oid in self._within) and (found := self.read(oid)):
                work += [
                    (child, mode == FOLDER_IN_GIT, (path + b"/" + name)[-_PATH_END:])
                    for mode, name, child in parse_tree(found[1])
                    if child not in seen
                ]
        return new
