"""A range of turns as a series of patches, each of which applies to the files that the one before it left."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.types import UNSAVED, RepoPath, SkipReason, is_within
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import Change
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.net import NetPath
from dsh_tui_checkpoints.history.timeline import State, folders_of
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.recording import sessions
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import EMPTY, Difference, Entry, blob_of, is_folder, is_left_out


class Series(NamedTuple):
    """The mails, which joined make a mailbox, and what they do not carry."""

    mails: list[bytes]
    empty: list[Checkpoint]
    """The turns that get no mail, because they changed nothing that a patch can hold and git refuses an empty one."""
    skipped: dict[str, SkipReason]
    """The files that changed, but were not saved."""


class _Span(NamedTuple):
    """A turn that has ended. `end` is its last row, or a later one if a subagent of it worked on."""

    turn: Turn
    end: Checkpoint


def _span(history: History, turn: Turn) -> _Span | None:
    if turn.last is None:
        return None
    catalog = history.store.catalog
    return _Span(turn, catalog.row(max(turn.last.number, catalog.last_step(turn.first.number) or 0)) or turn.last)


def _bounds(history: History, first: Checkpoint, last: Checkpoint) -> tuple[Checkpoint, Checkpoint]:
    """Both ends are included, so a row that is part of a turn stands for all of it, unless it is from before it."""
    start = Turn.of(history, first).first if first.turn_start else first
    span = _span(history, Turn.of(history, last)) if last.turn_start and last.kind != "pre-turn" else None
    end = span.end if span else last
    if end.number < start.number:
        message = _("{first} comes after {last}. Give the older one first.")
        raise CheckpointError("bad-request", message.format(first=first.id, last=last.id))
    return start, end


def _groups(history: History, start: Checkpoint, end: Checkpoint) -> Iterator[list[_Span]]:
    """The turns between two rows, with those that ran at the same time in one group. A rewind's are left out."""
    catalog = history.store.catalog
    ancestors = [session for session, _limit in sessions.lineage(catalog, end.session or "")][1:]
    held = {row.number for row in sessions.conversation(catalog, end.session or "")}
    group: list[_Span] = []
    for row in catalog.rows(start.number, end.number):
        if row.kind != "pre-turn" or (row.session in ancestors and row.number not in held):
            continue
        if (span := _span(history, Turn(history, row))) and span.end.number <= end.number:
            if group and all(each.end.number < row.number for each in group):
                yield group
                group = []
            group.append(span)
    if group:
        yield group


class _Receiver:
    """The files of someone who applies the patches one after the other."""

    def __init__(self, history: History, start: Checkpoint) -> None:
        self._history = history
        self._snapshots = history.store.snapshots
        self._start = start.snapshot
        self._held: dict[RepoPath, Entry | None] = {}
        """What the receiver has at each path that has changed since the start."""
        self.state = State(start.snapshot)
        self.contents = history.contents()
        self.skipped: dict[str, SkipReason] = {}

    def move_to(self, state: State) -> list[Change]:
        """The changes that bring the files to `state`. What it leaves out stays, until a later state holds it."""
        timeline, found = self._history.timeline, []
        differences = timeline.differences(self.state, state)
        self.skipped.update((each.path, each.reason) for each in changes.of_unsaved(differences) if each.reason)
        wanted = {each.path: each for each in differences}
        if shown_again := {path for path, old, new in differences if is_left_out(old) and not is_left_out(new)}:
            for path in self._below(shown_again, state):
                wanted[path] = Difference(path, self._snapshots.entry(self._start, path), timeline.entry(state, path))
        for path, (_path, was, entry) in sorted(wanted.items()):
            old = self._held.setdefault(path, was)
            # The receiver may well have a file that was too large at the start, and no patch can be made against that.
            if is_left_out(entry) or (old and is_left_out(old) and old.reason in UNSAVED):
                continue
            self._held[path] = new = entry if blob_of(entry) else None
            found.append(Difference(path, old if blob_of(old) else None, new))
        self.state = state
        # git cannot rename a symlink and make a folder in its place in one patch, but it can delete and add one.
        folders, moves = folders_of(wanted), self._history.renames.among(found, self.contents.read)
        return changes.of_files(found, {source: target for source, target in moves.items() if source not in folders})

    def _below(self, folders: set[RepoPath], state: State) -> set[RepoPath]:
        """A comparison does not enter a folder that one side leaves out, so these are the paths that it may hold."""
        ends = (self._start, state.snapshot)
        known = {each.path for snapshot in ends for each in self._snapshots.compare(EMPTY, snapshot)}
        return {path for path in known | self._held.keys() if is_within(path, folders)}


def _can_be_mixed(history: History, net: dict[RepoPath, NetPath], *states: State) -> bool:
    """Whether a turn's paths can be laid over these states. Not if a folder is a file, or is left out, in any."""
    folders = folders_of(net)
    for path in folders | net.keys():
        entries = [history.timeline.entry(state, path) for state in states]
        entries += [net[path].without, net[path].result] if path in net else []
        if (path in folders or any(map(is_folder, entries))) and not all(map(is_folder, filter(None, entries))):
            return False
    return True


def _owns_everything(history: History, span: _Span) -> bool:
    """Whether all changes came while a command of the turn ran, and nobody else's call. This reads no files."""
    start = span.turn.first.number
    return all(
        {call.turn_start for call in interval.calls} == {start} and any(call.paths is None for call in interval.calls)
        for interval in history.timeline.intervals(start, span.end.number)
    )


def _states(history: History, group: list[_Span], receiver: _Receiver) -> Iterator[tuple[Turn, State, State]]:
    """Each turn of a group with two states that differ by its own changes alone, as far as those can be told apart."""
    if len(group) == 1 and _owns_everything(history, group[0]):
        turn, end = group[0]
        yield turn, State(turn.first.snapshot), State(end.snapshot)
        return
    nets = {span.turn: span.turn.net(receiver.contents).paths for span in group}
    writers = Counter(path for net in nets.values() for path in net)
    state = State(group[0].turn.first.snapshot)
    for turn, end in sorted(group, key=lambda span: span.end.number):
        net, before, after = nets[turn], state, State(end.snapshot)
        if _can_be_mixed(history, net, before, after):
            own = {path: each for path, each in net.items() if writers[path] == 1}
            without = {path: each.without for path, each in own.items() if not each.entangled}
            results = {path: own[path].result if path in own else history.timeline.entry(after, path) for path in net}
            before = State(state.snapshot, {**state.written, **without})
            after = State(state.snapshot, {**state.written, **results})
        yield turn, before, after
        state = after


def series(history: History, first: Checkpoint, last: Checkpoint) -> Series:
    """A mail for each turn, and one for whatever else changed in between, without which the next would not apply."""
    from dsh_tui_checkpoints.history.mail import mail  # Loading `email` would slow the start of every command.

    start, end = _bounds(history, first, last)
    receiver, others = _Receiver(history, start), _("Changes made outside the exported turns")
    drafts: list[tuple[Checkpoint, str, list[bytes]]] = []

    def add(row: Checkpoint, message: str, state: State) -> bool:
        listed = history.listing(receiver.move_to(state), receiver.contents)
        if patches := [patch for change in listed.files if (patch := listed.patch(change, binary=True))]:
            drafts.append((row, message, patches))
        return bool(patches)

    empty = []
    for group in _groups(history, start, end):
        for turn, before, after in _states(history, group, receiver):
            row = turn.last or turn.first
            add(turn.first, others, before)
            if not add(row, row.label.strip() or _("turn {turn}").format(turn=row.turn), after):
                empty.append(row)
    add(end, others, State(end.snapshot))
    mails = [mail(*draft, number, len(drafts)) for number, draft in enumerate(drafts, 1)]
    return Series(mails, empty, receiver.skipped)
