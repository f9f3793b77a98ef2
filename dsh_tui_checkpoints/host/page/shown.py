"""The dialogs and reviews that a page has open."""

from collections.abc import Callable
from typing import Protocol

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host.route_forms import Reply
from dsh_tui_checkpoints.host.route_jobs import Job
from dsh_tui_checkpoints.host.shelf import Shelf


class _InWorkspace(Protocol):
    """What says where the work on a dialog or a review is done."""

    session: str
    checkpoints: Checkpoints


class Shown[T: _InWorkspace](Shelf[T]):
    """`if_gone` is the message, marked with `N_`, for a request about one that is no longer kept."""

    def __init__(self, size: int, if_gone: str) -> None:
        super().__init__(size)
        self._if_gone = if_gone

    def job[R: Reply](self, name: str, work: Callable[[T], R]) -> Job[R]:
        if (shown := self.get(name)) is None:
            raise CheckpointError("unknown-plan", _(self._if_gone))
        return Job.on(shown.session, shown.checkpoints, lambda: work(shown))
