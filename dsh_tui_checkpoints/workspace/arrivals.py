"""Finds what the workspace holds beyond its newest row. Only that may be left out for the workspace's limits."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.snapshot import EMPTY, FOLDER_IN_GIT, NO_OID, Listing, Snapshot, Snapshots
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import File, Folder, Prefix, lineage


def _unless_damaged[T](read: Callable[[], T], instead: T) -> T:
    """Damage to the newest row must not stop the next checkpoint, which is what repairs it."""
    try:
        return read()
    except CheckpointError as error:
        if error.code != "damaged":
            raise
        return instead


class NewestRow:
    """The last recorded state, read only when a scan asks about it."""

    def __init__(self, snapshots: Snapshots, last_recorded: Callable[[], Snapshot | None]) -> None:
        self._snapshots = snapshots
        self._last_recorded = last_recorded
        self._snapshot: Snapshot | None = None
        self._is_current = False
        self._sizes: dict[Oid, int] = {}

    def refresh(self) -> None:
        """Call this at the start of a scan, since any process may have added a row."""
        self._is_current = False

    @property
    def snapshot(self) -> Snapshot | None:
        """None if the workspace has no checkpoint."""
        if not self._is_current:
            found = self._last_recorded()
            if found != self._snapshot:
                self._snapshot, self._sizes = found, {}
            self._is_current = True
        return self._snapshot

    def listing(self, snapshot: Snapshot) -> Listing:
        return _unless_damaged(lambda: self._snapshots.listing(snapshot), Listing({}, {}, {}))

    def size(self, blob: Oid) -> int:
        if blob not in self._sizes:
            self._sizes[blob] = _unless_damaged(lambda: len(self._snapshots.objects.read(blob)), 0)
        return self._sizes[blob]

    def lacks(self, folder: Prefix) -> bool:
        """Whether there is a row, and it holds nothing in this folder."""
        found = self.snapshot
        if found is None:
            return False
        for name in folder.split(b"/")[:-1]:
            found = self.listing(found).inside(name)
        return found == EMPTY


@dataclass(eq=False, slots=True)
class Arrival:
    """A new folder, a new file or a file that grew. `files` and `size` are what capturing it adds to the totals."""

    parent: Folder
    name: bytes
    was_left_out: bool
    """Whether the newest row left it out for the limits."""
    folder: Folder | None = None
    """The folder itself, if it is one. Its `files` and `size` are measured only when they matter."""
    files: int = 0
    size: int = 0
    former_size: int | None = None
    """The part of a file that the newest row accounts for, if that holds it."""


class Survey:
    """Compares the stat cache with the newest row."""

    def __init__(
        self,
        folders: Mapping[Prefix, Folder],
        newest: NewestRow,
        unsettled: Iterable[Prefix],
        cached: tuple[int, int],
        small_growth: int,
    ) -> None:
        """`cached` is the number and size of all `files` in `folders`. A file may gain `small_growth` bytes unnoted.

        `unsettled` are the folders that may differ from their `snapshot`, or that leave something out for the limits.
        """
        self.arrivals: list[Arrival] = []
        self.files, self.size = cached
        """The totals without any arrival."""
        self.still_out: list[tuple[Folder, set[bytes]]] = []
        """The files that both the cache and the row leave out for the limits. They may be too many to make arrivals."""
        self.departed: list[tuple[bytes, Oid]] = []
        """The name and content of each file of the row that is no longer at its path."""
        self._folders = folders
        self._newest = newest
        self._small_growth = small_growth
        to_enter = {above for path in unsettled for above in lineage(path)}
        work = [(folders[b""], newest.snapshot or EMPTY)]
        while work:
            folder, recorded = work.pop()
            if folder.path in to_enter or folder.snapshot != recorded:
                listing = newest.listing(recorded)
                self._compare_files(folder, listing)
                work += self._compare_folders(folder, listing)

    @cached_property
    def departed_names(self) -> Counter[bytes]:
        return Counter(name for name, _blob in self.departed)

    def _compare_files(self, folder: Folder, listing: Listing) -> None:
        for name, file in folder.files.items():
            self._compare_file(folder, name, file, listing)
        still_out = {name for name in folder.over_limit if _leaves_out(listing, name)}
        self.still_out.append((folder, still_out))
        for name in folder.over_limit.keys() - still_out:
            file = folder.over_limit[name]
            self.files += 1
            self.size += file.size
            self._compare_file(folder, name, file, listing)
        for name, (mode, blob) in listing.tree.items():
            if mode != FOLDER_IN_GIT and name not in folder.files and name not in folder.over_limit:
                self.departed.append((name, blob))

    def _compare_file(self, folder: Folder, name: bytes, file: File, listing: Listing) -> None:
        mode, blob = listing.tree.get(name, (FOLDER_IN_GIT, NO_OID))
        if mode == FOLDER_IN_GIT:
            arrival = Arrival(folder, name, _leaves_out(listing, name), files=1, size=file.size)
        else:
            may_have_grown = file.oid != blob and file.size > self._small_growth
            growth = file.size - self._newest.size(blob) if may_have_grown else 0
            if growth <= self._small_growth:
                if name in folder.files:
                    return
                growth = 0  # Only the cache leaves it out, so it must be let in again.
            arrival = Arrival(folder, name, False, size=growth, former_size=file.size - growth)
        self.arrivals.append(arrival)
        self.files -= arrival.files
        self.size -= arrival.size

    def _compare_folders(self, folder: Folder, listing: Listing) -> list[tuple[Folder, Snapshot]]:
        """Note the subfolders that are new or gone, and return the others with their recorded states."""
        common = {}
        for name in folder.folders:
            child = self._folders[folder.path + name + b"/"]
            if child.left_out_as and not child.is_over_limit:
                continue
            if (recorded := listing.inside(name)) != EMPTY:
                common[name] = child, recorded
            else:
                self.arrivals.append(Arrival(folder, name, _leaves_out(listing, name), child))
                self._discount(child)
        gone = [
            listing.inside(name)
            for name, (mode, _oid) in listing.tree.items()
            if mode == FOLDER_IN_GIT and name not in common
        ]
        while gone:
            inside = self._newest.listing(gone.pop())
            for name, (mode, oid) in inside.tree.items():
                if mode == FOLDER_IN_GIT:
                    gone.append(inside.inside(name))
                else:
                    self.departed.append((name, oid))
        return list(common.values())

    def _discount(self, top: Folder) -> None:
        """Take what the cache has of a new folder out of the totals."""
        work = [top]
        while work:
            folder = work.pop()
            self.files -= len(folder.files)
            self.size -= sum(file.size for file in folder.files.values())
            work += [self._folders[folder.path + name + b"/"] for name in folder.folders]


def _leaves_out(listing: Listing, name: bytes) -> bool:
    return listing.notes.get(name, b"").startswith(disk.OVER_LIMIT)
