"""Which files hold an edit that no turn made, and that a row does not have."""

from collections.abc import Mapping

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.history.timeline import Interval, Present, State, Timeline, folders_of
from dsh_tui_checkpoints.store.snapshot import Entry

Files = Mapping[RepoPath, Entry | None]


class _File:
    """Follows one path, and knows for each content that it has had which hand edits are in it."""

    def __init__(self) -> None:
        self.edits: frozenset[int] = frozenset()
        self.at_target: frozenset[int] = frozenset()
        self.by_content: dict[Entry | None, frozenset[int]] = {}
        self.got_older_content = False


def _follow(timeline: Timeline, present: Files, since: int, target: int, newest: int) -> dict[RepoPath, _File]:
    files, folders = {path: _File() for path in present}, folders_of(present)
    last = timeline.store.catalog.last_state(before=newest + 1)
    intervals = list(timeline.intervals(since, newest, Present(last.snapshot))) if last else []
    if last:  # What no row holds yet is known from the plan alone, so its trees are not needed.
        ending = intervals.pop().old if intervals and intervals[-1].row is None else State(last.snapshot)
        intervals.append(Interval(ending, State(last.snapshot, present), None))
    for number, interval in enumerate(intervals):
        for difference in timeline.differences(interval.old, interval.new, folders):
            if (file := files.get(difference.path)) is None:
                continue
            file.by_content[difference.old] = file.edits
            if not interval.operation:
                file.edits |= set() if interval.origins(difference) else {number}
            elif difference.new in file.by_content:
                file.edits = file.by_content[difference.new]
            elif interval.operation.kind not in ("revert", "reject"):
                file.got_older_content = True
            if interval.is_within(target):
                file.at_target = file.edits
    return files


def edited_outside(timeline: Timeline, present: Files, target: int, newest: int) -> set[RepoPath]:
    """Those of the `present` files that would lose a hand edit by going back to the row `target`.

    An operation is no edit, but it can bring one back. `newest` is the last row at the time of `present`.
    """
    files = _follow(timeline, present, target, target, newest)
    if older := {path: present[path] for path, file in files.items() if file.got_older_content}:
        files |= _follow(timeline, older, 0, target, newest)
    return {path for path, file in files.items() if file.edits - file.at_target}
