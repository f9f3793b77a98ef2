"""The command `list`. It is run most, so it loads the core only where the catalog alone cannot answer."""

from contextlib import closing
from pathlib import Path

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.completion import complete_session
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import json_option, place, settings, workspace
from dsh_tui_checkpoints.logbook import Logbook, Stores
from dsh_tui_checkpoints.presenting.json_forms import RowJson


def _say_empty(folder: Path) -> None:
    output.warn(_("No checkpoints in {folder} yet.").format(folder=quote(folder)))
    if above := next(filter(Stores(settings()).has_checkpoints, folder.parents), None):
        output.warn(_("{folder} has some. Run this there, or name it with -C.").format(folder=quote(above)))


@click.command("list", cls=Command)
@click.option("--steps", is_flag=True, help=N_("Include tool calls, and edits between them."))
@click.option("-n", "--max-count", "limit", metavar="N", type=click.IntRange(0), help=N_("Only the newest N rows."))
@click.option(
    "--session",
    metavar="NAME",
    shell_complete=complete_session,
    help=N_("Only this session and those it was rewound from."),
)
@json_option
def list_(steps: bool, limit: int | None, session: str | None, as_json: bool) -> None:
    with closing(Logbook.open(place().workspace, settings())) as logbook:
        if session is not None or not logbook.is_settled():
            session = workspace().session(session)  # This also refuses a bad folder, and warns of an interruption.
        rows = logbook.history(session, steps=steps, limit=limit)
        if as_json:
            output.print_json_list(map(RowJson.of, rows))
        elif rows or limit == 0:
            output.page(output.row_lines(logbook, rows))
        else:
            _say_empty(place().workspace)


COMMANDS = (list_,)
