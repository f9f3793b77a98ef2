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
from dsh_tui_checkpoints.store.snapshot import EMPTY, NO_OID, Snapshot, Snapshots
from dsh_tui_checkpoints.workspace import disk, limits
from dsh_tui_checkpoints.workspace.arrivals import NewestRow, Survey
from dsh_tui_checkpoints.workspace.bulk import Gauge
from dsh_tui_checkpoints.workspace.cache import UNSURE, File, Folder, Prefix, lineage, split
from dsh_tui_checkpoints.workspace.contents import Progress, read_files
from dsh_tui_checkpoints.workspace.limits import Bulk
from dsh_tui_checkpoints.workspace.rules import IGNORE_FILES, RULE_NAMES, Rules
from dsh_tui_checkpoints.workspace.stamps import stamp_of
from dsh_tui_checkpoints.workspace.suspects import RELIST, Suspects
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
        self.folders = {folder.path: folder for folder in folders} or {b"": Folder(b"")}
        self.suspects = Suspects(root, self.folders, watch=watch)
        self.file_count = sum(len(folder.files) for folder in self.folders.values())
        self.byte_count = sum([file.size for folder in self.folders.values() for file in folder.files.values()])
        self.unsaved = False
        """Whether the cache may differ from the one on disk."""
        self.rule_changes = 0
        """Counts the times that the rules of a known folder were found changed."""
        self._root = root
        self._settings = settings
        self._rewritten: set[Prefix] = set()
        self._outer_rules = outer_rules
        self._limit = Bulk.allowed(settings)
        self._newest = NewestRow(snapshots, last_recorded)
        self._held_back = set(self.folders)
        """At least the paths of `_held_back_folders`."""
        self._measured = False
        """Whether the new folders that are being examined are known to fit the limits."""
        self._rules: dict[Prefix, Rules] = {}
        self._queue: list[Prefix] = []
        self._unread: dict[Prefix, set[bytes]] = {}
        self._outdated: set[Prefix] = set() if folders else {b""}
        """The folders whose trees must be written again."""
        self._found_link = False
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
        was_empty = not self.file_count
        self._catch_up()
        if self._found_link and self.suspects.watcher and not was_empty:
            # A write through a new hard link raises no event for the file's other names.
            self.suspects.look_everywhere()
            self._catch_up()
        self._found_link = False
        if self._unread:
            self._read(sink, progress)
        self._rewritten |= write_trees(sink, self.folders, self._outdated)
        self._outdated.clear()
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
        self._outdated.update(self.folders)

    def take_rewritten(self) -> list[Folder]:
        """The folders whose trees were written since the last call. Only they can name objects that are new."""
        rewritten, self._rewritten = self._rewritten, set()
        return [self.folders[path] for path in rewritten if path in self.folders]

    def _root_error(self, error: OSError) -> CheckpointError:
        message = _("Cannot read the workspace ({cause}). Check that the folder exists and that you may list it.")
        return CheckpointError("bad-workspace", message.format(cause=cause(error)))

    def _suspect(self, path: Prefix) -> None:
        if path not in self.suspects.names:
            heapq.heappush(self._queue, path)
        self.suspects.names[path].add(RELIST)

    def _catch_up(self) -> None:
        """Make the cache equal to the disk in all but the content of the files in `_unread`."""
        for folder in self._held_back_folders():
            if folder.is_over_limit and not self._newest.lacks(folder.path):
                self._let_in_folder(folder)  # Another process, with higher limits, has recorded it.
        self._examine_suspects(measured=False)
        if self._held_back or not self._is_within_limits():
            self._apply_limits()

    def _examine_suspects(self, *, measured: bool) -> None:
        self._measured = measured
        self._queue = sorted(self.suspects.names)  # A folder sorts before those in it.
        while self._queue:
            path = heapq.heappop(self._queue)
            named = self.suspects.names.pop(path)
            folder = self.folders.get(path)
            if folder is None or folder.is_over_limit:
                continue
            self.unsaved = True
            if RELIST in named or not RULE_NAMES.isdisjoint(named):
                self._relist(folder, named)
            elif not folder.left_out_as:
                self._examine(folder, named, named)
            if self._escapes_watches(folder):
                self.suspects.always_checked.add(path)
            else:
                self.suspects.always_checked.discard(path)
        self._refuse_if_too_large()

    def _escapes_watches(self, folder: Folder) -> bool:
        """Whether a folder's snapshot can change without an event in it, as when its ignore rules lie elsewhere."""
        here = self._root + folder.path
        outside = (source for source in folder.sources if source.removeprefix(here) not in IGNORE_FILES)
        return bool(folder.always_checked) or any(outside) or any(map(os.path.islink, folder.sources))

    def rules_in(self, path: Prefix) -> Rules:
        """The rules of a folder that has not changed since it was listed."""
        missing = []
        while path not in self._rules:
            missing.append(self.folders[path])
            if not path:
                break
            path = split(path)[0]
        for folder in reversed(missing):
            self._make_rules(folder, {*folder.files, *folder.folders, *folder.left_out})
        return self._rules[missing[0].path if missing else path]

    def _make_rules(self, folder: Folder, names: set[bytes]) -> Rules:
        above = self.rules_in(split(folder.path)[0]) if folder.path else self._outer_rules()
        rules = self._rules[folder.path] = above.inside(self._root + folder.path, names)
        return rules

    def _relist(self, folder: Folder, named: set[bytes]) -> None:
        self.suspects.watch(folder)
        try:
            status = os.lstat(self._root + folder.path + b".")
            folder.stamp = stamp_of(status, folder.stamp)
            names = set(os.listdir(self._root + folder.path))
        except OSError as error:
            if not folder.path:
                raise self._root_error(error) from error
            self._leave_out_whole(folder, disk.UNREADABLE)
            return
        if folder.path and folder.mode != system.mode_of(status):
            folder.mode = system.mode_of(status)
            self._outdated.add(split(folder.path)[0])
        rules = self._make_rules(folder, names)
        folder.asks_index = rules.generated
        if rules.generated:
            self._leave_out_whole(folder, disk.IGNORED)
            return
        self._leave_out_whole(folder, b"")
        self._follow_rules(folder, rules)
        for name in {*folder.files, *folder.folders, *folder.left_out} - names:
            self._remove(folder, name)
        self._examine(folder, names, named)

    def _follow_rules(self, folder: Folder, rules: Rules) -> None:
        """Judge again what lies below a folder whose rules, or whose project's index, have changed."""
        if rules.key != folder.rules_key:
            self.rule_changes += folder.rules_key != -1
            for name in folder.folders:
                self._suspect(folder.path + name + b"/")
        index = rules.project.index_file if rules.project else b""
        if index in folder.sources and folder.sources[index] != rules.sources.get(index):
            for path, below in self.folders.items():
                if below.asks_index and below is not folder and path.startswith(folder.path):
                    self._suspect(path)
        folder.rules_key, folder.sources = rules.key, rules.sources

    def _leave_out_whole(self, folder: Folder, reason: bytes) -> None:
        """Leave a folder out, or with no reason let it in. It stays in the cache, in case the reason goes."""
        if reason:
            for name in {*folder.files, *folder.folders, *folder.left_out}:
                self._remove(folder, name)
            folder.sources = {}
        if reason == disk.UNREADABLE:
            folder.stamp = UNSURE
            folder.always_checked.add(RELIST)
        else:
            folder.always_checked.discard(RELIST)
        if reason != folder.left_out_as:
            folder.left_out_as = reason
            self._outdated.add(split(folder.path)[0])

    def _examine(self, folder: Folder, names: Iterable[bytes], named: set[bytes]) -> None:
        """Look at each of `names`. Files that changed, or are in `named`, are queued for reading."""
        rules = self.rules_in(folder.path)
        here = self._root + folder.path
        for name in names:
            try:
                status = os.lstat(here + name)
            except (FileNotFoundError, NotADirectoryError):
                self._remove(folder, name)
                continue
            except OSError:
                self._leave_out(folder, name, disk.UNREADABLE, always_check=True)
                continue
            mode = system.mode_of(status)
            kind = stat.S_IFMT(mode)
            reason, asked = rules.judge(name, kind == stat.S_IFDIR)
            if asked:
                folder.asks_index = True
            if reason:
                self._leave_out(folder, name, reason)
                self._found_link |= kind == stat.S_IFREG and status.st_nlink > 1 and name in named
            elif kind == stat.S_IFDIR:
                self._found_folder(folder, name, status, name in named)
            elif kind == system.PLACEHOLDER:  # Its download does not change the folder.
                self._leave_out(folder, name, disk.PLACEHOLDER, always_check=True)
            elif kind not in disk.STORED_KINDS:
                self._leave_out(folder, name, disk.SPECIAL)
            elif status.st_size > self._settings.max_file_bytes:
                self._leave_out(folder, name, disk.note_for_file(disk.TOO_LARGE, status), always_check=True)
            else:
                known = folder.files.get(name) or folder.over_limit.get(name)
                stamp = stamp_of(status, known.stamp if known else UNSURE)
                if known is None or stamp == UNSURE or known.stamp != stamp or name in named:
                    self.suspects.watch_files(folder, (name,))
                    self._found_file(folder, name, File(mode, NO_OID, stamp, status.st_size), status.st_nlink > 1)
        self._refuse_if_too_large()

    def _found_folder(self, folder: Folder, name: bytes, status: os.stat_result, named: bool) -> None:
        path = folder.path + name + b"/"
        if name not in folder.folders:
            self._remove(folder, name)
            folder.folders.add(name)
            self.folders[path] = Folder(path, system.mode_of(status))
            self._outdated.update((folder.path, path))
            if not self._measured and self._newest.lacks(path):  # It may be a flood, so it is measured first.
                self._hold_back_folder(self.folders[path])
        if named or self.folders[path].stamp != hash(identity(status)):
            self._suspect(path)

    def _found_file(self, folder: Folder, name: bytes, file: File, linked: bool) -> None:
        if known := folder.files.get(name):
            self.byte_count -= known.size
        else:
            if name in folder.folders or name in folder.left_out:
                self._remove(folder, name)
            self.file_count += 1
        self.byte_count += file.size
        folder.files[name] = file
        if linked:
            self._found_link |= name not in folder.always_checked
            folder.always_checked.add(name)
        elif folder.always_checked:
            folder.always_checked.discard(name)
        self._unread.setdefault(folder.path, set()).add(name)

    def _leave_out(self, folder: Folder, name: bytes, note: bytes, *, always_check: bool = False) -> None:
        if folder.left_out.get(name) != note:
            self._remove(folder, name)
            folder.left_out[name] = note
            self._outdated.add(folder.path)
        if always_check:
            folder.always_checked.add(name)
            self.suspects.always_checked.add(folder.path)

    def _remove(self, folder: Folder, name: bytes) -> None:
        folder.always_checked.discard(name)
        folder.over_limit.pop(name, None)
        if name in folder.files:
            self._forget_file(folder, name)
        elif name in folder.folders:
            folder.folders.remove(name)
            self._forget_folder(folder.path + name + b"/")
        elif folder.left_out.pop(name, None) is None:
            return
        self._outdated.add(folder.path)

    def _forget_file(self, folder: Folder, name: bytes) -> None:
        self.file_count -= 1
        self.byte_count -= folder.files.pop(name).size
        self.suspects.forget_file(folder, name)

    def _forget_folder(self, top: Prefix) -> None:
        paths = [top]
        while paths:
            folder = self.folders.pop(path := paths.pop())
            paths += [path + name + b"/" for name in folder.folders]
            for name in list(folder.files):
                self._forget_file(folder, name)
            self._rules.pop(path, None)
            self.suspects.forget_folder(folder)

    def _refuse_if_too_large(self) -> None:
        """With no checkpoint to tell the workspace from what flooded it, all that can be done is to stop early."""
        if not self._is_within_limits() and self._newest.snapshot is None:
            # While folders wait in the queue, their files may be counted at both ends of a move.
            slack = 2 if self._queue and self.folders[b""].snapshot != EMPTY else 1
            limits.refuse_if_over(self._root, Bulk(self.file_count, self.byte_count), self._limit, slack)

    def _is_within_limits(self) -> bool:
        return self.file_count <= self._limit.files and self.byte_count <= self._limit.size

    def _held_back_folders(self) -> list[Folder]:
        """Those that are left out for the limits or have yet to be measured, and those with `over_limit` files."""
        found = filter(None, map(self.folders.get, self._held_back))
        folders = [folder for folder in found if folder.over_limit or folder.is_over_limit]
        self._held_back = {folder.path for folder in folders}
        return folders

    def _apply_limits(self) -> None:
        """Let in what there is room for, and leave out what pushed the workspace past a limit."""
        gauge = Gauge(self._root, self._settings.max_file_bytes, self.rules_in)
        held, held_back = Bulk(self.file_count, self.byte_count), self._held_back_folders()
        if limits.all_fits(held, self._limit, gauge, held_back) or self._newest.snapshot is None:
            for folder in held_back:
                self._let_in_folder(folder)
        else:
            unsettled = (*self._outdated, *self._unread, *self._held_back)
            survey = Survey(self.folders, self._newest, unsettled, held, limits.small_growth(self._limit))
            let_in, left_out = limits.Choice(survey, self._newest, self._limit, gauge).make()
            new_folders = {each.folder.path for each in let_in if each.folder}
            for folder in held_back:
                if not new_folders.isdisjoint(lineage(folder.path)):
                    self._let_in_folder(folder)
            for each in let_in:
                if each.name in each.parent.over_limit:
                    self._let_in_file(each.parent, each.name)
            for each in left_out:
                if each.folder:
                    self._hold_back_folder(each.folder)
                elif each.name in each.parent.files:
                    self._hold_back_file(each.parent, each.name)
        self.unsaved |= gauge.has_new_tallies
        self._examine_suspects(measured=True)

    def _hold_back_folder(self, folder: Folder) -> None:
        self.unsaved |= not folder.is_over_limit
        self._leave_out_whole(folder, disk.OVER_LIMIT)
        self.suspects.forget_folder(folder)  # The events of a flood would only overflow the queue.
        self._held_back.add(folder.path)

    def _hold_back_file(self, folder: Folder, name: bytes) -> None:
        file = folder.files[name]
        self.unsaved = True
        try:
            status = os.lstat(self._root + folder.path + name)
        except OSError:
            self._leave_out(folder, name, disk.OVER_LIMIT, always_check=True)
            return
        self._leave_out(folder, name, disk.note_for_file(disk.OVER_LIMIT, status), always_check=status.st_nlink > 1)
        folder.over_limit[name] = File(file.mode, NO_OID, file.stamp, file.size)
        self._held_back.add(folder.path)

    def _let_in_folder(self, folder: Folder) -> None:
        """Let in a folder if it is left out whole, or else its `over_limit` files."""
        if folder.is_over_limit:
            self._leave_out_whole(folder, b"")
            folder.tally = None
            self._suspect(folder.path)
        for name in list(folder.over_limit):
            self._let_in_file(folder, name)

    def _let_in_file(self, folder: Folder, name: bytes) -> None:
        self._remove(folder, name)
        self.suspects.names[folder.path].add(name)

    def _read(self, sink: Sink, progress: Progress) -> None:
        unread, self._unread = self._unread, {}
        work = [
            (folder, [name for name in names if name in folder.files])
            for path, names in unread.items()
            if (folder := self.folders.get(path))
        ]
        self._outdated.update(unread)
        for folder, name, error in read_files(self._root, work, sink, self._settings, progress):
            if isinstance(error, FileNotFoundError):
                self._remove(folder, name)
                folder.stamp = UNSURE
            else:
                self._leave_out(folder, name, b"%b %d" % (disk.UNREADABLE, folder.files[name].size), always_check=True)
