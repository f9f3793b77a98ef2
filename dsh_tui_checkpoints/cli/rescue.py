"""The `rescue` command."""

import sys
import time

import click

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote, size
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.root import SKIPPED, WithPaths, complete_id, json_option, workspace
from dsh_tui_checkpoints.presenting import file_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson, iso_time


def _list(checkpoints: Checkpoints, as_json: bool) -> None:
    entries = checkpoints.rescued()
    if as_json:
        output.print_json(
            [
                {
                    "id": row.id,
                    "turn": row.turn,
                    "prompt": row.label,
                    "time": iso_time(when),
                    "expires": iso_time(expires),
                }
                | {"bytes": kept, "files": [FileJson.of(change, planned=False) for change in files]}
                for row, when, expires, kept, files in entries
            ]
        )
        return
    lines = []
    for line, entry in zip(output.row_lines(checkpoints, [entry.row for entry in entries]), entries, strict=True):
        until = _("{size}, kept until {date}").format(
            size=size(entry.size), date=time.strftime("%Y-%m-%d", time.localtime(entry.expires))
        )
        lines += [
            line,
            *output.change_lines(entry.files, planned=False),
            *[output.paint(f"   {until}", dim=True)] * bool(entry.size),
        ]
    advice = _(
        "`dsh-checkpoints revert ID` puts a turn's files back. `dsh-checkpoints rescue ID --to DIR` copies them out."
    )
    output.page([*lines, advice] if entries else [_("Nothing is rescued: no tool call has destroyed a guarded file.")])


@click.command(cls=WithPaths)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--to", metavar="DIR", type=click.Path(readable=False), help="A new folder, outside the workspace.")
@json_option
def rescue(id: str | None, to: str | None, as_json: bool, paths: list[str] | None) -> None:
    """List the ignored files, large files and repositories that were rescued, or copy one turn's into a folder."""
    if (id is None) != (to is None) or (paths and id is None):
        raise click.UsageError("Give both an ID and --to DIR, or neither.")
    checkpoints = workspace()
    if id is None or to is None:
        _list(checkpoints, as_json)
        return
    written, skipped = checkpoints.rescue(id, to, paths)
    if as_json:
        output.print_json(
            {"written": list(map(quote, written)), "skipped": {quote(path): why for path, why in skipped.items()}}
        )
    else:
        click.echo(_("Copied {files} into {folder}.").format(files=file_words.count(len(written)), folder=quote(to)))
    output.warn_skipped(skipped)
    if skipped:
        sys.exit(SKIPPED)


COMMANDS = (rescue,)
