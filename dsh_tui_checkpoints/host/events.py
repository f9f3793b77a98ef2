"""dsh's sessions and tools, translated for the recorder. A new tool's name goes into one of the tables here."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from dsh_tui_checkpoints.base.spelling import real_path
from dsh_tui_checkpoints.base.text import storable
from dsh_tui_checkpoints.checkpoints import Conversation

TOOL_NAME = "workspace_checkpoint"
_FILE_TOOLS = {"write": "file_path", "edit": "file_path", "str_replace_editor": "path"}
"""Each writes only the path in this argument. A tool that is in neither table counts as a command."""
_PATCH_TOOL = "apply_patch"
_PATCHED_PATH = re.compile(r"\*\*\* (?:Add File|Delete File|Update File|Move to): (.+)")
_HARMLESS_TOOLS = {
    *("read", "read_image", "glob", "grep", "lsp", "web_search", "web_fetch", "skill", "present", "working_directory"),
    *("ask_user_question", "exit_plan_mode", "todo_write", "get_goal", "create_goal", "update_goal"),
    *("schedule_create", "schedule_delete", "schedule_list", "schedule_update"),
    *("session_search", "session_trace", "session_event_read", "session_event_search", "session_event_trace"),
    *("team_task_create", "team_task_get", "team_task_list", "team_task_update"),
    *("job_list", "terminal_list", "list_agents", "list_subagent_models"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
    *("cordis_inspect_list", "cordis_inspect_query"),
    TOOL_NAME,
}
"""These make no step, since they write nothing in the workspace, or in the case of ours, record it themselves.

`job_output` and `terminal_read` are absent on purpose: the agent's background commands write while those run.
"""


class SessionInfo(Struct, frozen=True):
    """A session as the plugin describes it. A fork shares its parent's events below the number `inherited`."""

    id: str
    cwd: str
    parent: str | None = None
    inherited: int = 0
    subagent: bool = False
    directory: str | None = None
    """The folder that it is in now, on a host whose sessions can leave `cwd`."""

    @property
    def conversation(self) -> Conversation:
        return Conversation(self.id, self.parent, self.inherited, self.subagent)


class ToolCall(Struct, frozen=True):
    """A tool call as the plugin describes it, with only those arguments that name a path or a command.

    Of a patch, `input` has only the header lines.
    """

    id: str
    name: str
    arguments: dict[str, Any] = {}


class Step(NamedTuple):
    """The arguments of `Recorder.begin_step`."""

    call_id: str
    tool: str
    summary: str
    paths: list[str] | None


def can_write(call: ToolCall) -> bool:
    return call.name not in _HARMLESS_TOOLS


def files_of(call: ToolCall, session: SessionInfo) -> list[str] | None:
    """All that a file tool may write, as absolute paths. None stands for a command."""
    if call.name == _PATCH_TOOL and isinstance(patch := call.arguments.get("input"), str):
        named = [header[1] for line in patch.split("\n") if (header := _PATCHED_PATH.fullmatch(line.strip()))]
    else:
        given = call.arguments.get(_FILE_TOOLS.get(call.name, ""))
        named = [given] if isinstance(given, str) else []
    if not named or any("\0" in name for name in named):
        return None
    return [os.path.join(session.directory or session.cwd, storable(name, 4096)) for name in named]


def step_of(call: ToolCall, session: SessionInfo, workspace: Path) -> Step | None:
    """None for a tool that writes no files."""
    if not can_write(call):
        return None
    if files := files_of(call, session):
        real = dict.fromkeys(map(real_path, files))
        shown = (path.relative_to(workspace) if path.is_relative_to(workspace) else path for path in real)
        return Step(call.id, call.name, ", ".join(path.as_posix() for path in shown), files)
    texts = (value for key in ("command", "description") if isinstance(value := call.arguments.get(key), str))
    return Step(call.id, call.name, next(texts, ""), None)
