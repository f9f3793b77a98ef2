"""Commands for what the turns changed and nobody has reviewed: review, keep and reject."""

from collections.abc import Callable

import click

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Reviewer
from dsh_tui_checkpoints.cli import output, plans
from dsh_tui_checkpoints.cli.completion import complete_session
from dsh_tui_checkpoints.cli.root import WithPaths, json_option, workspace
from dsh_tui_checkpoints.presenting import review_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson


def _session_options(command: Callable[..., None]) -> Callable[..., None]:
    session = click.option(
        "--session", metavar="NAME", shell_complete=complete_session, help="Instead of the newest turn's session."
    )
    return session(click.option("--all", "all_sessions", is_flag=True, help="The turns of all sessions.")(command))


def _reviewer(session: str | None, all_sessions: bool) -> Reviewer:
    return workspace().reviewer(session, all_sessions=all_sessions)


@click.command(cls=WithPaths)
@click.option("--stat", is_flag=True, help="List the files, with their line counts.")
@json_option
@_session_options
def review(stat: bool, as_json: bool, session: str | None, all_sessions: bool, paths: list[str] | None) -> None:
    """Show the changes that are neither kept nor rejected."""
    found = _reviewer(session, all_sessions).changes(paths)
    if as_json:
        output.print_json([FileJson.of(change, planned=False) for change in found.counted()])
    elif stat:
        output.page([*output.change_lines(found.counted(), planned=False), review_words.to_review(found.files)])
    elif found.files:
        output.print_patch(found.patch(change) for change in found.files)
        output.warn_skipped({change.path: change.reason for change in found.files if change.reason})
        for line in output.change_lines([each for each in found.files if each.edited or each.doubtful], planned=False):
            output.warn(line)
    else:
        output.warn(review_words.to_review([]))


@click.command(cls=WithPaths)
@click.option("--undo", is_flag=True, help="Take the last keep back.")
@_session_options
def keep(undo: bool, session: str | None, all_sessions: bool, paths: list[str] | None) -> None:
    """Count the unreviewed changes as reviewed. No file is written."""
    if undo and paths:
        raise click.UsageError(_("--undo takes back the whole of the last keep, so it takes no paths."))
    reviewer = _reviewer(session, all_sessions)
    if undo:
        click.echo(review_words.taken_back(reviewer.take_back()))
    elif (kept := reviewer.keep(reviewer.changes(paths).picks())).paths:
        click.echo(review_words.kept(kept) + " " + _("`dsh-checkpoints keep --undo` takes this back."))
    else:
        click.echo(review_words.to_review([]))


@click.command(cls=WithPaths)
@plans.plan_options
@_session_options
def reject(session: str | None, all_sessions: bool, paths: list[str] | None, **flags: bool) -> None:
    """Take the unreviewed changes out, back to the reviewed text."""
    checkpoints = workspace()
    plans.carry_out(checkpoints, checkpoints.plan_reject(paths, session=session, all_sessions=all_sessions), **flags)


COMMANDS = review, keep, reject
