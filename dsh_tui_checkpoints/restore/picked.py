"""Cuts a net change down to the files and hunks that the user picked from its diff."""

from collections.abc import Collection
from dataclasses import replace

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import quote
from dsh_tui_checkpoints.base.types import repo_path
from dsh_tui_checkpoints.history.changes import Pick
from dsh_tui_checkpoints.history.contents import Contents, changed_since_preview
from dsh_tui_checkpoints.history.net import Net, NetPath
from dsh_tui_checkpoints.history.timeline import folders_of
from dsh_tui_checkpoints.history.turns import Work
from dsh_tui_checkpoints.store.snapshot import is_folder


def _in_part(source: NetPath, written: NetPath, pick: Pick, contents: Contents) -> NetPath:
    """`source` as if the picked edits were all that the turn had made to its lines."""
    if source.entangled:
        message = _("Someone else edited the same lines of {path} between the steps. Take out the file as a whole.")
        raise CheckpointError("conflict", message.format(path=quote(written.path)))
    if (source.without, written.result) != (pick.change.old, pick.change.new):
        raise changed_since_preview([written.path])
    return replace(source, without=pick.taken_out(contents))


def picked_part(work: Work, picks: Collection[Pick], contents: Contents) -> Net:
    net = work.net(contents)
    sources = {target: source for source, target in net.moves.items()}
    paths, moves = {}, {}
    for pick in picks:
        if (written := net.paths.get(repo_path(pick.change.path))) is None:
            continue  # No checkpoint holds it. What was rescued is planned apart from the net change.
        source = net.paths[sources.get(written.path, written.path)]
        if pick.edits is not None:
            source = _in_part(source, written, pick, contents)
        if source.path != written.path and pick.has_name_and_mode:
            paths[source.path], paths[written.path], moves[source.path] = source, written, written.path
        else:
            paths[written.path] = replace(written, without=source.without)
    for folder in folders_of(paths) & net.paths.keys():
        if is_folder(net.paths[folder].without) != is_folder(net.paths[folder].result):
            paths[folder] = net.paths[folder]
    return Net(dict(sorted(paths.items())), moves, net.touched)
