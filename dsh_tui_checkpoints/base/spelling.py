"""Names on a file system that finds `README` when asked for `Readme`, as those of macOS and Windows do.

That of macOS also finds a name with `é` as one character when asked for it as two. Both list a name as it was given.
"""

import os
import sys
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import RepoPath, parents


def precomposed(name: bytes) -> bytes:
    """`name` with each letter and its accents as one character, where Unicode has one."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _decomposed(name: bytes) -> str:
    return unicodedata.normalize("NFD", os.fsdecode(name))


def loosely(name: bytes) -> str:
    """The same for any two names, or paths, that a file system may take for one."""
    if name.isascii():
        return name.decode().lower()
    return unicodedata.normalize("NFD", _decomposed(name).upper().casefold())


def _in_capitals(name: bytes) -> list[str]:
    """The same for two names that differ only in the case of single letters, which is all that Windows overlooks."""
    return [letter.upper() for letter in os.fsdecode(name)]


def _in_other_form(name: bytes) -> bytes:
    return composed if (composed := precomposed(name)) != name else os.fsencode(_decomposed(name))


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
                self._alike[folder].setdefault(loosely(each), []).append(each)
        alike = self._alike[folder].get(loosely(name), [])
        return next((each for each in alike if _is_same(folder + each, folder + name)), name)


def _is_same(one: AbsolutePath, other: AbsolutePath) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except OSError:
        return False


class Aliases:
    """Says which paths the disk under `root` takes for one, whether or not they exist. It serves one operation.

    It only reads, and asks folder by folder, since Linux and Windows can ignore case in one and not in the next.
    """

    def __init__(self, root: AbsolutePath) -> None:
        """`root` ends in a slash."""
        self._root = root
        self._spellings = Spellings()
        self._answers: dict[tuple[AbsolutePath, Callable[[bytes], bytes]], bool | None] = {}

    def may_exist_for(self, path: RepoPath) -> bool:
        """False if the disk finds `path` under no other spelling, which spares a search for one."""
        folders = [self._root, *(self._root + folder + b"/" for folder in parents(path))]
        return any(map(self._ignores_case, folders)) or (not path.isascii() and any(map(self._ignores_form, folders)))

    def are_one(self, one: RepoPath, other: RepoPath) -> bool:
        if loosely(one) != loosely(other):
            return False
        folder = self._root
        for name, other_name in zip(one.split(b"/"), other.split(b"/"), strict=True):
            if name != other_name and not self._are_one_in(folder, name, other_name):
                return False
            folder += name + b"/"
        return True

    def among(self, paths: Iterable[RepoPath], known: Iterable[RepoPath]) -> dict[RepoPath, set[RepoPath]]:
        """For each of `paths`, how the `known` paths, and the folders above them, spell it."""
        alike: dict[str, set[RepoPath]] = {}
        for each in {above for path in known for above in (path, *parents(path))}:
            alike.setdefault(loosely(each), set()).add(each)
        return {path: {each for each in alike.get(loosely(path), ()) if self.are_one(path, each)} for path in paths}

    def _are_one_in(self, folder: AbsolutePath, one: bytes, other: bytes) -> bool:
        found = [os.path.lexists(folder + name) for name in (one, other)]
        if any(found):
            return all(found) and self._spellings.listed(folder, one) == self._spellings.listed(folder, other)
        return (_decomposed(one) == _decomposed(other) or self._ignores_case(folder)) and (
            _in_capitals(one) == _in_capitals(other) or self._ignores_form(folder)
        )

    def _ignores_case(self, folder: AbsolutePath) -> bool:
        shown = self._overlooks(folder, bytes.swapcase)
        return sys.platform in ("darwin", "win32") if shown is None else shown

    def _ignores_form(self, folder: AbsolutePath) -> bool:
        """Most folders have no name with an accent to try. Then the usual file systems of the platform decide."""
        if (shown := self._overlooks(folder, _in_other_form)) is not None:
            return shown
        return sys.platform == "darwin" or (sys.platform != "win32" and self._ignores_case(folder))

    def _overlooks(self, folder: AbsolutePath, respell: Callable[[bytes], bytes]) -> bool | None:
        """Whether a respelled name is still found, in the nearest folder on this disk that has one to try."""
        if (folder, respell) not in self._answers:
            start = Path(os.fsdecode(folder))
            answer = None
            for each in (start, *start.parents):
                answer = _finds_respelled(os.fsencode(each), respell)
                if answer is not None or os.path.ismount(each):
                    break
            self._answers[folder, respell] = answer
        return self._answers[folder, respell]


def _finds_respelled(folder: bytes, respell: Callable[[bytes], bytes]) -> bool | None:
    """None if the folder has no name that `respell` changes."""
    with suppress(OSError):
        names = os.listdir(folder)
        for name in names:
            if (other := respell(name)) != name:
                return other not in names and os.path.lexists(os.path.join(folder, other))
    return None


def real_path(path: str | os.PathLike[str]) -> Path:
    """`path` without symlinks, and with each name that exists spelled as its folder lists it."""
    anchor, *names = Path(os.path.realpath(path)).parts
    found, spellings = os.fsencode(anchor), Spellings()
    for name in map(os.fsencode, names):
        found += (spellings.listed(found, name) if os.path.lexists(found + name) else name) + b"/"
    return Path(os.fsdecode(found))
