"""What the subcommands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.logs import start_logging
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import SkipReason
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.completion import complete_session
from dsh_tui_checkpoints.cli.place import Place
from dsh_tui_checkpoints.logbook import Stores
from dsh_tui_checkpoints.presenting import file_words, messages, review_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Checkpoints, Exported, OnRescue

_YES = "y", "yes", "是", "是的", "好"
_NO = "", "n", "no", "否", "不", "不是"


def report_failure(error: Exception) -> None:
    if not isinstance(error, CheckpointError):
        start_logging()
    output.warn(explain(error), colour="red")


def settings() -> Settings:
    """They are read once for a command, so that each fault in them is told once."""
    known = click.get_current_context().meta
    if "settings" not in known:
        known["settings"], warnings = Settings.load()
        for warning in warnings:
            output.warn(warning)
    return cast(Settings, known["settings"])


def place() -> Place:
    """It is found once for a command, since a command may make a store or remove the current folder."""
    context = click.get_current_context()
    if "place" not in context.meta:
        context.meta["place"] = Place.find(context.find_root().params["directory"], Stores(settings()))
    return cast(Place, context.meta["place"])


def workspace(
    *, watch: bool = False, check: bool = True, on_rescue: OnRescue | None = None, folder: Path | None = None
) -> Checkpoints:
    """The workspace's checkpoints, closed when the command ends."""
    from dsh_tui_checkpoints.checkpoints import Checkpoints  # `list` mostly does without the core.

    progress = None if watch else output.Progress()
    folder = folder or place().workspace
    checkpoints = Checkpoints(folder, watch=watch, settings=settings(), progress=progress, on_rescue=on_rescue)
    click.get_current_context().with_resource(checkpoints)
    if check and (warning := messages.interruption(checkpoints)):
        output.warn(warning)
    return checkpoints


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise CheckpointError(
            "denied", _("Nothing was changed: there is no terminal to ask on. Add --yes to go ahead.")
        )
    prompt = _("{question} [y/N]").format(question=question)
    answer = None
    while answer not in (*_YES, *_NO):
        answer = click.prompt(prompt, default="", show_default=False, err=True).strip().lower()
    if answer in _NO:
        raise CheckpointError("denied", _("Nothing was changed."))


json_option = click.option("--json", "as_json", is_flag=True, help=N_("Print JSON."))
session_option = click.option(
    "--session",
    metavar="NAME",
    shell_complete=complete_session,
    help=N_("The session whose turns `last` and t3 count."),
)
yes_option = click.option("--yes", "-y", is_flag=True, help=N_("Do not ask first."))
SKIPPED = 3
"""The exit status of a command that is done, with paths skipped."""
RUNS_A_COMMAND = {"allow_interspersed_args": False}


def finish(skipped: Mapping[str, SkipReason]) -> None:
    """End a command that is done, with the status that says whether it skipped paths."""
    output.warn_skipped(skipped)
    if skipped:
        sys.exit(SKIPPED)


def finish_copy(exported: Exported, to: str, as_json: bool) -> None:
    written, skipped = exported
    if as_json:
        output.print_json(
            {"written": list(map(quote, written)), "skipped": {quote(path): why for path, why in skipped.items()}}
        )
    else:
        click.echo(_("Copied {files} into {folder}.").format(files=file_words.count(len(written)), folder=quote(to)))
    finish(skipped)


def show_panel(checkpoints: Checkpoints) -> None:
    from dsh_tui_checkpoints.panel.app import Panel

    (panel := Panel(checkpoints)).run()
    if panel.return_code:
        sys.exit(1)
    if comments := panel.state.comments_to_send:
        click.echo(review_words.message(comments))
        checkpoints.reviewer(all_sessions=True).comments.remove(comment.number for comment in comments)
