"""Commands that give out what checkpoints hold: diff, show and export."""

import sys
from collections.abc import Iterator

import click
import msgspec

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.base.text import clauses, first_line, headed, inert, quote, size, source_line
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Checkpoints, Report
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.cli.arguments import WithPaths, split, split_range
from dsh_tui_checkpoints.cli.completion import complete_id, complete_id_or_file, complete_range
from dsh_tui_checkpoints.cli.root import finish, finish_copy, json_option, place, session_option, workspace
from dsh_tui_checkpoints.presenting import file_words, row_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson, RowJson

stat_option = click.option("--stat", is_flag=True, help=N_("Only the files and their line counts."))


def _listed(found: ChangeList, *, as_patch: bool) -> list[Change]:
    """The files to print. Each of the others is named on standard error, where it cannot spoil a patch."""
    listed = []
    for change in found.files if as_patch else found.counted():
        if change.is_written and (change.has_content or not as_patch):
            listed.append(change)
        else:
            output.warn(headed(file_words.path_of(change), clauses(file_words.notes(change, planned=False))))
    return listed


def _print_changes(found: ChangeList, stat: bool, heading: list[str]) -> None:
    changes = _listed(found, as_patch=not stat)
    if not stat:
        output.print_patch((found.patch(change, binary=not sys.stdout.isatty()) for change in changes), heading)
    elif changes or not found.files:
        output.page([*heading, *output.stat_lines(changes)])
    else:
        output.page([*heading, _("No captured files differ.")])


def _as_json(found: ChangeList) -> list[FileJson]:
    return [FileJson.of(change, planned=False) for change in _listed(found, as_patch=False)]


@click.command(cls=WithPaths)
@click.argument("old", metavar="[ID", required=False, shell_complete=complete_range)
@click.argument("new", metavar="[ID]]", required=False, shell_complete=complete_id)
@stat_option
@session_option
@json_option
def diff(
    old: str | None, new: str | None, stat: bool, session: str | None, as_json: bool, paths: list[str] | None
) -> None:
    checkpoints = workspace()
    if old is None:
        found = checkpoints.show(checkpoints.get("last", session, for_turn=True).id, paths).changes
    else:
        old, new = split_range(checkpoints, old) if new is None else (old, new)
        found = checkpoints.compare(checkpoints.get(old, session).id, new and checkpoints.get(new, session).id, paths)
    if as_json:
        output.print_json(_as_json(found))
    else:
        _print_changes(found, stat, [])


def _heading(checkpoints: Checkpoints, report: Report) -> Iterator[str]:
    """The user's text is indented, so that `git apply` cannot take any of it for the patch."""
    row, calls, _changes = report
    yield from output.row_lines(checkpoints, [row])
    if row.turn_start:
        yield _("Session: {session}").format(session=inert(row.session or ""))
        if row.kind != "post-turn":
            yield output.paint(_("This turn has not ended yet."), "yellow")
        if row.label.strip():
            yield from ["", *(f"    {inert(line)}".rstrip() for line in row.label.strip().splitlines())]
    if calls:
        yield from ["", _("Calls that changed files:")]
        yield from (f"    {first_line(call.tool)}: {inert(call.summary)}".removesuffix(": ") for call in calls)
    yield ""


def _read(checkpoints: Checkpoints, id: str, path: str) -> bytes | list[str]:
    """git reads such a path from the top, so someone who meant that is told what to type instead."""
    try:
        return checkpoints.read(id, place().path(path))
    except CheckpointError as error:
        try:
            checkpoints.read(id, path)
        except CheckpointError:
            raise error from None
        meant = f"{id}:{quote(place().to_type(path))}"
        message = _("Paths start from the current folder, which had no {path}. Did you mean {meant}?")
        raise CheckpointError("bad-path", message.format(path=quote(path), meant=meant)) from error


def _print_held(held: bytes | list[str]) -> None:
    if isinstance(held, list):
        output.page(map(quote, held))
    elif not sys.stdout.isatty():
        output.print_bytes([held])
    elif lines.is_binary(held):
        click.echo(_("A binary file of {size}. Redirect the output to get its bytes.").format(size=size(len(held))))
    else:
        output.page(map(source_line, lines.split(held)))


@click.command(cls=WithPaths)
@click.argument("name", metavar="[ID[:PATH]]", required=False, shell_complete=complete_id_or_file)
@stat_option
@session_option
@json_option
def show(name: str | None, stat: bool, session: str | None, as_json: bool, paths: list[str] | None) -> None:
    checkpoints = workspace()
    id, path = split(checkpoints, "last" if name is None else name, ":")
    if path is not None:
        if stat or as_json or paths:
            raise click.UsageError(_("ID:PATH prints one file. It takes no --stat, --json or further paths."))
        _print_held(_read(checkpoints, checkpoints.get(id, session).id, path or "."))
        return
    report = checkpoints.show(checkpoints.get(id, session, for_turn=True).id, paths)
    if as_json:
        calls = [{"tool": call.tool, "summary": call.summary} for call in report.calls]
        row = msgspec.to_builtins(RowJson.of(report.row))
        output.print_json(row | {"calls": calls, "files": _as_json(report.changes)})
    else:
        _print_changes(report.changes, stat, list(_heading(checkpoints, report)))


def _export_patches(checkpoints: Checkpoints, span: str, session: str | None) -> None:
    first, last = split_range(checkpoints, span)
    ends = [checkpoints.get(id, session).id for id in (first, first if last is None else last or "last")]
    mails, empty, skipped = checkpoints.export_patches(*ends)
    for row in empty:
        output.warn(
            _("{name} gets no mail: it changed nothing that a patch can hold.").format(name=row_words.name(row))
        )
    if not mails and not empty:
        output.warn(_("No files differ."))
    output.print_patch(mails)
    finish(skipped)


@click.command(cls=WithPaths, needs_id=True)
@click.argument("id", metavar="ID[..ID]", shell_complete=complete_range)
@click.option("--to", metavar="DIR", type=click.Path(readable=False), help=N_("A new or empty folder for the files."))
@click.option(
    "--patches", is_flag=True, help=N_("Print a mail for each turn, both ends included, for `git am --keep-cr`.")
)
@session_option
@json_option
def export(id: str, to: str | None, patches: bool, session: str | None, as_json: bool, paths: list[str] | None) -> None:
    if patches == (to is not None) or (patches and (paths or as_json)):
        raise click.UsageError(_("Give either ID --to DIR [--json] [-- PATH…], or --patches ID..ID."))
    checkpoints = workspace()
    if to is None:
        _export_patches(checkpoints, id, session)
    else:
        finish_copy(checkpoints.export(checkpoints.get(id, session).id, to, paths), to, as_json)


COMMANDS = diff, show, export
