"""The top-level command with all its subcommands."""

from dsh_tui_checkpoints.cli import doctor, looking, rescue, review, setup, showing, store, writing
from dsh_tui_checkpoints.cli.root import cli

__all__ = ["cli"]

for module in (doctor, looking, rescue, review, setup, showing, store, writing):
    for command in module.COMMANDS:
        cli.add_command(command)
