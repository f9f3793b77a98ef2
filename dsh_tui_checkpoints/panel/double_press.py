"""The part of the panel's state that makes every write take two presses of its key."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from dsh_tui_checkpoints.panel.viewer import Viewer
from dsh_tui_checkpoints.panel.writing import Action, Offer, Request

ARMED_SECONDS = 3.0
KEYS: dict[Action, str] = {"restore": "r", "take out": "x", "rewind": "w", "undo": "u"}
_READING_KEYS = ("J", "K", "ctrl+d", "ctrl+u")


@dataclass(eq=False)
class Armed:
    """A first press."""

    request: Request
    deadline: float
    offer: Offer | None = None
    """None while the plan is being made."""
    confirmed: bool = False
    """The second press came before the offer did."""
    viewer: Viewer = field(default_factory=Viewer)
    """Shows the plan."""


class DoublePress:
    """At most one of `armed` and `writing` is set."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.armed: Armed | None = None
        self.writing: Offer | None = None

    @property
    def offer(self) -> Offer | None:
        return self.armed.offer if self.armed else None

    @property
    def is_busy(self) -> bool:
        """A write has been confirmed, and is not over."""
        return self.writing is not None or (self.armed is not None and self.armed.confirmed)

    @property
    def seconds_left(self) -> int:
        return max(math.ceil(self.armed.deadline - self._clock()), 1) if self.armed else 0

    def arm(self, request: Request) -> None:
        self.armed = Armed(request, self._clock() + ARMED_SECONDS)

    def confirm(self, action: Action) -> bool:
        """Returns whether this was a second press."""
        self.tick()
        if not (self.armed and self.armed.request.action == action):
            return False
        self.armed.confirmed = self._clock() <= self.armed.deadline or self.armed.offer is not None
        self._write_if_confirmed()
        return True

    def take_key(self, key: str | None) -> bool:
        """Anything but the armed key, a choice or a key for reading the plan disarms. True if the key is used up."""
        if self.armed is None or key == KEYS[self.armed.request.action]:
            return False
        request, plan = self.armed.request, self.offer and self.offer.plan
        if plan and plan.conflicts and key in ("l", "m"):
            # Markers do not fit every conflict. Once they are asked for, leaving out is for the rest.
            self.arm(request._replace(leave_conflicts=True) if key == "l" else request._replace(markers=True))
        elif plan and plan.optional and key == "p":
            self.arm(request._replace(with_optional=True))
        elif plan and key in _READING_KEYS:
            self.armed.deadline = self._clock() + ARMED_SECONDS
            return False
        else:
            self.disarm()
            return key in ("escape", "o")  # Half a reject must not turn into a keep.
        return True

    def show_offer(self, offer: Offer, counted: int) -> None:
        """The countdown starts over, so that the user has all of it to read the offer."""
        self.tick()
        if armed := self.armed:
            armed.offer, armed.deadline = offer, self._clock() + ARMED_SECONDS
            conflict = next((change.path for change in offer.listing.files if change.status == "conflict"), None)
            armed.viewer.show_files(offer.listing, counted, conflict)
            if offer.plan.action == "reject" and offer.plan.warnings:  # The user's own edit would go unseen.
                armed.confirmed = False
            self._write_if_confirmed()

    def tick(self) -> None:
        """End a countdown that has run out. If the plan is still not made by then, it has to be confirmed again."""
        if self.armed and self._clock() > self.armed.deadline:
            self.armed.confirmed = False
            if self.armed.offer and not self.armed.offer.needs_choice:
                self.disarm()

    def disarm(self) -> None:
        self.armed = None

    def end_write(self) -> Offer:
        assert self.writing
        offer, self.writing = self.writing, None
        return offer

    def _write_if_confirmed(self) -> None:
        if self.armed and self.armed.confirmed and self.armed.offer:
            if self.armed.offer.needs_choice:
                self.armed.confirmed = False
            else:
                self.writing, self.armed = self.armed.offer, None
