"""What `gc` and `forget` leave of the records of review."""

from collections.abc import Container, Iterator

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import Oid, RepoPath, is_within
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.review_records import FileReview, blobs_of
from dsh_tui_checkpoints.store.snapshot import blob_of

_KEEPS_TO_TAKE_BACK = 200


def rows_not_taken_in(catalog: Catalog, rows: list[Checkpoint]) -> set[int]:
    """The rows that review has yet to learn from, and the one that it will go on from."""
    reached = catalog.reviews.progress().row
    return {
        row.number for row in rows if row.number == reached or (row.number > reached and (row.turn_start or row.calls))
    }


def unreviewed_blobs(catalog: Catalog) -> Iterator[Oid]:
    """Both sides of all that is unreviewed. They stay when the turns that they came from are pruned."""
    return blobs_of(catalog.reviews.open_files())


def all_blobs(catalog: Catalog) -> Iterator[Oid]:
    return blobs_of(catalog.reviews.all_files(), catalog.reviews.keeps())


def drop_outdated(catalog: Catalog, in_history: Container[Oid]) -> None:
    """Drop the reviews of contents that no file can be restored to, and the keeps of such contents."""
    reviews = catalog.reviews
    files, keeps = reviews.all_files(), reviews.keeps()
    latest = {(file.scope, file.path): file for file in files}

    def can_return(file: FileReview) -> bool:
        oid = blob_of(file.present) or blob_of(file.reviewed)
        return oid is not None and oid in in_history

    older = [file for file in files if file is not latest[file.scope, file.path] and can_return(file)]
    # While a path has older reviews, its latest must stay too, or one of them would come into force.
    with_older = {(file.scope, file.path) for file in older}
    staying = older + [file for key, file in latest.items() if file.is_open or key in with_older or can_return(file)]
    recent = [keep for keep in keeps[-_KEEPS_TO_TAKE_BACK:] if any(can_return(file) for file, _after in keep.files)]
    if (len(staying), len(recent)) != (len(files), len(keeps)):
        with catalog.transaction(durable=True):
            reviews.reset(staying, recent, reviews.comments())
            catalog.rewrite([])


def _is_about(file: FileReview, path: RepoPath) -> bool:
    return any(is_within(each, [path]) for each in file.paths)


def named_paths(catalog: Catalog) -> list[RepoPath]:
    reviews = catalog.reviews
    files = [*reviews.all_files(), *(file for keep in reviews.keeps() for file, _after in keep.files)]
    return [*(path for file in files for path in file.paths), *(comment.path for comment in reviews.comments())]


def forget(catalog: Catalog, path: RepoPath) -> None:
    """The caller rewrites the log in the same transaction. A file moved away from `path` counts as reviewed."""
    reviews = catalog.reviews
    files = [
        file.settled(file.present) if _is_about(file, path) else file
        for file in reviews.all_files()
        if not is_within(file.path, [path])
    ]
    keeps = [
        replace(keep, files=tuple(each for each in keep.files if not _is_about(each[0], path)))
        for keep in reviews.keeps()
    ]
    reviews.reset(files, keeps, [comment for comment in reviews.comments() if not is_within(comment.path, [path])])
