"""Keys that come faster than the panel can read. They wait, so that `] o x x` does the same at any speed."""

import time
from collections import deque

from textual import events

from dsh_tui_checkpoints.panel import double_press, keys
from dsh_tui_checkpoints.panel.state import PanelState


class TypeAhead:
    """The keys that wait, in their order."""

    def __init__(self, state: PanelState) -> None:
        self._state = state
        self._waiting: deque[events.Key] = deque()
        self._waiting_since = 0.0
        self._is_dropping = False

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def _must_wait(self, key: str) -> bool:
        state = self._state
        if state.entry or state.message:
            return False
        return state.is_busy or (key in keys.ACTING_ON_THE_DIFF and not state.press.armed and not state.is_settled)

    def holds(self, event: events.Key) -> bool:
        """Whether the key must not be acted on now."""
        # A key that is held down must not write again and again. Whatever follows it was meant for another place.
        is_repeat = event.key in double_press.KEYS.values()
        self._is_dropping = self._state.press.is_busy and (self._is_dropping or is_repeat)
        if self._is_dropping:
            return event.key != "ctrl+c"
        if event.key == "ctrl+c" or not (self._waiting or self._must_wait(event.key)):
            return False
        if not self._waiting:
            self._waiting_since = time.monotonic()
        self._state.stay_on_row()
        self._waiting.append(event)
        return True

    def next(self) -> events.Key | None:
        """The first key, if it can be acted on."""
        if not self._waiting or self._must_wait(self._waiting[0].key):
            return None
        self._waiting_since = time.monotonic()
        return self._waiting.popleft()

    def give_up(self) -> bool:
        """Drop the keys once they have waited so long that the user no longer expects them. Returns whether it did."""
        if not self._waiting or time.monotonic() - self._waiting_since < double_press.ARMED_SECONDS:
            return False
        self._waiting.clear()
        return True
