"""The screen that shows the comments as one message, and asks whether to send it."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Comment
from dsh_tui_checkpoints.presenting import review_words

Answer = Literal["send", "copy", "cancel"]


class Sending(ModalScreen[Answer]):
    """Outside a host there is no agent to hand the message to, so it is printed or copied."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "dismiss('send')"),
        Binding("y", "dismiss('copy')"),
        Binding("escape,q", "dismiss('cancel')"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, comments: Sequence[Comment], *, in_host: bool) -> None:
        super().__init__()
        self._comments = comments
        self._in_host = in_host

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = Text(review_words.comment_count(len(self._comments)))
            box.border_subtitle = Text(
                _("Enter sends it to the agent · y copies it · Esc goes back")
                if self._in_host
                else _("Enter closes the panel and prints it · y copies it · Esc goes back")
            )
            yield Static(Text(review_words.message(self._comments).expandtabs(4)))

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
