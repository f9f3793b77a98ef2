"""English and Chinese, through gettext."""

import gettext
import json
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from dsh_tui_checkpoints.base.installation import COMMAND, typed_command

LANGUAGES = ("en", "zh")
_language = ContextVar("language", default="en")


def preferred_language(*, in_host: bool) -> str:
    """The language chosen in dsh-TUI, else the locale's. Where no variable names a locale, dsh-TUI speaks Chinese.

    A host's plugin goes on to say which language is really shown, since only it can see the profile's `lang`.
    """
    if (chosen := os.environ.get("DSH_TUI_LANG")) in LANGUAGES:
        return str(chosen)
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads((Path.home() / ".dsh-tui/lang.json").read_text("utf-8"))["lang"]
        if saved in LANGUAGES:
            return str(saved)
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "").partition(".")[0]
    if name:
        return "zh" if name.lower().startswith("zh") else "en"
    return "zh" if in_host or locale.setlocale(locale.LC_CTYPE).lower().startswith(("zh", "chinese")) else "en"


def speak(language: str) -> None:
    """Use `language` in this thread from now on, and in the work that it hands out."""
    _language.set(language)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Use `language` for a block: one server answers a terminal, browsers and the model."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def _catalog(language: str) -> gettext.NullTranslations:
    return gettext.translation("messages", Path(__file__).parent.with_name("locales"), [language], fallback=True)


def _with_usable_command(text: str) -> str:
    """Advice to run "`dsh-checkpoints …`" gives the command's path to a user who does not have it on PATH."""
    if f"`{COMMAND}" not in text:
        return text
    typed = typed_command()
    if "{" in text:  # The caller fills in its fields, and must not take a brace in the path for one.
        typed = typed.replace("{", "{{").replace("}", "}}")
    return text.replace(f"`{COMMAND}", f"`{typed}")


def _(message: str) -> str:
    return _with_usable_command(_catalog(_language.get()).gettext(message))


def ngettext(singular: str, plural: str, count: int) -> str:
    return _with_usable_command(_catalog(_language.get()).ngettext(singular, plural, count))


def N_(message: str) -> str:
    """Marks a text for the catalog that is translated later, and only if it is shown."""
    return message
