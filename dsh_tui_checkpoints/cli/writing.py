"""Commands that record or change the workspace: save, run, restore, revert, undo and bisect."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import click

from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.base.types import UNSAVED
from dsh_tui_checkpoints.checkpoints import (
    Change,
    Checkpoint,
    Checkpoints,
    Plan,
    Verdict,
)
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.root import (
    RUNS_A_COMMAND,
    SKIPPED,
    WithPaths,
    complete_id,
    confirm,
    json_option,
    workspace,
    yes_option,
)
from dsh_tui_checkpoints.presenting import messages, rescue_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson, RowJson


def plan_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that shows a plan and carries it out."""
    optional = click.option(
        "--include-optional", is_flag=True, help="Also write the files that are left unless picked."
    )
    dry_run = click.option("--dry-run", "-n", is_flag=True, help="Show the plan, and write nothing.")
    return optional(dry_run(yes_option(json_option(command))))


@click.command()
@click.option("-m", "--message", default="", metavar="TEXT", help="A name. Named checkpoints are never pruned.")
@json_option
def save(message: str, as_json: bool) -> None:
    """Take a checkpoint now."""
    checkpoints = workspace()
    row = checkpoints.save(message)
    output.warn_skipped({path: why for path, why in checkpoints.left_out(row.id).items() if why in UNSAVED})
    if as_json:
        output.print_json(RowJson.of(row))
    else:
        click.echo(output.row_line(row))
    checkpoints.gc_if_due()


def _execute(command: tuple[str, ...], folder: Path) -> int:
    """The command's exit status, as a shell gives it. A signal to us is the command's to handle."""
    try:
        process = subprocess.Popen(command, cwd=folder)
    except OSError as error:
        output.warn(_("Cannot run the command ({cause}).").format(cause=cause(error)), colour="red")
        return 127 if isinstance(error, FileNotFoundError) else 126
    interrupt = signal.signal(signal.SIGINT, lambda *_details: None)  # the terminal sends it to both
    terminate = signal.signal(signal.SIGTERM, lambda *_details: process.terminate())
    status = process.wait()
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    return status if status >= 0 else 128 - status


@click.command(context_settings=RUNS_A_COMMAND)
@click.argument("command", nargs=-1, required=True, metavar="-- CMD…")
def run(command: tuple[str, ...]) -> None:
    """Run a command as one turn, and exit as it did."""

    def on_rescue(first: Checkpoint, changes: list[Change]) -> None:
        if notice := rescue_words.notice(changes, first.id):
            output.warn(notice)

    checkpoints = workspace(on_rescue=on_rescue)
    with checkpoints.turn(shlex.join(command)):
        status = _execute(command, checkpoints.path)
    checkpoints.gc_if_due()
    sys.exit(status)


def _cannot_come_back(change: Change) -> bool:
    return change.rescued and (change.status == "conflict" or change.reason == "blocked")


def _carry_out(
    checkpoints: Checkpoints, plan: Plan, *, dry_run: bool, yes: bool, as_json: bool, include_optional: bool
) -> None:
    plan = plan.with_optional() if include_optional else plan
    if as_json:
        output.print_json([FileJson.of(change, planned=True) for change in plan.changes])
        for warning in plan.warnings:
            output.warn(warning)
    else:
        click.echo("\n".join(output.plan_lines(checkpoints, plan)))
    if plan.optional:
        output.warn(_("To pick a file that is left, name it after --. --include-optional picks them all."))
    if plan.conflicts:
        can_be_marked = any(change.status == "conflict" and not change.rescued for change in plan.changes)
        advice = _("Use --skip-conflicts, --markers, or -- PATH…")
        output.warn(advice if can_be_marked else _("--skip-conflicts goes ahead with the other files."))
    if plan.action == "revert" and any(map(_cannot_come_back, plan.changes)):
        advice = _("`dsh-checkpoints rescue {id} --to DIR` copies out the rescued files that cannot go back.")
        output.warn(advice.format(id=plan.target.id))
    if plan.conflicts or not dry_run:
        checkpoints.check(plan)
    if dry_run:
        return
    confirm(_("Go ahead?"), yes or not plan.writes)
    restored = checkpoints.apply(plan)
    advice = " " + _("`dsh-checkpoints undo` takes this back.") if restored.safety else ""
    click.echo(messages.outcome(restored) + advice, err=as_json)
    output.warn_skipped(restored.skipped)
    if restored.skipped:
        sys.exit(SKIPPED)


@click.command(cls=WithPaths)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--finish", is_flag=True, help="In place of an ID: complete the restore that was interrupted.")
@plan_options
def restore(id: str | None, finish: bool, paths: list[str] | None, **flags: bool) -> None:
    """Put the files back as they were at a checkpoint."""
    if finish == (id is not None) or (finish and paths):
        raise click.UsageError("Give either an ID or --finish.")
    checkpoints = workspace(check=not finish)
    _carry_out(checkpoints, checkpoints.plan_finish() if id is None else checkpoints.plan(id, paths), **flags)


@click.command(cls=WithPaths)
@click.argument("id", shell_complete=complete_id)
@click.option("--skip-conflicts", is_flag=True, help="Leave the files that conflict as they are.")
@click.option("--markers", is_flag=True, help="Write conflict markers into the text files that conflict.")
@plan_options
def revert(id: str, skip_conflicts: bool, markers: bool, paths: list[str] | None, **flags: bool) -> None:
    """Take out the turn that ID is part of, and keep all later work."""
    checkpoints = workspace()
    plan = checkpoints.plan_revert(id, paths, markers=markers)
    _carry_out(checkpoints, plan.without_conflicts() if skip_conflicts else plan, **flags)


@click.command()
@click.argument("id", required=False, shell_complete=complete_id)
@plan_options
def undo(id: str | None, **flags: bool) -> None:
    """Take back the last restore, revert or undo, or the one whose safety row is ID."""
    checkpoints = workspace(check=False)
    _carry_out(checkpoints, checkpoints.plan_undo(id), **flags)


def _verdict_of(status: int) -> Verdict:
    """Read an exit status as `git bisect run` does."""
    if not 0 <= status < 128:
        message = _("The command ended with status {status}; stopping.")
        raise CheckpointError("bad-request", message.format(status=status))
    return "good" if status == 0 else "skip" if status == 125 else "bad"


@click.command(context_settings=RUNS_A_COMMAND)
@click.option("--since", metavar="ID", shell_complete=complete_id, help="The oldest checkpoint to try.")
@yes_option
@click.argument("command", nargs=-1, required=True, metavar="-- CMD…")
def bisect(since: str | None, yes: bool, command: tuple[str, ...]) -> None:
    """Find the first checkpoint at which a command fails.

    The command exits 0 for good, 125 to skip, any other status below 128 for bad, and 128 or more to stop.
    """
    checkpoints = workspace()
    question = _("Put old checkpoints into {folder} and run `{command}` on each? The files are put back afterwards.")
    confirm(question.format(folder=quote(checkpoints.path), command=inert(shlex.join(command))), yes)
    words = {"good": _("good"), "bad": _("bad"), "skip": _("skipped")}

    def test(row: Checkpoint) -> Verdict:
        with subprocess.Popen(command, cwd=checkpoints.path) as process:
            try:
                verdict = _verdict_of(process.wait())
            finally:
                process.kill()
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
