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

LANGUAGES = ("en", "zh")
_language = ContextVar("language", default="en")


def preferred_language(*, in_host: bool) -> str:
    """dsh-TUI's setting, else the system's locale. Where neither names a language, the host speaks Chinese."""
    if (chosen := os.environ.get("DSH_TUI_LANG")) in LANGUAGES:
        return str(chosen)
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads((Path.home() / ".dsh-tui/lang.json").read_bytes())["lang"]
        if saved in LANGUAGES:
            return str(saved)
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if in_host and name.partition(".")[0] in ("", "C", "POSIX"):
        return "zh"
    return "zh" if (name or locale.setlocale(locale.LC_CTYPE)).lower().startswith(("zh", "chinese")) else "en"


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


def _(message: str) -> str:
    return _catalog(_language.get()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalog(_language.get()).ngettext(singular, plural, count)
