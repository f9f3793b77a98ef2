"""What a turn changed, or several together, or one step."""

import copy
from collections.abc import Sequence

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import repo_path
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import ChangeList
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.net import Net, Step, net_change
from dsh_tui_checkpoints.history.rescued import joined
from dsh_tui_checkpoints.history.timeline import Interval
from dsh_tui_checkpoints.recording import sessions
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.records import Call, Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Rescue
from dsh_tui_checkpoints.store.snapshot import Difference


class Work:
    """What some turns did together, or what one of them did in one step.

    `first` is the row before the earliest turn. `last` is the row after it all, or None while a turn is running.
    """

    def __init__(self, history: History, turns: Sequence[Checkpoint], step: Checkpoint | None = None) -> None:
        """`turns` has the first row of each, oldest first. `step` is the row that ended the step."""
        self._history = history
        self.turns, self.step = tuple(turns), step
        self.starts = frozenset(first.number for first in turns)
        self.first = turns[0]
        self.last = step or history.store.catalog.turn_end(turns[-1].number)

    def last_step(self) -> int:
        """The number of the last row that one of its turns' calls led to, or 0. Its changes stay while this does."""
        return max(self._history.store.catalog.last_step(start) or 0 for start in self.starts)

    def _intervals(self) -> list[Interval]:
        """From its first row to the end of its last call. A subagent's can come after the turn's last row."""
        catalog, timeline = self._history.store.catalog, self._history.timeline
        if self.step:
            previous = catalog.last_state(before=self.step.number) or self.first
            return list(timeline.intervals(previous.number, self.step.number))
        end = self.last_step()
        return list(timeline.intervals(self.first.number, end)) if end else []

    def own_origins(self, interval: Interval, difference: Difference) -> list[Origin]:
        """Those of its calls that made a change."""
        if self.step and not (interval.row and interval.row.number == self.step.number):
            return []
        return [origin for origin in interval.origins(difference) if origin.call.turn_start in self.starts]

    def _divided(self, interval: Interval) -> Step:
        step = Step(interval, [], {}, [])
        for difference in self._history.timeline.differences(interval.old, interval.new):
            if own := self.own_origins(interval, difference):
                step.own.append(difference)
                step.origins[difference.path] = own
            else:
                step.others.append(difference)
        return step

    def since(self, row: Checkpoint) -> Work:
        """The part of it that came after `row`, which lies inside its earliest turn and becomes its `first`."""
        rest = copy.copy(self)
        rest.first = row
        return rest

    def net(self, contents: Contents) -> Net:
        return net_change([self._divided(each) for each in self._intervals()], self._history.renames, contents)

    def rescues(self) -> list[Rescue]:
        catalog = self._history.store.catalog
        found = sorted(
            (each for start in self.starts for each in catalog.rescues_of(start)), key=lambda each: each.number
        )
        if self.step and (previous := catalog.last_state(before=self.step.number)):
            tools = {(call.tool, call.summary) for call in self.step.calls}
            between = self._history.rescued.between(previous, self.step)
            return [each for each in found if each in between and (each.tool, each.summary) in tools]
        return [each for each in found if each.after_row >= self.first.number or self.first == self.turns[0]]

    def changes(self) -> ChangeList:
        """Its net change. What others did to a file between its steps is on both sides, and so does not show."""
        contents = self._history.contents()
        net = self.net(contents)
        # Conflict markers are no way to show a change, so an entangled file is shown from before the turn.
        snapshot = self.first.snapshot
        differences = [
            each.difference._replace(old=self._history.store.snapshots.entry(snapshot, path))
            if each.has_markers
            else each.difference
            for path, each in net.paths.items()
        ]
        files = changes.of_files(differences, net.moves) + changes.of_unsaved(differences)
        for change in files:
            sides = (net.paths[repo_path(path)] for path in (change.old_path, change.path) if path)
            change.origins = tuple({origin: None for side in sides for origin in side.origins})
        return self._history.listing(joined(files, self._history.rescued.changes(self.rescues())), contents)


class Turn(Work):
    """One turn, with all its steps."""

    def __init__(self, history: History, first: Checkpoint) -> None:
        super().__init__(history, [first])

    @classmethod
    def of(cls, history: History, row: Checkpoint) -> Turn:
        """The turn that a row is part of."""
        if row.turn_start is None:
            message = _("{id} is not part of a turn. Choose a row marked ●, or use restore.")
            raise CheckpointError("unknown-id", message.format(id=row.id))
        if (first := history.store.catalog.turn_beginning(row.turn_start)) is None:
            message = _(
                "The turn of {id} was pruned to keep the store small. `dsh-checkpoints list` shows what remains."
            )
            raise CheckpointError("pruned", message.format(id=row.id))
        return cls(history, first)

    def through(self, other: Turn | None) -> Work:
        """This turn, `other`, and those between them in the later one's conversation."""
        if other is None:
            return self
        first, last = sorted((self.first, other.first), key=lambda row: row.number)
        turns = sessions.conversation(self._history.store.catalog, last.session or "")
        if first.number not in {row.number for row in turns}:
            message = _("{first} and {last} are not turns of one conversation. Take them out one by one.")
            raise CheckpointError("bad-request", message.format(first=first.id, last=last.id))
        return Work(self._history, [row for row in turns if first.number <= row.number <= last.number])

    def step_ending_at(self, row: Checkpoint) -> Work:
        """`row` is one of those that `steps` gives."""
        return Work(self._history, [self.first], self._history.store.find(row.id))

    def steps(self) -> list[tuple[Checkpoint, Call]]:
        """Each row that ended one of its calls' work, with that call. The row itself can be another session's."""
        return [
            (interval.row, calls[0])
            for interval in self._intervals()
            if interval.row and (calls := [call for call in interval.calls if call.turn_start == self.first.number])
        ]
