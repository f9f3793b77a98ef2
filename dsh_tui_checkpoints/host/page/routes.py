"""The routes that only the page uses, under `/api/checkpoints.page.`."""

from functools import partial

from dsh_tui_checkpoints.base.language import N_
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import places
from dsh_tui_checkpoints.host.notices import Problems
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
from dsh_tui_checkpoints.host.page.rows import Samples, SessionRows, joined
from dsh_tui_checkpoints.host.page.shown import Shown
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.route_forms import UndoRequest
from dsh_tui_checkpoints.host.route_jobs import Job, Route
from dsh_tui_checkpoints.host.shelf import Shelf
from dsh_tui_checkpoints.host.turn_operations import UndoId

_OPEN_SESSIONS = 16
_OPEN_DIALOGS = 16


class PageRoutes:
    """Keeps the rows and dialogs that pages have open, and hands each request to the right one."""

    def __init__(self, plans: Previews, problems: Problems) -> None:
        self._plans = plans
        self._problems = problems
        self._sessions: Shelf[SessionRows] = Shelf(_OPEN_SESSIONS)
        self._dialogs: Shown[Dialog] = Shown(
            _OPEN_DIALOGS, N_("There is no such plan, or it has been used. Preview again.")
        )
        self.by_name = {
            "page.rows": Route("POST", self._rows),
            "page.open": Route("POST", self._open),
            "page.view": Route("POST", self._view),
            "page.diff": Route("POST", self._diff),
            "page.apply": Route("POST", self._apply),
            "page.openUndo": Route("POST", self._open_undo),
        }

    def rows_of(self, checkpoints: Checkpoints, session: str) -> SessionRows:
        name = f"{places.tag(checkpoints.path)} {session}"
        rows = self._sessions.get(name)
        if rows is None or rows.checkpoints is not checkpoints:
            self._sessions.put(rows := SessionRows(checkpoints, session), name)
        return rows

    def first_view(self, dialog: Dialog) -> PlanView:
        return dialog.view(ViewRequest(self._dialogs.put(dialog)))

    def _rows(self, request: RowsRequest) -> Job[RowsReply]:
        session = request.session_id
        samples: Samples = {}

        def work(checkpoints: Checkpoints) -> RowsReply:
            rows = self.rows_of(checkpoints, session)
            found = rows.read(request.turns, self._plans.unasked.get(session))
            samples.update(rows.samples(found))
            return RowsReply(found, str(rows.revision), self._problems.current(session))

        return Job(session, work, join=partial(joined, samples))

    def _open(self, request: OpenRequest) -> Job[PlanView]:
        def work(checkpoints: Checkpoints) -> PlanView:
            return self.first_view(Dialog.for_turn(checkpoints, request))

        return Job(request.session_id, work, request.place)

    def _view(self, request: ViewRequest) -> Job[PlanView]:
        return self._dialogs.job(request.dialog_id, lambda dialog: dialog.view(request))

    def _diff(self, request: PlannedDiffRequest) -> Job[FileDiff]:
        return self._dialogs.job(request.dialog_id, lambda dialog: dialog.diff(request))

    def _apply(self, request: Selection) -> Job[Outcome]:
        return self._dialogs.job(request.dialog_id, lambda dialog: dialog.apply(request))

    def _open_undo(self, request: UndoRequest) -> Job[PlanView]:
        """Only plans it, since an undo that would be partial is shown first."""
        named = UndoId.parse(request.undo_id)

        def work(checkpoints: Checkpoints) -> PlanView:
            return self.first_view(Dialog.for_undo(checkpoints, named))

        return Job(named.session, work, named.tag)
