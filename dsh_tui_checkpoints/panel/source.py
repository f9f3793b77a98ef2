"""A file's lines made fit for the screen, with syntax colours worked out only for those in view."""

import re
from functools import lru_cache
from itertools import accumulate, zip_longest

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from rich.style import Style
from rich.text import Text

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.text import source_line

LONGEST_LINE = 2000
_BLOCK = 64
_PAIRED_LINES = 400
_WHOLE_BYTES = 48_000  # A smaller file is coloured in one go, which gets its long strings and comments right.
_WORD = re.compile(r"\w+|\s+|.")
_COLOURS = (
    (Comment, Style(dim=True, italic=True)),
    (String, Style(color="yellow")),
    (Number, Style(color="cyan")),
    (Keyword, Style(color="magenta")),
    *((kind, Style(color="cyan")) for kind in (Name.Builtin, Name.Decorator, Name.Attribute)),
    *((kind, Style(color="blue", bold=True)) for kind in (Name.Function, Name.Class, Name.Tag)),
)

Span = tuple[int, int]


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
        line = self.lines[index]
        return source_line(line[:LONGEST_LINE]).expandtabs(4) + "…" * (len(line) > LONGEST_LINE + 2)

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


def changed_words(text: str, other: str) -> list[Span]:
    """The spans of `text` that `other` lacks; none if the two have too little in common for that to help."""
    words = _WORD.findall(text)
    starts = [0, *accumulate(map(len, words))]
    edits = lines.edits(*("".join(word + "\n" for word in each).encode() for each in (words, _WORD.findall(other))))
    spans = [(starts[edit.start], starts[edit.end]) for edit in edits if edit.end > edit.start]
    return spans if sum(end - start for start, end in spans) < 0.7 * len(text.strip()) else []


def paired_lines(old: Source, new: Source, edit: lines.Edit) -> list[tuple[int, int]]:
    """An edit's old and new lines, each beside the one that it most resembles, or beside -1."""
    olds, news = range(edit.start, edit.end), range(edit.new_start, edit.new_end)
    pairs: list[tuple[int, int]] = []
    if len(olds) != len(news) and 0 < len(olds) * len(news) <= _PAIRED_LINES:
        words = {line: set(_WORD.findall(new.plain(line))) for line in news}
        for line in olds:
            own = set(_WORD.findall(old.plain(line)))
            scores = ((len(own & words[each]) / (len(own | words[each]) or 1), -each) for each in news)
            score, best = max(scores, default=(0, 0))
            if score >= 0.5:
                pairs += [*zip_longest(range(olds.start, line), range(news.start, -best), fillvalue=-1), (line, -best)]
                olds, news = range(line + 1, olds.stop), range(1 - best, news.stop)
    return [*pairs, *zip_longest(olds, news, fillvalue=-1)]
