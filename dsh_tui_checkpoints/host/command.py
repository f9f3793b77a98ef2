"""The `/checkpoints` command."""

from concurrent.futures import Future
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.installation import command_path
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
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
                return errand(lambda: self._list(session))
            case ["open", folder] if command.scenes:
                return errand(lambda: CommandReply(open=places.tag(self._named(session, folder).path)))
            case ["save", *name]:
                workspace = self._workspaces.of(session)
                return workspace.submit(
                    lambda: CommandReply([messages.saved(workspace.checkpoints.save("".join(name)))])
                )
            case ["back"] if command.scenes:
                asking = self._rewinds.ask_again(session)
                nothing = _("The files match the conversation already.")
                return errand(lambda: CommandReply([] if asking.result() else [nothing], questions=asking.result()))
            case ["help"]:
                return CommandReply(_help(command))
        message = _("There is no /checkpoints {words}. /checkpoints help lists what there is.")
        raise CheckpointError("bad-request", message.format(words=inert(command.input.strip()[:80])))

    def _list(self, session: SessionInfo) -> CommandReply:
        self._workspaces.of(session)  # A session with no checkpoints yet has this workspace all the same.
        found, lines = self._workspaces.all_of(session.id), []
        for workspace in found:
            if len(found) > 1:
                lines.append(f"{quote(workspace.path)}:")
            lines += workspace.ask(lambda checkpoints: _rows(checkpoints, session.id))
        return CommandReply([*lines, _("To go back, run `dsh-checkpoints` in the workspace.")])

    def _named(self, session: SessionInfo, folder: str) -> Workspace:
        """Among the workspaces that the session has worked in, the one whose path ends in `folder`."""
        found, parts = self._workspaces.all_of(session.id), Path(folder).parts
        matches = [each for each in found if each.path.parts[-len(parts) :] == parts]
        if len(matches) != 1:
            message = _("Name one of this conversation's workspaces, by the end of its path: {folders}")
            raise CheckpointError("bad-request", message.format(folders=", ".join(quote(each.path) for each in found)))
        return matches[0]


def _rows(checkpoints: Checkpoints, session: str) -> list[str]:
    rows, history = Rows(checkpoints.operations()), checkpoints.history(session)
    lines = [
        " ".join(filter(None, [*columns, flags + title]))
        for *columns, flags, title in map(rows.of, history[:_LISTED_ROWS])
    ]
    older = len(history) - len(lines)
    return [*lines, _("… and {count} older").format(count=older)] if older else lines


def _help(command: Command) -> list[str]:
    ways_in = " · ".join(filter(None, ["/checkpoints", command.key]))
    with_panel = [
        _("{keys}: review the agent's changes, or go back to a turn").format(keys=ways_in),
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
