"""dsh Web's HTTP routes. The plugin passes each request on as it came."""

import json
from collections.abc import Callable
from concurrent.futures import Future

import msgspec

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _, speaking
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.notices import Problems
from dsh_tui_checkpoints.host.page.forms import Outcome
from dsh_tui_checkpoints.host.page.review_routes import ReviewRoutes
from dsh_tui_checkpoints.host.page.routes import PageRoutes
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.protocol import HttpRequest, HttpResponse, Message
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.route_forms import (
    DiffReply,
    DiffRequest,
    NoticeReply,
    NoticeRequest,
    PlanReply,
    PlanRequest,
    Refusal,
    Reply,
    RestoreReply,
    RestoreRequest,
    TurnsReply,
    TurnsRequest,
    UndoRequest,
)
from dsh_tui_checkpoints.host.route_jobs import Job, Route
from dsh_tui_checkpoints.host.rpc import parameter_type
from dsh_tui_checkpoints.host.turn_operations import UndoId, plan_undo
from dsh_tui_checkpoints.host.workspaces import Workspaces, errand

MAX_BODY = 1 << 20
_STATUSES = {
    **dict.fromkeys(("bad-request", "bad-path", "ambiguous-id"), 400),
    **dict.fromkeys(("unknown-id", "unknown-plan", "nothing-to-undo"), 404),
    **dict.fromkeys(("stale-plan", "conflict", "turn-running", "bad-workspace"), 409),
    **dict.fromkeys(("expired-plan", "pruned"), 410),
    "too-large": 413,
}


def _parse(request: HttpRequest, route: Route) -> object:
    if len(request.body.encode(errors="replace")) > MAX_BODY:
        raise CheckpointError("too-large", _("The request's body is over 1 MiB. Name folders instead of their files."))
    kind = parameter_type(route.prepare)
    try:
        if route.method == "GET":
            return msgspec.convert(request.query, kind, strict=False)
        return msgspec.json.decode(request.body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CheckpointError("bad-request", _("Bad request: {cause}.").format(cause=str(error)[:200])) from error


def _as_json(message: Message) -> str:
    return json.dumps(msgspec.to_builtins(message))


def _refusal(error: CheckpointError) -> HttpResponse:
    return HttpResponse(_STATUSES.get(error.code, 500), _as_json(Refusal(error.code, str(error))))


def _fitted(reply: Reply, limit: int) -> str:
    """The reply's JSON, shortened to `limit` bytes, or refused if it cannot be."""
    while len(text := _as_json(reply)) > limit:
        if reply.shorten():
            reply.truncated = True
        elif isinstance(reply, RestoreReply | Outcome):  # The files are written, so the caller must get its undoId.
            break
        else:
            raise CheckpointError("too-large", _("The reply is over outputMaxBytes. Ask for fewer paths, or raise it."))
    return text


def _respond(work: Callable[[], Reply], limit: int) -> HttpResponse:
    try:
        return HttpResponse(200, _fitted(work(), limit))
    except CheckpointError as error:
        return _refusal(error)


class Routes:
    """Answers the requests to `/api/checkpoints.NAME`."""

    def __init__(self, workspaces: Workspaces, plans: Previews, problems: Problems, notices: RescueNotices) -> None:
        self._workspaces = workspaces
        self._plans = plans
        self._problems = problems
        self._notices = notices
        page = PageRoutes(plans, problems)
        self.by_name = {
            "turns": Route("GET", self._turns),
            "notice": Route("GET", self._notice),
            "plan": Route("POST", self._plan),
            "diff": Route("GET", self._diff),
            "restore": Route("POST", self._restore),
            "undo": Route("POST", self._undo),
            **page.by_name,
            **ReviewRoutes(page).by_name,
        }

    def handle(self, request: HttpRequest) -> HttpResponse | Future[HttpResponse]:
        """The work waits in the workspace's queue, so it sees every earlier event."""
        with speaking("zh" if request.query.get("lang", "").startswith("zh") else "en"):
            try:
                route = self.by_name.get(request.route)
                if route is None:
                    raise CheckpointError("unknown-id", _("Bad request: {cause}.").format(cause=request.route[:80]))
                job = route.prepare(_parse(request, route))
                workspace = self._workspaces.find(job.session, job.tag)
                has_moved = len(self._workspaces.all_of(job.session)) > 1
            except CheckpointError as error:
                return _refusal(error)
            limit = workspace.checkpoints.settings.output_max_bytes
            if has_moved and (job.join or job.turn is not None):
                return errand(lambda: _respond(lambda: self._in_several(job), limit))
            return workspace.submit(lambda: _respond(lambda: job.work(workspace.checkpoints), limit))

    def _in_several(self, job: Job[Reply]) -> Reply:
        if job.join:
            return job.join([workspace.ask(job.work) for workspace in self._workspaces.all_of(job.session)])
        return self._workspaces.of_turn(job.session, job.turn or 0)[-1].ask(job.work)

    def _turns(self, request: TurnsRequest) -> Job[TurnsReply]:
        def work(checkpoints: Checkpoints) -> TurnsReply:
            turns = previews.list_turns(checkpoints, request.session_id, request.turn, files=request.files)
            return TurnsReply(turns, self._problems.current(request.session_id))

        return Job(request.session_id, work, join=previews.joined_turns)

    def _notice(self, request: NoticeRequest) -> Job[NoticeReply]:
        return Job(
            request.session_id,
            lambda checkpoints: NoticeReply(self._notices.while_running(checkpoints, request.session_id)),
        )

    def _plan(self, request: PlanRequest) -> Job[PlanReply]:
        return Job(request.session_id, lambda checkpoints: self._plans.make(checkpoints, request), turn=request.turn)

    def _diff(self, request: DiffRequest) -> Job[DiffReply]:
        session, _plan, checkpoints = self._plans.get(request.plan_id)
        return Job.on(session, checkpoints, lambda: self._plans.diff(checkpoints, request.plan_id, request.path))

    def _restore(self, request: RestoreRequest) -> Job[RestoreReply]:
        session, _plan, checkpoints = self._plans.get(request.plan_id)
        return Job.on(session, checkpoints, lambda: self._plans.restore(checkpoints, request.plan_id, request.paths))

    def _undo(self, request: UndoRequest) -> Job[RestoreReply]:
        named = UndoId.parse(request.undo_id)

        def work(checkpoints: Checkpoints) -> RestoreReply:
            return previews.restore_reply(checkpoints, named.session, checkpoints.apply(plan_undo(checkpoints, named)))

        return Job(named.session, work, named.tag)
