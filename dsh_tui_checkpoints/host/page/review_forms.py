"""What the routes of the review dialog take and give. See `forms.py`."""

from dsh_tui_checkpoints.host.page.forms import Count, DiffLine, ListedFile, Paging, Place, halve
from dsh_tui_checkpoints.host.protocol import Message
from dsh_tui_checkpoints.host.route_forms import Id, Reply, TurnNumber


class ReviewRequest(Place, forbid_unknown_fields=True):
    """Asks for a turn's changes, or with no `turn` for all that is unreviewed, and for one file of them."""

    turn: TurnNumber | None = None
    review_id: Id | None = None
    """The list that an earlier view came from. Without it, the list is read anew."""
    filter: str = ""
    path: str | None = None
    """If that file is no longer listed, the one after it is shown."""
    page: Count = 0
    """Without a `path`, the first file of this page is shown."""
    move_on: bool = False
    """If nothing in that file is left to review, the next one in which something is, is shown."""


class Target(Message, forbid_unknown_fields=True):
    """What is unreviewed in a list that was shown, or in one file of it; or else one item of that file."""

    review_id: Id
    path: str | None = None
    item: Count | None = None
    filter: str = ""
    """Without a `path`, only the files that match this are meant."""


class TakeBackRequest(Place, kw_only=True, forbid_unknown_fields=True):
    """Makes what a keep kept unreviewed again."""

    keep: Count


class CommentRequest(Message, forbid_unknown_fields=True):
    """Comments on a line of a file that was shown, by the numbers of its `DiffLine`. With neither, on the file."""

    review_id: Id
    path: str
    text: str
    old: Count | None = None
    new: Count | None = None


class EditCommentRequest(Place, kw_only=True, forbid_unknown_fields=True):
    """Changes a comment. An empty text deletes it."""

    number: Count
    text: str


class DraftRequest(Place, forbid_unknown_fields=True):
    """Asks for the waiting comments as one message."""


class HandedOverRequest(Place, kw_only=True, forbid_unknown_fields=True):
    """These comments are in the prompt box, so they wait no longer."""

    numbers: list[Count]


class ReviewedFile(ListedFile, kw_only=True):
    """A file in a review."""

    open: bool
    """Something in it is unreviewed."""


class ReviewItem(Message):
    """What can be kept or rejected by itself: a hunk, a new name or mode, or else a whole file."""

    title: str
    lines: list[DiffLine]
    open: bool
    state: str | None
    """What has become of it, if it is not open."""
    can_reject: bool
    warning: str | None


class WaitingComment(Message):
    """A comment. If it is about a line of the file that is shown, `old` or `new` is that line's number."""

    number: int
    place: str
    text: str
    old: int | None
    new: int | None


class ShownFile(Message):
    """The file whose changes are on the screen, and the paths of its neighbours in the list."""

    file: ReviewedFile
    notes: list[str]
    items: list[ReviewItem]
    previous: str | None
    next: str | None


class ReviewView(Reply):
    """One page of a review's files, and the changes to one of them."""

    review_id: str
    summary: str
    total: int
    filter: str
    has_open: bool
    """Something is unreviewed in the files that match `filter`."""
    files: list[ReviewedFile]
    paging: Paging
    shown: ShownFile | None
    comments: list[WaitingComment]

    def shorten(self) -> bool:
        return self.shown is not None and halve(self.shown.items)


class KeepReply(Reply):
    """What a keep did, or the taking back of one. `keep` is the number by which it can be taken back."""

    text: str
    keep: int | None


class Draft(Reply):
    """The message that the comments with these numbers make."""

    text: str
    numbers: list[int]


class Done(Reply):
    """The reply to a request that has nothing to tell."""
