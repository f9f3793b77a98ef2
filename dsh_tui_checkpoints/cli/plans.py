"""Shows a plan, asks, carries it out and says what came of it. Every command that writes files ends here."""

from collections.abc import Callable

import click

from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.checkpoints import Change, Checkpoints, Plan
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.root import confirm, finish, json_option, place, yes_option
from dsh_tui_checkpoints.presenting import messages, rescue_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson


def plan_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that shows a plan and carries it out."""
    optional = click.option(
        "--include-optional", is_flag=True, help=N_("Also write the files that are left unless picked.")
    )
    dry_run = click.option("--dry-run", "-n", is_flag=True, help=N_("Show the plan, and write nothing."))
    return optional(dry_run(yes_option(json_option(command))))


def _cannot_come_back(change: Change) -> bool:
    return change.rescued and (change.status == "conflict" or change.reason == "blocked")


def carry_out(
    checkpoints: Checkpoints,
    plan: Plan,
    *,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    include_optional: bool,
    has_markers: bool = False,
) -> None:
    """The keywords are the values of `plan_options`. A conflict in a plan that `has_markers` cannot take them."""
    if place().current != checkpoints.path:
        output.warn(_("In the workspace {folder}:").format(folder=quote(checkpoints.path)))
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
        can_be_marked = not has_markers and any(change.clashes and not change.rescued for change in plan.changes)
        advice = _("Use --skip-conflicts, --markers, or -- PATH…")
        output.warn(advice if can_be_marked else _("--skip-conflicts goes ahead with the other files."))
    stuck = filter(_cannot_come_back, plan.changes if plan.action == "revert" else ())
    for id in dict.fromkeys(map(rescue_words.id_to_copy_out, stuck)):
        advice = _("`dsh-checkpoints rescue {id} --to DIR` copies out the rescued files that cannot go back.")
        output.warn(advice.format(id=id))
    if plan.conflicts or not dry_run:
        checkpoints.check(plan)
    if dry_run:
        return
    confirm(_("Go ahead?"), yes or not plan.writes)
    restored = checkpoints.apply(plan)
    click.echo(messages.outcome(restored, plan), err=as_json)
    finish(restored.skipped)
