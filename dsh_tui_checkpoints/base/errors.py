"""The one error that callers see."""

import errno
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log, log_file
from dsh_tui_checkpoints.base.text import inert, quote

Code = Literal[
    "bad-request",
    "bad-path",
    "bad-workspace",
    "unknown-id",
    "ambiguous-id",
    "pruned",
    "unknown-plan",
    "expired-plan",
    "stale-plan",
    "conflict",
    "turn-running",
    "nothing-to-undo",
    "interrupted",
    "damaged",
    "too-large",
    "newer-store",
    "denied",
    "install",
    "io",
]
_DENIED_BY_SQLITE = ("unable to open", "attempt to write a readonly")


class CheckpointError(Exception):
    """A refusal or failure. The message names the cause and the next step; `code` is for programs."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def cause(error: Exception) -> str:
    """What the system said, as inert text."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {quote(error.filename)}" if error.filename else error.strerror
    return str(error)


def _foreign_owner(path: Path) -> tuple[Path, str] | None:
    """The nearest path, from `path` upwards, that can be looked at, if another user owns it; and that user."""
    if sys.platform == "win32":
        return None
    nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), None)
    if nearest is None or (owner := nearest.lstat().st_uid) == os.geteuid():
        return None
    with suppress(KeyError, OSError):
        return nearest, nearest.owner()
    return nearest, str(owner)


@contextmanager
def store_errors(folder: Path | None = None) -> Iterator[None]:
    """Turn a failure of the disk or of SQLite, in the store at `folder`, into a `CheckpointError`."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        named = error.filename if isinstance(error, PermissionError) else None
        place = Path(os.fsdecode(named)) if isinstance(named, str | bytes | Path) else folder
        may_be_denied = isinstance(error, PermissionError) or str(error).startswith(_DENIED_BY_SQLITE)
        if may_be_denied and place and (foreign := _foreign_owner(place)):
            message = _(
                "{folder} belongs to the user {owner}. Run this as that user, change its owner, or set storeDir."
            )
            raise CheckpointError("io", message.format(folder=quote(foreign[0]), owner=inert(foreign[1]))) from error
        message = _("Cannot use the checkpoint store ({cause}). Check its disk space and permissions, or set storeDir.")
        raise CheckpointError("io", message.format(cause=cause(error))) from error
    except sqlite3.DatabaseError as error:
        message = _("The catalog is damaged ({cause}). Run `dsh-checkpoints doctor` to rebuild it.")
        raise CheckpointError("damaged", message.format(cause=inert(str(error)))) from error


def explain(error: BaseException) -> str:
    """A failure as the user is told of it. One that nobody foresaw goes to the log, with its traceback."""
    if isinstance(error, CheckpointError):
        return str(error)
    if isinstance(error, MemoryError):
        return _("There is not enough memory for this. Name fewer paths, or raise the limit on memory.")
    if isinstance(error, UnicodeEncodeError) and error.encoding == sys.getfilesystemencoding() != "utf-8":
        text = _("This locale cannot spell {name}. Use a UTF-8 locale, or set PYTHONUTF8=1.")
        return text.format(name=inert(error.object[:200]))
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return _("The disk is full ({cause}). Free some space and try again.").format(cause=cause(error))
    log.error("unexpected failure", exc_info=error)
    text = _("Unexpected {error}. The log has the details: {file}")
    return text.format(error=inert(type(error).__name__), file=quote(log_file()))
