"""A change as a patch that `git apply` accepts."""

import stat

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.history.contents import Contents
from dsh_tui_checkpoints.store.snapshot import Entry, git_mode


def _name(prefix: str, path: str) -> bytes:
    return quote(prefix + path).encode()


def _id(entry: Entry | None) -> bytes:
    return (entry.oid if entry else bytes(20)).hex().encode()


def _binary_body(old: bytes, new: bytes) -> bytes:
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    text = Patch.create_from(old, new, flag=DiffOption.FORCE_BINARY | DiffOption.SHOW_BINARY).data
    return text[text.index(b"GIT binary patch") :]


def unified(source: str, path: str, old: Entry | None, new: Entry | None, contents: Contents, binary: bool) -> bytes:
    """The patch that turns `old` at `source` into `new` at `path`."""
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return unified(source, source, old, None, contents, binary) + unified(path, path, None, new, contents, binary)
    header = []
    if not old or not new:
        header.append(b"%b file mode %b" % (b"new" if new else b"deleted", git_mode((new or old or Entry(0)).mode)))
    elif git_mode(old.mode) != git_mode(new.mode):
        header += [b"old mode " + git_mode(old.mode), b"new mode " + git_mode(new.mode)]
    if source != path:
        header += [b"rename from " + _name("", source), b"rename to " + _name("", path)]
    before, after = (contents.read(side.oid) if side and _id(old) != _id(new) else b"" for side in (old, new))
    body = b""
    if _id(old) != _id(new):
        same_mode = b" " + git_mode(old.mode) if old and new and git_mode(old.mode) == git_mode(new.mode) else b""
        header.append(b"index %b..%b%b" % (_id(old), _id(new), same_mode))
    if before != after:
        labels = _name("a/", source) if old else b"/dev/null", _name("b/", path) if new else b"/dev/null"
        # A binary patch needs no line diff, so it also carries a text that is too long for one.
        if lines.is_binary(before) or lines.is_binary(after) or (binary and lines.is_too_long(before, after)):
            body = _binary_body(before, after) if binary else b"Binary files %b and %b differ\n" % labels
        else:
            lines.check_length(path, before, after)
            text = lines.patch(before, after, context=3).data
            marks = b"--- ", b"+++ "
            header += [mark + label + b"\t" * (b" " in label) for mark, label in zip(marks, labels, strict=True)]
            body = text[text.index(b"\n@@ ") + 1 :]
    if not header:  # Only permission bits that git has no place for have changed.
        return b""
    return b"\n".join([b"diff --git %b %b" % (_name("a/", source), _name("b/", path)), *header, body])
