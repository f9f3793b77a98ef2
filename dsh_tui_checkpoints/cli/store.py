"""Commands about the store: status, gc, forget and attach."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import inert, names, quote, sentences, size
from dsh_tui_checkpoints.checkpoints import (
    Coverage,
    RescueEntry,
    Stores,
    Summary,
    real_folder,
)
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.arguments import explaining
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import confirm, json_option, place, settings, workspace, yes_option
from dsh_tui_checkpoints.presenting import file_words, messages


class _Guarded(NamedTuple):
    """What is guarded in the present workspace, and what has been rescued there."""

    coverage: Coverage
    kept: list[RescueEntry]

    def as_json(self) -> dict[str, object]:
        whole, in_part, not_at_all, files, size = self.coverage
        return {
            "guarded": {
                "whole": list(map(quote, whole)),
                "inPart": list(map(quote, in_part)),
                "notAtAll": list(map(quote, not_at_all)),
                "files": files,
                "bytes": size,
            },
            "rescued": {"files": len(self._kept_paths()), "bytes": sum(entry.size for entry in self.kept)},
        }

    def _kept_paths(self) -> list[str]:
        """Each once, however many versions of it are kept."""
        return sorted({change.path for entry in self.kept for change in entry.files if change.rescued})

    def lines(self) -> Iterator[str]:
        for text, paths in (
            (_("guarded: {paths}"), self.coverage.whole),
            (_("guarded in part, past rescueBytes: {paths}"), self.coverage.in_part),
            (_("not guarded: {paths}"), self.coverage.not_at_all),
        ):
            if paths:
                yield "  " + text.format(paths=names(paths))
        if paths := self._kept_paths():
            text = _("rescued ({size}; `dsh-checkpoints rescue` says more): {paths}")
            yield "  " + text.format(paths=names(paths), size=size(sum(entry.size for entry in self.kept)))


def _as_json(summary: Summary) -> dict[str, object]:
    return {
        "workspace": quote(summary.workspace),
        "exists": os.path.isdir(summary.workspace),
        "store": quote(summary.folder),
        "bytes": summary.size,
        "checkpoints": summary.checkpoints,
        "leftOut": {quote(path): reason for path, reason in summary.left_out.items()},
        "problem": summary.problem,
    }


def _lines(summary: Summary) -> Iterator[str]:
    yield output.paint(quote(summary.workspace), bold=True)
    text = ngettext(
        "{count} checkpoint, {size}, in {store}", "{count} checkpoints, {size}, in {store}", summary.checkpoints
    )
    yield "  " + text.format(count=summary.checkpoints, size=size(summary.size), store=quote(summary.folder))
    if not os.path.isdir(summary.workspace):
        advice = _(
            "The workspace is gone. With `-C` and this path, `restore` makes it again and `forget` removes its "
            "history. If it has moved, run `attach` there."
        )
        yield "  " + output.paint(advice, "yellow")
    if summary.problem:
        yield "  " + output.paint(summary.problem, "red")
    by_reason = defaultdict(list)
    for path, reason in summary.left_out.items():
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        yield "  " + _("left out ({reason}): {paths}").format(reason=file_words.reason(reason), paths=names(paths))


@click.command(cls=Command)
@json_option
def status(as_json: bool) -> None:
    stores, here = Stores(settings()), place().workspace
    if not os.path.isdir(here):
        workspace()
    recorded = list(stores.workspaces())
    guarded = None
    if stores.has(here):
        checkpoints = workspace()
        recorded = [here, *(path for path in recorded if path != here)]
        with suppress(CheckpointError):  # A store that does not open says so in its summary.
            guarded = _Guarded(checkpoints.guarded(), checkpoints.rescued())
        for session in checkpoints.status().running:
            output.warn(_("A turn of session {session} is running here.").format(session=inert(session)))
        if warning := messages.over_budget(checkpoints):
            output.warn(warning)
    elif not as_json:
        click.echo(_("No checkpoints in {folder} yet.").format(folder=quote(here)))
    summaries = list(map(stores.summary, recorded))
    if as_json:
        described = list(map(_as_json, summaries))
        if guarded:
            described[0] |= guarded.as_json()
        output.print_json(described)
    else:
        blocks = [list(_lines(summary)) for summary in summaries]
        if guarded:
            blocks[0] += guarded.lines()
        output.page(line for block in blocks for line in block)


@click.command(cls=Command)
def gc() -> None:
    checkpoints = workspace()
    pruned, before, after = checkpoints.gc()
    text = ngettext(
        "Pruned {count} checkpoint. The store went from {before} to {after}.",
        "Pruned {count} checkpoints. The store went from {before} to {after}.",
        pruned,
    )
    click.echo(text.format(count=pruned, before=size(before), after=size(after)))
    if warning := messages.over_budget(checkpoints):
        output.warn(warning)


@click.command(cls=Command)
@click.argument("path", required=False, type=click.Path(readable=False))
@yes_option
def forget(path: str | None, yes: bool) -> None:
    if path is None:
        stores, here = Stores(settings()), place().workspace
        stores.require(here)
        confirm(_("Remove every checkpoint of {folder}, for good?").format(folder=quote(here)), yes)
        stores.remove(here)
        click.echo(_("The history is gone."))
        return
    checkpoints = workspace()
    with explaining(checkpoints, [path]):
        name, is_repository, recorded_as = checkpoints.find_to_forget(place().path(path))
    if is_repository:
        question = _("Erase every rescued copy of {path} in {folder}, for good?")
    else:
        question = _("Remove {path} from every checkpoint of {folder}, for good? It is not protected afterwards.")
    shown = names(recorded_as or [name])
    confirm(question.format(path=shown, folder=quote(checkpoints.path)), yes)
    count = checkpoints.forget(place().path(path))
    if not (count or recorded_as):
        done = _("Nothing was removed: no checkpoint holds {path}, and no copy of it was rescued.")
    elif count is None:
        done = _("Erased every rescued copy of {path}.")
    elif count:
        done = ngettext(
            "Removed {path} from {count} checkpoint and from what was rescued.",
            "Removed {path} from {count} checkpoints and from what was rescued.",
            count,
        )
    else:
        done = _("No checkpoint held {path}. Removed it from what was rescued, and from all other records.")
    if is_repository:
        from_now_on = _("It is still guarded.")
    else:
        from_now_on = _("It stays out, and unguarded, unless .checkpointignore names it with “!”.")
    click.echo(sentences([done.format(path=shown, count=count), from_now_on]))


@click.command(cls=Command)
@click.argument("former", type=click.Path(readable=False))
def attach(former: str) -> None:
    checkpoints = workspace(folder=place().current)  # It has no store yet, so a folder above it is another workspace.
    stores = Stores(checkpoints.settings)
    # After `app` was renamed `App`, a disk that ignores case still finds it, and gives the new name as the real one.
    as_typed = real_folder(Path(former).parent) / Path(former).name
    stores.attach(checkpoints.path, as_typed if stores.has(as_typed) else real_folder(former))
    count = len(checkpoints.history())
    click.echo(ngettext("Attached {count} checkpoint.", "Attached {count} checkpoints.", count).format(count=count))


COMMANDS = status, gc, forget, attach
