"""Colour and a pager on a terminal; plain text in a pipe."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain, islice
from typing import TYPE_CHECKING

import click
import msgspec

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import cells, clauses, padded, quote, source_line
from dsh_tui_checkpoints.base.types import SkipReason
from dsh_tui_checkpoints.presenting import file_words, messages
from dsh_tui_checkpoints.presenting.row_words import Rows

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Plan
    from dsh_tui_checkpoints.logbook import Logbook

_STATUS_COLOURS = {"added": "green", "deleted": "red", "skipped": "yellow", "conflict": "red"}
_PATCH_COLOURS = {b"+": "green", b"-": "red", b"@": "cyan"}


def paint(text: str, colour: str | None = None, *, dim: bool = False, bold: bool = False) -> str:
    if os.environ.get("NO_COLOR") or not text or not sys.stdout.isatty():
        return text
    return click.style(text, fg=colour, dim=dim or None, bold=bold or None)


def warn(text: str, colour: str = "yellow") -> None:
    click.echo(paint(text, colour), err=True)


def warn_skipped(reasons: Mapping[str, SkipReason]) -> None:
    for path, reason in reasons.items():
        warn(_("Skipped {path}: {reason}").format(path=quote(path), reason=file_words.reason(reason)))


def page(lines: Iterable[str]) -> None:
    """Lines are written as they come, so a long output is never in memory as a whole."""
    rest = (line + "\n" for line in lines)
    height = shutil.get_terminal_size().lines if sys.stdout.isatty() else 0
    if len(first := list(islice(rest, height))) == height > 0:
        # These are git's options for less. Click keeps the colours only for a pager that is known to show them.
        os.environ.setdefault("LESS", "-FRX")
        click.echo_via_pager(_joined(chain(first, rest)))
    else:
        _echo(chain(first, rest))


def _joined(parts: Iterator[str]) -> Iterator[str]:
    """Click flushes after each text, which would take most of the time."""
    return map("".join, batched(parts, 500, strict=False))


def _echo(parts: Iterator[str]) -> None:
    for text in _joined(parts):
        click.echo(text, nl=False)


def _as_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=2 if sys.stdout.isatty() else None)


def print_json(value: object) -> None:
    click.echo(_as_json(value))


def print_json_list(items: Iterable[object]) -> None:
    """Prints what `print_json` would for a list, with only a few items in memory at a time."""
    if sys.stdout.isatty():
        print_json(list(items))
    else:
        _echo(chain("[", (", " * bool(number) + _as_json(item) for number, item in enumerate(items)), "]\n"))


class Progress:
    """Counts files on a terminal's standard error, once reading them takes long enough to notice."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.3
        self._shown = False

    def __call__(self, done: int, total: int) -> None:
        if done == total and self._shown:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._shown = False
        elif done < total and time.monotonic() > self._due and sys.stderr.isatty():
            click.echo("\r" + messages.progress(done, total), err=True, nl=False)
            self._due, self._shown = time.monotonic() + 0.1, True


def row_line(checkpoint: Checkpoint, rows: Rows | None = None) -> str:
    row = (rows or Rows()).of(checkpoint)
    details = paint(f"{row.short_hash}  {row.when:>11}", dim=True)
    label = paint(row.flags, "yellow") + row.title
    return f"{paint(f'{row.id:<6}', 'yellow')} {paint(row.mark, 'blue')} {row.turn:<8} {details}  {label}"


def row_lines(logbook: Logbook, listed: list[Checkpoint]) -> list[str]:
    # The row after an operation is named for it, and no earlier operation bears on these rows.
    rows = Rows(logbook.operations(min((row.number - 1 for row in listed), default=0)))
    return [row_line(row, rows) for row in listed]


def change_lines(changes: list[Change], *, planned: bool) -> Iterator[str]:
    paths = [file_words.path_of(change) for change in changes]
    width = min(max(map(cells, paths), default=0), 50)
    for change, path in zip(changes, paths, strict=True):
        letter = paint(file_words.LETTERS[change.status], _STATUS_COLOURS.get(change.status, "blue"))
        counts = f"{paint(f'+{change.added}', 'green')} {paint(f'-{change.removed}', 'red')}"
        said = clauses(file_words.notes(change, planned=planned))
        details = [counts] * (change.added is not None) + [paint(said, "yellow" if change.outside else None, dim=True)]
        yield f" {letter} {padded(path, width)}  {'  '.join(details)}".rstrip()


def stat_lines(changes: list[Change], *, planned: bool = False) -> list[str]:
    return [*change_lines(changes, planned=planned), file_words.summary(changes) if changes else _("No files differ.")]


def plan_lines(checkpoints: Checkpoints, plan: Plan) -> list[str]:
    warnings = [paint(warning, "yellow") for warning in plan.warnings]
    heading = paint(messages.heading(checkpoints, plan), bold=True)
    return [heading, *stat_lines(plan.changes, planned=True), *warnings]


def print_bytes(parts: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(parts)
    sys.stdout.buffer.flush()


def print_patch(patches: Iterable[bytes], heading: Sequence[str] = ()) -> None:
    """Exact bytes in a pipe, for `git apply`; inert text on a terminal."""
    if not sys.stdout.isatty():
        page(heading)
        print_bytes(patches)
        return
    lines = list(heading)
    for patch in patches:
        in_body = False
        for line in patch.split(b"\n")[:-1]:
            in_body = line.startswith(b"@@") or (in_body and not line.startswith(b"diff --git "))
            text = source_line(line)
            lines.append(paint(text, _PATCH_COLOURS.get(line[:1])) if in_body else paint(text, bold=True))
    page(lines)
