"""The names that a user may give a checkpoint."""

import re
from contextlib import suppress
from functools import cached_property

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, listed, names, storable
from dsh_tui_checkpoints.history.history import History
from dsh_tui_checkpoints.history.turns import Turn
from dsh_tui_checkpoints.recording import sessions
from dsh_tui_checkpoints.recording.closing import close_if_overdue
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.store import ROW_NAME, unknown

_CANDIDATES_SHOWN = 20
_TURN_NAME = re.compile("last|t([0-9]{1,15})")
_FIXED_NAME = rf"(?:{_TURN_NAME.pattern}|{ROW_NAME.pattern})\^?"
_RESERVED = re.compile(rf"{_FIXED_NAME}(?:\.\.{_FIXED_NAME}|:\S+)?")
"""What no label can stand for, even while it names nothing: such a name, a range of two, and a path in one."""
_LISTED_DIGITS = 7
_GIT_NAME = re.compile(r"(HEAD|@)\^?|.+(~[0-9]*|\^[0-9^]+|@\{.*\})")


def _ambiguous(name: str, rows: list[Checkpoint]) -> CheckpointError:
    message = _("{id} fits several checkpoints: {ids}. Give one of these ids.")
    ids = listed(["…"] * (len(rows) > _CANDIDATES_SHOWN) + [row.id for row in rows[-_CANDIDATES_SHOWN:]])
    return CheckpointError("ambiguous-id", message.format(id=inert(name[:80]), ids=ids))


def _unknown(name: str) -> CheckpointError:
    if not _GIT_NAME.fullmatch(name):
        return unknown(name)
    message = _(
        "{id} is git's way to name a commit. Here, last is the end of the newest turn, t3 that of turn 3, "
        "and last^ or t3^ the moment before that turn."
    )
    return CheckpointError("unknown-id", message.format(id=inert(name[:80])))


def _is_named_by_label(row: Checkpoint) -> bool:
    return row.kind == "manual" and bool(row.label) and not _RESERVED.fullmatch(row.label)


class Ids:
    """Answers one question about names. `session` is the one whose turns `last` and `t3` count."""

    def __init__(self, history: History, session: str | None = None) -> None:
        self._history = history
        self._store = history.store
        self._session = session and storable(session)

    def find(self, name: str, *, for_turn: bool = False) -> Checkpoint:
        """With `for_turn` the row only has to stand for its turn, which need not have ended.

        A built-in name wins over a label. Only a label such as 2024, which is shorter than the hashes that are listed
        and begins one by chance, is ambiguous: to prefer the hash would restore a row that nobody meant.
        """
        if ROW_NAME.fullmatch(name):
            return self._store.find(name)
        with_labels = [] if _RESERVED.fullmatch(name) else self._rows
        found = [row for row in with_labels if _is_named_by_label(row) and row.label == storable(name)]
        try:
            built_in = self._unlabelled(name, for_turn)
            found = built_in if built_in and len(name) >= _LISTED_DIGITS else found + built_in
        except CheckpointError:
            if not found:
                raise
        rows = sorted({row.number: row for row in found}.items())
        if len(rows) != 1:
            raise _ambiguous(name, [row for _number, row in rows]) if rows else _unknown(name)
        return rows[0][1]

    def _unlabelled(self, name: str, for_turn: bool) -> list[Checkpoint]:
        if name.endswith("^") and not name.endswith("^^") and name != "^":
            if (row := self.find(name[:-1], for_turn=True)).turn_start is None:
                message = _("^ stands for the start of a turn, and {id} is part of none. Leave the ^ out.")
                raise CheckpointError("unknown-id", message.format(id=row.id))
            return [Turn.of(self._history, row).first]
        if not (match := _TURN_NAME.fullmatch(name)):
            return self._with_hash(name, for_turn)
        turns = self._turns[-1:] if name == "last" else [row for row in self._turns if row.turn == int(match[1])]
        if not turns:
            raise self._no_turn(name)
        if len(turns) == 1 and turns[0].kind == "pre-turn" and not for_turn:
            message = _("Turn {turn} has not ended yet. Wait for it, or give {id}^ for the files before it.")
            raise CheckpointError("turn-running", message.format(turn=turns[0].turn, id=name))
        return turns

    def _with_hash(self, name: str, for_turn: bool) -> list[Checkpoint]:
        rows = self._store.catalog.with_hash(name.lower()) if re.fullmatch("[0-9a-fA-F]{4,40}", name) else []
        if len(rows) < 2 or len({row.hash for row in rows}) > 1:
            return rows
        if not for_turn:
            return rows[-1:]
        # A turn's end shares its hash with its last step, and with all that follows until a file changes.
        return [row for row in rows if self._ends_a_turn_with_changes(row)] or rows

    def _ends_a_turn_with_changes(self, row: Checkpoint) -> bool:
        first = self._store.catalog.turn_beginning(row.turn_start or 0) if row.kind == "post-turn" else None
        return first is not None and bool(Turn(self._history, first).changes().files)

    def session_named(self, name: str) -> str:
        """The session with this id, or the only one whose id begins so."""
        name, catalog = storable(name), self._store.catalog
        if catalog.session(name) or catalog.last_turn_start(name):
            return name
        known = list(dict.fromkeys(row.session for row in reversed(self._rows) if row.session))
        fitting = [name] if name in known else [each for each in known if name and each.startswith(name)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            message = _("{session} begins several sessions: {sessions}. Give more of it.")
        elif known:
            message = _("There is no session {session} in this workspace. These have checkpoints: {sessions}.")
        else:
            message = _("There is no session {session}: this workspace has recorded none yet.")
        message = message.format(session=inert(name[:80]) or '""', sessions=names(fitting or known, _CANDIDATES_SHOWN))
        raise CheckpointError("ambiguous-id" if fitting else "unknown-id", message)

    def _no_turn(self, name: str) -> CheckpointError:
        if self._turns:
            message = _(
                "The session {session} has no {id}; its newest turn is t{newest}. "
                "`dsh-checkpoints list` shows the turns, and --session picks another session."
            )
            session, newest = self._session or self._turns[-1].session or "", self._turns[-1].turn
            return CheckpointError("unknown-id", message.format(session=inert(session), id=name, newest=newest))
        if known := list(self.sessions()):
            message = _("No turn is recorded for the session {session}. These have turns: {sessions}.")
            session = inert((self._session or "")[:80])
            return CheckpointError("unknown-id", message.format(session=session, sessions=names(known)))
        message = _("No turn is recorded in this workspace yet. `dsh-checkpoints list` shows what is.")
        return CheckpointError("unknown-id", message)

    @cached_property
    def _catalog(self) -> Catalog:
        """It is asked for turns only once those that are over have been closed."""
        with suppress(CheckpointError):  # A turn that still cannot be closed counts as running.
            close_if_overdue(self._history.tracker)
        return self._store.catalog

    @cached_property
    def _rows(self) -> list[Checkpoint]:
        return self._catalog.rows()

    @cached_property
    def _all_turns(self) -> list[Checkpoint]:
        """Each turn's last row, or its first while it runs, in the order in which they began."""
        found = {row.turn_start or 0: row for row in self._rows if row.kind in ("pre-turn", "post-turn")}
        return [row for _start, row in sorted(found.items())]

    @cached_property
    def _turns(self) -> list[Checkpoint]:
        """Those of the session's conversation, with the ones that it inherited."""
        catalog = self._catalog
        newest = None if self._session else catalog.newest_turn_start()
        session = self._session or (newest and newest.session) or ""
        return [catalog.turn_end(first.number) or first for first in sessions.conversation(catalog, session)]

    def sessions(self) -> dict[str, Checkpoint]:
        """Each session that has turns, with its newest. The newest of all comes first."""
        found: dict[str, Checkpoint] = {}
        for row in reversed(self._all_turns):
            found.setdefault(row.session or "", row)
        return found

    def all(self) -> dict[str, Checkpoint]:
        """The names to offer, with a row for each: turns, then labels, then ids. Each kind is newest first."""
        turns, rows = self._turns[::-1], [row for row in reversed(self._rows) if row.is_milestone]
        found = ({"last": turns[0]} if turns else {}) | {f"t{row.turn}": row for row in turns}
        found |= {row.label: row for row in rows if _is_named_by_label(row)}
        return found | {row.id: row for row in rows}
