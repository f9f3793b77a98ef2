"""What dsh-TUI gets beyond recording: `/checkpoints`, its scene, and the question after a rewind."""

import importlib
import threading
from concurrent.futures import Future
from contextvars import copy_context
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.errors import explain
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import first_line, names
from dsh_tui_checkpoints.checkpoints import Checkpoint
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.protocol import (
    Command,
    CommandReply,
    Empty,
    Frame,
    Rewind,
    RewindChoice,
    RewindOption,
    RewindQuestion,
    SceneClosed,
    SceneInput,
    SceneOpen,
    StatusLine,
)
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import file_words, messages, rescue_words
from dsh_tui_checkpoints.presenting.row_words import Rows

if TYPE_CHECKING:
    from dsh_tui_checkpoints.panel.scene import Scene

_LISTED_ROWS = 30


class Terminal:
    """Answers `/checkpoints`, runs each open panel on a thread of its own, and offers a restore after a rewind."""

    def __init__(self, connection: Connection, workspaces: Workspaces, plans: Previews, notices: RescueNotices) -> None:
        self._connection = connection
        self._workspaces = workspaces
        self._plans = plans
        self._notices = notices
        self._scenes: dict[int, Scene] = {}
        self._restored_for_rewind: int | None = None
        """The row that the panel has just restored. The rewind that follows must not ask about the files again."""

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

    def command(self, command: Command) -> CommandReply | Future[CommandReply]:
        workspace = self._workspaces.of(command.session)
        checkpoints, session = workspace.checkpoints, command.session.id

        def text_list() -> CommandReply:
            rows = Rows(checkpoints.operations())
            listed = map(rows.of, checkpoints.history(session)[:_LISTED_ROWS])
            lines = [" ".join([*columns, flags + title]) for *columns, flags, title in listed]
            return CommandReply("\n".join([*lines, _("To go back, run `dsh-checkpoints` in the workspace.")]))

        match command.input.split(maxsplit=1):
            case [] if command.scenes:
                return CommandReply(open=True)
            case [] | ["list"]:
                return workspace.submit(text_list)
            case ["save", *name]:
                return workspace.submit(lambda: CommandReply(messages.saved(checkpoints.save("".join(name).strip()))))
        return CommandReply(_("Usage: /checkpoints, /checkpoints list, or /checkpoints save NAME"))

    def prepare(self, _nothing: Empty) -> None:
        """Load Textual ahead of time, so that the panel opens at once."""
        timer = threading.Timer(1, importlib.import_module, ["dsh_tui_checkpoints.panel.scene"])
        timer.daemon = True
        timer.start()

    def open(self, request: SceneOpen) -> None:
        from dsh_tui_checkpoints.panel.scene import Scene

        workspace = self._workspaces.of(request.session)

        def show(lines: dict[int, str], height: int) -> None:
            self._connection.notify(Frame(request.scene, lines, height))

        scene = Scene(workspace.checkpoints, request.session.id, request.size, request.theme, show)

        def run() -> None:
            ending = SceneClosed(request.scene)
            try:
                operations = len(workspace.checkpoints.operations())
                ending = self._ending(request.scene, *scene.run()[:2])
                if len(workspace.checkpoints.operations()) > operations:
                    self._notices.dismiss(request.session.id)
            except Exception as error:
                ending = SceneClosed(request.scene, explain(error))
            finally:
                workspace.holders.discard(scene)
                del self._scenes[request.scene]
                self._connection.notify(ending)

        self._scenes[request.scene] = scene
        workspace.holders.add(scene)
        threading.Thread(target=copy_context().run, args=[run], name="panel", daemon=True).start()

    def _ending(self, scene: int, rewind_to: Checkpoint | None, outcome: str) -> SceneClosed:
        if rewind_to is None:
            return SceneClosed(scene, outcome and f"⟲ {outcome}")
        self._restored_for_rewind = rewind_to.number
        done = _("Files and conversation are back before turn {turn}. Taken back: {prompt}")
        failed = _("The files are back before turn {turn}, but the conversation could not be rewound. Use Esc Esc.")
        fields = {"turn": rewind_to.turn, "prompt": first_line(rewind_to.label)}
        return SceneClosed(scene, "⟲ " + done.format(**fields), Rewind(rewind_to.seq, "⟲ " + failed.format(**fields)))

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

    def rewind_question(self, workspace: Workspace, session: SessionInfo, before: Checkpoint) -> RewindQuestion | None:
        """What to ask now that the conversation is back before a turn, unless the files are too."""
        expected, self._restored_for_rewind = self._restored_for_rewind, None
        if expected == before.number:
            return None
        self._connection.notify(StatusLine(None))  # The line described a turn that the rewind has cut off.
        plan = workspace.checkpoints.plan(before.id)
        written = [change for change in plan.preview.files if change.is_written]
        if not written:
            return None
        title = _(
            "Also restore the files to before turn {turn}? {files} would change, {outside} edited outside a turn."
        )
        counts = {"files": file_words.count(len(written)), "outside": sum(change.outside for change in written)}
        captured = names([change.path for change in written if not change.rescued], 5)
        guarded = rescue_words.turn_notes(
            [each for each in plan.preview.files if each.lost or (each.rescued and each.is_written)]
        )
        about = " ".join([*plan.warnings, " · ".join(filter(None, [captured, *guarded]))])
        return RewindQuestion(
            plan=self._plans.keep(session.id, workspace.checkpoints, plan),
            title=title.format(turn=before.turn, **counts),
            options=[
                RewindOption("keep", _("Keep files"), _("Only the conversation goes back")),
                RewindOption("restore", _("Restore files"), about),
            ],
        )

    def restore(self, choice: RewindChoice) -> Future[StatusLine]:
        workspace = self._workspaces.of(choice.session)

        def work() -> StatusLine:
            restored = workspace.checkpoints.apply(plan := self._plans.get(choice.plan).plan)
            # The conversation went back with the files, so the model needs no note about them.
            workspace.recorder(choice.session).take_unreported()
            self._notices.dismiss(choice.session.id)
            return StatusLine("⟲ " + messages.outcome(restored, plan, undo_keys="/checkpoints → u u"))

        return workspace.submit(work)
