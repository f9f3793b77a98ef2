"""Commands that only read: list, diff, log and blame."""

import sys

import click
import msgspec

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import cells, padded, quote, source_line
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoints,
    Stores,
)
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.completion import complete_id, complete_session
from dsh_tui_checkpoints.cli.root import WithPaths, json_option, place, session_option, workspace
from dsh_tui_checkpoints.presenting import file_words, row_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson, RowJson


def _say_empty(checkpoints: Checkpoints) -> None:
    output.warn(_("No checkpoints in {folder} yet.").format(folder=quote(checkpoints.path)))
    if above := next(filter(Stores(checkpoints.settings).has, checkpoints.path.parents), None):
        output.warn(_("{folder} has some. Run this there, or name it with -C.").format(folder=quote(above)))


@click.command("list")
@click.option("--steps", is_flag=True, help="Include tool calls, and edits between them.")
@click.option("-n", "--max-count", "limit", metavar="N", type=click.IntRange(0), help="Only the newest N rows.")
@click.option(
    "--session",
    metavar="NAME",
    shell_complete=complete_session,
    help="Only this session and those it was rewound from.",
)
@json_option
def list_(steps: bool, limit: int | None, session: str | None, as_json: bool) -> None:
    """List the checkpoints, newest first."""
    checkpoints = workspace()
    rows = checkpoints.history(session, steps=steps, limit=limit)
    if as_json:
        output.print_json([RowJson.of(row) for row in rows])
    elif rows or limit == 0:
        output.page(output.row_lines(checkpoints, rows))
    else:
        _say_empty(checkpoints)


@click.command(cls=WithPaths)
@click.argument("old", metavar="ID", shell_complete=complete_id)
@click.argument("new", metavar="[ID]", required=False, shell_complete=complete_id)
@click.option("--stat", is_flag=True, help="Only the files and their line counts.")
@session_option
@json_option
def diff(old: str, new: str | None, stat: bool, session: str | None, as_json: bool, paths: list[str] | None) -> None:
    """Show what changed since a checkpoint, or between two."""
    checkpoints = workspace()
    found = checkpoints.compare(checkpoints.get(old, session).id, new and checkpoints.get(new, session).id, paths)
    unshown = [change for change in found.files if not change.is_written]
    for change in unshown:
        output.warn(f"{file_words.path_of(change)}: {'; '.join(file_words.notes(change, planned=False))}")
    changes = [change for change in (found.counted() if stat or as_json else found.files) if change.is_written]
    if as_json:
        output.print_json([FileJson.of(change, planned=False) for change in changes])
    elif stat:
        output.page(output.stat_lines(changes) if changes or not unshown else [_("No captured files differ.")])
    else:
        output.print_patch(found.patch(change, binary=not sys.stdout.isatty()) for change in changes)


def _cause(change: Change) -> str:
    """What made a change that no turn made."""
    if change.operation:
        return f"{row_words.MARKS['safety']} {row_words.operation_name(change.operation)}"
    return _("in history that was pruned") if change.pruned else row_words.author(None)


@click.command()
@click.argument("path", type=click.Path(readable=False))
@json_option
def log(path: str, as_json: bool) -> None:
    """List the turns, restores and other edits that touched a file, newest first."""
    touches = workspace().log(place().path(path))
    if as_json:
        output.print_json(
            [
                {"id": row and row.id, "turn": turn and turn.turn, "prompt": turn and turn.label}
                | {"operation": change.operation and change.operation.kind}
                | msgspec.to_builtins(FileJson.of(change, planned=False))
                for held, turn, change in touches
                for row in [turn or held]
            ]
        )
        return
    if not touches:
        output.warn(_("No checkpoint shows a change to {path}.").format(path=quote(path)))
    lines = []
    for row, turn, change in touches:
        no_turn = (row.id if row else _("now")).ljust(7) + _cause(change)
        lines += [output.row_line(turn) if turn else no_turn, *output.change_lines([change], planned=False)]
    output.page(lines)


@click.command()
@click.argument("path", type=click.Path(readable=False))
@json_option
def blame(path: str, as_json: bool) -> None:
    """Show the turn and prompt behind each line of a file."""
    lines = workspace().blame(place().path(path))
    if as_json:
        output.print_json(
            [
                {"line": number, "text": text.decode(errors="backslashreplace"), "doubtful": doubtful}
                | {"id": turn and turn.id, "turn": turn and turn.turn, "prompt": turn and turn.label}
                for number, (text, turn, doubtful) in enumerate(lines, 1)
            ]
        )
        return
    authors = [row_words.author(line.turn) for line in lines]
    width, digits = max(map(cells, authors), default=0), len(str(len(lines)))
    output.page(
        f"{output.paint(padded(author, width), 'blue' if line.turn else None, dim=not line.turn)} "
        f"{number:>{digits}}  {source_line(line.text)}"
        for number, (author, line) in enumerate(zip(authors, lines, strict=True), 1)
    )


COMMANDS = list_, diff, log, blame
