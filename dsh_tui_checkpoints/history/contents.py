"""The bytes behind a list of changes."""

from collections.abc import Iterable

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.base.types import Oid, RepoPath
from dsh_tui_checkpoints.recording.tracker import Tracker
from dsh_tui_checkpoints.store.objects import damaged
from dsh_tui_checkpoints.store.packs import BLOB, object_id
from dsh_tui_checkpoints.store.snapshot import Entry, blob_of


def changed_since_preview(paths: Iterable[RepoPath]) -> CheckpointError:
    message = _("Nothing was written: {files} changed after the preview. Preview again.")
    return CheckpointError("stale-plan", message.format(files=names(paths)))


class Contents:
    """Reads stored content, content that was only looked at, and the results of merges."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._made: dict[Oid, bytes] = {}
        self._looked_at: dict[Oid, RepoPath] = {}

    def add(self, data: bytes) -> Oid:
        """Hold content that no checkpoint has."""
        self._made[oid := object_id(BLOB, data)] = data
        return oid

    def part_way(self, start: Oid, goal: Oid, edits: Iterable[lines.Edit]) -> bytes:
        """The text `start`, with only these of the edits that lead to `goal`."""
        return lines.splice(lines.split(self.read(start)), lines.split(self.read(goal)), sorted(edits))

    def made(self, oid: Oid) -> bytes | None:
        return self._made.get(oid)

    def note_present(self, files: Iterable[tuple[RepoPath, Entry | None]]) -> None:
        """These are in the workspace now. No row may hold them, so if the store lets one go, it is read again."""
        self._looked_at.update((oid, path) for path, entry in files if (oid := blob_of(entry)))

    def read(self, oid: Oid) -> bytes:
        if oid in self._made:
            return self._made[oid]
        fetch = self._tracker.store.objects.fetch
        if found := fetch(oid):
            return found[1]
        if oid not in self._looked_at:
            raise damaged(oid)
        with self._tracker.store.auditing_damage(), self._tracker.locked():
            self._tracker.look(distrust=[self._looked_at[oid]])
            if found := fetch(oid):
                return found[1]
            if oid in self._tracker.store.objects:
                raise damaged(oid)
        raise changed_since_preview([self._looked_at[oid]])
