"""The routes that only the page uses, under `/api/checkpoints.page.`."""

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host.notices import Problems
from dsh_tui_checkpoints.host.page import plan_words
from dsh_tui_checkpoints.host.page.dialogs import Dialog
from dsh_tui_checkpoints.host.page.forms import (
    FileDiff,
    OpenRequest,
    Outcome,
    PlannedDiffRequest,
    PlanView,
    RowsReply,
    RowsRequest,
    Selection,
    ViewRequest,
)
from dsh_tui_checkpoints.host.page.rows import SessionRows
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.route_forms import UndoRequest
from dsh_tui_checkpoints.host.route_jobs import Job, Route
from dsh_tui_checkpoints.host.shelf import Shelf
from dsh_tui_checkpoints.host.turn_operations import parse_undo_id, plan_undo

_OPEN_SESSIONS = 16
_OPEN_DIALOGS = 16


class PageRoutes:
    """Keeps the rows and dialogs that pages have open, and hands each request to the right one."""

    def __init__(self, plans: Previews, problems: Problems) -> None:
        self._plans = plans
        self._problems = problems
        self._sessions: Shelf[SessionRows] = Shelf(_OPEN_SESSIONS)
        self._dialogs: Shelf[Dialog] = Shelf(_OPEN_DIALOGS)
        self.by_name = {
            "page.rows": Route("POST", self._rows),
            "page.open": Route("POST", self._open),
            "page.view": Route("POST", self._view),
            "page.diff": Route("POST", self._diff),
            "page.apply": Route("POST", self._apply),
            "page.undo": Route("POST", self._undo),
        }

    def _rows(self, request: RowsRequest) -> Job[RowsReply]:
        session = request.session_id

        def work(checkpoints: Checkpoints) -> RowsReply:
            self._sessions.put(rows := self._sessions.get(session) or SessionRows(session), session)
            found = rows.read(checkpoints, request.turns, self._plans.unasked.get(session))
            return RowsReply(found, self._problems.current(session))

        return Job(session, work)

    def _dialog(self, dialog_id: str) -> Dialog:
        if (dialog := self._dialogs.get(dialog_id)) is None:
            raise CheckpointError("unknown-plan", _("There is no such plan, or it has been used. Preview again."))
        return dialog

    def _first_view(self, dialog: Dialog) -> PlanView:
        return dialog.view(ViewRequest(self._dialogs.put(dialog)))

    def _open(self, request: OpenRequest) -> Job[PlanView]:
        return Job(request.session_id, lambda checkpoints: self._first_view(Dialog.for_turn(checkpoints, request)))

    def _view(self, request: ViewRequest) -> Job[PlanView]:
        dialog = self._dialog(request.dialog_id)
        return Job(dialog.session, lambda _checkpoints: dialog.view(request))

    def _diff(self, request: PlannedDiffRequest) -> Job[FileDiff]:
        dialog = self._dialog(request.dialog_id)
        return Job(dialog.session, lambda checkpoints: dialog.diff(checkpoints, request))

    def _apply(self, request: Selection) -> Job[Outcome]:
        dialog = self._dialog(request.dialog_id)
        return Job(dialog.session, lambda checkpoints: dialog.apply(checkpoints, request))

    def _undo(self, request: UndoRequest) -> Job[Outcome]:
        row, session = parse_undo_id(request.undo_id)

        def work(checkpoints: Checkpoints) -> Outcome:
            plan = plan_undo(checkpoints, row)
            return plan_words.outcome(session, plan, checkpoints.apply(plan))

        return Job(session, work)
