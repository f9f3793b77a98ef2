"""A file's lines made fit for the screen, with syntax colours worked out only for those in view."""

from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from rich.style import Style
from rich.text import Text

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.presenting import hunks

_BLOCK = 64
_WHOLE_BYTES = 48_000  # A smaller file is coloured in one go, which gets its long strings and comments right.
_COLOURS = (
    (Comment, Style(dim=True, italic=True)),
    (String, Style(color="yellow")),
    (Number, Style(color="cyan")),
    (Keyword, Style(color="magenta")),
    *((kind, Style(color="cyan")) for kind in (Name.Builtin, Name.Decorator, Name.Attribute)),
    *((kind, Style(color="blue", bold=True)) for kind in (Name.Function, Name.Class, Name.Tag)),
)


@lru_cache(256)
def _style_of(token: _TokenType) -> Style | None:
    return next((style for kind, style in _COLOURS if token[: len(kind)] == kind), None)


@lru_cache(64)
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind(stripnl=False) if kind else None


class Source:
    """One side of a diff, or a blamed file. It is coloured in blocks of lines, as they come into view."""

    def __init__(self, data: bytes, path: str) -> None:
        self.lines = lines.split(data)
        self._lexer = _lexer(path.rpartition("/")[2]) if data else None
        self._block_size = _BLOCK if len(data) > _WHOLE_BYTES else len(self.lines) + 1
        self._block = lru_cache(32)(self._colour_block)
        self._block(0)

    def plain(self, index: int) -> str:
        return hunks.shown(self.lines[index])

    def text(self, index: int) -> Text:
        return self._block(index // self._block_size)[index % self._block_size].copy()

    def _colour_block(self, number: int) -> list[Text]:
        indexes = range(len(self.lines))[number * self._block_size : (number + 1) * self._block_size]
        code = "".join(self.plain(index) + "\n" for index in indexes)
        text = Text(code)
        if self._lexer and len(code) <= 2 * _WHOLE_BYTES:
            for start, token, value in self._lexer.get_tokens_unprocessed(code):
                if style := _style_of(token):
                    text.stylize(style, start, start + len(value))
        return list(text.split(allow_blank=True))
