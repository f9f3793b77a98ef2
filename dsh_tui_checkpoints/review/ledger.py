"""The files' reviews, with the changes to them that are not stored yet."""

from collections import defaultdict
from collections.abc import Collection

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.store.packs import BLOB
from dsh_tui_checkpoints.store.review_records import FileReview, Keep, ReviewUpdate, Scope, blobs_of
from dsh_tui_checkpoints.store.snapshot import Entry
from dsh_tui_checkpoints.store.store import Store


class Ledger:
    """Reads through to the catalog, and holds what is put until `save`. Its user holds the store's lock."""

    def __init__(self, store: Store, contents: Contents) -> None:
        self._store = store
        self._stored = store.catalog.reviews
        self._contents = contents
        self.progress = self._saved_progress = self._stored.progress()
        self._latest: dict[RepoPath, dict[Scope, FileReview]] = defaultdict(dict)
        self._unsaved: dict[tuple[Scope, RepoPath, Entry | None], FileReview] = {}
        """Oldest first."""

    def at(self, path: RepoPath, scopes: Collection[Scope] = ()) -> dict[Scope, FileReview]:
        """The review in force in each of `scopes` that has one. With none given, in every scope."""
        found = {file.scope: file for file in self._stored.latest(path, scopes)} | self._latest.get(path, {})
        return {scope: file for scope, file in found.items() if not scopes or scope in scopes}

    def get(self, scope: Scope, path: RepoPath) -> FileReview:
        return self.at(path, [scope]).get(scope) or FileReview(scope, path, None, None)

    def whereabouts(self, scope: Scope, path: RepoPath) -> FileReview:
        """The review of the file that was at `path`, wherever it has been moved since."""
        file, passed = self.get(scope, path), {path}
        while file.moved_to and file.moved_to not in passed:
            passed.add(file.moved_to)
            file = self.get(scope, file.moved_to)
        return file

    def remembered(self, scope: Scope, path: RepoPath, present: Entry | None) -> FileReview | None:
        return self._unsaved.get((scope, path, present)) or self._stored.remembered(scope, path, present)

    def open_files(self, scope: Scope | None = None) -> list[FileReview]:
        stored = (file for file in self._stored.open_files(scope) if file.scope not in self._latest.get(file.path, ()))
        unsaved = (file for files in self._latest.values() for file in files.values())
        return [*stored, *(file for file in unsaved if file.is_open and scope in (None, file.scope))]

    def put(self, file: FileReview) -> None:
        key = file.scope, file.path, file.present
        self._unsaved.pop(key, None)
        self._unsaved[key] = self._latest[file.path][file.scope] = file

    def remember(self, file: FileReview) -> None:
        """Replace the review of an earlier content. The one in force stays so."""
        in_force = self.get(file.scope, file.path)
        self.put(file)
        self.put(in_force)

    def save(self, *keeps: Keep) -> None:
        """The reviewed texts are written first, so that no record names content that a kill would lose."""
        files, objects = tuple(self._unsaved.values()), self._store.objects
        if not (files or keeps) and self.progress == self._saved_progress:
            return
        made = {oid: self._contents.made(oid) for oid in blobs_of(files, keeps)}
        if texts := [data for oid, data in made.items() if data is not None and oid not in objects]:
            for data in texts:
                objects.put(BLOB, data)
            objects.write()
            objects.join_small_packs()
        self._store.catalog.put(ReviewUpdate(self.progress, files, keeps))
        self._saved_progress = self.progress
        self._latest.clear()
        self._unsaved.clear()
