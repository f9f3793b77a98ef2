"""A change as a patch that `git apply` accepts."""

import stat

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.history.changes import Change, Content, sides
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


def unified(change: Change, content: Content, *, binary: bool = False) -> bytes:
    """With `binary`, the patch holds a binary file's bytes instead of saying that they differ."""
    old, new, source = change.old, change.new, change.old_path or change.path
    if change.is_folder or not change.is_written:
        return b""
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        halves = Change(source, "deleted", old=old), Change(change.path, "added", new=new)
        return b"".join(unified(half, content, binary=binary) for half in halves)
    header = []
    if not old or not new:
        header.append(b"%b file mode %b" % (b"new" if new else b"deleted", git_mode((new or old or Entry(0)).mode)))
    elif git_mode(old.mode) != git_mode(new.mode):
        header += [b"old mode " + git_mode(old.mode), b"new mode " + git_mode(new.mode)]
    if change.old_path:
        header += [b"rename from " + _name("", source), b"rename to " + _name("", change.path)]
    before, after = sides(change, content)
    body = b""
    if _id(old) != _id(new):
        same_mode = b" " + git_mode(old.mode) if old and new and git_mode(old.mode) == git_mode(new.mode) else b""
        header.append(b"index %b..%b%b" % (_id(old), _id(new), same_mode))
    if before != after:
        labels = _name("a/", source) if old else b"/dev/null", _name("b/", change.path) if new else b"/dev/null"
        if lines.is_binary(before) or lines.is_binary(after):
            body = _binary_body(before, after) if binary else b"Binary files %b and %b differ\n" % labels
        else:
            text = lines.patch(before, after, context=3).data
            marks = b"--- ", b"+++ "
            header += [mark + label + b"\t" * (b" " in label) for mark, label in zip(marks, labels, strict=True)]
            body = text[text.index(b"\n@@ ") + 1 :]
    if not header:  # only permission bits that git has no place for
        return b""
    return b"\n".join([b"diff --git %b %b" % (_name("a/", source), _name("b/", change.path)), *header, body])


def preview(change: Change, content: Content, limit: int) -> tuple[str, bool]:
    """The patch as valid text of at most `limit` bytes, and whether it was cut."""
    data = unified(change, content)
    cut = data[: data.rfind(b"\n", 0, limit) + 1 or limit] if len(data) > limit else data
    return cut.decode(errors="replace"), len(cut) < len(data)
