"""Offers to take the files back too, once the user has rewound the conversation."""

from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import headed, names, quote, sentences
from dsh_tui_checkpoints.checkpoints import Checkpoint, Checkpoints, Conversation, Cut, Plan
from dsh_tui_checkpoints.host.events import SessionInfo
from dsh_tui_checkpoints.host.previews import Previews
from dsh_tui_checkpoints.host.protocol import Opened, RewindChoice, RewindOption, RewindQuestion, StatusLine
from dsh_tui_checkpoints.host.rescue_notices import RescueNotices
from dsh_tui_checkpoints.host.rpc import Handler
from dsh_tui_checkpoints.host.screen import Screen
from dsh_tui_checkpoints.host.workspaces import Workspace, Workspaces, errand
from dsh_tui_checkpoints.presenting import file_words, messages, rescue_words

_NAMES_SHOWN = 5


class _Switch(NamedTuple):
    """The user has left the session `previous` for one that is `new` and has had no turn yet."""

    previous: str
    new: Conversation


class Rewinds:
    """Asks what should become of the files, and carries out the answer."""

    def __init__(self, workspaces: Workspaces, plans: Previews, notices: RescueNotices, screen: Screen) -> None:
        self._workspaces = workspaces
        self._plans = plans
        self._notices = notices
        self._screen = screen
        self._switches: dict[str, _Switch] = {}
        """By the id of the new session."""
        self._from_panel: tuple[Workspace, int] | None = None
        """The row that the panel has just restored. The rewind that follows must not ask about those files again."""

    def handlers(self) -> dict[str, Handler]:
        return {"rewind.apply": self.apply}

    def expect(self, workspace: Workspace, restored: Checkpoint) -> None:
        self._from_panel = workspace, restored.number
        self._screen.clear_news()

    def describe(self, opened: Opened) -> Conversation:
        """A session that has just been opened, with all that can tell where it comes from."""
        session, front = opened.session, self._screen.front
        fork = session.conversation._replace(last_shared=opened.last_shared)
        if opened.reopened or session.subagent or not self._screen.is_terminal or not front or front.id == session.id:
            return fork
        fork = fork._replace(follows=session.parent if self._screen.is_open(session.parent or "") else front.id)
        if not self._from_panel:
            self._screen.clear_news()  # It would read as the outcome of this rewind, even if the files are kept.
        if fork.parent or fork.inherited or not self._from_panel:
            self._switches[session.id] = _Switch(fork.follows or front.id, fork)
        else:
            self._from_panel = None  # The panel has rewound to the first prompt, and the host has started afresh.
        return fork

    def move_on(self, session: SessionInfo) -> None:
        """The session has begun a turn, which builds on the files as they are."""
        self._switches.pop(session.id, None)
        if not session.subagent:
            self._from_panel = None

    def note_closed(self, session: SessionInfo) -> None:
        """Newer hosts answer a rewind to the first prompt with an empty session, exactly as they answer `/new`.

        A question would be a nuisance after `/new`, so the status line only says how to get one.
        """
        self._switches.pop(session.id, None)
        front = self._screen.front
        switch = self._switches.get(front.id) if front else None
        if switch is None or switch.previous != session.id or switch.new.parent or switch.new.inherited:
            return

        def has_changed_files(checkpoints: Checkpoints) -> bool:
            return any(turn.steps() for turn in reversed(checkpoints.turns(session.id)))

        def hint() -> None:
            if any(workspace.ask(has_changed_files) for workspace in self._workspaces.all_of(session.id)):
                text = _("The files stay as the last conversation left them. /checkpoints back takes them back.")
                self._screen.say(StatusLine(f"⟲ {text}"), switch.new.id)

        errand(hint)

    def question(self, opened: Opened, workspace: Workspace, cut: Cut | None) -> RewindQuestion | None:
        """What to ask now that a fork has cut the conversation short, unless the files match it already."""
        if cut is None or opened.reopened or not self._screen.is_terminal:
            return None
        if self._from_panel == (workspace, cut.state.number):
            self._from_panel = None
            return None
        return self._ask(opened.session, workspace, cut)

    def ask_again(self, session: SessionInfo) -> Future[list[RewindQuestion]]:
        """The questions about the conversation that the user has left for this one."""
        switch = self._switches.get(session.id)
        if switch is None:
            raise CheckpointError(
                "bad-request", _("This works only after a rewind or /new, before the next turn. Use /checkpoints.")
            )
        fork = switch.new._replace(parent=switch.new.parent or switch.previous)

        def ask_in(workspace: Workspace) -> RewindQuestion | None:
            def work() -> RewindQuestion | None:
                cut = workspace.recorder(fork).cut_off()
                return self._ask(session, workspace, cut) if cut else None

            return workspace.submit(work).result()

        return errand(lambda: list(filter(None, map(ask_in, self._workspaces.all_of(fork.parent or "")))))

    def _ask(self, session: SessionInfo, workspace: Workspace, cut: Cut) -> RewindQuestion | None:
        checkpoints = workspace.checkpoints
        restore = checkpoints.plan(cut.state.id)
        written = [change for change in restore.preview.files if change.is_written]
        if not written:
            return None

        def option(label: str, plan: Plan, *about: str) -> RewindOption:
            kept = self._plans.keep(session.id, checkpoints, plan.for_session(session.id))
            return RewindOption(label, " · ".join([*about, _describe(plan)]), kept)

        options = [
            RewindOption(_("Keep files"), _("Only the conversation goes back")),
            option(_("Restore files"), restore),
        ]
        if (take_out := _plan_take_out(checkpoints, cut)) and take_out.writes:
            options.append(option(_("Take out only the agent's changes"), take_out, _what_stays(take_out)))
        title = _title(cut).format(files=file_words.count(len(written)), outside=sum(each.outside for each in written))
        is_elsewhere = workspace.path != self._workspaces.origin(session)
        return RewindQuestion(headed(quote(workspace.path.name), title) if is_elsewhere else title, options)

    def apply(self, choice: RewindChoice) -> Future[StatusLine]:
        preview = self._plans.get(choice.plan)
        workspace = self._workspaces.enter(choice.session, preview.checkpoints.path)

        def work() -> StatusLine:
            restored = workspace.checkpoints.apply(preview.plan)
            # The conversation went back with the files, so the model needs no note about them.
            workspace.recorder(choice.session).take_unreported()
            self._notices.dismiss(choice.session.id)
            self._screen.refresh()
            undo_keys = self._screen.keys_to_undo(choice.session, workspace, choice.key)
            return StatusLine("⟲ " + messages.outcome(restored, preview.plan, undo_keys=undo_keys))

        return workspace.submit(work)


def _plan_take_out(checkpoints: Checkpoints, cut: Cut) -> Plan | None:
    """None if there can be no such plan. The other two answers are still worth offering then."""
    if not cut.lost:
        return None
    with suppress(CheckpointError):
        work = checkpoints.turn_of(cut.lost[0].id).through(checkpoints.turn_of(cut.lost[-1].id))
        return checkpoints.plan_take_out(work.since(cut.state) if cut.is_inside_a_turn else work).without_conflicts()
    return None


def _what_stays(take_out: Plan) -> str:
    """It comes before the files, since the host cuts a long description off."""
    left = [each.path for each in take_out.preview.files if each.status == "skipped" and not (each.lost or each.refs)]
    if left:
        return _("Your own edits stay, and so does all of {files}").format(files=names(left, _NAMES_SHOWN))
    return _("Your own edits stay")


def _title(cut: Cut) -> str:
    """The question, with `files` and `outside` still to be filled in."""
    if cut.is_inside_a_turn:
        question = _("Also restore the files to that step?")
    elif cut.state.kind == "post-turn":
        question = _("Also restore the files to after turn {turn}?")
    else:
        question = _("Also restore the files to before turn {turn}?")
    return question.format(turn=cut.state.turn) + " " + _("{files} would change, {outside} edited outside a turn.")


def _describe(plan: Plan) -> str:
    files = plan.preview.files
    paths = [change.path for change in files if change.is_written and not change.rescued]
    captured = _("Changes {files}").format(files=names(paths, _NAMES_SHOWN)) if paths else ""
    guarded = rescue_words.turn_notes([each for each in files if each.lost or (each.rescued and each.is_written)])
    return sentences([*plan.warnings, " · ".join(filter(None, [captured, *guarded]))])
