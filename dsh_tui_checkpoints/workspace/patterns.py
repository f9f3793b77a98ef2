"""Git's wildcard patterns, and one gitignore file of them.

A watcher asks about one path at a time. The library that agrees with git, ignore-python, can only walk a tree, and
those that match single paths disagree with git on edge cases. The tests compare this with real git.

To ignore case, git lowers the text and the pattern's plain letters. It does not lower a letter that is escaped or
listed in brackets, so `\\A` and `[A]` then match nothing, while `[A-Z]` and `[[:upper:]]` match both cases.
"""

import codecs
import re
import string
from collections.abc import Iterator
from functools import lru_cache

from dsh_tui_checkpoints.base.spelling import precomposed
from dsh_tui_checkpoints.base.types import RepoPath, parents

# One member of a bracket expression: a named class, a character, or a range of characters.
_MEMBER = re.compile(rb"\[:([^\]]*):\]|(\\.|[^\\])(?:-(\\.|[^\]\\]))?", re.DOTALL)
# A run of stars, an escaped character, a bracket expression, or any other character. A `]` that comes first in
# brackets is a member.
_TOKEN = re.compile(rb"\*+|\\.|\[[!^]?+(?>%b)(?:(?!\])(?>%b))*+\]|." % (_MEMBER.pattern, _MEMBER.pattern), re.DOTALL)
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


def _range(low: int, high: int, fold_case: bool) -> bytes:
    """The characters of a range. Git has compared the first before it sees the dash, so `[z-a]` matches `z`."""
    inside = bytes(range(low, high + 1))
    return bytes([low]) + (inside.lower() if fold_case else inside)


def _bracket(token: bytes, fold_case: bool) -> bytes:
    negated = token[1] in b"!^"
    members = b""
    for match in _MEMBER.finditer(token[1 + negated : -1]):
        name, low, high = match.groups()
        if name is None:
            members += re.escape(_range(low[-1], high[-1], fold_case) if high else low[-1:])
        elif name in _CLASSES:
            members += _CLASSES[b"lower" if fold_case and name == b"upper" else name].encode()
        else:
            return _NEVER
    return b"(?!/)[%b%b]" % (b"^" * negated, members)


def _single(token: bytes, fold_case: bool) -> bytes:
    """A regular expression for a token that stands for one character."""
    if token in (b"[", b"\\"):  # An unclosed bracket or a final backslash spoils the whole pattern.
        return _NEVER
    if token == b"?":
        return b"[^/]"
    if token.startswith(b"["):
        return _bracket(token, fold_case)
    if token.startswith(b"\\"):
        return re.escape(token[1:])
    return re.escape(token.lower() if fold_case else token)


def _joined(parts: list[bytes], gap: bytes) -> bytes:
    """`parts` with a gap between each two. All but the last take their first fit, so matching stays linear."""
    if len(parts) == 1:
        return parts[0]
    return parts[0] + b"".join(b"(?>%b?%b)" % (gap, part) for part in parts[1:-1]) + gap + parts[-1]


def _segments(pattern: bytes) -> Iterator[tuple[list[bytes], bytes]]:
    """The tokens between each two slashes, with the slash that ends them: plain, escaped, or none at the end."""
    tokens: list[bytes] = []
    for match in _TOKEN.finditer(pattern):
        if match[0] in (b"/", b"\\/"):
            yield tokens, match[0]
            tokens = []
        else:
            tokens.append(match[0])
    yield tokens, b""


def _translate(pattern: bytes, fold_case: bool) -> bytes:
    """A regular expression for the whole of a path followed by a slash. With `fold_case`, for a lowered path."""
    between_globstars = [b""]
    for tokens, slash in _segments(pattern):
        if len(tokens) == 1 and tokens[0].startswith(b"**"):
            # Only `**/` may stand for no segment at all.
            between_globstars.append(b"" if slash == b"/" else b"[^/]*/")
            continue
        between_stars = [b""]
        for token in tokens:
            if token.startswith(b"*"):
                between_stars.append(b"")
            else:
                between_stars[-1] += _single(token, fold_case)
        between_globstars[-1] += _joined(between_stars, b"[^/]*") + b"/"
    return _joined(between_globstars, b"(?:[^/]*/)*")


def matches(pattern: bytes, text: bytes, fold_case: bool = False) -> bool:
    """Whether the whole of `text` fits `pattern`, in which only `**` crosses a slash."""
    text = text.lower() if fold_case else text
    return re.fullmatch(_translate(pattern, fold_case), text + b"/", re.DOTALL) is not None


def escape(text: bytes) -> bytes:
    """The pattern that matches just `text`."""
    return _WILD.sub(rb"\\\g<0>", text)


def split_plain_folders(pattern: bytes) -> tuple[bytes, bytes]:
    """The leading folders of a pattern that have no wildcard in them, and what follows the slash after those."""
    folders, slash, _name = _WILD.split(pattern)[0].rpartition(b"/")
    return folders, pattern[len(folders + slash) :]


class _Table:
    """Finds the last pattern that matches. Most patterns are a plain name or a suffix, and need no regex."""

    def __init__(self, patterns: list[tuple[int, bytes]], fold_case: bool) -> None:
        self._literals: dict[bytes, int] = {}
        self._suffixes: dict[bytes, int] = {}
        self._lines = [-1]  # By group number: each glob ends in an empty group, which tells that it matched.
        globs = []
        for line, pattern in reversed(patterns):
            plain = pattern.lower() if fold_case else pattern
            if not _WILD.search(pattern):
                self._literals.setdefault(plain, line)
            elif pattern.startswith(b"*") and b"/" not in pattern and not _WILD.search(pattern, 1):
                self._suffixes.setdefault(plain[1:], line)
            else:
                globs.append(_translate(pattern, fold_case) + b"()")
                self._lines.append(line)
        self._endings = tuple(self._suffixes)
        self._glob = re.compile(b"|".join(globs), re.DOTALL).fullmatch if globs else None

    def last(self, text: bytes) -> int:
        """The number of the last pattern that matches, or -1."""
        line = self._literals.get(text, -1)
        if text.endswith(self._endings) and b"/" not in text:
            line = max(line, next(found for suffix, found in self._suffixes.items() if text.endswith(suffix)))
        if self._glob and (match := self._glob(text + b"/")):
            line = max(line, self._lines[match.lastindex or 0])
        return line


class Patterns:
    """The patterns of one ignore file. Paths are relative to the folder that the file applies to."""

    def __init__(self, data: bytes, fold_case: bool, precompose: bool = False) -> None:
        """With `precompose`, git composes the names that it finds, and leaves the patterns as they are."""
        self._fold_case = fold_case
        self._precompose = precompose
        self._ignores: list[bool] = []
        self._ways_in: set[bytes] = set()
        parsed = []
        for line in data.removeprefix(codecs.BOM_UTF8).split(b"\n"):
            trimmed = _TRAILING_SPACES.fullmatch(line.removesuffix(b"\r"))
            if not trimmed or line.startswith(b"#"):
                continue
            negated = line.startswith(b"!")
            text = trimmed[1][negated:]
            pattern = text.removesuffix(b"/")
            if pattern.startswith(b"**/") and pattern.count(b"/") == 1 and pattern != b"**/":
                pattern = pattern[3:]  # It means the same, and a name is quicker to match than a path.
            anchored = b"/" in pattern
            if pattern := pattern.removeprefix(b"/"):
                parsed.append((len(self._ignores), pattern, anchored, text.endswith(b"/")))
                self._ignores.append(not negated)
            if negated:
                folders = RepoPath(split_plain_folders(pattern.lower() if fold_case else pattern)[0])
                self._ways_in.update((folders, *parents(folders)))

        def table(by_path: bool, for_folders: bool) -> _Table:
            chosen = [
                (number, pattern)
                for number, pattern, anchored, only_folders in parsed
                if anchored == by_path and (for_folders or not only_folders)
            ]
            return _Table(chosen, fold_case)

        # A pattern with a slash is matched against the path, any other against the name. Each pair of tables has
        # one for files and one for folders.
        self._names = table(False, False), table(False, True)
        self._paths = (table(True, False), table(True, True)) if any(entry[2] for entry in parsed) else None

    def has_way_into(self, folder: bytes) -> bool:
        """Whether a negated pattern spells out `folder` on the way to its target, as `!build/keep` does `build`."""
        folder = precomposed(folder) if self._precompose else folder
        return (folder.lower() if self._fold_case else folder) in self._ways_in

    def ignores(self, folder: bytes, name: bytes, is_folder: bool) -> bool | None:
        """True if ignored, False if a negation takes it back, None if no pattern matches."""
        if self._precompose:
            folder, name = precomposed(folder), precomposed(name)
        if self._fold_case:
            folder, name = folder.lower(), name.lower()
        line = self._names[is_folder].last(name)
        if self._paths:
            line = max(line, self._paths[is_folder].last(folder + name))
        return None if line < 0 else self._ignores[line]


@lru_cache(512)
def compile_patterns(data: bytes, fold_case: bool = False, precompose: bool = False) -> Patterns:
    return Patterns(data, fold_case, precompose)
