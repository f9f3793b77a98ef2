"""Names on a file system that finds `README` when asked for `Readme`, as those of macOS and Windows do.

That of macOS also finds a name with `é` as one character when asked for it as two. Both list a name as it was given.
"""

import os
import unicodedata
from pathlib import Path

from dsh_tui_checkpoints.base.system import AbsolutePath


def precomposed(name: bytes) -> bytes:
    """`name` with each letter and its accents as one character, where Unicode has one."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _loosely(name: bytes) -> str:
    """The same for any two names that a file system may take for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", os.fsdecode(name)).upper().casefold())


class Spellings:
    """Finds how names are listed. It keeps the listings, so it serves one operation."""

    def __init__(self) -> None:
        self._telling_case: set[AbsolutePath] = set()
        self._listings: dict[AbsolutePath, set[bytes]] = {}
        self._alike: dict[AbsolutePath, dict[str, list[bytes]]] = {}

    def listed(self, folder: AbsolutePath, name: bytes) -> bytes:
        """How `folder`, which ends in a slash, lists what is found under `name`. Something must be found there."""
        if name.isascii() and folder in self._telling_case:
            return name
        if folder not in self._listings:
            # One look for the name in the other case spares most systems the listing.
            if name.isascii() and not os.path.lexists(folder + name.swapcase()):
                self._telling_case.add(folder)
                return name
            try:
                self._listings[folder] = set(os.listdir(folder))
            except OSError:
                return name
        return name if name in self._listings[folder] else self._other(folder, name)

    def _other(self, folder: AbsolutePath, name: bytes) -> bytes:
        if folder not in self._alike:
            self._alike[folder] = {}
            for each in self._listings[folder]:
                self._alike[folder].setdefault(_loosely(each), []).append(each)
        alike = self._alike[folder].get(_loosely(name), [])
        return next((each for each in alike if _is_same(folder + each, folder + name)), name)


def _is_same(one: AbsolutePath, other: AbsolutePath) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except OSError:
        return False


def real_path(path: str | os.PathLike[str]) -> Path:
    """`path` without symlinks, and with each name that exists spelled as its folder lists it."""
    anchor, *names = Path(os.path.realpath(path)).parts
    found, spellings = os.fsencode(anchor), Spellings()
    for name in map(os.fsencode, names):
        found += (spellings.listed(found, name) if os.path.lexists(found + name) else name) + b"/"
    return Path(os.fsdecode(found))
