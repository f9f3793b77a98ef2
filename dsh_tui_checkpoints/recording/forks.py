"""Where a fork comes from, and what it has cut off. Hosts do not always say."""

from typing import NamedTuple

from dsh_tui_checkpoints.recording.sessions import Conversation, conversation, lineage
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import Checkpoint


class Cut(NamedTuple):
    """What the conversation has lost by a fork."""

    state: Checkpoint
    """The row that holds the files as they were where the fork's conversation ends."""
    lost: list[Checkpoint]
    """The first row of each turn that was cut off, oldest first.

    It is empty if the fork went over to another branch, since taking turns out cannot follow that.
    """
    is_inside_a_turn: bool
    """The earliest of those turns keeps the steps up to `state`."""


def with_parent(catalog: Catalog, fork: Conversation) -> Conversation:
    """The same fork, with the session that it was copied from, if the host left that out and it can be found."""
    if fork.parent or fork.subagent or not fork.inherited:
        return fork
    shared = catalog.turn_begun_by(*fork.last_shared) if fork.last_shared else None
    if shared is None or shared.session is None:
        return fork._replace(parent=fork.follows)
    # That turn's own session may be only an ancestor of the one that was copied.
    follows = fork.follows if fork.follows and shared in conversation(catalog, fork.follows) else None
    parent = follows or shared.session
    not_shared = (row.seq for row in conversation(catalog, parent) if row.number > shared.number and row.seq)
    return fork._replace(parent=parent, inherited=min(fork.inherited, next(not_shared, fork.inherited)))


def cut_off(catalog: Catalog, fork: Conversation) -> Cut | None:
    """None if the fork has all that was recorded of the conversation which the user was in."""
    if fork.parent is None or fork.subagent:
        return None
    turns = conversation(catalog, fork.parent)
    kept = [row for row in turns if (row.seq or 0) < fork.inherited]
    is_relative = fork.follows and _oldest_ancestor(catalog, fork.follows) == _oldest_ancestor(catalog, fork.parent)
    left_behind = conversation(catalog, fork.follows) if fork.follows and is_relative else turns
    kept_numbers = {row.number for row in kept}
    lost = [row for row in left_behind if row.number not in kept_numbers]
    is_same_branch = len(left_behind) - len(lost) == len(kept)

    state: Checkpoint | None
    if step := _first_step_after(catalog, kept[-1], fork.inherited) if kept else None:
        state, lost = catalog.last_state(before=step.number), [kept[-1], *lost]
    elif len(kept) < len(turns):
        state = turns[len(kept)]
    elif kept and (lost or not is_same_branch):
        state = catalog.turn_end(kept[-1].number)
    else:
        state = lost[0] if lost else None
    return Cut(state, lost if is_same_branch else [], step is not None) if state else None


def _oldest_ancestor(catalog: Catalog, session: str) -> str:
    return [each for each, _limit in lineage(catalog, session)][-1]


def _first_step_after(catalog: Catalog, first: Checkpoint, inherited: int) -> Checkpoint | None:
    """The first row that was changed by a call which the turn made after its first `inherited` events."""
    for row in catalog.rows(first.number, catalog.last_step(first.number) or first.number):
        if any(call.turn_start == first.number and (call.seq or 0) > inherited for call in row.calls):
            return row
    return None
