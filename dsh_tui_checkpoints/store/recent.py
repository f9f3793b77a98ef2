"""A cache that is bounded by the size of what it holds, since one folder can be as large as a thousand others."""

from collections.abc import Callable, Sized
from threading import Lock

from dsh_tui_checkpoints.base.types import Oid

_ALWAYS_KEPT = 8  # Comparing two states needs a few at once, however large they are.
_MOST_KEPT = 256


class Recent[T: Sized](dict[Oid, T]):
    """Loads what it lacks, and drops the oldest values once their lengths add up to `limit`. Any thread may use it."""

    def __init__(self, load: Callable[[Oid], T], limit: int) -> None:
        self._load = load
        self._room = limit
        self._mutex = Lock()

    def __missing__(self, oid: Oid) -> T:
        self.add(oid, value := self._load(oid))
        return value

    def add(self, oid: Oid, value: T) -> None:
        with self._mutex:
            if oid not in self:
                self[oid] = value
                self._room -= len(value)
            while len(self) > (_ALWAYS_KEPT if self._room < 0 else _MOST_KEPT):
                self._room += len(self.pop(next(iter(self))))
