"""One turn: its rows, its steps and what it changed."""

import os

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import ChangeList
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.net import Net, Step, net_change
from dsh_tui_checkpoints.history.rescued import joined
from dsh_tui_checkpoints.history.timeline import Interval
from dsh_tui_checkpoints.store.records import Call, Checkpoint
from dsh_tui_checkpoints.store.rescue_records import Rescue


class Turn:
    """`first` is the row before the turn. `last` is the row after it, or None while it is running."""

    def __init__(self, history: History, first: Checkpoint) -> None:
        self._history = history
        self.first = first
        self.last = history.store.catalog.turn_end(first.number)

    @classmethod
    def of(cls, history: History, row: Checkpoint) -> "Turn":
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

    def _intervals(self) -> list[Interval]:
        """From its first row to the end of its last call. A subagent's can come after the turn's last row."""
        end = self._history.store.catalog.last_step(self.first.number)
        return list(self._history.timeline.intervals(self.first.number, end)) if end else []

    def steps(self) -> list[tuple[Checkpoint, Call]]:
        """Each row that ended one of its calls' work, with that call. The row itself can be another session's."""
        return [
            (interval.row, calls[0])
            for interval in self._intervals()
            if interval.row and (calls := [call for call in interval.calls if call.turn_start == self.first.number])
        ]

    def _divided(self, interval: Interval) -> Step:
        step = Step(interval, [], {}, [])
        for difference in self._history.timeline.differences(interval.old, interval.new):
            if own := [each for each in interval.origins(difference) if each.call.turn_start == self.first.number]:
                step.own.append(difference)
                step.origins[difference.path] = own
            else:
                step.others.append(difference)
        return step

    def net(self, contents: Contents) -> Net:
        return net_change([self._divided(each) for each in self._intervals()], self._history.renames, contents)

    def rescues(self) -> list[Rescue]:
        return self._history.store.catalog.rescues_of(self.first.number)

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
            sides = (net.paths[RepoPath(os.fsencode(path))] for path in (change.old_path, change.path) if path)
            change.origins = tuple({origin: None for side in sides for origin in side.origins})
        return self._history.listing(joined(files, self._history.rescued.changes(self.rescues())), contents)
