"""dsh Web's HTTP routes. The plugin passes each request on as it came."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from typing import Annotated, TypeVar

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _, speaking
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.previews import Json, Previews, Side
from dsh_tui_checkpoints.host.workspaces import Workspaces

T = TypeVar("T")
Id = Annotated[str, msgspec.Meta(pattern=r"\A[ -~]{1,300}\Z")]
TurnNumber = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
MAX_BODY = 1 << 20
_STATUSES = {
    **dict.fromkeys(("bad-request", "bad-path", "ambiguous-id"), 400),
    **dict.fromkeys(("unknown-id", "unknown-plan", "nothing-to-undo"), 404),
    **dict.fromkeys(("stale-plan", "conflict", "turn-running", "bad-workspace"), 409),
    **dict.fromkeys(("expired-plan", "pruned"), 410),
    "too-large": 413,
}


class Request(msgspec.Struct):
    route: str
    query: dict[str, str] = {}
    body: str = ""


class _Params(msgspec.Struct, rename="camel"):
    pass


class _Turns(_Params):
    session_id: Id
    turn: TurnNumber | None = None
    files: bool = True


class _Plan(_Params, forbid_unknown_fields=True):
    session_id: Id
    turn: TurnNumber
    side: Side = "start"
    paths: list[str] | None = None
    markers: bool = False


class _Diff(_Params):
    plan_id: Id
    path: str


class _Restore(_Params, forbid_unknown_fields=True):
    plan_id: Id
    paths: list[str] | None = None


class _Undo(_Params, forbid_unknown_fields=True):
    undo_id: Id


def _parse(request: Request, kind: type[T], *, body: bool) -> T:
    if len(request.body.encode(errors="replace")) > MAX_BODY:
        raise CheckpointError("too-large", _("The request's body is over 1 MiB. Name folders instead of their files."))
    try:
        return (
            msgspec.json.decode(request.body, type=kind) if body else msgspec.convert(request.query, kind, strict=False)
        )
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CheckpointError("bad-request", _("Bad request: {cause}.").format(cause=str(error)[:200])) from error


def _refusal(error: CheckpointError) -> Json:
    return {"status": _STATUSES.get(error.code, 500), "body": json.dumps({"code": error.code, "message": str(error)})}


def _encode(reply: Json, limit: int) -> str:
    """The reply within `limit`. Lists that only report are cut to fit; a plan that cannot be shown whole is refused."""
    while len(text := json.dumps(reply)) > limit:
        lists = [(turn, "files") for turn in reply.get("turns", ())] + [(reply, "written"), (reply, "skipped")]
        lists = [(holder, key) for holder, key in lists if holder.get(key)] or [(reply, "turns"), (reply, "diff")]
        if not any(holder.get(key) for holder, key in lists):
            if "undoId" in reply:
                break
            raise CheckpointError("too-large", _("The reply is over outputMaxBytes. Ask for fewer paths, or raise it."))
        for holder, key in lists:
            if holder.get(key):
                half = len(holder[key]) // 2
                holder[key] = holder[key][len(holder[key]) - half :] if key == "turns" else holder[key][:half]
        reply["truncated"] = True
    return text


class Routes:
    def __init__(self, workspaces: Workspaces, plans: Previews, problem_of: Callable[[str], str | None]) -> None:
        self._problem_of = problem_of
        self._workspaces = workspaces
        self._plans = plans

    def handle(self, request: Request) -> Json | Future[Json]:
        """The status and the body. The work waits in the workspace's queue, so it sees every earlier event."""
        with speaking("zh" if request.query.get("lang", "").startswith("zh") else "en"):
            try:
                session, work = self._prepare(request)
                workspace = self._workspaces.find(session)
            except CheckpointError as error:
                return _refusal(error)
            return workspace.submit(lambda: self._run(work, workspace.checkpoints))

    @staticmethod
    def _run(work: Callable[[Checkpoints], Json], checkpoints: Checkpoints) -> Json:
        try:
            return {"status": 200, "body": _encode(work(checkpoints), checkpoints.settings.output_max_bytes)}
        except CheckpointError as error:
            return _refusal(error)

    def _prepare(self, request: Request) -> tuple[str, Callable[[Checkpoints], Json]]:
        plans = self._plans
        match request.route:
            case "turns":
                turns = _parse(request, _Turns, body=False)
                return turns.session_id, lambda at: {
                    "turns": previews.list_turns(at, turns.session_id, turns.turn, files=turns.files),
                    "problem": self._problem_of(turns.session_id),
                }
            case "plan":
                plan = _parse(request, _Plan, body=True)
                return plan.session_id, lambda at: plans.make(
                    at, plan.session_id, plan.turn, plan.side, plan.paths, plan.markers
                )
            case "diff":
                diff = _parse(request, _Diff, body=False)
                return plans.get(diff.plan_id).session, lambda at: plans.diff(at, diff.plan_id, diff.path, 1 << 62)
            case "restore":
                restore = _parse(request, _Restore, body=True)
                return plans.get(restore.plan_id).session, lambda at: plans.restore(at, restore.plan_id, restore.paths)
            case "undo":
                row, session = previews.parse_undo_id(_parse(request, _Undo, body=True).undo_id)
                return session, lambda at: previews.result(session, at.apply(previews.plan_undo(at, row)))
        raise CheckpointError("unknown-id", _("Bad request: {cause}.").format(cause=request.route[:80]))
