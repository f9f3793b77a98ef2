"""The row under each turn. The page asks for its rows again and again, so they are only worked out when they change."""

from collections import defaultdict
from typing import NamedTuple

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Checkpoints, Operation, Turn
from dsh_tui_checkpoints.host import places, previews, rescue_notices
from dsh_tui_checkpoints.host.page import operations
from dsh_tui_checkpoints.host.page.forms import RowsReply, TurnRow
from dsh_tui_checkpoints.host.page.listing import PAGE_SIZE
from dsh_tui_checkpoints.host.previews import Unasked
from dsh_tui_checkpoints.host.turn_operations import Chain, chains_by_turn
from dsh_tui_checkpoints.host.workspaces import worth_showing
from dsh_tui_checkpoints.presenting import file_words, rescue_words


class _Changed(NamedTuple):
    """What a row needs of its turn's changes. They stay the same for as long as `basis` does."""

    basis: object
    files: int
    can_revert: bool
    first_files: list[str]
    outside_checkpoints: list[Change]
    first_change: list[Change]


def _basis(turn: Turn) -> object:
    """All that a turn's changes follow from. A subagent can add steps after the turn's end."""
    return turn.first, turn.last, turn.steps(), turn.rescues()


def _warnings(turn: Turn) -> list[str]:
    marks = (
        (turn.first.late, _("checkpoint taken late")),
        (turn.last and turn.last.recovered, _("recovered after a crash")),
        (turn.first.unclosed, _("not closed: its last checkpoint failed")),
    )
    return [text for applies, text in marks if applies]


def _use_the_button(unasked: Unasked) -> str:
    text = _("The agent asked to “{heading}”, but in full-access mode dsh cannot ask for your approval. {advice}")
    advice = _("Nothing was written. Use the button under turn {turn}.")
    return text.format(heading=unasked.heading(), advice=advice.format(turn=unasked.about_turn))


Samples = dict[tuple[str, int], list[Change]]
"""By a row's place and turn: one change of the usual kind, if it has any, and all the others."""


def joined(samples: Samples, replies: list[RowsReply]) -> RowsReply:
    """The rows of all of a session's workspaces. A turn has one wherever it has something to tell, and at least one."""
    by_turn: dict[int, dict[str, list[Change]]] = defaultdict(dict)
    for (place, turn), changes in samples.items():
        by_turn[turn][place] = changes
    rows = [
        row
        for reply in replies
        for row in reply.rows
        if row.operations or row.notices or row.place in worth_showing(by_turn[row.turn])
    ]
    revision = " ".join(reply.revision for reply in replies)
    return RowsReply(rows, revision, replies[-1].problem, has_moved=True)


class SessionRows:
    """The rows of one conversation in one workspace. Only that workspace's queue may use it."""

    def __init__(self, checkpoints: Checkpoints, session: str) -> None:
        self.checkpoints = checkpoints
        self._session = session
        self.revision: object = None
        self._turns: dict[int | None, Turn] = {}
        self._chains: dict[int, list[Chain]] = {}
        self._operations: list[Operation] = []
        self._changed: dict[int, _Changed] = {}
        self._done: dict[int, list[operations.Done]] = {}
        """It has the turns that have been looked at since the store last changed, by their first row."""
        self._newest: tuple[int, ChangeList] | None = None

    def changes_if_known(self, turn: Turn) -> ChangeList | None:
        """The whole list is kept only for the newest turn, which is the one that users mostly review."""
        if self._newest and self._newest[0] == turn.first.number:
            return self._newest[1] if self._changed[turn.first.number].basis == _basis(turn) else None
        return None

    def read(self, numbers: list[int], unasked: Unasked | None) -> list[TurnRow]:
        checkpoints = self.checkpoints
        # A turn whose end could not be written changes no record, and asking for it again may close it.
        revision = checkpoints.status().revision
        if revision != self.revision or any(turn.last is None for turn in self._turns.values()):
            self._turns = {turn.first.turn: turn for turn in checkpoints.turns(self._session)}
        if revision != self.revision:
            self.revision, self._chains, self._done = revision, chains_by_turn(checkpoints), {}
            self._operations = checkpoints.operations()
        return [self._row(each, unasked) for each in dict.fromkeys(numbers) if each in self._turns]

    def samples(self, rows: list[TurnRow]) -> Samples:
        """For rows that `read` has just given."""
        changed = ((row, self._changed[self._turns[row.turn].first.number]) for row in rows)
        return {(row.place, row.turn): each.first_change + each.outside_checkpoints for row, each in changed}

    def _refresh(self, turn: Turn) -> None:
        start = turn.first.number
        basis = _basis(turn)
        if start not in self._changed or self._changed[start].basis != basis:
            changes = turn.changes()
            files = changes.files
            if self._newest is None or start >= self._newest[0]:
                self._newest = start, changes
            self._changed[start] = _Changed(
                basis,
                previews.file_count(files),
                previews.can_revert(files),
                [file_words.path_of(each) for each in files[:PAGE_SIZE] if not each.refs],
                [each for each in files if each.rescued or each.lost or not each.is_written],
                [each for each in files if each.is_written][:1],
            )
        # What took out several turns is listed once, under the last of them that this conversation has.
        later = {each.first.number for each in self._turns.values() if each.first.number > start}
        chains = [chain for chain in self._chains.get(start, []) if later.isdisjoint(chain[0].turns)]
        self._done[start] = [operations.Done.of(self.checkpoints, chain, self._operations) for chain in chains]

    def _row(self, number: int, unasked: Unasked | None) -> TurnRow:
        checkpoints, turn = self.checkpoints, self._turns[number]
        if (start := turn.first.number) not in self._done:
            self._refresh(turn)
        changed, done = self._changed[start], self._done[start]
        notice = rescue_notices.on_row(checkpoints, turn, changed.outside_checkpoints)
        outside = rescue_notices.still_true(checkpoints, changed.outside_checkpoints)
        notes = [note for note in rescue_words.turn_notes(outside) if note not in (notice or "")]
        if changed.files or not outside:
            head = ngettext("{count} file changed in this turn", "{count} files changed in this turn", changed.files)
        else:
            head = _("In this turn")
        notices = [notice] if notice else []
        if unasked and unasked.during == start and not checkpoints.operations(since=start):
            notices.append(_use_the_button(unasked))
        return TurnRow(
            turn=number,
            place=places.tag(checkpoints.path),
            folder=quote(checkpoints.path),
            ended=turn.last is not None,
            summary=" · ".join([head.format(count=changed.files), *notes]),
            warnings=_warnings(turn),
            notices=notices,
            can_review=changed.files > 0,
            can_revert=changed.can_revert,
            first_files=changed.first_files,
            operations=operations.listed(checkpoints, self._session, start, done),
            last_operation=max((each.newest for each in done), default=0),
        )
