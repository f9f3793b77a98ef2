"""The top-level command, and the list of its subcommands.

Importing is most of what a command costs. So a subcommand's module is loaded only to run it, and the list in `--help`
loads none.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.cli.help import Command, summary, translate_click

_SUBCOMMANDS = {
    "list": (
        "listing",
        N_(
            "List the checkpoints, newest first.\n\n"
            "The marks: ◇ a session's start, ◦ before a turn, ● after a turn, ◆ saved by you, ⟲ the safety row from"
            " before a restore, revert, reject or undo, · a tool call or edits outside any turn."
        ),
    ),
    "log": (
        "looking",
        N_(
            "List what touched a file or a folder, newest first.\n\n"
            "That is turns, restores, and edits outside any turn."
        ),
    ),
    "blame": ("looking", N_("Show the turn and prompt behind each line of a file.")),
    "diff": (
        "showing",
        N_(
            "Show what changed.\n\n"
            "With no ID, in the newest turn. With one, since that checkpoint. With two, or ID..ID, between them."
        ),
    ),
    "show": ("showing", N_("Show a turn's prompt, calls and patch.\n\nWith ID:PATH, it prints a file as it was.")),
    "export": ("showing", N_("Copy a checkpoint into a folder, or print turns as patches.")),
    "save": ("writing", N_("Take a checkpoint now.")),
    "run": ("writing", N_("Run a command as one turn, and exit as it did.")),
    "restore": ("writing", N_("Put the files back as they were at a checkpoint.")),
    "revert": (
        "writing",
        N_(
            "Take out the turn that ID is part of, and keep all later work.\n\n"
            "With ID..ID, it takes out those two turns and all between them."
        ),
    ),
    "undo": (
        "writing",
        N_(
            "Take back the last restore, revert, reject or undo.\n\n"
            "With an ID, it takes back the one whose safety row that is."
        ),
    ),
    "bisect": (
        "writing",
        N_(
            "Find the first checkpoint at which a command fails.\n\n"
            "The command exits 0 for good, 125 to skip, any other status below 128 for bad, and 128 or more to "
            "stop."
        ),
    ),
    "review": ("review", N_("Show the changes that are neither kept nor rejected.")),
    "keep": ("review", N_("Count the unreviewed changes as reviewed. No file is written.")),
    "reject": ("review", N_("Take the unreviewed changes out, back to the reviewed text.")),
    "rescue": (
        "rescue",
        N_(
            "List what was rescued, or copy it into a folder.\n\n"
            "That is the ignored files, large files and repositories that a turn destroyed."
        ),
    ),
    "status": ("store", N_("Show each workspace's store, its size, and what it leaves out.")),
    "gc": ("store", N_("Prune old checkpoints by the settings, and repack the store.")),
    "forget": (
        "store",
        N_(
            "Remove the workspace's history, or one path from all of it.\n\n"
            "Your files are not touched. With -C, the workspace need not exist any more."
        ),
    ),
    "attach": ("store", N_("Give this workspace the history that it had at its FORMER path.")),
    "doctor": ("doctor", N_("Check the installation and the store.\n\nIt also rebuilds a lost catalog.")),
    "install": ("setup", N_("Add the plugin to a dsh profile.")),
    "uninstall": ("setup", N_("Remove the plugin. The checkpoints stay.")),
    "serve": ("setup", N_("Answer the plugin over standard input and output.")),
    "demo": ("setup", N_("Try it on a scratch project; needs no dsh.")),
    "help": ("commands", N_("Show this list, or the help of one command.")),
}
"""For each: the module that has it among its `COMMANDS`, and its help."""


class _Subcommands(Mapping[str, click.Command]):
    """Loads each when it is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        module, text = _SUBCOMMANDS[name]
        found: tuple[click.Command, ...] = import_module(f"{__package__}.{module}").COMMANDS
        (command,) = (each for each in found if each.name == name)
        command.help = text
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_SUBCOMMANDS)

    def __len__(self) -> int:
        return len(_SUBCOMMANDS)


class _Root(Command, click.Group):
    """Ends every failure with one message and status 1.

    Click deals with its own errors and with a closed pipe, and `main` with a library that is missing.
    """

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(_("Commands")):
            formatter.write_dl([(name, summary(text)) for name, (_module, text) in sorted(_SUBCOMMANDS.items())])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError, EOFError, ImportError:
            raise
        except Exception as error:
            from dsh_tui_checkpoints.cli.root import report_failure

            report_failure(error)
            ctx.exit(1)


@click.group(
    cls=_Root,
    commands=_Subcommands(),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    help=N_(
        "See what a coding agent changed, and go back. With no command, opens the panel.\n\n"
        "An ID is cp12, a hash, a name given to `save -m`, `last` for the end of the newest turn, or t3 for the"
        " end of turn 3. With ^ after it, as in last^, it is the moment before that turn.\n\n"
        "Paths follow the IDs. Put -- before one that is gone, or that could be an ID.\n\n"
        "Exit status: 0 done, 1 failed or refused, 2 wrong usage, 3 done with paths skipped."
    ),
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(readable=False),
    help=N_("The workspace. Without it: the nearest folder, from here upwards, that has checkpoints."),
)
@click.version_option(package_name="dsh-tui-checkpoints")
@click.pass_context
def cli(ctx: click.Context, directory: str | None) -> None:
    if ctx.invoked_subcommand:
        return
    if sys.stdin.isatty() and sys.stdout.isatty():
        from dsh_tui_checkpoints.cli.root import show_panel, workspace

        show_panel(workspace(watch=True, check=False))
    else:
        ctx.invoke(cli.commands["list"])


@click.command("help", cls=Command)
@click.argument("name", metavar="[COMMAND]", required=False)
@click.pass_context
def help_(ctx: click.Context, name: str | None) -> None:
    cli([name, "--help"] if name else ["--help"], prog_name=ctx.find_root().info_name)


COMMANDS = (help_,)
translate_click()
if "_DSH_CHECKPOINTS_COMPLETE" in os.environ:  # Click chooses how to answer the shell before it loads any subcommand.
    import_module(f"{__package__}.completion")
