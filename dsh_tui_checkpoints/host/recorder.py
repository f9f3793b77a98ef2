"""Turns a host's events into rows. Every method can be repeated, since the plugin resends what a crash swallowed."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.base.text import names, storable
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.history import sessions
from dsh_tui_checkpoints.store.records import Activity, Call, Checkpoint, Session
from dsh_tui_checkpoints.store.snapshot import Entry, blob_of

TOOL_NAME = "workspace_checkpoint"
_FILE_TOOLS = {"write": "file_path", "edit": "file_path", "str_replace_editor": "path"}
# These write no files, and some wait long for the user, who may be editing meanwhile.
_HARMLESS_TOOLS = {"read", "read_image", "glob", "grep", "web_search", "web_fetch", "ask_user_question", TOOL_NAME}


class SessionInfo(Struct, frozen=True):
    id: str
    cwd: str
    parent: str | None = None
    inherited: int = 0
    subagent: bool = False


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any] = {}


class Recorder:
    """For one workspace. Its methods are called one at a time, in the order of the events."""

    def __init__(self, checkpoints: Checkpoints, host: Process) -> None:
        self._tracker = checkpoints.tracker
        self._store = checkpoints.store
        self._host = host

    def _register(self, info: SessionInfo) -> tuple[Session, Checkpoint | None]:
        """The session's record; and, if it is a new fork that cut turns off, the first row of the first of those."""
        catalog = self._store.catalog
        if known := catalog.session(info.id):
            return known, None
        newest, parent = catalog.newest(), catalog.session(info.parent) if info.parent else None
        cut = sessions.cut_off(catalog, parent.id, info.inherited) if parent and not info.subagent else None
        told = parent.told if parent and not cut else newest.number if newest else 0
        record = Session(info.id, info.parent, info.inherited, self._parent_turn(info) if info.subagent else None, told)
        catalog.put(record)
        return record, cut

    def _parent_turn(self, info: SessionInfo) -> int | None:
        catalog = self._store.catalog
        parent = catalog.session(info.parent or "")
        first = catalog.last_turn_start(info.parent or "")
        return parent.works_for if parent and parent.works_for else first.number if first else None

    def _turn_of(self, session: str) -> Activity | None:
        return next((each for each in self._store.catalog.running() if each.session == session and not each.call), None)

    def session_created(self, info: SessionInfo) -> Checkpoint | None:
        """Returns the state before the turn that a rewind has just cut off."""
        with self._tracker.locked():
            self._tracker.recover()
            is_new = self._store.catalog.session(info.id) is None
            _record, cut = self._register(info)
            if is_new and not info.subagent and not info.parent:
                self._tracker.record("baseline", session=info.id)
            elif not info.subagent:
                self._tracker.record_change()
            return cut

    def turn_started(self, info: SessionInfo, turn: int, seq: int) -> None:
        with self._tracker.locked():
            self._tracker.recover()
            catalog = self._store.catalog
            record, _cut = self._register(info)
            if info.subagent:
                if start := self._parent_turn(info) if self._turn_of(info.parent or "") else record.works_for:
                    catalog.put(replace(record, works_for=start))
                    catalog.begin(Activity(info.id, start, self._host))
                return
            first = catalog.last_turn_start(info.id)
            if first is None or first.seq != seq:
                if unclosed := self._turn_of(info.id):
                    self._tracker.finish(unclosed, recovered=True)
                first = self._tracker.record("pre-turn", session=info.id, turn=turn, seq=seq)
            catalog.begin(Activity(info.id, first.number, self._host))

    def _first_row(self, session: str) -> Checkpoint | None:
        """Of the turn that the session is working for now."""
        turn = self._turn_of(session)
        return self._store.catalog.row(turn.start) if turn else None

    def prompt(self, info: SessionInfo, text: str) -> None:
        with self._tracker.locked():
            first = self._first_row(info.id)
            if first and first.session == info.id and not first.label:
                self._store.catalog.put(replace(first, label=storable(text)))

    def tools_released(self, info: SessionInfo, *, early_at: float | None = None) -> None:
        """The rest of the turn has no steps. `early_at` is when tools were let go, if that was before its first row."""
        with self._tracker.locked():
            if first := self._first_row(info.id):
                self._store.catalog.put(replace(first, coarse=True, late=first.late or bool(early_at)))
            baseline = self._store.catalog.baseline(info.id)
            if early_at and baseline and baseline.time >= early_at:
                self._store.catalog.put(replace(baseline, late=True))

    def tool_started(self, info: SessionInfo, call: ToolCall) -> None:
        if call.name in _HARMLESS_TOOLS:
            return
        with self._tracker.locked():
            turn = self._turn_of(info.id)
            if turn is None:
                return
            self._tracker.record_change()
            path = self._named_path(info, call)
            texts = (value for key in ("command", "description") if isinstance(value := call.arguments.get(key), str))
            summary = storable(os.fsdecode(path) if path else next(texts, ""), 200)
            step = Call(call.id, turn.start, storable(call.name, 80), summary, (path,) if path else ())
            self._store.catalog.begin(Activity(info.id, turn.start, self._host, step))

    def _named_path(self, info: SessionInfo, call: ToolCall) -> bytes | None:
        named = call.arguments.get(_FILE_TOOLS.get(call.name, ""))
        if not isinstance(named, str) or "\0" in named:
            return None
        real = Path(os.path.realpath(os.path.join(info.cwd, storable(named, 4096))))
        inside = real.is_relative_to(self._tracker.path)
        return os.fsencode((real.relative_to(self._tracker.path) if inside else real).as_posix())

    def tool_ended(self, info: SessionInfo, call_id: str) -> None:
        if any(call.id == call_id for call in self._store.catalog.running_calls()):
            with self._tracker.locked():
                self._tracker.record_change()
                self._store.catalog.end(info.id, call_id)

    def turn_ended(self, info: SessionInfo, *, late: bool = False) -> Checkpoint | None:
        """The turn's closing row, if it is a top-level session's."""
        turn = self._turn_of(info.id)
        if turn is None:
            return None
        try:
            row = self._tracker.finish(turn, late=late)
        except BaseException:
            self._store.catalog.end(info.id)  # a turn that is over must not block restores
            raise
        return row if row and row.kind == "post-turn" else None

    def note_for_model(self, session: str) -> str | None:
        """What the model has yet to hear about restores. This needs no lock unless there is something to say."""
        catalog = self._store.catalog
        record = catalog.session(session)
        restores = catalog.restores_after(record.told) if record and not record.works_for else []
        if not record or not restores:
            return None
        catalog.put(replace(record, told=restores[-1].number))
        first: dict[bytes, Entry | None] = {}
        last: dict[bytes, Entry | None] = {}
        for path, old, new in (write for row in restores for write in catalog.journal(row.number).writes):
            first.setdefault(path, old)
            last[path] = new
        changed = [path for path in sorted(last) if first[path] != last[path]]
        parts = [
            f"{verb}: {names(paths, 40)}."
            for verb, paths in (
                ("Put back to another version", [path for path in changed if blob_of(last[path])]),
                ("Deleted", [path for path in changed if blob_of(first[path]) and not blob_of(last[path])]),
            )
            if paths
        ]
        advice = "Earlier edits to these files may be gone. Read them again before you build on them."
        return " ".join(["The user restored workspace files from a checkpoint.", *parts, advice]) if parts else None
