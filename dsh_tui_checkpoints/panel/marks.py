"""The files and hunks that the user has marked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.checkpoints import Change, Plan


class MarkedHunks(NamedTuple):
    """Edits are line numbers, so they have a meaning only between the two contents that they were marked in."""

    sides: object
    edits: frozenset[Edit]


@dataclass(frozen=True)
class Marks:
    """An immutable set of marks. A file is marked either whole or by its hunks."""

    files: Mapping[str, str] = field(default_factory=dict)
    """For each path, the reason for skipping it that the user overruled by marking it, or "" if there was none."""
    hunks: Mapping[str, MarkedHunks] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files or self.hunks)

    def edits_in(self, path: str) -> frozenset[Edit]:
        return self.hunks[path].edits if path in self.hunks else frozenset()

    def _without(self, path: str) -> "Marks":
        return Marks(
            {each: reason for each, reason in self.files.items() if each != path},
            {each: marked for each, marked in self.hunks.items() if each != path},
        )

    def toggle_file(self, change: Change) -> "Marks":
        rest = self._without(change.path)
        return rest if change.path in self.files else Marks({**rest.files, change.path: change.reason}, rest.hunks)

    def toggle_hunk(self, change: Change, hunk: Collection[Edit]) -> "Marks":
        rest, edits = self._without(change.path), self.edits_in(change.path).symmetric_difference(hunk)
        marked = MarkedHunks((change.old, change.new), edits)
        return Marks(rest.files, {**rest.hunks, change.path: marked}) if edits else rest

    def toggle_all(self, changes: list[Change]) -> "Marks":
        """Mark all that is written by default, or nothing if that is marked already. It picks no optional item."""
        written = {change.path: "" for change in changes if change.is_written}
        if self.files.keys() >= written.keys():
            return Marks()
        picked = {change.path: change.reason for change in changes if change.optional and change.path in self.files}
        return Marks(written | picked)

    def carried_to(self, changes: list[Change]) -> "Marks":
        """Those marks that mean the same in another list. An ordinary mark never turns into an optional item's pick."""
        listed = {change.path: change for change in changes} if self else {}
        files = {
            path: overruled
            for path, overruled in self.files.items()
            if (change := listed.get(path)) and (not change.optional or change.reason == overruled)
        }
        hunks = {
            path: marked
            for path, marked in self.hunks.items()
            if (change := listed.get(path)) and change.is_written and (change.old, change.new) == marked.sides
        }
        return Marks(files, hunks)

    def narrow(self, plan: Plan) -> Plan:
        """The marked part of a plan. With no marks, that is all of it."""
        return plan.only(self.files, {path: marked.edits for path, marked in self.hunks.items()}) if self else plan
