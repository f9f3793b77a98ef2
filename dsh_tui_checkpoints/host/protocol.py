"""What the plugin and the server say to each other.

`plugin/protocol.d.ts` is generated from these classes, and `npm run lint` checks the JavaScript against it. After a
change here, run `python -m tests.host.declarations`.
"""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from dsh_tui_checkpoints.host.events import SessionInfo, ToolCall


class Message(Struct, rename="camel"):
    """The base of every message. JavaScript sees the fields in camel case."""


class Empty(Message):
    """The parameters of a request that needs none."""


# Starting


class Hello(Message):
    """The plugin's first request, with the profile's settings."""

    config: Any = None
    host: int | None = None
    """The host's process id. It may not be the server's parent, since a launcher can stand between them."""


class HostFacts(Message):
    """What only the plugin can find out about the host. It is sent before `Hello`, and again when it changes."""

    language: Literal["en", "zh"]
    warnings: list[str]


class Welcome(Message):
    """The reply to `Hello`."""

    timeout_ms: int
    source: str
    """The folder with this version of the plugin, from which the installed copy is brought up to date."""


# Recording


class Event(Message, kw_only=True):
    """Something that happened in a session. Both times are in milliseconds, on the host's monotonic clock."""

    session: SessionInfo
    happened_at: float | None = None
    sent_at: float | None = None
    """Later than `happened_at` if the event had to wait for a server to start."""


class Opened(Event, kw_only=True):
    """The host has made a session, or opened a stored one."""

    reopened: bool = False
    """It was not made just now, so it cannot be the user's latest rewind."""
    last_shared: tuple[int, int] | None = None
    """The `seq` and `time` of the last `turn/start` event that a fork has inherited."""


class TurnStart(Event, kw_only=True):
    """The host has begun a turn, with the event that has the number `seq` in the session's log."""

    turn: int
    seq: int
    time: int | None = None
    """The time in that event, which every fork copies."""


class Prompt(Event, kw_only=True):
    """What the user typed for the running turn."""

    text: str


class Cause(Event, kw_only=True):
    """The running turn has had a message that the user did not type, from a source of this `kind`."""

    kind: str


class ToolStart(Event, kw_only=True):
    """A tool is about to run, or to go on after waiting for the user. The plugin holds it until the reply."""

    call: ToolCall
    seq: int | None = None
    """How many events the session's log has."""


class ToolEnd(Event, kw_only=True):
    """A tool has finished, or has begun to wait for the user."""

    call: ToolCall


class Release(Event, kw_only=True):
    """The plugin has given up waiting for checkpoints, and lets the rest of the turn's tools run at once."""

    first: bool
    """Not even the checkpoint before the turn was done."""


class TurnEnd(Event, kw_only=True):
    """The turn is over, for this kind of `reason`."""

    reason: str | None = None


class TurnRecorded(Message):
    """The reply to the end of a turn."""

    complete: bool
    """The turn has its closing checkpoint, and nothing failed on the way."""


# The model


class Note(Message):
    """What the model must hear before its next step."""

    text: str


class ToolUse(Message):
    """The model has called `workspace_checkpoint`. The host passes the arguments on unchecked."""

    session: SessionInfo
    arguments: Any = None
    mode: str | None = None
    """The host's sandbox mode."""


class ToolText(Message):
    """The tool's result, for the model."""

    text: str


class ToolQuestion(Message):
    """The tool wants to apply `plan`, so the plugin must ask the user for approval."""

    plan: str
    question: str
    translations: dict[str, str] = {}
    """The question in each language, for a host whose page has its own."""


class ToolAnswer(Message):
    """The host's `outcome` of a `ToolQuestion`."""

    session: SessionInfo
    plan: str
    outcome: Any = None
    mode: str | None = None


# dsh Web


class HttpRequest(Message):
    """A request to one of the routes, as it came."""

    route: str
    query: dict[str, str] = {}
    body: str = ""


class HttpResponse(Message):
    """The status of a route's reply, and its JSON."""

    status: int
    body: str


# dsh-TUI


class Command(Message):
    """The user has typed `/checkpoints`, followed by `input`."""

    session: SessionInfo
    input: str = ""
    scenes: bool = False
    """The host can show a full-screen scene."""
    key: str | None = None
    """The key that opens the panel, if one could be bound."""


class RewindOption(Message):
    """One answer to a `RewindQuestion`, with the plan that it applies, if any."""

    label: str
    description: str
    plan: str | None = None


class RewindQuestion(Message):
    """Asks whether the files should go back too, after the user has rewound the conversation."""

    title: str
    options: list[RewindOption]


class CommandReply(Message):
    """One of: lines to print, the order to open the panel, or questions to ask."""

    lines: list[str] = []
    open: str | None = None
    """The tag of the workspace to show."""
    questions: list[RewindQuestion] = []


class SceneOpen(Message):
    """Starts a panel. The plugin numbers its scenes, so that a closing one cannot draw into the next."""

    scene: int
    session: SessionInfo
    size: tuple[int, int]
    theme: str = ""
    workspace: str | None = None
    """The tag from a `CommandReply`. Without one, the panel shows the workspace that the session is in."""
    key: str | None = None


class SceneInput(Message):
    """One of: keys as the terminal sent them, pasted text, a new size, or the end."""

    scene: int
    keys: str | None = None
    paste: str | None = None
    size: tuple[int, int] | None = None
    close: bool = False


class RewindChoice(Message):
    """The user has chosen to apply the plan of a `RewindOption`."""

    session: SessionInfo
    plan: str
    key: str | None = None


class CommentsDelivered(Event, kw_only=True):
    """The message of a `Handover` is in the session's log, so its comments need wait no longer."""

    workspace: str
    numbers: list[int]


# What the server sends unasked


class Notification(Message):
    """The base of the messages that get no reply. The plugin emits each as an event with the name `method`."""

    method: ClassVar[str]


class Problem(Notification):
    """A warning, which stays on the screen until a turn is recorded without trouble."""

    method = "problem"
    text: str


class RescueNotice(Notification):
    """Says that a call has deleted guarded files or lost commits. It replaces the one before, and None clears it."""

    method = "rescue"
    text: str | None


class StatusLine(Notification):
    """The news on the line above the prompt. None clears it."""

    method = "status"
    text: str | None
    invites: bool = False
    """The line should end in the way to open the panel."""


class ReviewLine(Notification):
    """How much there is to review, for the same line. None if there is nothing."""

    method = "review"
    text: str | None


class Frame(Notification):
    """The lines of a panel that have changed, by number, as ANSI text."""

    method = "scene.frame"
    scene: int
    lines: dict[int, str]
    height: int


class Rewind(Message):
    """Has the host rewind the conversation to before the turn that began with the event `seq`."""

    seq: int | None
    failure_text: str


class Handover(Message):
    """Has the host give review comments to the agent, as a message of the user's. They have these `numbers`."""

    text: str
    workspace: str
    numbers: list[int]
    failure_text: str


class SceneClosed(Notification):
    """A panel has ended, and leaves `text` for the status line."""

    method = "scene.closed"
    scene: int
    text: str = ""
    rewind: Rewind | None = None
    handover: Handover | None = None
