"""The `/checkpoints` command."""

from concurrent.futures import Future
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.installation import command_path
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import cells, inert, listed, quote
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import places
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.protocol import Command, CommandReply
from dsh_tui_checkpoints.host.rewinds import Rewinds
from dsh_tui_checkpoints.host.screen import Screen
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces, errand
from dsh_tui_checkpoints.presenting import messages
from dsh_tui_checkpoints.presenting.row_words import Rows

_LISTED_ROWS = 30
_BLANK = "\N{BRAILLE PATTERN BLANK}"
"""Pads a column in dsh-TUI, whose transcript turns each run of white space into one space."""


class SlashCommand:
    """Answers with text, or tells the plugin to open the panel or to ask a question."""

    def __init__(self, workspaces: Workspaces, screen: Screen, rewinds: Rewinds) -> None:
        self._workspaces = workspaces
        self._screen = screen
        self._rewinds = rewinds

    def run(self, command: Command) -> CommandReply | Future[CommandReply]:
        session = command.session
        self._screen.bring_to_front(session)
        match command.input.strip().split(maxsplit=1):
            case [] if command.scenes:
                return CommandReply(open=places.tag(self._workspaces.of(session).path))
            case [] | ["list"]:
                return errand(lambda: self._list(command))
            case ["open", folder] if command.scenes:
                return errand(lambda: CommandReply(open=places.tag(self._named(session, folder).path)))
            case ["save", *name]:
                workspace = self._workspaces.of(session)
                return workspace.submit(lambda: _save(workspace.checkpoints, "".join(name)))
            case ["back"] if command.scenes:
                asking = self._rewinds.ask_again(session)
                nothing = _("The files match the conversation already.")
                return errand(lambda: CommandReply([] if asking.result() else [nothing], questions=asking.result()))
            case ["help"]:
                return CommandReply(_help(command))
        message = _("There is no /checkpoints {words}. /checkpoints help lists what there is.")
        raise CheckpointError("bad-request", message.format(words=inert(command.input.strip()[:80])))

    def _list(self, command: Command) -> CommandReply:
        session = command.session
        self._workspaces.of(session)  # A session with no checkpoints yet has this workspace all the same.
        found, lines = self._workspaces.all_of(session.id), []
        for workspace in found:
            if len(found) > 1:
                lines.append(f"{quote(workspace.path)}:")
            lines += workspace.ask(
                lambda checkpoints: _rows(checkpoints, session.id, _BLANK if command.scenes else " ")
            )
        way_back = _panel_line(command) if command.scenes else _("To go back, run `dsh-checkpoints` in the workspace.")
        return CommandReply([*lines, way_back])

    def _named(self, session: SessionInfo, folder: str) -> Workspace:
        """Among the workspaces that the session has worked in, the one whose path ends in `folder`."""
        found, parts = self._workspaces.all_of(session.id), Path(folder).parts
        matches = [each for each in found if each.path.parts[-len(parts) :] == parts]
        if len(matches) != 1:
            message = _("Name one of this conversation's workspaces, by the end of its path: {folders}")
            raise CheckpointError("bad-request", message.format(folders=listed(quote(each.path) for each in found)))
        return matches[0]


def _save(checkpoints: Checkpoints, label: str) -> CommandReply:
    row = checkpoints.save(label)
    return CommandReply(list(filter(None, [messages.saved(row), messages.unusable_label(checkpoints, row)])))


def _rows(checkpoints: Checkpoints, session: str, blank: str) -> list[str]:
    """A turn gets one line: that of its end or, while it runs, that of its start."""
    history = checkpoints.history(session)
    ended = {row.turn_start for row in history if row.kind == "post-turn"}
    history = [row for row in history if row.kind != "pre-turn" or row.turn_start not in ended]
    rows = list(map(Rows(checkpoints.operations()).of, history[:_LISTED_ROWS]))
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]

    def filled(text: str, width: int) -> str:
        return text + blank * (width - cells(text))

    lines = [" ".join([*map(filled, columns, widths, strict=False), flags + title]) for *columns, flags, title in rows]
    older = len(history) - len(lines)
    return [*lines, _("… and {count} older").format(count=older)] if older else lines


def _panel_line(command: Command) -> str:
    ways_in = " · ".join(filter(None, ["/checkpoints", command.key]))
    return _("{keys}: review the agent's changes, or go back to a turn").format(keys=ways_in)


def _help(command: Command) -> list[str]:
    with_panel = [
        _panel_line(command),
        _("/checkpoints open FOLDER: the same, in another workspace that this conversation has worked in"),
        _("/checkpoints back: after a rewind or /new, take the files back too"),
    ]
    return [
        *(with_panel if command.scenes else []),
        _("/checkpoints list: this conversation's checkpoints"),
        _("/checkpoints save NAME: take a checkpoint that is never pruned"),
        _("In a shell, the command is:"),
        quote(command_path()),
    ]
