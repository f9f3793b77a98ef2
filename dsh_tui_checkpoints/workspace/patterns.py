"""One file of gitignore patterns.

A watcher asks about one path at a time. The library that agrees with git, ignore-python, can only walk a tree, and
those that match single paths disagree with git on edge cases. The tests compare this with `git check-ignore`.
"""

import codecs
import re
import string
from functools import lru_cache
from itertools import groupby

_TOKEN = re.compile(rb"\*+|\\.|\[[!^]?+\]?+(?:\[:\w*:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_MEMBER = re.compile(rb"\[:(\w*):\]|(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_WILD = re.compile(rb"[*?\[\\]")
_TRAILING_SPACES = re.compile(rb"((?:\\.|[^\\ ]| ++(?!\Z))*+) *", re.DOTALL)
_CLASSES = {
    b"alnum": "0-9A-Za-z",
    b"alpha": "A-Za-z",
    b"blank": r" \t",
    b"cntrl": r"\x00-\x1f\x7f",
    b"digit": "0-9",
    b"graph": "!-~",
    b"lower": "a-z",
    b"print": " -~",
    b"punct": re.escape(string.punctuation),
    b"space": r" \t\n\r",
    b"upper": "A-Z",
    b"xdigit": "0-9A-Fa-f",
}
_NEVER = b"(?!)"


def _bracket(token: bytes) -> bytes:
    negated = token[1] in b"!^"
    members = b""
    for match in _MEMBER.finditer(token[1 + negated : -1]):
        name, low, high = match.groups()
        if name is None:
            members += b"\\x%02x-\\x%02x" % (low[-1], max(low[-1], (high or low)[-1]))
        elif name in _CLASSES:
            members += _CLASSES[name].encode()
        else:
            return _NEVER
    return b"(?!/)[%b%b]" % (b"^" * negated, members)


def _single(token: bytes) -> bytes:
    if token in (b"[", b"\\"):  # never closed
        return _NEVER
    if token == b"?":
        return b"[^/]"
    return _bracket(token) if token.startswith(b"[") else re.escape(token[-1:])


def _joined(parts: list[bytes], gap: bytes) -> bytes:
    """`parts` with a gap between each two. All but the last take their first fit, so matching stays linear."""
    if len(parts) == 1:
        return parts[0]
    return parts[0] + b"".join(b"(?>%b?%b)" % (gap, part) for part in parts[1:-1]) + gap + parts[-1]


def _translate(pattern: bytes) -> bytes:
    """A regular expression for the whole of a path followed by a slash."""
    runs = [b""]  # of path segments, between `**`
    segments = [list(run) for slash, run in groupby(_TOKEN.findall(pattern), (b"/", b"\\/").__contains__) if not slash]
    for segment in segments:
        if len(segment) == 1 and segment[0].startswith(b"**"):
            runs.append(b"[^/]+/" if segment is segments[-1] else b"")
            continue
        literals = [b""]
        for token in segment:
            if token.startswith(b"*"):
                literals.append(b"")
            else:
                literals[-1] += _single(token)
        runs[-1] += _joined(literals, b"[^/]*") + b"/"
    return _joined(runs, b"(?:[^/]+/)*") if all(pattern.split(b"/")) else _NEVER


class _Table:
    """Finds the last pattern that matches. Most patterns are a plain name or a suffix, and need no regex."""

    def __init__(self, patterns: list[tuple[int, bytes]]) -> None:
        self._literals: dict[bytes, int] = {}
        self._suffixes: dict[bytes, int] = {}
        self._lines = [-1]
        globs = []
        for line, pattern in reversed(patterns):
            if not _WILD.search(pattern):
                self._literals.setdefault(pattern, line)
            elif pattern.startswith(b"*") and b"/" not in pattern and not _WILD.search(pattern, 1):
                self._suffixes.setdefault(pattern[1:], line)
            else:
                globs.append(_translate(pattern) + b"()")
                self._lines.append(line)
        self._endings = tuple(self._suffixes)
        self._glob = re.compile(b"|".join(globs), re.DOTALL).fullmatch if globs else None

    def last(self, text: bytes) -> int:
        line = self._literals.get(text, -1)
        if text.endswith(self._endings) and b"/" not in text:
            line = max(line, next(found for suffix, found in self._suffixes.items() if text.endswith(suffix)))
        if self._glob and (match := self._glob(text + b"/")):
            line = max(line, self._lines[match.lastindex or 0])
        return line


class Patterns:
    def __init__(self, data: bytes, fold_case: bool) -> None:
        self._fold_case = fold_case
        self._ignores: list[bool] = []
        self.ways_in: set[bytes] = set()
        """The folders that a negated pattern spells out on the way to its target."""
        parsed = []
        for line in (data.lower() if fold_case else data).removeprefix(codecs.BOM_UTF8).split(b"\n"):
            trimmed = _TRAILING_SPACES.fullmatch(line.removesuffix(b"\r"))
            if not trimmed or line.startswith(b"#"):
                continue
            negated = line.startswith(b"!")
            text = trimmed[1][negated:]
            pattern = text.removesuffix(b"/")
            anchored = b"/" in pattern
            if pattern := pattern.removeprefix(b"/"):
                parsed.append((len(self._ignores), pattern, anchored, text.endswith(b"/")))
                self._ignores.append(not negated)
            if negated:
                plain = _WILD.split(pattern)[0].split(b"/")
                self.ways_in.update(b"/".join(plain[:depth]) for depth in range(1, len(plain)))

        def table(by_path: bool, of_folders: bool) -> _Table:
            return _Table([(n, text) for n, text, path, only in parsed if path == by_path and (of_folders or not only)])

        self._names = table(False, False), table(False, True)
        self._paths = (table(True, False), table(True, True)) if any(entry[2] for entry in parsed) else None

    def ignores(self, folder: bytes, name: bytes, is_folder: bool) -> bool | None:
        """True if ignored, False if a negation takes it back, None if no pattern speaks of it."""
        if self._fold_case:
            folder, name = folder.lower(), name.lower()
        line = self._names[is_folder].last(name)
        if self._paths:
            line = max(line, self._paths[is_folder].last(folder + name))
        return None if line < 0 else self._ignores[line]


@lru_cache(512)
def compile_patterns(data: bytes, fold_case: bool = False) -> Patterns:
    return Patterns(data, fold_case)
