"""Users' text made inert: nothing that comes out of here can steer a terminal or break an encoder."""

import os
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from unicodedata import east_asian_width

from dsh_tui_checkpoints.base.language import _

_UNSAFE = "\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_PATH = re.compile(f'[{_UNSAFE}\t"\\\\]')
_C_ESCAPES = {"\t": r"\t", "\n": r"\n", '"': r"\"", "\\": r"\\"}
_NAMES_SHOWN = 8


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def inert(text: str | bytes) -> str:
    """One line of text, with control characters and undecodable bytes spelled out. Tabs stay."""
    return _UNSAFE_IN_TEXT.sub(_visible, text if isinstance(text, str) else text.decode(errors="surrogateescape"))


def source_line(line: bytes) -> str:
    """A line of a file, without its ending."""
    return inert(line.removesuffix(b"\n").removesuffix(b"\r"))


def first_line(text: str) -> str:
    return inert(text.strip().partition("\n")[0].rstrip().expandtabs(1))


def _c_escape(match: re.Match[str]) -> str:
    return _C_ESCAPES.get(match[0]) or "".join(f"\\{byte:03o}" for byte in os.fsencode(match[0]))


def quote(path: str | bytes | os.PathLike[str]) -> str:
    """A path as git shows it: unchanged, or C-quoted where it needs escapes. No two paths look the same."""
    text = os.fsdecode(path)
    if os.sep == "\\" and not _UNSAFE_IN_PATH.search(text.replace(os.sep, "/")):
        return text  # On Windows, a backslash only parts the names.
    escaped, count = _UNSAFE_IN_PATH.subn(_c_escape, text)
    return f'"{escaped}"' if count else escaped


def unquote(shown: str) -> str:
    """The path that `quote` showed so. Other text is taken as it is."""
    if len(shown) > 2 and shown[0] == shown[-1] == '"':
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            path = os.fsdecode(shown[1:-1].encode().decode("unicode_escape").encode("latin-1"))
            if quote(path) == shown:
                return path
    return shown


def names(paths: Iterable[str | bytes], limit: int = _NAMES_SHOWN) -> str:
    """The first few paths, for a message."""
    every = list(paths)
    rest = [f"… (+{len(every) - limit})"] if len(every) > limit else []
    return listed([*map(quote, every[:limit]), *rest])


def listed(items: Iterable[str]) -> str:
    """Chinese has marks of its own, here and in `clauses` and `headed`."""
    return _(", ").join(items)


def clauses(parts: Iterable[str]) -> str:
    return _("; ").join(parts)


def sentences(parts: Iterable[str]) -> str:
    """A Chinese full stop has its space built in."""
    return "".join(part if part.endswith(("。", "？")) else f"{part} " for part in parts).removesuffix(" ")


def headed(heading: str, text: str) -> str:
    return _("{heading}: {text}").format(heading=heading, text=text)


def storable(text: str, limit: int = 2000) -> str:
    """The start of a prompt or label, as valid Unicode."""
    return text[:limit].encode(errors="replace").decode()


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} {unit}" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def shortened(text: str, length: int) -> str:
    """The first line, which ends in an ellipsis if it was longer than `length`."""
    line = first_line(text)
    return line if len(line) <= length else line[: length - 1] + "…"


def cells(text: str) -> int:
    """The width on a terminal, where a Chinese character takes two cells."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))
