"""The one rule for whose change a path is. Every view and every plan asks here."""

from itertools import pairwise
from typing import Literal

from msgspec import Struct

from dsh_tui_checkpoints.base.types import is_within, parents
from dsh_tui_checkpoints.store.records import Call, Checkpoint
from dsh_tui_checkpoints.store.snapshot import Difference, Snapshots, is_folder

Doubt = Literal["", "command", "coarse", "overlap", "after-turn"]
"""Why a call may not have made a change.

command: the user may have saved the file while the command ran.
coarse: the same, for a whole turn whose steps are not known.
overlap: a call of another turn may equally have made it.
after-turn: the call's end was recorded late, and the file was last changed after its turn.
"""


class Origin(Struct, frozen=True):
    """The tool call that a change came from, and why that may be wrong."""

    call: Call
    doubt: Doubt

    @property
    def is_doubtful(self) -> bool:
        """Whether to warn the user. Every command could hide a hand edit, so that alone is no reason to."""
        return self.doubt not in ("", "command")

    @property
    def is_contested(self) -> bool:
        """Whether the change is as likely someone else's, so that a revert must not take it out unasked."""
        return self.doubt in ("overlap", "after-turn")


def _names(call: Call, difference: Difference) -> bool:
    """A file tool writes the paths that it names, and makes or removes the folders on the way to them."""
    path, old, new = difference
    if not call.paths:
        return False
    on_the_way = is_folder(old or new) and not (old and new)
    return is_within(path, call.paths) or (on_the_way and any(path in parents(named) for named in call.paths))


def origins(calls: tuple[Call, ...], difference: Difference) -> list[Origin]:
    """Which of the calls that were running made a change: those that name its path, else the commands, else none."""
    named = [call for call in calls if _names(call, difference)]
    suspects = named or [call for call in calls if call.paths is None]
    overlap = len({call.turn_start for call in suspects}) > 1

    def doubt(call: Call) -> Doubt:
        if overlap:
            return "overlap"
        if difference.path in call.changed_later:
            return "after-turn"
        return "" if named else "command" if call.tool else "coarse"

    return [Origin(call, doubt(call)) for call in suspects]


def is_solitary(snapshots: Snapshots, rows: list[Checkpoint]) -> bool:
    """Whether every change from a turn's first row to its last is that turn's, and uncontested."""
    for previous, row in pairwise(rows):
        if row.before not in (None, previous.snapshot) or any(call.turn_start != rows[0].number for call in row.calls):
            return False
        for difference in snapshots.compare(previous.snapshot, row.snapshot):
            found = origins(row.calls, difference)
            if not found or any(origin.is_contested for origin in found):
                return False
    return True
