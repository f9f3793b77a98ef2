"""A conversation and those it was forked from."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import Checkpoint


class Conversation(NamedTuple):
    """A session as its host describes it. A fork shares its parent's events below the number `inherited`."""

    id: str
    parent: str | None = None
    inherited: int = 0
    subagent: bool = False
    last_shared: tuple[int, int] | None = None
    """The number and the time of the event that began the last turn which a fork has inherited."""
    follows: str | None = None
    """The session that the user was in when this one was made."""


def lineage(catalog: Catalog, session: str) -> Iterator[tuple[str, float]]:
    """A session and its ancestors, each with the event number below which `session` shares its turns."""
    seen = set()
    current: str | None = session
    limit = math.inf
    while current and current not in seen:
        seen.add(current)
        yield current, limit
        record = catalog.session(current)
        current, limit = (record.parent, min(limit, record.inherited)) if record else (None, 0)


def conversation(catalog: Catalog, session: str) -> list[Checkpoint]:
    """The first row of each recorded turn that the session's conversation holds, oldest first."""
    shared = (
        row for each, limit in lineage(catalog, session) for row in catalog.turn_starts(each) if (row.seq or 0) < limit
    )
    return sorted(shared, key=lambda row: row.number)
