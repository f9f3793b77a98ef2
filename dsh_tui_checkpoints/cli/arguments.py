"""Tells IDs, ranges and paths apart in a command's arguments, and explains the slips of someone who knows git."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import click
from click.shell_completion import CompletionItem

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.cli.completion import SEPARATOR_SEEN, complete_path
from dsh_tui_checkpoints.cli.help import Command
from dsh_tui_checkpoints.cli.root import place, workspace


def split(checkpoints: Checkpoints, text: str, separator: str) -> tuple[str, str | None]:
    """An ID and what follows the separator, if one does. A label may hold the separator, so the longest is tried."""
    first, found, rest = text.partition(separator)
    labels = checkpoints.ids() if found else ()
    fitting = (name for name in labels if separator in name and (text + separator).startswith(name + separator))
    if label := max(fitting, key=len, default=""):
        return label, None if label == text else text[len(label + separator) :]
    return first, rest if found else None


def split_range(checkpoints: Checkpoints, text: str) -> tuple[str, str | None]:
    first, last = split(checkpoints, text, "..")
    if last is not None and (not first or last.startswith(".")):
        message = _(
            "{range} is no range. Give two IDs with two dots between them, as in t1..t3 or t1..last. "
            "t1^ is the moment before turn 1."
        )
        raise CheckpointError("unknown-id", message.format(range=inert(text[:80])))
    return first, last


def _was_ever_there(checkpoints: Checkpoints, path: str) -> bool:
    with suppress(CheckpointError):
        return os.path.lexists(checkpoints.path / path) or bool(checkpoints.log(path))
    return False


def _slip(checkpoints: Checkpoints, typed: str) -> str | None:
    """Why a path that does not exist may have been typed."""
    current = place().current
    if any(letter in typed for letter in "*?["):
        text = _("There is no {path}, and patterns are not supported. Name a folder, or let the shell expand it.")
        return text.format(path=quote(typed))
    if current != checkpoints.path and not os.path.isabs(typed) and _was_ever_there(checkpoints, typed):
        text = _("Paths start from the current folder, which had no {path}. Did you mean {meant}?")
        return text.format(path=quote(typed), meant=quote(place().to_type(typed)))
    if not _is_no_id(checkpoints, typed, None):
        text = _("{id} is an ID, and only paths can stand here. --help shows which IDs the command takes.")
        return text.format(id=inert(typed))
    return None


def _explained(checkpoints: Checkpoints, error: CheckpointError, paths: Sequence[str]) -> CheckpointError:
    for typed in paths if error.code == "bad-path" else ():
        is_at_fault = quote(place().path(typed)) in str(error) and not os.path.lexists(place().current / typed)
        if is_at_fault and (slip := _slip(checkpoints, typed)):
            return CheckpointError("bad-path", slip)
    return error


@contextmanager
def explaining(checkpoints: Checkpoints, paths: Sequence[str]) -> Iterator[None]:
    """If the block refuses one of these paths, as they were typed, say what the user may have meant."""
    try:
        yield
    except CheckpointError as error:
        raise _explained(checkpoints, error, paths) from None


def _is_no_id(checkpoints: Checkpoints, word: str, session: str | None) -> bool:
    try:
        checkpoints.get(word, session, for_turn=True)
    except CheckpointError as error:
        return error.code == "unknown-id"
    return False


class WithPaths(Command):
    """A command whose arguments are IDs and then paths. The callback gets `paths`, relative to the workspace, or None.

    As in git, `--` may be left out where a word cannot be an ID.
    """

    def __init__(self, *arguments: Any, needs_id: bool = False, **options: Any) -> None:
        """A command that `needs_id` cannot do with paths alone."""
        super().__init__(*arguments, **options)
        self.needs_id = needs_id

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)  # Click by itself drops the separator.
        ctx.meta[SEPARATOR_SEEN] = end < len(args)
        ctx.allow_extra_args = not ctx.meta[SEPARATOR_SEEN]
        ctx.params["paths"] = [*super().parse_args(ctx, args[:end]), *args[end + 1 :]]
        return []

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return complete_path(incomplete) if ctx.meta[SEPARATOR_SEEN] else super().shell_complete(ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        given = [each for each in self.params if isinstance(each, click.Argument) and ctx.params[str(each.name)]]
        unclear = [] if ctx.meta[SEPARATOR_SEEN] else given
        typed = self._take_paths(ctx, unclear) + ctx.params["paths"]
        ctx.params["paths"] = list(map(place().path, typed)) or None
        try:
            return super().invoke(ctx)
        except CheckpointError as error:
            if error.code not in ("bad-path", "unknown-id"):
                raise
            checkpoints = workspace(check=False)
            for word in filter(None, (ctx.params[str(each.name)] for each in unclear)):
                looks_like_a_path = "*" in word or _was_ever_there(checkpoints, place().path(word))
                if looks_like_a_path and _is_no_id(checkpoints, word, ctx.params["session"]):
                    message = _("{word} is no ID, and no file that is here now. Paths go after --, as in: -- {word}")
                    raise CheckpointError("unknown-id", message.format(word=inert(shlex.quote(word)))) from None
            raise _explained(checkpoints, error, typed) from None

    def _take_paths(self, ctx: click.Context, arguments: list[click.Argument]) -> list[str]:
        """Empties the first argument that names a file and no checkpoint, and those after it. Gives their words."""
        words = [ctx.params[str(each.name)] for each in arguments]
        for position, word in enumerate(words):
            if not os.path.lexists(place().current / word):
                continue
            checkpoints = workspace(check=False)
            if _is_no_id(checkpoints, word, checkpoints.session(ctx.params["session"])):
                if self.needs_id:
                    text = _("{path} is a path, and an ID must come first, such as last, last^ or t3.")
                    raise click.UsageError(text.format(path=quote(word)), ctx)
                ctx.params |= dict.fromkeys((str(each.name) for each in arguments[position:]), None)
                return words[position:]
        return []

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[[--] PATH…]"]
