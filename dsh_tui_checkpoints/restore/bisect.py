"""Finds the first checkpoint at which a test fails, by trying checkpoints in the workspace itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.recording.closing import recording
from dsh_tui_checkpoints.restore.apply import begin_operation
from dsh_tui_checkpoints.restore.guards import check_idle
from dsh_tui_checkpoints.restore.restorer import Restorer
from dsh_tui_checkpoints.store.records import Checkpoint, Operation

Verdict = Literal["good", "bad", "skip"]
_PASSES = 4


class Bisection(NamedTuple):
    """`suspects` holds the first bad checkpoint, after any skipped ones that could be it instead."""

    good: Checkpoint | None
    suspects: list[Checkpoint]


def candidates(rows: list[Checkpoint]) -> list[Checkpoint]:
    """The first row of each state, oldest first. States in the middle of a turn are not expected to work."""
    chosen: list[Checkpoint] = []
    for row in rows:
        if row.is_milestone and (not chosen or chosen[-1].hash != row.hash):
            chosen.append(row)
    return chosen


def search(rows: list[Checkpoint], test: Callable[[Checkpoint], object]) -> Bisection:
    """Both ends are tried too, so no suspects means that the newest state passes."""
    good, bad = -1, len(rows)
    skipped: set[int] = set()
    while untried := [n for n in range(good + 1, bad) if n not in skipped]:
        n = untried[-1] if bad == len(rows) else untried[len(untried) // 2]
        match test(rows[n]):
            case "good":
                good = n
            case "bad":
                bad = n
            case "skip":
                skipped.add(n)
            case other:
                message = _("The test gave {value}. It must give “good”, “bad” or “skip”.")
                raise CheckpointError("bad-request", message.format(value=inert(repr(other)[:40])))
    return Bisection(rows[good] if good >= 0 else None, rows[good + 1 : bad + 1])


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and the like back until the block is over."""
    caught: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, lambda found, _frame: caught.append(found)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


def bisect(restorer: Restorer, since: int, test: Callable[[Checkpoint], Verdict]) -> Bisection:
    """Each trial starts from the present state and returns to it, so each judges "left out" as a restore would."""
    tracker = restorer.tracker
    with recording(tracker):
        check_idle(tracker.store)
        home = tracker.draft("safety", label=_("before bisect"))
        operation = Operation(home.number, "bisect", home.number, "done")
        home = begin_operation(tracker, home, operation)
        states = candidates(tracker.store.catalog.rows(since))

    def go_home() -> None:
        for _pass in range(_PASSES):  # Bringing back an ignore file can uncover more to do.
            if not restorer.apply(restorer.plan_restore(home, action="trial"), despite_turns=True).safety:
                break

    def trial(row: Checkpoint) -> Verdict:
        try:
            with _uninterrupted(), tracker.locked():
                # Should the process be killed from here on, `undo` finds its way home by this.
                tracker.store.catalog.put(replace(operation, state="interrupted"))
                restorer.apply(restorer.plan_restore(row, action="trial"))
            return test(row)
        finally:
            with _uninterrupted(), tracker.locked():
                go_home()
                tracker.store.catalog.put(operation)

    return search(states, trial)
