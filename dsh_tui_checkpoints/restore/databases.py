"""An SQLite database is up to four files that only make sense together."""

from collections.abc import Callable, Iterable

from dsh_tui_checkpoints.base.types import DATABASE_COMPANIONS, RepoPath, folder_of
from dsh_tui_checkpoints.store.snapshot import Snapshot, Snapshots

_HEADER = b"SQLite format 3\0"


def is_database(data: bytes) -> bool:
    return data.startswith(_HEADER) or not data  # A new one is empty until its first transaction ends.


def is_rebuilt_by_sqlite(path: RepoPath) -> bool:
    """The `-shm` file is only an index of the `-wal` file."""
    return path.endswith(b"-shm")


def groups_around(paths: Iterable[RepoPath]) -> list[frozenset[RepoPath]]:
    """The files that each of these would go with, if it were part of a database. The main file sorts first."""
    mains = {path.rpartition(b"-")[0] if path.endswith(DATABASE_COMPANIONS) else path for path in paths}
    return [frozenset(RepoPath(main + ending) for ending in (b"", *DATABASE_COMPANIONS)) for main in mains]


def databases_among(
    paths: Iterable[RepoPath], snapshots: Snapshots, now: Snapshot, holds_database: Callable[[RepoPath], bool]
) -> list[frozenset[RepoPath]]:
    """The possible files of each database that has a part in `paths`, and a companion file there or on disk."""
    planned = set(paths)
    companions = {path for path in planned if path.endswith(DATABASE_COMPANIONS)}
    for folder in set(map(folder_of, planned)):
        names = (name for name in snapshots.names_in(now, folder) if name.endswith(DATABASE_COMPANIONS))
        companions.update(RepoPath((folder and folder + b"/") + name) for name in names)
    return [
        files for files in groups_around(companions) if not files.isdisjoint(planned) and holds_database(min(files))
    ]
