"""Commands that record or change the workspace: save, run, restore, revert, undo and bisect."""

import os
import shlex
import signal
import sys
from pathlib import Path

import click

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.base.types import UNSAVED
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoint,
    Checkpoints,
    Verdict,
)
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.arguments import WithPaths, split_range
from dsh_tui_checkpoints.cli.completion import complete_id, complete_range
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.plans import carry_out, plan_options
from dsh_tui_checkpoints.cli.root import (
    RUNS_A_COMMAND,
    confirm,
    json_option,
    place,
    session_option,
    workspace,
    yes_option,
)
from dsh_tui_checkpoints.presenting import messages, rescue_words
from dsh_tui_checkpoints.presenting.json_forms import RowJson


def _warn_if_left_out(checkpoints: Checkpoints, row: Checkpoint) -> None:
    """The workspace was found above the current folder, so the user must not believe in a cover that is not there."""
    workspace, current = place()
    if current != workspace and any(current.is_relative_to(workspace / path) for path in checkpoints.left_out(row.id)):
        text = _("The checkpoints of {workspace} leave this folder out. `-C .` gives it checkpoints of its own.")
        output.warn(text.format(workspace=quote(workspace)))


@click.command(cls=Command)
@click.option(
    "-m",
    "--message",
    default="",
    metavar="TEXT",
    help=N_("A name, which works as an ID. Named checkpoints are never pruned."),
)
@json_option
def save(message: str, as_json: bool) -> None:
    checkpoints = workspace()
    row = checkpoints.save(message)
    _warn_if_left_out(checkpoints, row)
    if warning := messages.unusable_label(checkpoints, row):
        output.warn(warning)
    output.warn_skipped({path: why for path, why in checkpoints.left_out(row.id).items() if why in UNSAVED})
    if as_json:
        output.print_json(RowJson.of(row))
    else:
        click.echo(output.row_line(row))
    checkpoints.gc_if_due()


def _execute(command: tuple[str, ...], folder: Path) -> int:
    """The command's exit status, as a shell gives it. A signal to us is the command's to handle."""
    try:
        process = system.start_command(command, folder)
    except OSError as error:
        output.warn(_("Cannot run the command ({cause}).").format(cause=cause(error)), colour="red")
        return 127 if isinstance(error, FileNotFoundError) else 126
    interrupt = signal.signal(signal.SIGINT, lambda *_details: None)  # the terminal sends it to both
    terminate = signal.signal(signal.SIGTERM, lambda *_details: process.terminate())
    status = process.wait()
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    return status if status >= 0 else 128 - status


@click.command(context_settings=RUNS_A_COMMAND, cls=Command)
@click.argument("command", nargs=-1, required=True, metavar="-- CMD…")
def run(command: tuple[str, ...]) -> None:

    def on_rescue(first: Checkpoint, changes: list[Change]) -> None:
        if notice := rescue_words.notice(changes, first.id):
            output.warn(notice)

    checkpoints = workspace(on_rescue=on_rescue)
    with checkpoints.turn(shlex.join(command)) as first:
        _warn_if_left_out(checkpoints, first)
        status = _execute(command, place().current)
    checkpoints.gc_if_due()
    sys.exit(status)


@click.command(cls=WithPaths, needs_id=True)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--finish", is_flag=True, help=N_("In place of an ID: complete the restore that was interrupted."))
@session_option
@plan_options
def restore(id: str | None, finish: bool, session: str | None, paths: list[str] | None, **flags: bool) -> None:
    if finish == (id is not None) or (finish and paths):
        raise click.UsageError(_("Give either an ID or --finish."))
    checkpoints = workspace(check=not finish)
    plan = checkpoints.plan_finish() if id is None else checkpoints.plan(checkpoints.get(id, session).id, paths)
    carry_out(checkpoints, plan, **flags)


@click.command(cls=WithPaths, needs_id=True)
@click.argument("id", metavar="ID[..ID]", shell_complete=complete_range)
@click.option("--skip-conflicts", is_flag=True, help=N_("Leave the files that conflict as they are."))
@click.option("--markers", is_flag=True, help=N_("Write conflict markers into the text files that conflict."))
@session_option
@plan_options
def revert(
    id: str, skip_conflicts: bool, markers: bool, session: str | None, paths: list[str] | None, **flags: bool
) -> None:
    checkpoints = workspace()
    first, last = split_range(checkpoints, id)
    start = checkpoints.get(first, session, for_turn=True).id
    through = None if last is None else checkpoints.get(last or "last", session, for_turn=True).id
    plan = checkpoints.plan_revert(start, paths, markers=markers, through=through)
    carry_out(checkpoints, plan.without_conflicts() if skip_conflicts else plan, has_markers=markers, **flags)


@click.command(cls=Command)
@click.argument("id", required=False, shell_complete=complete_id)
@plan_options
def undo(id: str | None, **flags: bool) -> None:
    checkpoints = workspace(check=False)
    carry_out(checkpoints, checkpoints.plan_undo(id), **flags)


def _verdict_of(status: int) -> Verdict:
    """Read an exit status as `git bisect run` does."""
    if not 0 <= status < 128:
        message = _("The command ended with status {status}; stopping.")
        raise CheckpointError("bad-request", message.format(status=status))
    return "good" if status == 0 else "skip" if status == 125 else "bad"


def _try(command: tuple[str, ...], folder: Path) -> Verdict:
    if not folder.is_dir():  # This checkpoint is from before the folder that the command is to run in.
        return "skip"
    with system.start_command(command, folder) as process:
        try:
            return _verdict_of(process.wait())
        finally:
            process.kill()


@click.command(context_settings=RUNS_A_COMMAND, cls=Command)
@click.option("--since", metavar="ID", shell_complete=complete_id, help=N_("The oldest checkpoint to try."))
@session_option
@yes_option
@click.argument("command", nargs=-1, required=True, metavar="-- CMD…")
def bisect(since: str | None, session: str | None, yes: bool, command: tuple[str, ...]) -> None:
    checkpoints = workspace()
    since = None if since is None else checkpoints.get(since, session).id
    question = _("Put old checkpoints into {folder} and run `{command}` on each? The files are put back afterwards.")
    confirm(question.format(folder=quote(checkpoints.path), command=inert(shlex.join(command))), yes)
    words = {"good": _("good"), "bad": _("bad"), "skip": _("skipped")}

    def test(row: Checkpoint) -> Verdict:
        verdict = _try(command, place().current)
        click.echo(f"{words[verdict]:<7} {output.row_lines(checkpoints, [row])[0]}", err=True)
        return verdict

    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # Python's caches go by size and whole seconds, which trials share
    try:
        good, suspects = checkpoints.bisect(test, since)
    except OSError as error:
        raise CheckpointError(
            "bad-request", _("Cannot run the command ({cause}).").format(cause=cause(error))
        ) from error
    _report(checkpoints, good, suspects)


def _report(checkpoints: Checkpoints, good: Checkpoint | None, suspects: list[Checkpoint]) -> None:
    if not suspects:
        raise CheckpointError("bad-request", _("The command passes on the files as they are now: nothing to find."))
    if len(suspects) > 1:
        click.echo("\n".join(output.row_lines(checkpoints, suspects)))
        raise CheckpointError("bad-request", _("Skipped checkpoints hide the first bad one. It is one of these."))
    if good is None:
        message = _("The command fails at every checkpoint tried, back to {id}. Try --since with one that passes.")
        raise CheckpointError("bad-request", message.format(id=suspects[0].id))
    (bad,) = suspects
    click.echo(output.paint(_("First bad checkpoint:"), bold=True))
    click.echo(output.row_lines(checkpoints, [bad])[0])
    if bad.kind == "post-turn":
        click.echo("".join(f"    {inert(line)}\n" for line in bad.label.splitlines()), nl=False)
    else:
        click.echo(_("These changes were made outside any turn:"))
    click.echo("\n".join(output.stat_lines(checkpoints.changes(good.id, bad.id))))


COMMANDS = save, run, restore, revert, undo, bisect
