"""The resident process: one for each host, for any number of workspaces."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct

from dsh_tui_checkpoints.base.errors import CheckpointError, explain
from dsh_tui_checkpoints.base.language import _, preferred_language, speak
from dsh_tui_checkpoints.base.logs import log, start_logging
from dsh_tui_checkpoints.base.settings import Settings, remember_profile
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.host import events, install, tool
from dsh_tui_checkpoints.host.events import SessionInfo, ToolCall
from dsh_tui_checkpoints.host.notes import note_for_model
from dsh_tui_checkpoints.host.previews import Json, Previews
from dsh_tui_checkpoints.host.routes import Request, Routes
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.terminal import Terminal
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces
from dsh_tui_checkpoints.presenting import messages

T = TypeVar("T")
_SWEEP_SECONDS = 30.0


class Hello(Struct):
    config: Any = None
    host: int | None = None  # its process id; a launcher may stand between it and us


class Event(Struct):
    session: SessionInfo
    at: float = 0  # when it happened, in milliseconds


class TurnStart(Event, kw_only=True):
    turn: int
    seq: int


class Prompt(Event, kw_only=True):
    text: str


class Tool(Event, kw_only=True):
    call: ToolCall


class Release(Event, kw_only=True):
    first: bool  # no tool of the turn had been held until its checkpoint was done


class Server:
    """Handlers run on the reading thread, so all that may be slow goes into a workspace's queue."""

    def __init__(self, connection: Connection, host: Process) -> None:
        self._connection = connection
        self._workspaces = Workspaces(host, self._show_progress)
        self._plans = Previews()
        self._terminal = Terminal(connection, self._workspaces, self._plans)
        self._failing: dict[str, str] = {}  # by session: why its present turn is not being recorded whole
        self._routes = Routes(self._workspaces, self._plans, self._problem_of)
        self._told: set[str] = set()
        self._failures: set[str] = set()
        self._reading_since: float | None = None
        self._progress_shown = 0.0
        self._workspaces.settings, _warnings = Settings.load()

    def handlers(self) -> dict[str, Handler]:
        return {
            "hello": self.hello,
            "ping": self.ping,
            "session.created": self.session_created,
            "session.disposed": self.session_disposed,
            "turn.start": self.turn_start,
            "turn.prompt": self.turn_prompt,
            "turn.release": self.turn_release,
            "turn.end": self.turn_end,
            "tool.start": self.tool_start,
            "tool.end": self.tool_end,
            "model.note": self.model_note,
            "model.tool": self.model_tool,
            "model.approval": self.model_approval,
            "http": self.http,
            **self._terminal.handlers(),
        }

    def run(self) -> None:
        stopping = threading.Event()

        def sweep() -> None:
            while not stopping.wait(_SWEEP_SECONDS):
                self._workspaces.release_unused()

        threading.Thread(target=sweep, daemon=True).start()
        speak(preferred_language(in_host=True))
        try:
            self._connection.serve(self.handlers())
        finally:
            stopping.set()
            self._terminal.close()
            self._workspaces.close()

    def _tell_once(self, text: str | None) -> None:
        if text and text not in self._told:
            self._told.add(text)
            log.warning("%s", text)
            self._connection.notify("problem", text=text)

    def _problem_of(self, session: str) -> str | None:
        """dsh Web has no status line, so it asks."""
        return self._failing.get(session) or " ".join(sorted(self._told - self._failures)) or None

    def _show_progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._reading_since = self._reading_since or now
        if done == total:
            if self._progress_shown > self._reading_since:
                self._connection.notify("status", text=None)
            self._reading_since = None
        elif now - max(self._reading_since, self._progress_shown) > 0.25:
            self._progress_shown = now
            self._connection.notify("status", text=f"⟲ {messages.progress(done, total)}")

    def _record(self, event: Event, work: Callable[[Workspace], T]) -> Future[T | None] | None:
        """Queue the recording of an event. A failure is told once, and is never the host's problem."""
        session = event.session.id

        def fail(error: Exception) -> None:
            self._failing[session] = text = _("Checkpoints are failing. {reason}").format(reason=explain(error))
            self._failures.add(text)
            self._tell_once(text)

        def guarded() -> T | None:
            try:
                return work(workspace)
            except Exception as error:
                fail(error)
                return None

        try:
            workspace = self._workspaces.of(event.session)
        except CheckpointError as error:
            fail(error)
            return None
        return workspace.submit(guarded)

    def _is_late(self, event: Event) -> bool:
        return bool(event.at) and time.time() * 1000 - event.at > self._workspaces.settings.timeout_ms

    def hello(self, hello: Hello) -> Json:
        settings, warnings = Settings.load(hello.config or {})
        self._workspaces.settings = settings
        if hello.host:
            self._workspaces.host = Process.of(hello.host)
        remember_profile(settings)
        self._tell_once(" ".join(warnings))
        return {"timeoutMs": settings.timeout_ms, "source": str(install.SOURCE)}

    def ping(self, _nothing: dict[str, Any]) -> bool:
        return True

    def session_created(self, event: Event) -> object:
        def work(workspace: Workspace) -> Json | None:
            self._tell_once(messages.interruption(workspace.checkpoints))
            cut = workspace.recorder(event.session).open()
            return self._terminal.rewind_question(workspace, event.session, cut) if cut else None

        return self._record(event, work)

    def session_disposed(self, event: Event) -> None:
        if self._workspaces.knows(event.session.id):  # its turn may have had no end
            self._record(event, lambda workspace: workspace.recorder(event.session).end_turn())
        self._workspaces.leave(event.session.id)
        self._failing.pop(event.session.id, None)

    def turn_start(self, event: TurnStart) -> object:
        speak(preferred_language(in_host=True))

        def work(workspace: Workspace) -> None:
            self._failing.pop(event.session.id, None)
            workspace.holders.add(event.session.id)
            workspace.recorder(event.session).begin_turn(event.turn, event.seq)

        return self._record(event, work)

    def turn_prompt(self, event: Prompt) -> object:
        return self._record(event, lambda workspace: workspace.recorder(event.session).set_prompt(event.text))

    def turn_release(self, event: Release) -> object:
        early_at = (event.at / 1000 or time.time()) if event.first else None
        return self._record(event, lambda at: at.recorder(event.session).stop_waiting(early_at=early_at))

    def _step(self, event: Tool, record: Callable[[Workspace], None]) -> object:
        def work(workspace: Workspace) -> None:
            if event.session.id not in self._failing:
                record(workspace)

        return self._record(event, work)

    def tool_start(self, event: Tool) -> object:
        def begin(workspace: Workspace) -> None:
            if step := events.step_of(event.call, event.session, workspace.checkpoints.path):
                workspace.recorder(event.session).begin_step(*step)

        return self._step(event, begin)

    def tool_end(self, event: Tool) -> object:
        return self._step(event, lambda workspace: workspace.recorder(event.session).end_step(event.call.id))

    def turn_end(self, event: Event) -> object:
        session = event.session

        def work(workspace: Workspace) -> bool:
            workspace.holders.discard(session.id)
            checkpoints = workspace.checkpoints
            late_since = event.at / 1000 if self._is_late(event) else None
            row = workspace.recorder(session).end_turn(late_since=late_since, steps_lost=session.id in self._failing)
            if row is None:
                return False
            self._connection.notify("status", text=messages.turn_status(row, checkpoints.turn_changes(row.id)))
            self._tell_once(messages.over_budget(checkpoints))
            if session.id in self._failing:
                return False
            self._told -= self._failures  # should one come back, it is news again
            return True

        return self._record(event, work)

    def model_note(self, event: Event) -> str | None:
        """Not queued: the model's first step must overlap the checkpoint, not wait for it."""
        with suppress(CheckpointError):
            return note_for_model(self._workspaces.of(event.session).recorder(event.session).take_unreported())
        return None

    def model_tool(self, use: tool.Use) -> object:
        workspace = self._workspaces.of(use.session)
        return workspace.submit(lambda: tool.Tool(workspace, self._plans, use.session).use(use))

    def model_approval(self, answer: tool.Answer) -> object:
        workspace = self._workspaces.of(answer.session)
        return workspace.submit(lambda: tool.Tool(workspace, self._plans, answer.session).answer(answer))

    def http(self, request: Request) -> object:
        return self._routes.handle(request)


def serve_stdio() -> None:
    start_logging()
    outgoing = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not reach the host's parser
    Server(Connection(sys.stdin.buffer, outgoing), Process.of(os.getppid())).run()
