"""What the command line, the panel and the hosts say about rows, changes and restores. All of it is inert text."""

import stat
import time
from datetime import datetime
from typing import Any

from dsh_tui_checkpoints.base.language import _, ngettext
from dsh_tui_checkpoints.base.text import first_line, quote, size
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.history.changes import Change, Origin, totals
from dsh_tui_checkpoints.restore.apply import Restored
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store import gc
from dsh_tui_checkpoints.store.records import Checkpoint

MARKS = {"pre-turn": "◦", "post-turn": "●", "baseline": "◇", "manual": "◆", "safety": "⟲", "step": "·", "between": "·"}
LETTERS = {
    "added": "A",
    "deleted": "D",
    "modified": "M",
    "renamed": "R",
    "mode": "M",
    "skipped": "!",
    "conflict": "C",
    "kept": "=",
}


def files(count: int) -> str:
    return ngettext("{count} file", "{count} files", count).format(count=count)


def when(row: Checkpoint) -> str:
    moment = time.localtime(row.time)
    return time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%m-%d %H:%M", moment)


def turn_number(row: Checkpoint) -> str:
    if row.kind == "safety":
        return _("safety")
    return "" if row.turn is None else _("turn {turn}").format(turn=row.turn)


def title(row: Checkpoint) -> str:
    if row.kind == "safety":
        before = {"revert": _("before reverting {id}"), "undo": _("before undoing {id}")}
        return before.get(row.action or "", _("before restoring {id}")).format(id=row.label) + f" · {row.branch}"
    unnamed = {"baseline": _("session start"), "manual": _("saved"), "between": _("edits outside any turn")}
    return first_line(row.label) or unnamed.get(row.kind, "")


def flags(row: Checkpoint) -> str:
    words = [(row.late, _("late")), (row.recovered, _("recovered")), (row.state == "interrupted", _("interrupted"))]
    return "".join(f"[{word}] " for applies, word in words if applies)


def name(row: Checkpoint) -> str:
    """A row in the middle of a sentence."""
    places = {"pre-turn": _("before turn {turn}"), "post-turn": _("after turn {turn}"), "step": _("in turn {turn}")}
    return f"{row.id} ({places[row.kind].format(turn=row.turn)})" if row.kind in places else row.id


def reason(code: str) -> str:
    return {
        "ignored": _("ignored, so not saved"),
        "off-limits": _("version control or dsh's own folder"),
        "too-large": _("over maxFileBytes, so not restorable"),
        "unreadable": _("unreadable, so not saved"),
        "special": _("not a regular file"),
        "forgotten": _("forgotten on request"),
        "blocked": _("something that has to stay is in its place"),
        "conflict": _("conflicts with later changes"),
        "changed": _("changed since"),
        "denied": _("the system refused the write"),
    }.get(code, code)


def origin(source: Origin) -> str:
    doubt = {
        "command": _("doubtful: changed while this ran"),
        "unnamed": _("doubtful: the call did not name this file"),
        "overlap": _("doubtful: another turn's tool ran at the same time"),
        "coarse": _("doubtful: the turn's steps are not known"),
    }.get(source.doubt)
    call = f"{first_line(source.call.tool)}: {first_line(source.call.summary)[:60]}" if source.call.tool else ""
    return f"{doubt} ({call})" if doubt and call else doubt or call


def path_of(change: Change) -> str:
    path = quote(change.path + "/" if change.is_folder else change.path)
    return f"{quote(change.old_path)} → {path}" if change.old_path else path


def notes(change: Change, *, planned: bool) -> list[str]:
    """All that there is to say about a change, beyond its path and line counts."""
    old, new = change.old, change.new
    said = []
    if change.outside and change.is_written:
        said.append(_("edited outside a turn"))
    if change.status == "skipped":
        said.append(_("skipped: {reason}").format(reason=reason(change.reason)))
    elif change.status == "conflict" and change.turns:
        said.append(_("conflicts with turn {turns}").format(turns=", ".join(map(str, change.turns))))
    elif change.status == "conflict":
        said.append(_("conflicts with an edit outside any turn"))
    elif change.status == "kept":
        said.append(_("kept: changed during the turn, but not by its tools"))
    elif change.status == "deleted":
        said.append(_("will be deleted") if planned else _("deleted"))
    if change.binary:
        said.append(_("binary"))
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        said.append(_("becomes a symlink") if stat.S_ISLNK(new.mode) else _("becomes a file"))
    elif old and new and old.mode != new.mode:
        said.append(_("mode {old:o} → {new:o}").format(old=stat.S_IMODE(old.mode), new=stat.S_IMODE(new.mode)))
    sources = list(dict.fromkeys(map(origin, sorted(change.origins, key=lambda source: not source.doubt))))
    return said + sources[:3] + ["…"] * (len(sources) > 3)


def summary(changes: list[Change], *, counted: bool = True) -> str:
    written = [change for change in changes if change.is_written]
    parts = [files(len(written)) + (" +{} −{}".format(*totals(written)) if counted else "")]
    for count, text in (
        (sum(change.status == "deleted" for change in written), _("{count} deleted")),
        (sum(change.outside for change in written), _("{count} edited outside a turn")),
        (sum(change.status == "skipped" for change in changes), _("{count} skipped")),
        (sum(change.status == "conflict" for change in changes), _("{count} in conflict")),
    ):
        parts += [text.format(count=count)] * bool(count)
    return " · ".join(parts)


def heading(plan: Plan) -> str:
    if plan.finishes:
        return _("Finish the restore that began at {id}").format(id=plan.target.id)
    if plan.action == "revert":
        return _("Take out turn {turn}").format(turn=plan.target.turn)
    if plan.action == "undo":
        return _("Undo the restore that began at {id}").format(id=plan.target.id)
    return _("Restore {name}").format(name=name(plan.target))


def outcome(restored: Restored) -> str:
    text = _("Wrote {files}; the state before is {id}.").format(
        files=files(len(restored.written)), id=restored.safety.id
    )
    return text + " " + _("Skipped {count}.").format(count=len(restored.skipped)) if restored.skipped else text


def interruption(row: Checkpoint) -> str:
    if row.kind != "safety":
        return _("A bisect has not finished. `dsh-checkpoints undo` brings back the files of {id}.").format(id=row.id)
    return _("A restore was interrupted. Run `dsh-checkpoints undo`, or `dsh-checkpoints restore --finish`.")


def row_json(row: Checkpoint) -> dict[str, Any]:
    return {
        "id": row.id,
        "kind": row.kind,
        "hash": row.hash,
        "time": datetime.fromtimestamp(row.time).astimezone().isoformat(timespec="seconds"),
        "label": row.label,
        "session": row.session,
        "turn": row.turn,
        "late": row.late,
        "recovered": row.recovered,
        "branch": row.branch,
    }


def change_json(change: Change, *, planned: bool) -> dict[str, Any]:
    return {
        "path": quote(change.path),
        "oldPath": change.old_path and quote(change.old_path),
        "status": change.status,
        "added": change.added,
        "removed": change.removed,
        "binary": change.binary,
        "folder": change.is_folder,
        "reason": change.reason or None,
        "outside": change.outside,
        "doubtful": change.doubtful,
        "notes": notes(change, planned=planned),
    }


def progress(done: int, total: int) -> str:
    return _("Saving files: {done:,} of {total:,}").format(done=done, total=total)


def over_budget(checkpoints: Checkpoints) -> str | None:
    taken, budget = gc.last_run(checkpoints.store).protected_bytes, checkpoints.settings.max_store_bytes
    text = _(
        "Checkpoints that are never pruned take {taken}, over maxStoreBytes ({budget}). Raise it, or use `forget`."
    )
    return text.format(taken=size(taken), budget=size(budget)) if taken > budget else None


def row_parts(row: Checkpoint) -> list[str]:
    return [row.id, MARKS[row.kind], turn_number(row), row.short_hash, when(row), flags(row) + title(row)]


def saved(row: Checkpoint) -> str:
    return _("Saved {id}: {name}").format(id=row.id, name=title(row))


def turn_status(row: Checkpoint, changes: list[Change]) -> str:
    changed = "{} +{} −{}".format(files(len(changes)), *totals(changes)) if changes else _("no files changed")
    return f"⟲ {turn_number(row)}: {changed} · /checkpoints"


def author(turn: Checkpoint | None) -> str:
    """Who wrote a line."""
    return f"{turn.id} {turn_number(turn)} {title(turn)[:32]}" if turn else _("outside any turn")
