"""The resident process: one for each host, for any number of workspaces."""

import os
import sys
import threading
from concurrent.futures import Future

from dsh_tui_checkpoints.base.language import preferred_language, speak
from dsh_tui_checkpoints.base.logs import start_logging
from dsh_tui_checkpoints.base.settings import Settings, remember_profile
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import sentences
from dsh_tui_checkpoints.host import install
from dsh_tui_checkpoints.host.command import SlashCommand
from dsh_tui_checkpoints.host.notices import Problems, ProgressLine
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.protocol import (
    Empty,
    Hello,
    HostFacts,
    ToolAnswer,
    ToolQuestion,
    ToolText,
    ToolUse,
    Welcome,
)
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rewinds import Rewinds
from dsh_tui_checkpoints.host.routes import Routes
from dsh_tui_checkpoints.host.rpc import Connection, Handler
from dsh_tui_checkpoints.host.screen import Screen
from dsh_tui_checkpoints.host.sessions import Sessions
from dsh_tui_checkpoints.host.terminal import Terminal
from dsh_tui_checkpoints.host.tool import Tool
from dsh_tui_checkpoints.host.workspaces import Workspaces

_SWEEP_SECONDS = 30.0


class Server:
    """Joins the parts that answer the plugin.

    Handlers run on the thread that reads the requests, so all that may be slow goes into a workspace's queue.
    """

    def __init__(self, connection: Connection, host: Process) -> None:
        self._connection = connection
        notices = RescueNotices(connection)
        self._workspaces = Workspaces(host, ProgressLine(connection).show, notices.hear)
        self._workspaces.settings, _warnings = Settings.load()
        self._plans = Previews()
        self._problems = Problems(connection)
        self._screen = Screen(connection, self._workspaces)
        self._rewinds = Rewinds(self._workspaces, self._plans, notices, self._screen)
        self._command = SlashCommand(self._workspaces, self._screen, self._rewinds)
        self._terminal = Terminal(connection, self._workspaces, notices, self._screen, self._rewinds)
        self._sessions = Sessions(self._workspaces, self._problems, notices, self._screen, self._rewinds)
        self.routes = Routes(self._workspaces, self._plans, self._problems, notices)

    def handlers(self) -> dict[str, Handler]:
        return {
            "hello": self.hello,
            "host.facts": self.host_facts,
            "ping": self.ping,
            "model.tool": self.model_tool,
            "model.approval": self.model_approval,
            "http": self.routes.handle,
            "command": self._command.run,
            **self._sessions.handlers(),
            **self._screen.handlers(),
            **self._rewinds.handlers(),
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
            self._sessions.end_running_turns()
            self._terminal.close()
            self._screen.stop()
            self._workspaces.close()

    def hello(self, hello: Hello) -> Welcome:
        settings, warnings = Settings.load(hello.config or {})
        self._workspaces.settings = settings
        if hello.host:
            self._workspaces.host = Process.of(hello.host)
        remember_profile(settings)
        self._problems.warn(sentences(warnings))
        return Welcome(settings.timeout_ms, str(install.SOURCE))

    def host_facts(self, facts: HostFacts) -> None:
        speak(facts.language)
        for text in facts.warnings:
            self._problems.warn(text)

    def ping(self, _nothing: Empty) -> None:
        """Any reply shows the plugin that this process is not frozen."""

    def model_tool(self, use: ToolUse) -> Future[ToolText | ToolQuestion]:
        workspace = self._workspaces.of(use.session)
        return workspace.submit(lambda: Tool(workspace, self._plans, use.session).use(use))

    def model_approval(self, answer: ToolAnswer) -> Future[ToolText]:
        workspace = self._workspaces.of(answer.session)
        return workspace.submit(lambda: Tool(workspace, self._plans, answer.session).answer(answer))


def serve_stdio() -> None:
    start_logging()
    outgoing = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the plugin's parser.
    Server(Connection(sys.stdin.buffer, outgoing), Process.of(os.getppid())).run()
