"""What dsh-TUI gets beyond recording: `/checkpoints`, its scene, and the question after a rewind."""

import importlib
import threading
from concurrent.futures import Future
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from dsh_tui_checkpoints.base.errors import explain
from dsh_tui_checkpoints.base.language import _, preferred_language, speak
from dsh_tui_checkpoints.base.text import first_line, names
from dsh_tui_checkpoints.checkpoints import (
    Checkpoint,
)
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.previews import Json, Previews
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import file_words, messages
from dsh_tui_checkpoints.presenting.row_words import Rows

if TYPE_CHECKING:
    from dsh_tui_checkpoints.panel.scene import Scene

_LISTED_ROWS = 30


class Command(Struct):
    session: SessionInfo
    input: str = ""
    scenes: bool = False


class Open(Struct):
    scene: int
    session: SessionInfo
    size: tuple[int, int]
    theme: str = ""


class Input(Struct):
    """One of: keys as the terminal sent them, pasted text, a new size, or the end."""

    scene: int
    keys: str | None = None
    paste: str | None = None
    size: tuple[int, int] | None = None
    close: bool = False


class Choice(Struct):
    session: SessionInfo
    plan: str


class Terminal:
    def __init__(self, connection: Connection, workspaces: Workspaces, plans: Previews) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._plans = plans
        self._scenes: dict[int, Scene] = {}
        self._rewinding: int | None = None  # the row whose files the panel has just restored, to rewind there

    def handlers(self) -> dict[str, Handler]:
        return {
            "command": self.command,
            "scene.prepare": self.prepare,
            "scene.open": self.open,
            "scene.input": self.input,
            "rewind.restore": self.restore,
        }

    def close(self) -> None:
        for scene in list(self._scenes.values()):
            scene.close()

    def command(self, command: Command) -> Json | Future[Json]:
        speak(preferred_language(in_host=True))
        workspace = self._workspaces.of(command.session)
        checkpoints, session = workspace.checkpoints, command.session.id

        def text_list() -> Json:
            rows = Rows(checkpoints.operations())
            listed = map(rows.of, checkpoints.history(session)[:_LISTED_ROWS])
            lines = [" ".join([*columns, flags + title]) for *columns, flags, title in listed]
            return {"text": "\n".join([*lines, _("To go back, run `dsh-checkpoints` in the workspace.")])}

        match command.input.split(maxsplit=1):
            case [] if command.scenes:
                return {"open": True}
            case [] | ["list"]:
                return workspace.submit(text_list)
            case ["save", *name]:
                return workspace.submit(lambda: {"text": messages.saved(checkpoints.save("".join(name).strip()))})
        return {"text": _("Usage: /checkpoints, /checkpoints list, or /checkpoints save NAME")}

    def prepare(self, _nothing: dict[str, Any]) -> None:
        """Load Textual ahead of time, so that the panel opens at once."""
        timer = threading.Timer(1, importlib.import_module, ["dsh_tui_checkpoints.panel.scene"])
        timer.daemon = True
        timer.start()

    def open(self, request: Open) -> None:
        from dsh_tui_checkpoints.panel.scene import Scene

        workspace = self._workspaces.of(request.session)

        def show(lines: dict[int, str], height: int) -> None:
            self._connection.notify("scene.frame", scene=request.scene, lines=lines, height=height)

        scene = Scene(workspace.checkpoints, request.session.id, request.size, request.theme, show)

        def run() -> None:
            ending: Json = {}
            try:
                ending = self._ending(*scene.run())
            except Exception as error:
                ending = {"text": explain(error)}
            finally:
                workspace.holders.discard(scene)
                del self._scenes[request.scene]
                self._connection.notify("scene.closed", scene=request.scene, **ending)

        self._scenes[request.scene] = scene
        workspace.holders.add(scene)
        threading.Thread(target=copy_context().run, args=[run], name="panel", daemon=True).start()

    def _ending(self, rewind_to: Checkpoint | None, last_words: str) -> Json:
        if rewind_to is None:
            return {"text": last_words and f"⟲ {last_words}"}
        self._rewinding = rewind_to.number
        done = _("Files and conversation are back before turn {turn}. Taken back: {prompt}")
        failed = _("The files are back before turn {turn}, but the conversation could not be rewound. Use Esc Esc.")
        fields = {"turn": rewind_to.turn, "prompt": first_line(rewind_to.label)}
        return {"rewind": rewind_to.seq, "text": "⟲ " + done.format(**fields), "failed": "⟲ " + failed.format(**fields)}

    def input(self, given: Input) -> None:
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

    def rewind_question(self, workspace: Workspace, session: SessionInfo, before: Checkpoint) -> Json | None:
        """What to ask now that the conversation is back before a turn, unless the files are too."""
        expected, self._rewinding = self._rewinding, None
        if expected == before.number:
            return None
        self._connection.notify("status", text=None)  # it spoke of a turn that is gone
        plan = workspace.checkpoints.plan(before.id)
        written = [change for change in plan.preview.files if change.is_written]
        if not written:
            return None
        title = _(
            "Also restore the files to before turn {turn}? {files} would change, {outside} edited outside a turn."
        )
        counts = {"files": file_words.count(len(written)), "outside": sum(change.outside for change in written)}
        about = " ".join([*plan.warnings, names([change.path for change in written], 5)])
        return {
            "plan": self._plans.keep(session.id, workspace.checkpoints, plan),
            "title": title.format(turn=before.turn, **counts),
            "options": [
                {"id": "keep", "label": _("Keep files"), "description": _("Only the conversation goes back")},
                {"id": "restore", "label": _("Restore files"), "description": about},
            ],
        }

    def restore(self, choice: Choice) -> Future[str]:
        workspace = self._workspaces.of(choice.session)

        def work() -> str:
            restored = workspace.checkpoints.apply(self._plans.get(choice.plan).plan)
            workspace.recorder(choice.session).take_unreported()  # Its conversation went back too, so there is no news.
            return f"⟲ {messages.outcome(restored)}"

        return workspace.submit(work)
