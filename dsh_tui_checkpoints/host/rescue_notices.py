"""Tells the user that a turn has deleted guarded files or lost commits, and what brings them back in their host."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Turn
from dsh_tui_checkpoints.host.protocol import RescueNotice
from dsh_tui_checkpoints.host.rpc import Connection
from dsh_tui_checkpoints.presenting.rescue_words import notice_with


class _News(NamedTuple):
    """What the calls of one turn have destroyed so far."""

    first: Checkpoint
    changes: list[Change]


class RescueNotices:
    """Each session has at most one notice. Later calls of the same turn add to it, and a later turn replaces it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_session: dict[str | None, _News] = {}

    def hear(self, first: Checkpoint, changes: list[Change]) -> None:
        """Takes what a call has just done, with the first row of its turn."""
        way_back = _("/checkpoints, then x x on turn {turn}, brings it back.").format(turn=first.turn)
        if not notice_with(changes, way_back):
            return
        known = self._by_session.get(first.session)
        earlier = known.changes if known and known.first.number == first.number else []
        changes = list({(each.path, each.status, each.refs): each for each in (*earlier, *changes)}.values())
        self._by_session[first.session] = _News(first, changes)
        self._connection.notify(RescueNotice(notice_with(changes, way_back)))

    def dismiss(self, session: str) -> None:
        """The user has moved on in this session. dsh-TUI has one screen, so its line goes whoever raised it."""
        self._by_session.pop(session, None)
        self._connection.notify(RescueNotice(None))

    def while_running(self, checkpoints: Checkpoints, session: str) -> str | None:
        """For dsh Web, which asks instead. A turn has no row there until it has ended."""
        if (news := self._by_session.get(session)) is None:
            return None
        way_back = _("once turn {turn} has ended, the undo button under it brings it back.")
        return notice_with(still_true(checkpoints, news.changes), way_back.format(turn=news.first.turn))


def still_true(checkpoints: Checkpoints, changes: list[Change]) -> list[Change]:
    """The changes, without the lost refs whose commits the user has brought back since."""
    now = (replace(each, refs=checkpoints.without_recovered(each.refs)) if each.refs else each for each in changes)
    return [each for each in now if each.refs or each.status != "refs"]


def on_row(checkpoints: Checkpoints, turn: Turn, changes: list[Change]) -> str | None:
    """The notice on a turn's row in dsh Web, from the store.

    It leaves out what the turn had made itself, and the files and commits that are there again.
    """
    if not (outside := [each for each in changes if each.rescued or each.lost or each.refs]):
        return None
    made = {os.fsdecode(each.path) for rescue in turn.rescues() for each in rescue.paths if each.made_in_turn}
    still_gone = [
        each
        for each in still_true(checkpoints, outside)
        if each.path not in made and (each.refs or not os.path.lexists(checkpoints.path / each.path))
    ]
    return notice_with(still_gone, _("the undo button below brings it back."))
