"""The `dsh-checkpoints` command."""

import io
import sys

from dsh_tui_checkpoints.base.language import preferred_language, speaking
from dsh_tui_checkpoints.cli import looking, rescue, setup, store, writing
from dsh_tui_checkpoints.cli.root import cli

for module in (looking, rescue, setup, store, writing):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with speaking(preferred_language(in_host=False)):
        cli(prog_name="dsh-checkpoints")
