"""A turn's net change: what it did to each path, without the states that it only passed through, or others' edits."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.history.merge import Clash, take_out
from dsh_tui_checkpoints.history.renames import Moves, Renames
from dsh_tui_checkpoints.history.timeline import Interval
from dsh_tui_checkpoints.recording.ownership import Origin
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of, is_left_out


class Step(NamedTuple):
    """An interval's changes, divided into one turn's own and all others."""

    interval: Interval
    own: list[Difference]
    origins: dict[RepoPath, list[Origin]]
    others: list[Difference]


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
    clashes: tuple[Clash, ...] = ()
    """The lines that made it `entangled`."""
    moved_by_others: bool = False
    """The turn wrote the file under another name, and it was followed here."""

    @property
    def difference(self) -> Difference:
        return Difference(self.path, self.without, self.result)


class Net(NamedTuple):
    """`paths` has only those that differ in the end. `touched` has all that the turn wrote at some time."""

    paths: dict[RepoPath, NetPath]
    moves: Moves
    touched: set[RepoPath]


def net_change(steps: list[Step], renames: Renames, contents: Contents) -> Net:
    tally = _Tally(contents)
    for step in steps:
        if any(tally.is_following(path) and not blob_of(new) for path, _old, new in step.others):
            tally.follow(renames.among(step.others, contents.read))
        tally.add(step, renames.among(step.own, contents.read))
    changed = {
        path: each for path, each in sorted(tally.paths.items()) if each.without != each.result or each.entangled
    }
    went = {path for path, each in changed.items() if blob_of(each.without) and each.result is None}
    came = {path for path, each in changed.items() if each.without is None and blob_of(each.result)}
    moves = {source: target for target, source in tally.came_from.items() if source in went and target in came}
    if len(steps) > 1:  # A file can also be moved by copying it in one step and deleting it in another.
        unpaired = (went - moves.keys()) | (came - set(moves.values()))
        moves |= renames.among((changed[path].difference for path in sorted(unpaired)), contents.read)
    return Net(changed, moves, {*tally.paths, *(path for step in steps for path in step.origins)})


class _Tally:
    """A turn's net change up to some step."""

    def __init__(self, contents: Contents) -> None:
        self.paths: dict[RepoPath, NetPath] = {}
        self.came_from: Moves = {}
        """By its present path: where each file that the turn has moved was at first."""
        self._taken_to: Moves = {}
        """By its present path: where the turn left each file that someone else has moved since."""
        self._contents = contents

    def add(self, step: Step, moves: Moves) -> None:
        for path, old, _new in step.own:
            if (source := self._taken_to.pop(path, path)) != path and blob_of(old):
                self._catch_up(source, path)
        for path, old, new in step.own:
            known = self.paths.setdefault(path, NetPath(path, old, old, step.interval))
            home = self.paths.get(self.came_from.get(path, path), known)
            if known.result != old:
                _keep_others_edit(home, known.result, old, self._contents)
            known.result, known.last_step = new, step.interval
            for each in (known, home):
                each.origins.update(dict.fromkeys(step.origins[path]))
        arrivals = {target: self.came_from.get(source, source) for source, target in moves.items()}
        for path, _old, new in step.own:
            if not blob_of(new):
                self.came_from.pop(path, None)
        self.came_from.update(arrivals)

    def is_following(self, path: RepoPath) -> bool:
        return path in self.paths or path in self._taken_to

    def follow(self, moves: Moves) -> None:
        """Someone else moved files between two steps."""
        followed = [source for source in moves if self.is_following(source)]
        self._taken_to.update({moves[source]: self._taken_to.pop(source, source) for source in followed})

    def _catch_up(self, source: RepoPath, target: RepoPath) -> None:
        """The turn goes on with a file under its new name, so what it has done to the file so far moves there too."""
        known = self.paths[source]
        replaced_another = target in self.paths and self.came_from.get(source) != target and self.paths[target].without
        if not blob_of(known.result) or replaced_another:
            return
        home = self.paths.get(self.came_from.pop(source, source), known)
        origins = home.origins | known.origins
        moved = replace(home, path=target, result=known.result, origins=origins, moved_by_others=True)
        home.without, home.entangled, home.has_markers, known.result = None, False, False, None
        self.paths[target] = moved


def _keep_others_edit(known: NetPath, left: Entry | None, found: Entry | None, contents: Contents) -> None:
    """The turn `left` a file, and `found` it changed at its next step. That change is there without the turn too."""
    if any(map(is_left_out, (known.without, left, found))):
        return
    # The turn may yet take back its own edit beside the other one, so only an overlap counts as a conflict here.
    entry, conflicts, clashes = take_out(known.without, left, found, contents, touching=True)
    if conflicts:
        known.entangled, known.has_markers = True, entry is not None
        known.clashes += clashes
    if entry or not conflicts:
        known.without = entry
