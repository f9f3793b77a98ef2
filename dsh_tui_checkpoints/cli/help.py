"""Help pages and click's own messages, in the user's language. Nothing is translated before it is shown."""

import copy
from collections.abc import Iterable

import click
import click.parser

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import cells

_FILLER = "\0"


def _widened(text: str) -> str:
    return "".join(_FILLER * (cells(letter) - 1) + letter for letter in text)


class _Formatter(click.HelpFormatter):
    """Click wraps by counting characters, so each one that takes two cells has a filler until the page is done."""

    def write_text(self, text: str) -> None:
        super().write_text(_widened(text))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        super().write_dl([(term, _widened(text)) for term, text in rows], col_max, col_spacing)

    def getvalue(self) -> str:
        return super().getvalue().replace(_FILLER, "")


class _Context(click.Context):
    """Is how click is given the formatter."""

    formatter_class = _Formatter


def summary(help_text: str) -> str:
    return _(help_text).partition("\n\n")[0]


class Command(click.Command):
    """Its `help`, and that of its options, are marked with `N_`. The first paragraph is its summary."""

    context_class = _Context

    def get_short_help_str(self, limit: int = 45) -> str:
        return summary(self.help) if self.help else ""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        translated = copy.copy(self)
        translated.help = self.help and _(self.help)
        translated.params = list(map(copy.copy, self.params))
        for option in translated.params:
            if isinstance(option, click.Option) and option.help:
                option.help = _(option.help)
        super(Command, translated).format_help(ctx, formatter)


def _by_count(singular: str, plural: str, count: int) -> str:
    """Click's two forms can have different fields, so Chinese needs both, though it has no plural."""
    return _(singular if count == 1 else plural)


def translate_click() -> None:
    """Give click our gettext. Its own goes by $LANGUAGE, which the commands that `run` starts would inherit."""
    for module in (click.core, click.decorators, click.exceptions, click.formatting, click.parser, click.types):
        vars(module).update(_=_, ngettext=_by_count)


def clicks_messages() -> list[str]:
    """Those that our commands can show. They are written out so that they get into our catalog."""
    return [
        _("Usage:"),
        _("Options"),
        _("Commands"),
        _("Show this message and exit."),
        _("Show the version and exit."),
        _("default: {default}"),
        _("Aborted!"),
        _("Error: {message}"),
        _("Try '{command} {option}' for help."),
        _("Missing argument"),
        _("No such command {name!r}."),
        _("No such option {name!r}."),
        _("Option {name!r} does not take a value."),
        _("Invalid value for {param_hint}: {message}"),
        _("{value!r} is not a valid {number_type}."),
        _("{value} is not in the range {range}."),
        _("Did you mean {possibility}?"),
        _("(Did you mean one of: {possibilities}?)"),
        _("Got unexpected extra argument ({args})"),
        _("Got unexpected extra arguments ({args})"),
        _("Option {name!r} requires an argument."),
    ]
