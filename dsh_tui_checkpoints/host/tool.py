"""The `workspace_checkpoint` tool. A write takes two calls, with the user's approval in between."""

import json
from functools import partial
from typing import Literal

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import LANGUAGES, _, speaking
from dsh_tui_checkpoints.base.text import first_line, names, shortened
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Plan, row_id
from dsh_tui_checkpoints.host import places, previews
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.page import plan_words
from dsh_tui_checkpoints.host.previews import Previews, Unasked
from dsh_tui_checkpoints.host.protocol import Message, ToolAnswer, ToolQuestion, ToolText, ToolUse
from dsh_tui_checkpoints.host.route_forms import Id, PlanRequest, Side, TurnJson, TurnNumber
from dsh_tui_checkpoints.host.turn_operations import UndoId, plan_undo
from dsh_tui_checkpoints.host.workspaces import Workspace
from dsh_tui_checkpoints.presenting import file_words
from dsh_tui_checkpoints.presenting.json_forms import FileJson

_OUTPUT_BYTES = 24_000  # This is far below outputMaxBytes, since the text takes up the model's context.
_FILES_PER_TURN = 10
_HOW_TO_PICK = "To pick a file, preview again with `paths` naming it and every other file that should go back."


class ToolArguments(Message, forbid_unknown_fields=True):
    """What the model may pass. `plugin/web.js` describes the same fields to it."""

    action: Literal["list", "preview", "diff", "restore", "undo"]
    turn: TurnNumber | None = None
    side: Side = "start"
    paths: list[str] | None = None
    plan_id: Id | None = None
    path: str | None = None
    undo_id: Id | None = None


def _file_line(file: FileJson) -> str:
    counts = "" if file.added is None else f" +{file.added} -{file.removed}"
    return f"  {file.status} {file.path}{counts} {'; '.join(file.notes)}".rstrip()


def _turn_line(turn: TurnJson) -> str:
    marks = (turn.late, " [late]"), (turn.recovered, " [recovered]"), (turn.unclosed, " [not closed]")
    flags = "".join(word for applies, word in marks if applies)
    return f"turn {turn.turn}: {first_line(turn.prompt)[:80]} ({turn.file_count} files){flags}"


def _check_writable(mode: str | None) -> None:
    if mode == "read-only":
        raise CheckpointError("denied", "Nothing was written: the session is in read-only mode.")


def _aimed_at(checkpoints: Checkpoints, plan: Plan) -> Checkpoint:
    """The row that a plan is about. For an undo, that is the row of the operation that it takes back."""
    row = plan.target
    while row.kind == "safety" and (operation := checkpoints.operation_at(row)):
        row = checkpoints.get(row_id(operation.source))
    return row


def _heading(action: str, row: Checkpoint) -> str:
    """Names a plan by its turn, since the user of a host sees no row ids."""
    if row.turn is None:
        return _("Undo an earlier restore")
    texts = {"revert": _("Take out turn {turn}"), "restore": _("Restore the files to the end of turn {turn}")}
    return texts.get(action, _("Undo the restore made for turn {turn}")).format(turn=row.turn)


def _question(checkpoints: Checkpoints, plan: Plan) -> str:
    row = _aimed_at(checkpoints, plan)
    prompt = shortened(checkpoints.turn_of(row.id).first.label, 60) if row.turn else ""
    heading = _heading(plan.action, row) + (f" (“{prompt}”)" if prompt else "")
    written = [change for change in plan.changes if change.is_written]
    files = names([change.path for change in written], 30) or _("No files differ.")
    _promises, risks = plan_words.promises(plan, written, marked=False)
    return " — ".join([heading, file_words.summary(plan.changes), files, *plan.warnings, *risks])


class Tool:
    """One call of the tool. The model is answered in English, and the user is asked in their own language."""

    def __init__(self, workspace: Workspace, plans: Previews, session: SessionInfo) -> None:
        self._workspace = workspace
        self._checkpoints = workspace.checkpoints
        self._plans = plans
        self._session = session.id
        self._limit = min(_OUTPUT_BYTES, self._checkpoints.settings.output_max_bytes)

    def _say(self, *lines: str) -> ToolText:
        data, more = "\n".join(lines).encode(), b"\n[cut: ask for less]"
        if len(data) > self._limit:
            data = data[: max(self._limit - len(more), 0)] + more
        return ToolText(data.decode(errors="ignore"))

    def _own(self, plan_id: str) -> str:
        """The same id, if the plan was made for this session, in the workspace that it is in now."""
        session, _plan, checkpoints = self._plans.get(plan_id)
        if (session, checkpoints.path) != (self._session, self._checkpoints.path):
            raise CheckpointError("unknown-plan", "That plan is another session's or workspace's. Preview again.")
        return plan_id

    def use(self, use: ToolUse) -> ToolText | ToolQuestion:
        with speaking("en"):
            try:
                arguments = msgspec.convert(use.arguments, ToolArguments)
            except (msgspec.ValidationError, UnicodeError) as error:
                raise CheckpointError("bad-request", f"Bad arguments: {str(error)[:200]}.") from error
            if arguments.action not in ("restore", "undo"):
                return self._read(arguments)
            _check_writable(use.mode)
            plan_id = self._plan_to_write(arguments)
            plan = self._plans.get(plan_id).plan
            self._checkpoints.check(plan, session=self._session)
        translations = {}
        for language in LANGUAGES:
            with speaking(language):
                translations[language] = _question(self._checkpoints, plan)
        return ToolQuestion(plan_id, _question(self._checkpoints, plan), translations)

    def _read(self, arguments: ToolArguments) -> ToolText:
        match arguments:
            case ToolArguments(action="list"):
                lines = []
                for turn in reversed(previews.list_turns(self._checkpoints, self._session, arguments.turn)):
                    shown = turn.files if arguments.turn else turn.files[:_FILES_PER_TURN]
                    lines += [_turn_line(turn), *map(_file_line, shown)]
                return self._say(*lines or ["No turns are recorded."])
            case ToolArguments(action="preview", turn=int(number)):
                request = PlanRequest(self._session, number, arguments.side, arguments.paths)
                plan = self._plans.make(self._checkpoints, request)
                advice = [_HOW_TO_PICK] if any(file.optional for file in plan.files) else []
                head = json.dumps({"planId": plan.plan_id})
                return self._say(head, plan.summary, *plan.warnings, *advice, *map(_file_line, plan.files))
            case ToolArguments(action="diff", plan_id=str(plan_id), path=str(path)):
                diff = self._plans.diff(self._checkpoints, self._own(plan_id), path)
                if diff.rescued:
                    return self._say("This path was rescued. No checkpoint holds it, and its content is never shown.")
                return self._say(diff.diff or "No text changes.", *["[cut at maxDiffBytes]"] * diff.truncated)
        raise CheckpointError("bad-request", "Bad arguments: preview needs turn; diff needs planId and path.")

    def _plan_to_write(self, arguments: ToolArguments) -> str:
        match arguments:
            case ToolArguments(action="restore", plan_id=str(plan_id), paths=None):
                return self._own(plan_id)
            case ToolArguments(action="undo", undo_id=str(undo_id)):
                named = UndoId.parse(undo_id)
                if named.session != self._session or named.tag not in (None, places.tag(self._checkpoints.path)):
                    raise CheckpointError("unknown-id", "That undoId is another session's, or another workspace's.")
                return self._plans.keep(self._session, self._checkpoints, plan_undo(self._checkpoints, named))
        raise CheckpointError(
            "bad-request", "Bad arguments: restore takes only planId, from preview; undo needs undoId."
        )

    def _refused_unasked(self, plan: Plan) -> CheckpointError:
        """Notes the refusal for the user's page, and words it for the model."""
        row = _aimed_at(self._checkpoints, plan)
        for running in self._checkpoints.turns(self._session)[-1:]:
            heading = partial(_heading, plan.action, row)
            self._plans.unasked[self._session] = Unasked(running.first.number, row.turn, heading)
        buttons = {"revert": "Undo only this turn…", "restore": "Restore to this turn…"}
        return CheckpointError(
            "denied",
            "Nothing was written: in full-access mode the host refuses approvals without asking the user. Do not try "
            f"again, and do not change the files another way. Tell the user to press the button "
            f"“{buttons.get(plan.action, 'Undo restore')}” under turn {row.turn} in dsh Web, or to open /checkpoints "
            "in dsh-TUI.",
        )

    def answer(self, answer: ToolAnswer) -> ToolText:
        with speaking("en"):
            _check_writable(answer.mode)
            if answer.outcome == "rejected" and answer.mode == "danger-full-access":
                raise self._refused_unasked(self._plans.get(self._own(answer.plan)).plan)
            if answer.outcome != "allowed-once":
                raise CheckpointError("denied", f"Nothing was written: the user did not approve ({answer.outcome}).")
            done = self._plans.restore(self._checkpoints, self._own(answer.plan), own_turn=True)
            # The model learns of the restore from this reply, so it needs no note about it.
            self._workspace.recorder(answer.session).take_unreported()
            skipped = [f"skipped {each.path}: {each.reason}" for each in done.skipped]
            written = [f"wrote {path}" for path in done.written] or ["Nothing was written."]
            return self._say(json.dumps({"undoId": done.undo_id}), *skipped, *written)
