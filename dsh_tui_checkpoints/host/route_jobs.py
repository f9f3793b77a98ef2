"""The shape of a route."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import places
from dsh_tui_checkpoints.host.route_forms import Reply


class Job[R: Reply](NamedTuple):
    """The work that makes a reply, and the session in whose workspace it is done.

    A session that has moved has several workspaces. The last three fields choose among them; else it is the latest.
    """

    session: str
    work: Callable[[Checkpoints], R]
    tag: str | None = None
    """The one with this `places.tag`."""
    turn: int | None = None
    """The last one in which this turn changed files."""
    join: Callable[[list[Any]], R] | None = None
    """All of them. This makes one reply of theirs, which come with the latest last."""

    @staticmethod
    def on[Made: Reply](session: str, made_by: Checkpoints, work: Callable[[], Made]) -> Job[Made]:
        """Work on something that an earlier request made. That does not outlast the closing of an idle workspace."""

        def checked(checkpoints: Checkpoints) -> Made:
            if checkpoints is not made_by:
                raise CheckpointError("expired-plan", _("This plan has expired. Preview again."))
            return work()

        return Job(session, checked, places.tag(made_by.path))


class Route(NamedTuple):
    """A GET route reads its parameters from the query, and a POST route from a JSON body."""

    method: str
    prepare: Callable[[Any], Job[Any]]
