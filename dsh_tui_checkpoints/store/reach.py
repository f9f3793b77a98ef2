"""Which objects the catalog's records need."""

from collections.abc import Iterable, Iterator

from dsh_tui_checkpoints.store.packs import Read
from dsh_tui_checkpoints.store.records import Checkpoint, Journal
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE, blob_of, parse_tree


def trees_of(row: Checkpoint) -> list[bytes]:
    """A step needs the state before it as well, whatever becomes of the row that held that."""
    return [tree for tree in (*row.snapshot, *(row.step_base or ())) if tree != EMPTY_TREE]


def blobs_of(journal: Journal) -> list[bytes]:
    return [oid for write in journal.writes for side in (write.old, write.new) if (oid := blob_of(side))]


class Reach:
    """Visits each object once, however many checkpoints share it."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self.seen = {EMPTY_TREE}

    def new_in(self, rows: Iterable[Checkpoint], journals: Iterable[Journal] = ()) -> Iterator[bytes]:
        """The objects that these records need and no earlier ones did."""
        work = [(oid, False) for journal in journals for oid in blobs_of(journal)]
        for row in rows:
            work += [(bytes.fromhex(row.hash), False), *((tree, True) for tree in trees_of(row))]
        while work:
            oid, is_tree = work.pop()
            if oid in self.seen:
                continue
            self.seen.add(oid)
            yield oid
            if is_tree and (found := self.read(oid)):
                work += [
                    (child, mode == b"40000") for mode, _name, child in parse_tree(found[1]) if child not in self.seen
                ]
