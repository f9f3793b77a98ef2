"""The `workspace_checkpoint` tool. A write takes two calls, with the user's approval in between."""

import json
from typing import Any, Literal

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _, speaking
from dsh_tui_checkpoints.base.text import first_line, names
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.previews import Json, Previews, Side
from dsh_tui_checkpoints.host.routes import Id, TurnNumber
from dsh_tui_checkpoints.host.workspaces import Workspace
from dsh_tui_checkpoints.presenting import file_words, messages

_OUTPUT_BYTES = 24_000  # a model's context is dearer than outputMaxBytes assumes


class Use(msgspec.Struct):
    session: SessionInfo
    arguments: Any = None
    mode: str | None = None  # the host's sandbox mode


class Answer(msgspec.Struct):
    session: SessionInfo
    plan: str
    outcome: Any = None
    mode: str | None = None


class _Arguments(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    action: Literal["list", "preview", "diff", "restore", "undo"]
    turn: TurnNumber | None = None
    side: Side = "start"
    paths: list[str] | None = None
    plan_id: Id | None = None
    path: str | None = None
    undo_id: Id | None = None


def _file_line(file: Json) -> str:
    counts = "" if file["added"] is None else f" +{file['added']} -{file['removed']}"
    return f"  {file['status']} {file['path']}{counts} {'; '.join(file['notes'])}".rstrip()


def _check_writable(mode: str | None) -> None:
    if mode == "read-only":
        raise CheckpointError("denied", "Nothing was written: the session is in read-only mode.")


class Tool:
    """Gives the model `text`, in English; or gives the plugin a `question` for the user, and the `plan` it is about."""

    def __init__(self, workspace: Workspace, plans: Previews, session: SessionInfo) -> None:
        self._workspace = workspace
        self._checkpoints = workspace.checkpoints
        self._plans = plans
        self._session = session.id
        self._limit = min(_OUTPUT_BYTES, self._checkpoints.settings.output_max_bytes)

    def _say(self, *lines: str) -> Json:
        data, more = "\n".join(lines).encode(), b"\n[cut: ask for less]"
        return {
            "text": (data[: max(self._limit - len(more), 0)] + more if len(data) > self._limit else data).decode(
                errors="ignore"
            )
        }

    def _own(self, plan_id: str) -> str:
        if self._plans.get(plan_id).session != self._session:
            raise CheckpointError("unknown-plan", "That plan is another session's. Preview again.")
        return plan_id

    def use(self, use: Use) -> Json:
        with speaking("en"):
            try:
                arguments = msgspec.convert(use.arguments, _Arguments)
            except (msgspec.ValidationError, UnicodeError) as error:
                raise CheckpointError("bad-request", f"Bad arguments: {str(error)[:200]}.") from error
            if arguments.action not in ("restore", "undo"):
                return self._read(arguments)
            _check_writable(use.mode)
            plan_id = self._plan_to_write(arguments)
            plan = self._plans.get(plan_id).plan
            self._checkpoints.check(plan, session=self._session)
        written = [change.path for change in plan.changes if change.is_written]
        parts = messages.heading(plan), file_words.summary(plan.changes), names(written, 30) or _("No files differ.")
        return {"plan": plan_id, "question": " — ".join([*parts, *plan.warnings])}

    def _read(self, arguments: _Arguments) -> Json:
        match arguments:
            case _Arguments(action="list"):
                lines = []
                for turn in reversed(previews.list_turns(self._checkpoints, self._session, arguments.turn)):
                    shown = turn["files"] if arguments.turn else turn["files"][:10]
                    lines += [f"turn {turn['turn']}: {first_line(turn['prompt'])[:80]} ({turn['fileCount']} files)"]
                    lines += map(_file_line, shown)
                return self._say(*lines or ["No turns are recorded."])
            case _Arguments(action="preview", turn=int(number)):
                made = self._plans.make(
                    self._checkpoints, self._session, number, arguments.side, arguments.paths, False
                )
                head = json.dumps({"planId": made["planId"]})
                return self._say(head, made["summary"], *made["warnings"], *map(_file_line, made["files"]))
            case _Arguments(action="diff", plan_id=str(plan_id), path=str(path)):
                diff = self._plans.diff(self._checkpoints, self._own(plan_id), path, 2 * self._limit)
                return self._say(diff["diff"] or "No text changes.", *["[cut at maxDiffBytes]"] * diff["truncated"])
        raise CheckpointError("bad-request", "Bad arguments: preview needs turn; diff needs planId and path.")

    def _plan_to_write(self, arguments: _Arguments) -> str:
        match arguments:
            case _Arguments(action="restore", plan_id=str(plan_id), paths=None):
                return self._own(plan_id)
            case _Arguments(action="undo", undo_id=str(undo_id)):
                row, session = previews.parse_undo_id(undo_id)
                if session == self._session:
                    return self._plans.keep(session, self._checkpoints, previews.plan_undo(self._checkpoints, row))
                raise CheckpointError("unknown-id", "That undoId is another session's.")
        raise CheckpointError(
            "bad-request", "Bad arguments: restore takes only planId, from preview; undo needs undoId."
        )

    def answer(self, answer: Answer) -> Json:
        with speaking("en"):
            _check_writable(answer.mode)
            if answer.outcome != "allowed-once":
                raise CheckpointError("denied", f"Nothing was written: the user did not approve ({answer.outcome}).")
            done = self._plans.restore(self._checkpoints, self._own(answer.plan), own_turn=True)
            self._workspace.recorder(answer.session).take_unreported()  # This reply is the news.
            skipped = [f"skipped {each['path']}: {each['reason']}" for each in done["skipped"]]
            return self._say(
                json.dumps({"undoId": done["undoId"]}), *skipped, *(f"wrote {path}" for path in done["written"])
            )
