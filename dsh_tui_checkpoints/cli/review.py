"""Commands for what the turns changed and nobody has reviewed: review, keep and reject."""

import shlex
import sys
from collections.abc import Callable
from itertools import islice

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.checkpoints import Checkpoints, Reviewer
from dsh_tui_checkpoints.cli import output, plans
from dsh_tui_checkpoints.cli.arguments import WithPaths
from dsh_tui_checkpoints.cli.completion import complete_session
from dsh_tui_checkpoints.cli.root import json_option, workspace
from dsh_tui_checkpoints.presenting import review_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson


def _session_options(command: Callable[..., None]) -> Callable[..., None]:
    session = click.option(
        "--session", metavar="NAME", shell_complete=complete_session, help=N_("Instead of the newest turn's session.")
    )
    return session(click.option("--all", "all_sessions", is_flag=True, help=N_("The turns of all sessions."))(command))


def _reviewer(checkpoints: Checkpoints, session: str | None, all_sessions: bool) -> Reviewer:
    """Also tells of the other sessions, since "Nothing to review" must not pass for the whole workspace."""
    reviewer = checkpoints.reviewer(checkpoints.session(session), all_sessions=all_sessions)
    others = [] if all_sessions else list(islice(checkpoints.others_to_review(reviewer.session), 2))
    if others:
        if others[1:]:
            text = _("This is about the session {session}. Others have unreviewed changes: add --all.")
        else:
            text = _("This is about the session {session}. Another has unreviewed changes: use --all, or {option}")
        option = f"--session {inert(shlex.quote(others[0]))}"
        output.warn(text.format(session=inert(reviewer.session or ""), option=option))
    return reviewer


@click.command(cls=WithPaths)
@click.option("--stat", is_flag=True, help=N_("List the files, with their line counts."))
@json_option
@_session_options
def review(stat: bool, as_json: bool, session: str | None, all_sessions: bool, paths: list[str] | None) -> None:
    found = _reviewer(workspace(), session, all_sessions).changes(paths)
    if as_json:
        output.print_json([FileJson.of(change, planned=False) for change in found.counted()])
    elif stat:
        output.page([*output.change_lines(found.counted(), planned=False), review_words.to_review(found.files)])
    elif found.files:
        output.print_patch(found.patch(change, binary=not sys.stdout.isatty()) for change in found.files)
        output.warn_skipped({change.path: change.reason for change in found.files if change.reason})
        for line in output.change_lines([each for each in found.files if each.edited or each.doubtful], planned=False):
            output.warn(line)
    else:
        output.warn(review_words.to_review([]))


@click.command(cls=WithPaths)
@click.option("--undo", is_flag=True, help=N_("Take the last keep back."))
@_session_options
def keep(undo: bool, session: str | None, all_sessions: bool, paths: list[str] | None) -> None:
    if undo and paths:
        raise click.UsageError(_("--undo takes back the whole of the last keep, so it takes no paths."))
    reviewer = _reviewer(workspace(), session, all_sessions)
    if undo:
        click.echo(review_words.taken_back(reviewer.take_back()))
    elif picks := reviewer.changes(paths).picks():
        kept = reviewer.keep(picks)
        command = shlex.join(["dsh-checkpoints", "keep", "--undo", *["--all"] * all_sessions])
        command += f" --session {inert(shlex.quote(session))}" if session else ""
        advice = " " + _("{undo} takes this back.").format(undo=f"`{command}`") if kept.paths else ""
        click.echo(review_words.kept(kept) + advice)
    else:
        click.echo(review_words.to_review([]))


@click.command(cls=WithPaths)
@plans.plan_options
@_session_options
def reject(session: str | None, all_sessions: bool, paths: list[str] | None, **flags: bool) -> None:
    checkpoints = workspace()
    plans.carry_out(checkpoints, _reviewer(checkpoints, session, all_sessions).plan_reject(paths=paths), **flags)


COMMANDS = review, keep, reject
