"""The shape of a route."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host.route_forms import Reply

R = TypeVar("R", bound=Reply, covariant=True)


class Job(NamedTuple, Generic[R]):
    """The work that makes a reply, and the session in whose workspace it is done."""

    session: str
    work: Callable[[Checkpoints], R]


class Route(NamedTuple):
    """A GET route reads its parameters from the query, and a POST route from a JSON body."""

    method: str
    prepare: Callable[[Any], Job[Reply]]
