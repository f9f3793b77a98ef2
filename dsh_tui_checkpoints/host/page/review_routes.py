"""The routes of the review dialog, under `/api/checkpoints.review.`."""

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import N_, _
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host import previews
from dsh_tui_checkpoints.host.page.forms import PlanView
from dsh_tui_checkpoints.host.page.review_forms import (
    CommentRequest,
    Done,
    Draft,
    DraftRequest,
    EditCommentRequest,
    HandedOverRequest,
    KeepReply,
    ReviewRequest,
    ReviewView,
    TakeBackRequest,
    Target,
)
from dsh_tui_checkpoints.host.page.reviews import ShownReview
from dsh_tui_checkpoints.host.page.routes import PageRoutes
from dsh_tui_checkpoints.host.page.shown import Shown
from dsh_tui_checkpoints.host.route_jobs import Job, Route
from dsh_tui_checkpoints.presenting import review_words

_OPEN_REVIEWS = 16


class ReviewRoutes:
    """Keeps the lists that pages were shown. A reject goes on as a dialog of `page`."""

    def __init__(self, page: PageRoutes) -> None:
        self._page = page
        self._reviews: Shown[ShownReview] = Shown(_OPEN_REVIEWS, N_("This review is out of date. Look at it again."))
        self.by_name = {
            "review.view": Route("POST", self._view),
            "review.keep": Route("POST", self._keep),
            "review.takeBack": Route("POST", self._take_back),
            "review.reject": Route("POST", self._reject),
            "review.comment": Route("POST", self._comment),
            "review.editComment": Route("POST", self._edit_comment),
            "review.draft": Route("POST", self._draft),
            "review.handedOver": Route("POST", self._handed_over),
        }

    def _view(self, request: ReviewRequest) -> Job[ReviewView]:
        session = request.session_id

        def work(checkpoints: Checkpoints) -> ReviewView:
            review = self._reviews.get(request.review_id or "")
            if request.review_id and review and review.checkpoints is checkpoints:
                return review.view(request.review_id, request)
            turn = None if request.turn is None else previews.ended_turn(checkpoints, session, request.turn)[0]
            known = self._page.rows_of(checkpoints, session).changes_if_known(turn) if turn else None
            review = ShownReview(checkpoints, session, turn, known)
            return review.view(self._reviews.put(review), request)

        return Job(session, work, request.place)

    def _keep(self, target: Target) -> Job[KeepReply]:
        return self._reviews.job(target.review_id, lambda review: review.keep(target))

    def _reject(self, target: Target) -> Job[PlanView]:
        return self._reviews.job(target.review_id, lambda review: self._page.first_view(review.reject(target)))

    def _comment(self, request: CommentRequest) -> Job[Done]:
        def work(review: ShownReview) -> Done:
            review.comment(request)
            return Done()

        return self._reviews.job(request.review_id, work)

    def _take_back(self, request: TakeBackRequest) -> Job[KeepReply]:
        def work(checkpoints: Checkpoints) -> KeepReply:
            reopened = checkpoints.reviewer(request.session_id).take_back(request.keep)
            return KeepReply(review_words.taken_back(reopened), None)

        return Job(request.session_id, work, request.place)

    def _edit_comment(self, request: EditCommentRequest) -> Job[Done]:
        def work(checkpoints: Checkpoints) -> Done:
            checkpoints.reviewer(request.session_id).comments.edit(request.number, request.text)
            return Done()

        return Job(request.session_id, work, request.place)

    def _draft(self, request: DraftRequest) -> Job[Draft]:
        def work(checkpoints: Checkpoints) -> Draft:
            if not (comments := checkpoints.reviewer(request.session_id).comments.to_send()):
                raise CheckpointError("unknown-id", _("That comment has been sent or deleted. Make a new one."))
            return Draft(review_words.message(comments), [comment.number for comment in comments])

        return Job(request.session_id, work, request.place)

    def _handed_over(self, request: HandedOverRequest) -> Job[Done]:
        def work(checkpoints: Checkpoints) -> Done:
            checkpoints.reviewer(request.session_id).comments.remove(request.numbers)
            return Done()

        return Job(request.session_id, work, request.place)
