"""Runs the panel for dsh-TUI's full-screen scene."""

import importlib
import threading
from concurrent.futures import Future
from contextvars import copy_context
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.errors import explain
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import first_line
from dsh_tui_checkpoints.host import places
from dsh_tui_checkpoints.host.protocol import (
    CommentsDelivered,
    Empty,
    Frame,
    Handover,
    Rewind,
    SceneClosed,
    SceneInput,
    SceneOpen,
)
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rewinds import Rewinds
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.screen import UNDO_KEYS, Screen
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import review_words

if TYPE_CHECKING:
    from dsh_tui_checkpoints.panel.scene import Ending, Scene


class Terminal:
    """Runs each open panel on a thread of its own, and tells the plugin what to do once it has closed."""

    def __init__(
        self, connection: Connection, workspaces: Workspaces, notices: RescueNotices, screen: Screen, rewinds: Rewinds
    ) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._notices = notices
        self._screen = screen
        self._rewinds = rewinds
        self._scenes: dict[int, Scene] = {}

    def handlers(self) -> dict[str, Handler]:
        return {
            "scene.prepare": self.prepare,
            "scene.open": self.open,
            "scene.input": self.input,
            "comments.delivered": self.delivered,
        }

    def close(self) -> None:
        for scene in list(self._scenes.values()):
            scene.close()

    def prepare(self, _nothing: Empty) -> None:
        """Load Textual ahead of time, so that the panel opens at once."""
        timer = threading.Timer(1, importlib.import_module, ["dsh_tui_checkpoints.panel.scene"])
        timer.daemon = True
        timer.start()

    def open(self, request: SceneOpen) -> None:
        from dsh_tui_checkpoints.panel.scene import Scene

        self._screen.bring_to_front(request.session)
        workspace = self._workspaces.of(request.session)
        if request.workspace:
            workspace = self._workspaces.find(request.session.id, request.workspace)

        def show(lines: dict[int, str], height: int) -> None:
            self._connection.notify(Frame(request.scene, lines, height))

        scene = Scene(workspace.checkpoints, request.session.id, request.size, request.theme, show)

        def run() -> None:
            ending = SceneClosed(request.scene)
            try:
                operations = len(workspace.checkpoints.operations())
                ending = self._ending(request, workspace, scene.run())
                if len(workspace.checkpoints.operations()) > operations:
                    self._notices.dismiss(request.session.id)
            except Exception as error:
                ending = SceneClosed(request.scene, explain(error))
            finally:
                workspace.holders.discard(scene)
                del self._scenes[request.scene]
                self._connection.notify(ending)
                self._screen.refresh()

        self._scenes[request.scene] = scene
        workspace.holders.add(scene)
        threading.Thread(target=copy_context().run, args=[run], name="panel", daemon=True).start()

    def _ending(self, request: SceneOpen, workspace: Workspace, ending: Ending) -> SceneClosed:
        scene, (rewind_to, outcome, comments) = request.scene, ending
        if comments:
            count = review_words.comment_count(len(comments))
            failed = _("Could not send {comments} to the agent. Nothing is lost: open the panel to send again.")
            handover = Handover(
                review_words.message(comments),
                places.tag(workspace.path),
                [comment.number for comment in comments],
                "⚠ " + failed.format(comments=count),
            )
            return SceneClosed(scene, "⟲ " + _("Sent {comments}.").format(comments=count), handover=handover)
        if rewind_to is None:
            # The panel's own keys mean nothing at the prompt.
            outcome = outcome.replace(UNDO_KEYS, self._screen.keys_to_undo(request.session, workspace, request.key), 1)
            return SceneClosed(scene, outcome and f"⟲ {outcome}")
        self._rewinds.expect(workspace, rewind_to)
        done = _("Files and conversation are back before turn {turn}. Taken back: {prompt}")
        failed = _("The files are back before turn {turn}, but the conversation could not be rewound. Use Esc Esc.")
        fields = {"turn": rewind_to.turn, "prompt": first_line(rewind_to.label)}
        return SceneClosed(scene, "⟲ " + done.format(**fields), Rewind(rewind_to.seq, "⟲ " + failed.format(**fields)))

    def delivered(self, delivery: CommentsDelivered) -> Future[None]:
        session = delivery.session.id
        workspace = self._workspaces.find(session, delivery.workspace)
        return workspace.submit(lambda: workspace.checkpoints.reviewer(session).comments.remove(delivery.numbers))

    def input(self, given: SceneInput) -> None:
        scene = self._scenes.get(given.scene)
        if scene is None:
            return
        if given.keys is not None:
            scene.press(given.keys)
        if given.paste is not None:
            scene.paste(given.paste)
        if given.size:
            scene.resize(given.size)
        if given.close:
            scene.close()
