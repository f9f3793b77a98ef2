"""A plan: exactly which paths a write will change, from what and to what."""

import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import parents
from dsh_tui_checkpoints.history import changes
from dsh_tui_checkpoints.history.changes import Change, LineCounter, Origin
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store.packs import BLOB, object_id
from dsh_tui_checkpoints.store.records import Action, Checkpoint
from dsh_tui_checkpoints.store.snapshot import FOLDER_MODE, Difference, Entry, blob_of, is_folder
from dsh_tui_checkpoints.workspace.disk import Disk
from dsh_tui_checkpoints.workspace.paths import PathLike, choose, is_within


@dataclass(eq=False)
class Plan:
    """Made by `Checkpoints.plan` and its kin, shown through `changes` and `warnings`, and applied once."""

    action: Action
    target: Checkpoint
    tracker: Tracker = field(repr=False)
    counter: LineCounter = field(repr=False)
    writes: list[Difference] = field(default_factory=list)
    skipped: dict[bytes, str] = field(default_factory=dict)
    conflicts: dict[bytes, tuple[int, ...]] = field(default_factory=dict)
    kept: list[bytes] = field(default_factory=list)  # changed during a reverted turn, but not by it
    warnings: list[str] = field(default_factory=list)
    origins: Mapping[bytes, tuple[Origin, ...]] = field(default_factory=dict)
    moves: dict[bytes, bytes] = field(default_factory=dict)  # a file that is deleted here comes back there
    blobs: dict[bytes, bytes] = field(default_factory=dict, repr=False)  # content that no checkpoint holds
    outside: Callable[[], Collection[bytes]] = field(default=tuple, repr=False)
    finishes: bool = False  # it completes the interrupted restore `target`
    marked: bool = False  # conflicts are written, with markers
    made: float = field(default_factory=time.time)
    spent: bool = False

    @property
    def expires(self) -> float:
        return self.made + self.tracker.settings.plan_ttl_ms / 1000

    def content(self, oid: bytes) -> bytes:
        return self.blobs[oid] if oid in self.blobs else self.tracker.store.objects.read(oid)

    def add_blob(self, data: bytes) -> bytes:
        self.blobs[oid := object_id(BLOB, data)] = data
        return oid

    @cached_property
    def files(self) -> list[Change]:
        """`changes` without the line counts, which take most of its time."""
        listed = changes.of_files(self.writes, self.moves) + changes.of_folders(self.writes)
        listed += [Change(os.fsdecode(path), "skipped", reason=reason) for path, reason in self.skipped.items()]
        outside = self.outside() if listed else ()
        listed += [Change(os.fsdecode(path), "conflict", turns=turns) for path, turns in self.conflicts.items()]
        listed += [Change(os.fsdecode(path), "kept") for path in self.kept]
        for change in listed:
            path = os.fsencode(change.path)
            change.outside, change.origins = path in outside, self.origins.get(path, ())
        return sorted(listed, key=lambda change: change.path)

    @cached_property
    def changes(self) -> list[Change]:
        """Each path that the plan writes, from its present state to its planned one, and each that it leaves."""
        return self.counter.count(self.files, self.content)

    def only(self, paths: Collection[PathLike]) -> "Plan":
        """A plan for exactly these items of `changes`."""
        chosen = choose(self.tracker.root, paths)
        if unknown := chosen - {*(write.path for write in self.writes), *self.skipped, *self.conflicts, *self.kept}:
            raise CheckpointError("bad-path", _("{path} is not in this plan.").format(path=names(sorted(unknown))))
        return self.ticked(chosen)

    def ticked(self, paths: Collection[bytes], hunks: Mapping[bytes, Collection[lines.Edit]] = {}) -> "Plan":
        """A plan that touches no file but these, and makes in those of `hunks` only the given edits."""
        folders = {write.path: write for write in self.writes if not (blob_of(write.old) or blob_of(write.new))}
        return self._narrowed({*paths, *hunks}.__contains__, folders, hunks)

    def below(self, paths: Collection[bytes]) -> "Plan":
        """A plan for these paths, all that is in them, and whatever stands in their way."""
        plan = self._narrowed(lambda path: is_within(path, paths), {write.path: write for write in self.writes}, {})
        above = {folder for path in paths for folder in parents(path)}
        plan.skipped.update((path, reason) for path, reason in self.skipped.items() if path in above)
        return plan

    def _narrowed(
        self,
        chosen: Callable[[bytes], bool],
        spare: dict[bytes, Difference],
        hunks: Mapping[bytes, Collection[lines.Edit]],
    ) -> "Plan":
        moving = {path for pair in self.moves.items() if any(map(chosen, pair)) for path in pair}
        plan = replace(
            self,
            skipped={path: reason for path, reason in self.skipped.items() if chosen(path)},
            conflicts={path: turns for path, turns in self.conflicts.items() if chosen(path)},
            kept=list(filter(chosen, self.kept)),
            blobs=dict(self.blobs),
        )
        writes = {write.path: write for write in self.writes if chosen(write.path) or write.path in moving}
        for path, edits in hunks.items():
            _path, old, new = writes[path]
            if old and new:
                before, after = (lines.split(self.content(side.oid)) for side in (old, new))
                merged = plan.add_blob(lines.splice(before, after, sorted(edits)))
                writes[path] = Difference(path, old, Entry(old.mode, merged))
        for path in list(writes):  # a folder that the plan removes goes when its last file does
            writes.update((up, spare[up]) for up in parents(path) if up in spare and spare[up].new is None)
        return plan.settled(writes, spare)

    def without_conflicts(self) -> "Plan":
        """The plan with the files that conflict left as they are."""
        return replace(self, conflicts={}, skipped=self.skipped | dict.fromkeys(self.conflicts, "conflict"))

    def settled(self, writes: dict[bytes, Difference], spare: Mapping[bytes, Difference] = {}) -> "Plan":
        """Take `writes` as the plan's, made consistent with the folders on disk. `spare` has folders to draw on."""
        disk = Disk(self.tracker.root)
        for path in sorted(writes):
            if writes[path].new and writes[path].old is None and not _make_room(path, writes, spare, disk):
                del writes[path]
                self.skipped[path] = "blocked"
        for path in sorted(writes, reverse=True):
            _path, old, new = writes[path]
            if is_folder(old) and not is_folder(new):
                inside = disk.children(path)
                if inside is None or any(child not in writes or writes[child].new for child in inside):
                    del writes[path]
                    if new:
                        self.skipped[path] = "blocked"
        self.writes = [write for path in sorted(writes) if (write := writes[path]).old != write.new]
        return self


def _make_room(path: bytes, writes: dict[bytes, Difference], spare: Mapping[bytes, Difference], disk: Disk) -> bool:
    """Add the folders that a new path needs. False if something that has to stay is in their place."""
    needed = {}
    for folder in parents(path):
        if (folder in writes and is_folder(writes[folder].new)) or disk.is_folder(folder):
            break
        write = writes.get(folder) or spare.get(folder)
        if write and (write.new is None or is_folder(write.new)):
            needed[folder] = Difference(folder, write.old, write.new or Entry(FOLDER_MODE))
        elif write is None and disk.read(folder)[0] is None:
            needed[folder] = Difference(folder, None, Entry(FOLDER_MODE))
        else:
            return False
    writes.update(needed)
    return True
