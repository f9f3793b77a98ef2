"""Keeps the stat cache equal to the workspace, and turns it into a snapshot. The work follows what changed."""

import heapq
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable

from dsh_tui_checkpoints.base import descriptors, system
from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.identities import identity
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.types import Oid, RepoPath
from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.snapshot import NO_OID, Snapshot, Snapshots
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.admission import Admission
from dsh_tui_checkpoints.workspace.arrivals import NewestRow
from dsh_tui_checkpoints.workspace.cache import UNSURE, File, Folder, Prefix, split
from dsh_tui_checkpoints.workspace.contents import Progress, Reading
from dsh_tui_checkpoints.workspace.image import Image
from dsh_tui_checkpoints.workspace.rules import IGNORE_FILES, RULE_NAMES, Rules
from dsh_tui_checkpoints.workspace.stamps import stamp_of
from dsh_tui_checkpoints.workspace.suspects import RELIST
from dsh_tui_checkpoints.workspace.trees import write_trees


class Scanner:
    """Holds the stat cache of one workspace, and brings it up to date on each `scan`.

    A scan examines the suspects (the names that may have changed), holds back what the workspace's limits leave no
    room for, reads the other files that did change, and writes the trees of the folders above those. After an exception
    other than a refusal of the root, a scanner is not to be used again.
    """

    def __init__(
        self,
        root: AbsolutePath,
        settings: Settings,
        outer_rules: Callable[[], Rules],
        snapshots: Snapshots,
        last_recorded: Callable[[], Snapshot | None],
        folders: Iterable[Folder],
        *,
        watch: bool,
    ) -> None:
        self.image = Image(root, folders, watch=watch)
        self.folders, self.suspects = self.image.folders, self.image.suspects
        self.rule_changes = 0
        """Counts the times that the rules of a known folder were found changed."""
        self._root = root
        self._settings = settings
        self._snapshots = snapshots
        self._rewritten: set[Prefix] = set()
        self._outer_rules = outer_rules
        self._newest = NewestRow(snapshots, last_recorded)
        self._admission = Admission(root, settings, self.image, self._newest, self.rules_in)
        self._measured = False
        """Whether the new folders that are being examined are known to fit the limits."""
        self.suspects.always_checked.update(
            path for path, folder in self.folders.items() if self._escapes_watches(folder)
        )

    def scan(self, sink: Sink, progress: Progress, only: Collection[RepoPath] | None = None) -> Snapshot:
        """Given `only`, changes to other paths may be left for a later scan."""
        descriptors.close_parked()
        self._newest.refresh()
        try:
            self.suspects.collect(os.stat(self._root), only)
        except OSError as error:
            raise self._root_error(error) from error
        was_empty = not self.image.file_count
        self._catch_up()
        if self.image.found_link and self.suspects.watcher and not was_empty:
            # A write through a new hard link raises no event for the file's other names.
            self.suspects.look_everywhere()
            self._catch_up()
        self.image.found_link = False
        if self.image.unread:
            self._read(sink, progress)
        self._rewritten |= write_trees(sink, self._snapshots, self.folders, self.image.outdated, self.image.edited)
        self.image.outdated.clear()
        self.image.edited.clear()
        return self.folders[b""].snapshot

    def distrust(self, paths: Iterable[RepoPath]) -> None:
        """Have the next scan read these paths, whatever their stamps say."""
        for path in paths:
            parent, name = split(path + b"/")
            if folder := self.folders.get(parent):
                self.suspects.names[parent].add(name if name in folder.files else RELIST)

    def recheck_objects(self, held: Container[Oid]) -> None:
        """Have the next scan store again whatever the store no longer has."""
        for folder in self.folders.values():
            if lost := [name for name, file in folder.files.items() if file.oid not in held]:
                self.suspects.names[folder.path].update(lost)
        self.image.outdated.update(self.folders)

    def take_rewritten(self) -> list[Folder]:
        """The folders whose trees were written since the last call. Only they can name objects that are new."""
        rewritten, self._rewritten = self._rewritten, set()
        return [self.folders[path] for path in rewritten if path in self.folders]

    def _root_error(self, error: OSError) -> CheckpointError:
        message = _("Cannot read the workspace ({cause}). Check that the folder exists and that you may list it.")
        return CheckpointError("bad-workspace", message.format(cause=cause(error)))

    def _catch_up(self) -> None:
        """Make the cache equal to the disk in all but the content of the `unread` files."""
        self._admission.let_in_recorded()
        self._examine_suspects(measured=False)
        if self._admission.has_work:
            self._admission.apply_limits()
            self._examine_suspects(measured=True)

    def _examine_suspects(self, *, measured: bool) -> None:
        self._measured = measured
        self.image.queue = sorted(self.suspects.names)  # A folder sorts before those in it.
        while self.image.queue:
            path = heapq.heappop(self.image.queue)
            named = self.suspects.names.pop(path)
            folder = self.folders.get(path)
            if folder is None or folder.is_over_limit:
                continue
            self.image.unsaved = True
            if RELIST in named or not RULE_NAMES.isdisjoint(named):
                self._relist(folder, named)
            elif not folder.left_out_as:
                self._examine(folder, named, named)
            if self._escapes_watches(folder):
                self.suspects.always_checked.add(path)
            else:
                self.suspects.always_checked.discard(path)
        self._admission.refuse_if_too_large()

    def _escapes_watches(self, folder: Folder) -> bool:
        """Whether a folder's snapshot can change without an event in it, as when its ignore rules lie elsewhere."""
        here = self._root + folder.path
        outside = (source for source in folder.sources if source.removeprefix(here) not in IGNORE_FILES)
        return bool(folder.always_checked) or any(outside) or any(map(os.path.islink, folder.sources))

    def rules_in(self, path: Prefix) -> Rules:
        """The rules of a folder that has not changed since it was listed."""
        missing = []
        while path not in self.image.rules:
            missing.append(self.folders[path])
            if not path:
                break
            path = split(path)[0]
        for folder in reversed(missing):
            self._make_rules(folder, {*folder.files, *folder.folders, *folder.left_out})
        return self.image.rules[missing[0].path if missing else path]

    def _make_rules(self, folder: Folder, names: set[bytes]) -> Rules:
        above = self.rules_in(split(folder.path)[0]) if folder.path else self._outer_rules()
        rules = self.image.rules[folder.path] = above.inside(self._root + folder.path, names)
        return rules

    def _relist(self, folder: Folder, named: set[bytes]) -> None:
        self.suspects.watch(folder)
        try:
            status = os.lstat(self._root + folder.path + b".")
            self.image.set_stamp(folder, stamp_of(status, folder.stamp))
            names = set(os.listdir(self._root + folder.path))
        except OSError as error:
            if not folder.path:
                raise self._root_error(error) from error
            self.image.leave_out_whole(folder, disk.UNREADABLE)
            return
        if folder.path and folder.mode != system.mode_of(status):
            folder.mode = system.mode_of(status)
            self.image.outdated.add(split(folder.path)[0])
        rules = self._make_rules(folder, names)
        folder.asks_index = rules.generated
        if rules.generated:
            self.image.leave_out_whole(folder, disk.IGNORED)
            return
        self.image.leave_out_whole(folder, b"")
        self._follow_rules(folder, rules)
        for name in {*folder.files, *folder.folders, *folder.left_out} - names:
            self.image.remove(folder, name)
        self._examine(folder, names, named)

    def _follow_rules(self, folder: Folder, rules: Rules) -> None:
        """Judge again what lies below a folder whose rules, or whose project's index, have changed."""
        if rules.key != folder.rules_key:
            self.rule_changes += folder.rules_key != -1
            for name in folder.folders:
                self.image.suspect(folder.path + name + b"/")
        index = rules.project.index_file if rules.project else b""
        if index in folder.sources and folder.sources[index] != rules.sources.get(index):
            for path, below in self.folders.items():
                if below.asks_index and below is not folder and path.startswith(folder.path):
                    self.image.suspect(path)
        folder.rules_key, folder.sources = rules.key, rules.sources

    def _examine(self, folder: Folder, names: Iterable[bytes], named: set[bytes]) -> None:
        """Look at each of `names`. Files that changed, or are in `named`, are queued for reading."""
        rules = self.rules_in(folder.path)
        here = self._root + folder.path
        for name in names:
            try:
                status = os.lstat(here + name)
            except FileNotFoundError, NotADirectoryError:
                self.image.remove(folder, name)
                continue
            except OSError:
                self.image.leave_out(folder, name, disk.UNREADABLE, always_check=True)
                continue
            mode = system.mode_of(status)
            kind = stat.S_IFMT(mode)
            reason, asked = rules.judge(name, kind == stat.S_IFDIR)
            if asked:
                folder.asks_index = True
            if reason:
                self.image.leave_out(folder, name, reason)
                self.image.found_link |= kind == stat.S_IFREG and status.st_nlink > 1 and name in named
            elif kind == stat.S_IFDIR:
                self._found_folder(folder, name, status, name in named)
            elif kind == system.PLACEHOLDER:  # Its download does not change the folder.
                self.image.leave_out(folder, name, disk.PLACEHOLDER, always_check=True)
            elif kind not in disk.STORED_KINDS:
                self.image.leave_out(folder, name, disk.SPECIAL)
            elif status.st_size > self._settings.max_file_bytes:
                self.image.leave_out(folder, name, disk.note_for_file(disk.TOO_LARGE, status), always_check=True)
            else:
                known = folder.files.get(name) or folder.over_limit.get(name)
                stamp = stamp_of(status, known.stamp if known else UNSURE)
                if known is None or stamp == UNSURE or known.stamp != stamp or name in named:
                    self.suspects.watch_files(folder, (name,))
                    self.image.add_file(folder, name, File(mode, NO_OID, stamp, status.st_size), status.st_nlink > 1)
        self._admission.refuse_if_too_large()

    def _found_folder(self, folder: Folder, name: bytes, status: os.stat_result, named: bool) -> None:
        path = folder.path + name + b"/"
        if name not in folder.folders:
            self.image.remove(folder, name)
            folder.folders.add(name)
            self.folders[path] = Folder(path, system.mode_of(status))
            self.image.outdated.update((folder.path, path))
            if not self._measured and self._newest.lacks(path):  # It may be a flood, so it is measured first.
                self._admission.hold_back_folder(self.folders[path])
        if named or self.folders[path].stamp != hash(identity(status)):
            self.image.suspect(path)

    def _read(self, sink: Sink, progress: Progress) -> None:
        unread, self.image.unread = self.image.unread, {}
        files = [
            (folder, name, file)
            for path, names in unread.items()
            if (folder := self.folders.get(path))
            for name in names
            if (file := folder.files.get(name))
        ]
        for folder, name, error in Reading(self._root, files, sink, self._settings.max_file_bytes, progress).run():
            if isinstance(error, FileNotFoundError):
                self.image.remove(folder, name)
                self.image.set_stamp(folder, UNSURE)
            else:
                note = b"%b %d" % (disk.UNREADABLE, folder.files[name].size)
                self.image.leave_out(folder, name, note, always_check=True)
