"""Parses the text of one git config file, as "Syntax" in git-config(1) describes it.

libgit2 is not used, because it opens included files by itself and does not tell which ones. A watcher needs their
names, and a pipe among them would block the process.
"""

import codecs
import re
from functools import lru_cache
from typing import NamedTuple

_STATEMENT = re.compile(
    rb"""
      \[ (?P<section>[A-Za-z0-9.-]+) (?: [ \t\r]+ " (?P<subsection>(?:[^"\\\n]|\\[^\n])*+) " )? \]
    | (?P<name>[A-Za-z][A-Za-z0-9-]*+) [ \t]*+
      (?: = (?P<value> (?: [^"\\\n\#;] | \\. | "(?:[^"\\\n]|\\.)*+" )*+ ) (?=[\n\#;]|\Z) | (?=\n) )
    | \S[^\n]*  # a comment, or a line that git would reject
    """,
    re.VERBOSE | re.DOTALL,
)
_VALUE_PIECE = re.compile(rb'(?P<blank>[ \t\r]+)|"(?P<quoted>(?:[^"\\]|\\.)*+)"|\\.|[^"\\ \t\r]+', re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
_ESCAPED = {b"\n": b"", b"n": b"\n", b"t": b"\t", b"b": b"\b"}
_FALSE = re.compile(rb"|false|no|off|[-+]?(0x)?0+[kmg]?", re.IGNORECASE)


class Variable(NamedTuple):
    """One assignment in a config file."""

    key: bytes
    """The section and the name in lower case, joined by a dot, such as `core.ignorecase`."""
    subsection: bytes | None
    value: bytes | None
    """None for a name that stands alone."""

    @property
    def is_true(self) -> bool:
        return self.value is None or not _FALSE.fullmatch(self.value)


def _unquote(text: bytes) -> bytes:
    """A value without its quotes and escapes, and without the unquoted blanks at its ends."""
    value = blanks = b""
    for piece in _VALUE_PIECE.finditer(text):
        if piece["blank"]:
            blanks += piece["blank"] if value else b""
        else:
            escaped = piece[0] if piece["quoted"] is None else piece["quoted"]
            value += blanks + _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), escaped)
            blanks = b""
    return value.partition(b"\0")[0]


@lru_cache(64)
def parse(data: bytes) -> tuple[Variable, ...]:
    """The variables in order. A line that git would reject is skipped, so that a typo does not void the rest."""
    variables = []
    section, subsection = b"", None
    for found in _STATEMENT.finditer(data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") + b"\n"):
        if found["name"]:
            value = found["value"] and _unquote(found["value"])
            variables.append(Variable(b"%b.%b" % (section, found["name"].lower()), subsection, value))
        elif found["subsection"] is not None:
            section, subsection = found["section"].lower(), _ESCAPE.sub(rb"\1", found["subsection"])
        elif found[0].startswith(b"["):
            section, dot, rest = (found["section"] or b"").lower().partition(b".")
            subsection = rest if dot else None
    return tuple(variables)
