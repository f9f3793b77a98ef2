"""Commands about the store: status, doctor, gc, forget and attach."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.logs import log_file
from dsh_tui_checkpoints.base.text import inert, names, quote, size
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.root import confirm, folder, json_option, settings, workspace, yes_option
from dsh_tui_checkpoints.presenting import wording
from dsh_tui_checkpoints.store import forget as forgetting
from dsh_tui_checkpoints.store.files import tree_size
from dsh_tui_checkpoints.store.repository import all_stores
from dsh_tui_checkpoints.store.store import Store


def _describe(root: Path, recorded: Path) -> dict[str, Any]:
    with closing(Store(root, recorded)) as store:
        try:
            rows = store.catalog.rows()
            left_out = store.snapshots.left_out(rows[-1].snapshot) if rows else []
            problem = None
        except CheckpointError as error:
            rows, left_out, problem = [], [], str(error)
        return {
            "workspace": quote(recorded),
            "exists": recorded.is_dir(),
            "store": quote(store.folder),
            "bytes": tree_size(store.folder),
            "checkpoints": len(rows),
            "leftOut": {quote(path): entry.reason for path, entry in left_out},
            "problem": problem,
        }


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show each workspace's store, its size, and what it leaves out."""
    loaded = settings()
    here = Path(os.path.realpath(folder()))
    if folder() != Path() and not here.is_dir():
        workspace()
    recorded = [path for _store, path in all_stores(loaded.store_root)]
    if Store(loaded.store_root, here).exists():
        checkpoints = workspace()
        recorded = [here, *(path for path in recorded if path != here)]
        for activity in checkpoints.tracker.running():
            output.warn(_("A turn of session {session} is running here.").format(session=inert(activity.session)))
        if warning := wording.over_budget(checkpoints):
            output.warn(warning)
    elif not as_json:
        click.echo(_("No checkpoints in {folder} yet.").format(folder=quote(here)))
    described = [_describe(loaded.store_root, path) for path in recorded]
    if as_json:
        output.print_json(described)
    else:
        output.page(line for each in described for line in _lines(each))


def _lines(described: dict[str, Any]) -> Iterator[str]:
    yield output.paint(described["workspace"], bold=True)
    text = _("{count} checkpoints, {size}, in {store}")
    yield "  " + text.format(count=described["checkpoints"], size=size(described["bytes"]), store=described["store"])
    if not described["exists"]:
        advice = _("The workspace is gone. In its new place, run `attach` with this path; or `-C` this path `forget`.")
        yield "  " + output.paint(advice, "yellow")
    if described["problem"]:
        yield "  " + output.paint(described["problem"], "red")
    by_reason = defaultdict(list)
    for path, reason in described["leftOut"].items():
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        yield "  " + _("left out ({reason}): {paths}").format(reason=wording.reason(reason), paths=names(paths))


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the installation and the store, and rebuild a lost catalog."""
    from dsh_tui_checkpoints.host import install

    checkpoints = workspace(check=False)
    diagnosis = checkpoints.doctor()
    profiles, problems = install.examine()
    interrupted = checkpoints.interrupted()
    problems += [wording.interruption(interrupted)] if interrupted else []
    if as_json:
        report = {"checkpoints": diagnosis.checkpoints, "damaged": [row.id for row in diagnosis.damaged]}
        report |= {"rebuiltCatalog": diagnosis.rebuilt_catalog, "profiles": profiles, "problems": problems}
        output.print_json(report | {"log": quote(log_file())})
    else:
        installed = _("The plugin is installed in: {profiles}").format(profiles=names(profiles))
        click.echo(installed if profiles else _("The plugin is in no profile. `dsh-checkpoints install` adds it."))
        click.echo(_("Log: {file}").format(file=quote(log_file())))
        if diagnosis.rebuilt_catalog:
            click.echo(_("Rebuilt the catalog from the repository."))
        text = _("{count} checkpoints checked, {damaged} damaged.")
        click.echo(text.format(count=diagnosis.checkpoints, damaged=len(diagnosis.damaged)))
        for row in diagnosis.damaged:
            click.echo(output.paint(_("damaged"), "red") + "  " + output.row_line(row))
        if diagnosis.damaged:
            problems.append(_("Their undamaged files still restore by path. New checkpoints will be whole."))
        for problem in problems:
            output.warn(problem)
    sys.exit(1 if problems or diagnosis.damaged else 0)


@click.command()
def gc() -> None:
    """Prune old checkpoints by the settings, and repack the store."""
    checkpoints = workspace()
    pruned, before, after = checkpoints.gc()
    text = _("Pruned {count} checkpoints. The store went from {before} to {after}.")
    click.echo(text.format(count=pruned, before=size(before), after=size(after)))
    if warning := wording.over_budget(checkpoints):
        output.warn(warning)


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@yes_option
def forget(path: str | None, yes: bool) -> None:
    """Remove the workspace's history, or one path from all of it.

    Your files are not touched. With -C, the workspace need not exist any more.
    """
    if path is None:
        store = Store(settings().store_root, Path(os.path.realpath(folder())))
        forgetting.check_exists(store)
        confirm(_("Remove every checkpoint of {folder}, for good?").format(folder=quote(store.workspace)), yes)
        forgetting.forget_all(store)
        click.echo(_("The history is gone."))
        return
    checkpoints = workspace()
    confirm(_("Remove {path} from every checkpoint, for good?").format(path=quote(path)), yes)
    text = _("Removed {path} from {count} checkpoints. It stays out unless .checkpointignore names it with “!”.")
    click.echo(text.format(path=quote(path), count=checkpoints.forget(path)))


@click.command()
@click.argument("former", type=click.Path(readable=False))
def attach(former: str) -> None:
    """Give this workspace the history that it had at its FORMER path."""
    checkpoints = workspace()
    forgetting.attach(checkpoints.store, Path(os.path.realpath(former)))
    click.echo(_("Attached {count} checkpoints.").format(count=len(checkpoints.history())))


COMMANDS = status, doctor, gc, forget, attach
