"""Tells how long ago an event happened in the host, without the wall clock, which can be set at any moment."""

import math
import time

from dsh_tui_checkpoints.host.protocol import Event


class HostClock:
    """Converts the host's monotonic times to this process's.

    The two clocks start from different points. No message arrives before it was sent, so the smallest gap between
    sending and arrival that has been seen is the best measure of the difference.
    """

    def __init__(self) -> None:
        self._difference = math.inf

    def when(self, event: Event) -> float:
        """The value that `time.monotonic()` had when the event happened. Call this as soon as it arrives."""
        now = time.monotonic()
        if event.happened_at is None or event.sent_at is None:
            return now
        self._difference = min(self._difference, now - event.sent_at / 1000)
        return event.happened_at / 1000 + self._difference


def wall_time(moment: float) -> float:
    """A monotonic time as the wall clock would give it, for comparing with the times of files and rows."""
    return time.time() - (time.monotonic() - moment)
