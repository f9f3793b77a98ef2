"""Shell completion of IDs, ranges, sessions, and the paths in a checkpoint."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING

import click
from click.shell_completion import BashComplete, CompletionItem, add_completion_class

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.text import inert
from dsh_tui_checkpoints.cli.place import Place
from dsh_tui_checkpoints.logbook import Checkpoint, Stores
from dsh_tui_checkpoints.presenting import row_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.checkpoints import Checkpoints

SEPARATOR_SEEN = "separator seen"
"""The key in a context's `meta` that says that `--` was typed, after which only paths follow."""
_MOST_OFFERED = 100


@contextmanager
def _opened(ctx: click.Context) -> Iterator[tuple[Checkpoints, Place]]:
    from dsh_tui_checkpoints.checkpoints import Checkpoints  # Every command loads this module, but few complete.

    settings, _warnings = Settings.load()
    place = Place.find(ctx.find_root().params["directory"], Stores(settings))
    with Checkpoints(place.workspace, settings=settings) as checkpoints:
        yield checkpoints, place


def _offered(rows: dict[str, Checkpoint], typed: str, prefix: str = "") -> list[CompletionItem]:
    return [
        CompletionItem(prefix + name, help=f"{row_words.MARKS[row.kind]} {row_words.title(row)}")
        for name, row in rows.items()
        if (prefix + name).startswith(typed) and inert(name) == name
    ][:_MOST_OFFERED]


def _ids(ctx: click.Context, typed: str, prefix: str = "") -> list[CompletionItem]:
    """The form with ^ is offered only once it is typed, so that `la` has the one completion `last`."""
    with suppress(CheckpointError), _opened(ctx) as (checkpoints, _place):
        rows = checkpoints.ids(ctx.params.get("session"))
        if typed.endswith("^"):
            rows |= {f"{name}^": row for name, row in rows.items() if row.turn_start}
        return _offered(rows, typed, prefix)
    return []


def complete_path(typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def complete_id(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    return complete_path(typed) if ctx.meta.get(SEPARATOR_SEEN) else _ids(ctx, typed)


def complete_range(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    first, dots, _last = typed.rpartition("..")
    return complete_id(ctx, param, typed) or _ids(ctx, typed, first + dots)


def complete_id_or_file(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    id, colon, path = typed.rpartition(":")
    if (ids := complete_id(ctx, param, typed)) or not colon:
        return ids
    with suppress(CheckpointError), _opened(ctx) as (checkpoints, place):
        row, found = checkpoints.get(id, ctx.params.get("session")), [path]
        # A shell puts a space after a lone completion, so a folder that is the only one is entered at once.
        while inside := _held_below(checkpoints, row, place, found[0]):
            found = inside
            if len(found) > 1 or not found[0].endswith("/"):
                return [CompletionItem(f"{id}:{each}") for each in found if inert(each) == each]
    return []


def _held_below(checkpoints: Checkpoints, row: Checkpoint, place: Place, typed: str) -> list[str]:
    folder = typed[: typed.rfind("/") + 1]
    names = checkpoints.read(row.id, place.path(folder or "."))
    return [folder + name for name in names if (folder + name).startswith(typed)] if isinstance(names, list) else []


def complete_session(ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
    with suppress(CheckpointError), _opened(ctx) as (checkpoints, _place):
        return _offered(checkpoints.sessions(), typed)
    return []


class _Bash(BashComplete):
    """Bash makes a word of each colon, replaces only what follows the last one, and quotes nothing that it inserts."""

    def get_completion_args(self) -> tuple[list[str], str]:
        args, typed = super().get_completion_args()
        words: list[str] = []
        for previous, word in pairwise(["", *args, typed]):
            if words and ":" in (previous, word):
                words[-1] += word
            else:
                words.append(word)
        self._kept = words[-1].rfind(":") + 1 if ":" in (typed, *args[-1:]) else 0
        self._is_quoted = os.environ["COMP_WORDS"].rpartition("\n")[2].startswith(("'", '"'))
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        text = item.value[self._kept :]
        text = text if self._is_quoted else re.sub(r"[^\w@%+,./^:-]", r"\\\g<0>", text)
        return f"{item.type},{text}".replace("\\", "\\\\")  # Click's script reads this with `read`, which halves them.


add_completion_class(_Bash)
