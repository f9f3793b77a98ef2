"""Long lists of files, filtered and cut into pages here, so that the browser's work does not grow with them."""

from typing import Any

from dsh_tui_checkpoints.base.text import listed, quote
from dsh_tui_checkpoints.checkpoints import Change, ChangeList
from dsh_tui_checkpoints.host.page.forms import Paging
from dsh_tui_checkpoints.presenting import file_words

PAGE_SIZE = 50
_MOST_COUNTED = 200


def matching(changes: list[Change], text: str) -> list[Change]:
    """The changes whose shown name has each word of `text`, in any case."""
    if not (words := text.casefold().split()):
        return changes
    return [each for each in changes if all(word in file_words.path_of(each).casefold() for word in words)]


def one_page(changes: list[Change], text: str, page: int) -> tuple[list[Change], Paging]:
    """A page past the end gives the last one, since a list can shrink while the user is looking at it."""
    found = matching(changes, text)
    pages = max((len(found) + PAGE_SIZE - 1) // PAGE_SIZE, 1)
    page = min(page, pages - 1)
    first = page * PAGE_SIZE
    return found[first : first + PAGE_SIZE], Paging(page, pages, first, len(found), PAGE_SIZE)


def named(changes: list[Change], limit: int) -> str:
    """The first few as the lists show them, so a file that moves has both its names."""
    more = [f"… (+{len(changes) - limit})"] * (len(changes) > limit)
    return listed([*map(file_words.path_of, changes[:limit]), *more])


def count_lines(changes: ChangeList, page: list[Change]) -> bool:
    """Fills in the line counts of a short list, and of one page of a long one. Returns whether all have theirs."""
    paths = {change.path for change in page}
    is_short = len(changes.files) <= _MOST_COUNTED
    for index, change in enumerate(changes.files):
        if is_short or change.path in paths:
            changes.counted(index, index + 1)
    return is_short


def file_fields(change: Change, notes: list[str]) -> dict[str, Any]:
    """The fields of a `ListedFile`."""
    return {
        "path": quote(change.path),
        "name": file_words.path_of(change),
        "added": change.added,
        "removed": change.removed,
        "notes": notes,
        "alarming": change.status in ("deleted", "conflict") or change.outside or bool(change.lost),
        "has_diff": not change.rescued and (change.has_content or change.status == "conflict"),
    }
