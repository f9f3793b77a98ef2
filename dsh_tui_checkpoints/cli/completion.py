"""Shell completion of IDs and sessions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
from click.shell_completion import CompletionItem

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Stores
from dsh_tui_checkpoints.cli.place import Place
from dsh_tui_checkpoints.presenting import row_words

_MOST_OFFERED = 100


@contextmanager
def _opened(ctx: click.Context) -> Iterator[tuple[Checkpoints, Place]]:
    settings, _warnings = Settings.load()
    place = Place.find(ctx.find_root().params["directory"], Stores(settings))
    with Checkpoints(place.workspace, settings=settings) as checkpoints:
        yield checkpoints, place


def _offered(rows: dict[str, Checkpoint], typed: str) -> list[CompletionItem]:
    fitting = [(name, row) for name, row in rows.items() if name.startswith(typed) and inert(name) == name]
    return [
        CompletionItem(name, help=f"{row_words.MARKS[row.kind]} {row_words.title(row)}")
        for name, row in fitting[:_MOST_OFFERED]
    ]


def complete_id(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    with suppress(CheckpointError), _opened(ctx) as (checkpoints, _place):
        return _offered(checkpoints.ids(ctx.params.get("session")), typed)
    return []


def complete_session(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    with suppress(CheckpointError), _opened(ctx) as (checkpoints, _place):
        return _offered(checkpoints.sessions(), typed)
    return []
