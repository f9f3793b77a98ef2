"""The files and hunks that the user has marked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_tui_checkpoints.base.lines import Edit
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Pick


class MarkedHunks(NamedTuple):
    """Edits are line numbers, so they have a meaning only between the two contents that they were marked in."""

    sides: object
    edits: frozenset[Edit]


@dataclass(frozen=True)
class Marks:
    """An immutable set of marks. A file is marked either whole or by its hunks."""

    files: frozenset[str] = frozenset()
    hunks: Mapping[str, MarkedHunks] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files or self.hunks)

    def edits_in(self, path: str) -> frozenset[Edit]:
        return self.hunks[path].edits if path in self.hunks else frozenset()

    def _hunks_without(self, path: str) -> dict[str, MarkedHunks]:
        return {each: marked for each, marked in self.hunks.items() if each != path}

    def toggle_file(self, change: Change) -> Marks:
        return Marks(self.files ^ {change.path}, self._hunks_without(change.path))

    def toggle_hunk(self, change: Change, hunk: Collection[Edit]) -> Marks:
        hunks = self._hunks_without(change.path)
        if edits := self.edits_in(change.path).symmetric_difference(hunk):
            hunks[change.path] = MarkedHunks((change.old, change.new), edits)
        return Marks(self.files - {change.path}, hunks)

    def toggle_all(self, changes: list[Change]) -> Marks:
        every = frozenset(change.path for change in changes)
        return Marks() if self.files >= every else Marks(every)

    def carried_to(self, changes: list[Change]) -> Marks:
        """Those marks that mean the same in another list."""
        sides = {change.path: (change.old, change.new) for change in changes} if self else {}
        hunks = {path: marked for path, marked in self.hunks.items() if sides.get(path) == marked.sides}
        return Marks(self.files.intersection(sides), hunks)

    def picks(self, changes: ChangeList) -> list[Pick]:
        marked = (change for change in changes.files if change.path in self.files or change.path in self.hunks)
        return [changes.pick(change, self.edits_in(change.path) or None) for change in marked]
