"""The `doctor` command."""

import sys

import click

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.logs import log_file
from dsh_tui_checkpoints.base.text import names, quote
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import json_option, workspace
from dsh_tui_checkpoints.presenting import messages


@click.command(cls=Command)
@json_option
def doctor(as_json: bool) -> None:
    from dsh_tui_checkpoints.host import profiles as host_profiles

    checkpoints = workspace(check=False)
    diagnosis = checkpoints.doctor()
    profiles, problems = host_profiles.examine()
    problems += filter(None, [messages.interruption(checkpoints)])
    if as_json:
        report = {"checkpoints": diagnosis.checkpoints, "damaged": [row.id for row in diagnosis.damaged]}
        report |= {"rebuiltCatalog": diagnosis.rebuilt_catalog, "profiles": profiles, "problems": problems}
        output.print_json(report | {"log": quote(log_file())})
    else:
        installed = _("The plugin is installed in: {profiles}").format(profiles=names(profiles))
        click.echo(installed if profiles else _("The plugin is in no profile. `dsh-checkpoints install` adds it."))
        click.echo(_("Log: {file}").format(file=quote(log_file())) if log_file().exists() else _("Nothing is logged."))
        if diagnosis.rebuilt_catalog:
            click.echo(_("Rebuilt the catalog from the repository."))
        text = ngettext(
            "{count} checkpoint checked, {damaged} damaged.",
            "{count} checkpoints checked, {damaged} damaged.",
            diagnosis.checkpoints,
        )
        click.echo(text.format(count=diagnosis.checkpoints, damaged=len(diagnosis.damaged)))
        for line in output.row_lines(checkpoints, diagnosis.damaged):
            click.echo(output.paint(_("damaged"), "red") + "  " + line)
        if diagnosis.damaged:
            problems.append(_("Their undamaged files still restore by path. New checkpoints will be whole."))
        for problem in problems:
            output.warn(problem)
    sys.exit(1 if problems or diagnosis.damaged else 0)


COMMANDS = (doctor,)
