"""A turn's net change: what it did to each path, without the states that it only passed through, or others' edits."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.merge import take_out
from dsh_tui_checkpoints.history.renames import Moves, Renames
from dsh_tui_checkpoints.history.timeline import Interval
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_left_out


class Step(NamedTuple):
    """The part of an interval's changes that belongs to one turn."""

    interval: Interval
    differences: list[Difference]
    origins: dict[RepoPath, list[Origin]]


@dataclass
class NetPath:
    """One path that a turn wrote."""

    path: RepoPath
    without: Entry | None
    """What would be there, had the turn not run: as it was before, plus what others did between the turn's steps."""
    result: Entry | None
    """What the turn last left there."""
    last_step: Interval
    origins: dict[Origin, None] = field(default_factory=dict)
    entangled: bool = False
    """Someone changed the turn's own lines between its steps, so `without` has conflict markers, or is a guess."""
    has_markers: bool = False

    @property
    def difference(self) -> Difference:
        return Difference(self.path, self.without, self.result)


class Net(NamedTuple):
    """`paths` has only those that differ in the end. `touched` has all that the turn wrote at some time."""

    paths: dict[RepoPath, NetPath]
    moves: Moves
    touched: set[RepoPath]


def net_change(steps: list[Step], renames: Renames, contents: Contents) -> Net:
    paths: dict[RepoPath, NetPath] = {}
    came_from: Moves = {}  # By its present path: where each file that the turn has moved was at first.
    for step in steps:
        for path, old, new in step.differences:
            known = paths.setdefault(path, NetPath(path, old, old, step.interval))
            if known.result != old:
                _keep_others_edit(paths[came_from.get(path, path)], known.result, old, contents)
            known.result, known.last_step = new, step.interval
            known.origins.update(dict.fromkeys(step.origins[path]))
        moves = renames.among(step.differences, contents.read)
        arrivals = {target: came_from.get(source, source) for source, target in moves.items()}
        for path, _old, new in step.differences:
            if not blob_of(new):
                came_from.pop(path, None)
        came_from.update(arrivals)
    changed = {path: each for path, each in sorted(paths.items()) if each.without != each.result or each.entangled}
    went = {path for path, each in changed.items() if blob_of(each.without) and each.result is None}
    came = {path for path, each in changed.items() if each.without is None and blob_of(each.result)}
    moves = {source: target for target, source in came_from.items() if source in went and target in came}
    if len(steps) > 1:  # A file can also be moved by copying it in one step and deleting it in another.
        unpaired = (went - moves.keys()) | (came - set(moves.values()))
        moves |= renames.among((changed[path].difference for path in sorted(unpaired)), contents.read)
    return Net(changed, moves, set(paths))


def _keep_others_edit(known: NetPath, left: Entry | None, found: Entry | None, contents: Contents) -> None:
    """The turn `left` a file, and `found` it changed at its next step. That change is there without the turn too."""
    if any(map(is_left_out, (known.without, left, found))):
        return
    # The turn may yet take back its own edit beside the other one, so only an overlap counts as a conflict here.
    entry, conflicts = take_out(known.without, left, found, contents, touching=True)
    if conflicts:
        known.entangled, known.has_markers = True, entry is not None
    if entry or not conflicts:
        known.without = entry
