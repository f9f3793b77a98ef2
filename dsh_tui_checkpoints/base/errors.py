"""The one error that callers see."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote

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


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a failure of the disk or of SQLite into a `CheckpointError`."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        message = _("Cannot use the checkpoint store ({cause}). Check its disk space and permissions, or set storeDir.")
        raise CheckpointError("io", message.format(cause=cause(error))) from error
    except sqlite3.DatabaseError as error:
        message = _("The catalog is damaged ({cause}). Run `dsh-checkpoints doctor` to rebuild it.")
        raise CheckpointError("damaged", message.format(cause=error)) from error
