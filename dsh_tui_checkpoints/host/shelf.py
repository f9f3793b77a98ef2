"""Keeps what a caller has been shown in one request, for the request that acts on it."""

import secrets
import threading
from collections import OrderedDict


class Shelf[T]:
    """The `size` things that were used last, each under a random id. Any thread may use it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._things: OrderedDict[str, T] = OrderedDict()
        self._mutex = threading.Lock()

    def put(self, thing: T, name: str | None = None) -> str:
        name = name or secrets.token_urlsafe(12)
        with self._mutex:
            self._things[name] = thing
            if len(self._things) > self._size:
                self._things.popitem(last=False)
        return name

    def get(self, name: str) -> T | None:
        with self._mutex:
            if name in self._things:
                self._things.move_to_end(name)
            return self._things.get(name)
