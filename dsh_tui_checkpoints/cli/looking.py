"""Commands about the history of a path: log and blame."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import click
import msgspec

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import cells, padded, quote, source_line
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoint,
    Touch,
)
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.arguments import explaining
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import json_option, place, workspace
from dsh_tui_checkpoints.presenting import messages, row_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson


def _cause(change: Change) -> str:
    """What made a change that no turn made."""
    if change.operation:
        return f"{row_words.MARKS['safety']} {row_words.operation_name(change.operation)}"
    return _("in history that was pruned") if change.pruned else row_words.author(None)


def _turns_as_json(row: Checkpoint | None, turn: Checkpoint | None, others: Sequence[Checkpoint]) -> dict[str, object]:
    def one(row: Checkpoint | None, turn: Checkpoint | None) -> dict[str, object]:
        return {"id": row and row.id, "turn": turn and turn.turn, "prompt": turn and turn.label}

    return one(turn or row, turn) | {"otherTurns": [one(other, other) for other in others]}


def _log_heading(touch: Touch) -> list[str]:
    row, turn, change = touch
    if turn is None:
        return [(row.id if row else _("now")).ljust(7) + _cause(change)]
    return [output.row_line(turn), *(_("or {turn}").format(turn=output.row_line(each)) for each in touch.other_turns)]


def _log_lines(touches: list[Touch]) -> Iterator[str]:
    for heading, group in groupby(touches, _log_heading):
        yield from heading
        changes = sorted((touch.change for touch in group), key=lambda change: change.path)
        yield from output.change_lines(changes, planned=False)


@click.command(cls=Command)
@click.argument("path", type=click.Path(readable=False))
@json_option
def log(path: str, as_json: bool) -> None:
    touches = workspace().log(place().path(path))
    if as_json:
        output.print_json_list(
            _turns_as_json(touch.row, touch.turn, touch.other_turns)
            | {"operation": touch.change.operation and touch.change.operation.kind}
            | msgspec.to_builtins(FileJson.of(touch.change, planned=False))
            for touch in touches
        )
        return
    if not touches:
        output.warn(_("No checkpoint shows a change to {path}.").format(path=quote(path)))
    output.page(_log_lines(touches))


@click.command(cls=Command)
@click.argument("path", type=click.Path(readable=False))
@json_option
def blame(path: str, as_json: bool) -> None:
    checkpoints = workspace()
    with explaining(checkpoints, [path]):
        lines = checkpoints.blame(place().path(path))
    if as_json:
        output.print_json_list(
            {"line": number, "text": line.text.decode(errors="backslashreplace"), "doubtful": line.doubtful}
            | _turns_as_json(None, line.turn, line.other_turns)
            for number, line in enumerate(lines, 1)
        )
        return
    authors = list(map(messages.line_author, lines))
    width, digits = max(map(cells, authors), default=0), len(str(len(lines)))
    output.page(
        f"{output.paint(padded(author, width), 'blue' if line.turn else None, dim=not line.turn)} "
        f"{number:>{digits}}  {source_line(line.text)}"
        for number, (author, line) in enumerate(zip(authors, lines, strict=True), 1)
    )


COMMANDS = log, blame
