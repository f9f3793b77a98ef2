"""Colours. Text takes the terminal's own palette on its own background, so it reads on light and dark alike."""

import os
from typing import NamedTuple

from rich.style import Style

PLAIN = Style()
QUIET = Style(dim=True)
STRONG = Style(bold=True)
GOOD = Style(color="green")
BAD = Style(color="red")
NOTICE = Style(color="yellow")


class Palette(NamedTuple):
    """The styles that depend on the terminal's background."""

    accent: Style
    cursor: Style
    added: Style
    removed: Style
    added_word: Style
    removed_word: Style


def _tinted(accent: str, *backgrounds: str) -> Palette:
    return Palette(Style(color=accent), *(Style(bgcolor=colour) for colour in backgrounds))


_REVERSE = Style(reverse=True)
_UNTINTED = Palette(Style(color="cyan"), _REVERSE, PLAIN, PLAIN, GOOD + _REVERSE, BAD + _REVERSE)
_TINTED = {  # These are close to dsh-TUI's own themes.
    "dark": _tinted("#7DA1DE", "#3B4A66", "#1F3326", "#3E2428", "#2F6140", "#7A343E"),
    "light": _tinted("#3F6CC4", "#D5DEF2", "#DCEFDD", "#F8E0E0", "#A9D3B4", "#EDB3AE"),
}


def palette_for(theme: str) -> Palette:
    """Lines are tinted only where the background is known and the terminal has the shades for it."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    shade = theme or {"0": "dark", "8": "dark", "7": "light", "15": "light"}.get(background, "")
    if os.environ.get("NO_COLOR") or os.environ.get("COLORTERM") not in ("truecolor", "24bit"):
        return _UNTINTED
    return _TINTED.get(shade, _UNTINTED)
