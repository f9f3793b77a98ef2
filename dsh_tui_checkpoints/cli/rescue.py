"""The `rescue` command."""

import time
from collections.abc import Iterator

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import size
from dsh_tui_checkpoints.checkpoints import Checkpoints, RescueEntry
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.arguments import WithPaths
from dsh_tui_checkpoints.cli.completion import complete_id
from dsh_tui_checkpoints.cli.root import finish_copy, json_option, session_option, workspace
from dsh_tui_checkpoints.presenting.json_forms import FileJson, iso_time


def _as_json(entry: RescueEntry) -> dict[str, object]:
    return {
        "id": entry.row.id,
        "turn": entry.row.turn,
        "prompt": entry.row.label,
        "time": iso_time(entry.time),
        "expires": iso_time(entry.expires),
        "bytes": entry.size,
        "files": [FileJson.of(change, planned=False) for change in entry.files],
    }


def _lines(checkpoints: Checkpoints, entries: list[RescueEntry]) -> Iterator[str]:
    if not entries:
        yield _("Nothing is rescued. Only guarded files that a tool call destroys are kept, and only for rescueDays.")
        return
    for heading, entry in zip(output.row_lines(checkpoints, [entry.row for entry in entries]), entries, strict=True):
        yield heading
        yield from output.change_lines(entry.files, planned=False)
        if entry.size:
            date = time.strftime("%Y-%m-%d", time.localtime(entry.expires))
            yield output.paint(
                "   " + _("{size}, kept until {date}").format(size=size(entry.size), date=date), dim=True
            )
    yield _(
        "`dsh-checkpoints revert ID` puts a turn's files back. `dsh-checkpoints rescue ID --to DIR` copies them out."
    )


def _list(checkpoints: Checkpoints, as_json: bool) -> None:
    entries = checkpoints.rescued()
    if as_json:
        output.print_json(list(map(_as_json, entries)))
    else:
        output.page(_lines(checkpoints, entries))


@click.command(cls=WithPaths, needs_id=True)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--to", metavar="DIR", type=click.Path(readable=False), help=N_("A new folder, outside the workspace."))
@session_option
@json_option
def rescue(id: str | None, to: str | None, session: str | None, as_json: bool, paths: list[str] | None) -> None:
    if (id is None) != (to is None) or (paths and id is None):
        raise click.UsageError(_("Give both an ID and --to DIR, or neither."))
    checkpoints = workspace()
    if id is None or to is None:
        _list(checkpoints, as_json)
        return
    finish_copy(checkpoints.rescue(checkpoints.get(id, session, for_turn=True).id, to, paths), to, as_json)


COMMANDS = (rescue,)
