"""What became of the files that a turn wrote: where each is now, and who changed it since."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.merge import later_edits, take_out
from dsh_tui_checkpoints.history.net import NetPath
from dsh_tui_checkpoints.history.timeline import Interval, State, folders_of
from dsh_tui_checkpoints.history.turns import Work
from dsh_tui_checkpoints.restore.builder import PlanBuilder
from dsh_tui_checkpoints.restore.plan import Conflict
from dsh_tui_checkpoints.store.snapshot import Difference, Entry, blob_of


@dataclass(eq=False)
class Trail:
    """One file's way from the turn to now."""

    written: NetPath
    place: RepoPath
    during: list[tuple[Interval, Difference]] = field(default_factory=list)
    """Changes by others before the turn's last write to it."""
    after: list[tuple[Interval, Difference]] = field(default_factory=list)
    deletion: tuple[Interval, Entry | None] | None = None
    """When it last vanished with no trace of a move, and as what."""

    def is_after(self, interval: Interval) -> bool:
        last = self.written.last_step.row
        return last is not None and not interval.is_within(last.number)


def follow(builder: PlanBuilder, work: Work, written: Collection[NetPath]) -> dict[RepoPath, Trail]:
    """One pass over the later history serves all the files."""
    timeline, renames, read = builder.history.timeline, builder.history.renames, builder.contents.read
    trails = {each.path: Trail(each, each.path) for each in written}
    visitors = defaultdict(list, {path: [trail] for path, trail in trails.items()})  # All who have been at a path.
    folders = folders_of(trails)
    for interval in timeline.intervals(work.first.number, now=builder.present):
        differences = timeline.differences(interval.old, interval.new, folders)
        moves = None
        for difference, trail in [(each, trail) for each in differences for trail in visitors.get(each.path, ())]:
            change = difference
            if difference.path == trail.written.path and blob_of(difference.new) and builder.now(difference.path):
                trail.place = difference.path  # A file that is at its own path in the end outranks any move.
            elif difference.path != trail.place:
                continue
            elif difference.new is None and trail.is_after(interval):
                if moves is None:
                    moves = renames.among(timeline.differences(interval.old, interval.new), read)
                if place := moves.get(difference.path):
                    if trail not in visitors[place]:
                        visitors[place].append(trail)
                    folders |= folders_of([place])
                    trail.place, change = place, difference._replace(new=timeline.entry(interval.new, place))
                else:
                    trail.deletion = interval, difference.old
            if not work.own_origins(interval, difference):
                (trail.after if trail.is_after(interval) else trail.during).append((interval, change))
    deleted = (each for each in trails.values() if each.deletion and blob_of(each.written.result))
    _follow_copies(builder, [each for each in deleted if not builder.now(each.place)])
    return trails


def _follow_copies(builder: PlanBuilder, lost: list[Trail]) -> None:
    """A file that was copied at one time and deleted at another can only be recognised in one leap.

    So much can happen in a leap that a likeness proves little. The copy must have been exact when the file
    went, or be so now.
    """
    if not lost:
        return
    timeline = builder.history.timeline
    start = max((trail.written.last_step for trail in lost), key=lambda step: step.row.number if step.row else 0)
    leap = timeline.differences(start.new, State(builder.present.snapshot))
    moves = builder.history.renames.among(leap, builder.contents.read)
    for trail in lost:
        if trail.deletion and (place := moves.get(trail.written.path)):
            interval, last_version = trail.deletion
            if last_version in (timeline.entry(interval.new, place), builder.now(place)):
                trail.place = place


def cause_of_conflict(builder: PlanBuilder, trail: Trail, source: Trail) -> Conflict:
    """The changes that made the conflict what it is. Those elsewhere in the file, or taken back since, do not count.

    `source` is the trail of the path that the file had before the turn, which differs if the turn moved it.
    """
    without = source.written.without
    culprits: list[tuple[Interval, Difference]] = []
    behind: dict[tuple[object, ...], list[tuple[Interval, Difference]]] = {(): []}
    for interval, difference in trail.after:
        obstacles = take_out(without, trail.written.result, difference.new, builder.contents).conflicts
        culprits = behind.setdefault(obstacles, [*culprits, (interval, difference)])
    for each in dict.fromkeys([source, trail]):
        if each.written.entangled:
            culprits = culprits + each.during
    turns: set[int] = set()
    by_hand, operation = False, None
    for interval, difference in culprits or trail.after:
        origins = interval.origins(difference)
        firsts = (builder.history.store.catalog.row(origin.call.turn_start) for origin in origins)
        turns.update(first.turn for first in firsts if first and first.turn is not None)
        by_hand |= not (origins or interval.operation or interval.pruned)
        operation = interval.operation or operation
    written, now = trail.written, builder.now(trail.place)
    clashes = source.written.clashes or take_out(without, written.result, now, builder.contents).clashes
    return Conflict(
        tuple(sorted(turns)), by_hand, operation, clashes or later_edits(written.result, now, builder.contents)
    )
