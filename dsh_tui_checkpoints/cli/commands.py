"""The top-level command with all its subcommands."""

import click

from dsh_tui_checkpoints.base.language import N_
from dsh_tui_checkpoints.cli import doctor, looking, rescue, review, setup, showing, store, writing
from dsh_tui_checkpoints.cli.help import Command, translate_click
from dsh_tui_checkpoints.cli.root import cli

__all__ = ["cli"]


@click.command("help", cls=Command, help=N_("Show this list, or the help of one command."))
@click.argument("name", metavar="[COMMAND]", required=False)
@click.pass_context
def help_(ctx: click.Context, name: str | None) -> None:
    cli([name, "--help"] if name else ["--help"], prog_name=ctx.find_root().info_name)


translate_click()
cli.add_command(help_)
for module in (doctor, looking, rescue, review, setup, showing, store, writing):
    for command in module.COMMANDS:
        cli.add_command(command)
