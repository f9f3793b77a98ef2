"""A patch as a mail that `git am` reads."""

import re
from collections.abc import Iterable
from email.header import Header
from email.utils import formatdate

from dsh_tui_checkpoints.base.text import inert, shortened
from dsh_tui_checkpoints.store.records import Checkpoint

_AUTHOR = "dsh <dsh@checkpoints.invalid>"
_SUBJECT_LENGTH = 72
# git takes such a line for the start of the patch or of the next mail, or for a header.
_SPECIAL_LINE = re.compile(r"---|diff -|Index: |>?From |\[PATCH|(?i:from|subject|date):")


def _subject(title: str) -> str:
    plain = title.isascii() and "=?" not in title  # git would decode what only looks like an encoded word.
    return title if plain else Header(title, "utf-8", header_name="Subject: [PATCH 00/00]").encode()


def _body(message: str, title: str) -> str:
    """The message without its first line, if the subject carries that whole. git drops a leading `[tag]` or `Re:`."""
    lines = [inert(line.removesuffix("\r")) for line in message.strip().split("\n")]
    if lines[0].rstrip() == title and not re.match(r"(?i)[\[:]|re:", title):
        del lines[0]
    # Quoting every line, and not only the special ones, keeps a pasted diff or table lined up.
    mark = "| " if any(map(_SPECIAL_LINE.match, lines)) else ""
    text = "\n".join(mark + line for line in "\n".join(lines).strip("\n").split("\n"))
    return text and text + "\n"


def mail(row: Checkpoint, message: str, patches: Iterable[bytes], number: int, total: int) -> bytes:
    """Mail `number` of `total`, dated as `row` is. The commit's subject is the first line of `message`."""
    title = shortened(message, _SUBJECT_LENGTH)
    head = [
        f"From {row.hash} Mon Sep 17 00:00:00 2001",  # This fixed date is how git marks the start of a patch mail.
        f"From: {_AUTHOR}",
        f"Date: {formatdate(row.time, localtime=True)}",
        f"Subject: [PATCH {number}/{total}] {_subject(title)}",
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        "Content-Transfer-Encoding: 8bit",
        "",
        _body(message, title) + "---\n",
    ]
    return b"".join(["\n".join(head).encode(), *patches, b"\n"])
