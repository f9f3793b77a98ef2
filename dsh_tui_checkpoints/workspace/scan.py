"""Keeps the stat cache equal to the workspace, and turns it into a snapshot. The work follows what changed."""

import heapq
import os
import stat
from collections.abc import Callable, Container, Iterable

from dsh_tui_checkpoints.base import descriptors, system
from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.text import quote, size
from dsh_tui_checkpoints.base.types import Oid, RepoPath
from dsh_tui_checkpoints.store.objects import Sink
from dsh_tui_checkpoints.store.snapshot import EMPTY, NO_OID, Snapshot, Snapshots, write_folder
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import UNSURE, File, Folder, Prefix, split
from dsh_tui_checkpoints.workspace.contents import Progress, read_files
from dsh_tui_checkpoints.workspace.rules import IGNORE_FILES, RULE_NAMES, Rules
from dsh_tui_checkpoints.workspace.stamps import stamp_of
from dsh_tui_checkpoints.workspace.suspects import RELIST, Suspects


class Scanner:
    """Holds the stat cache of one workspace, and brings it up to date on each `scan`.

    A scan examines the suspects (the names that may have changed), reads the files among them that did change, and
    writes the trees of the folders above those. After an exception other than a refusal of the root, a scanner is not
    to be used again.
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
        self._root = root
        self._settings = settings
        self._rewritten: set[Prefix] = set()
        self._outer_rules = outer_rules
        self._snapshots = snapshots
        self._last_recorded = last_recorded
        self._rules: dict[Prefix, Rules] = {}
        self._queue: list[Prefix] = []
        self._unread: dict[Prefix, set[bytes]] = {}
        self._outdated: set[Prefix] = set() if folders else {b""}
        """The folders whose trees must be written again."""
        self._found_link = False
        self.suspects.always_checked.update(
            path for path, folder in self.folders.items() if self._escapes_watches(folder)
        )

    def scan(self, sink: Sink, progress: Progress) -> Snapshot:
        descriptors.close_parked()
        try:
            self.suspects.collect(os.stat(self._root))
        except OSError as error:
            raise self._root_error(error) from error
        was_empty = not self.file_count
        self._examine_suspects()
        if self._found_link and self.suspects.watcher and not was_empty:
            # A write through a new hard link raises no event for the file's other names.
            self.suspects.look_everywhere()
            self._examine_suspects()
        self._found_link = False
        if self._unread:
            self._read(sink, progress)
        self._write_trees(sink)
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

    def _examine_suspects(self) -> None:
        self._queue = sorted(self.suspects.names)  # A folder sorts before those in it.
        while self._queue:
            path = heapq.heappop(self._queue)
            named = self.suspects.names.pop(path)
            folder = self.folders.get(path)
            if folder is None:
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
        self._check_limits()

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
            for name in folder.folders:
                self._suspect(folder.path + name + b"/")
        index = rules.project.index_file if rules.project else b""
        if index in folder.sources and folder.sources[index] != rules.sources.get(index):
            for path, below in self.folders.items():
                if below.asks_index and below is not folder and path.startswith(folder.path):
                    self._suspect(path)
        folder.rules_key, folder.sources = rules.key, rules.sources

    def _leave_out_whole(self, folder: Folder, reason: bytes) -> None:
        """Leave a folder out, or with no reason let it in. It stays watched, in case the reason goes."""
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
            elif kind != stat.S_IFREG and kind != stat.S_IFLNK:
                self._leave_out(folder, name, disk.SPECIAL)
            elif status.st_size > self._settings.max_file_bytes:
                note = b"%b %d %d" % (disk.TOO_LARGE, status.st_size, status.st_mtime_ns)
                self._leave_out(folder, name, note, always_check=True)
            else:
                known = folder.files.get(name)
                stamp = stamp_of(status, known.stamp if known else UNSURE)
                if known is None or stamp == UNSURE or known.stamp != stamp or name in named:
                    self.suspects.watch_files(folder, (name,))
                    self._found_file(folder, name, File(mode, NO_OID, stamp, status.st_size), status.st_nlink > 1)
        self._check_limits()

    def _found_folder(self, folder: Folder, name: bytes, status: os.stat_result, named: bool) -> None:
        path = folder.path + name + b"/"
        if name not in folder.folders:
            self._remove(folder, name)
            folder.folders.add(name)
            self.folders[path] = Folder(path, system.mode_of(status))
            self._outdated.update((folder.path, path))
        if named or self.folders[path].stamp != hash(system.identity(status)):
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

    def _check_limits(self) -> None:
        """While folders wait in the queue, their files may be counted at both ends of a move."""
        slack = 2 if self._queue and self.folders[b""].snapshot != EMPTY else 1
        if self.file_count > slack * self._settings.max_workspace_files:
            limit, key = _("{count:,} files").format(count=self._settings.max_workspace_files), "maxWorkspaceFiles"
        elif self.byte_count > slack * self._settings.max_workspace_bytes:
            limit, key = size(self._settings.max_workspace_bytes), "maxWorkspaceBytes"
        else:
            return
        message = _("{folder} holds more than {limit}. List its bulky folders in .checkpointignore, or raise {key}.")
        raise CheckpointError("too-large", message.format(folder=quote(self._root[:-1]), limit=limit, key=key))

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

    def _write_trees(self, sink: Sink) -> None:
        waiting = [(-len(path), path) for path in self._outdated]  # A folder sorts after those in it.
        heapq.heapify(waiting)
        while waiting:
            path = heapq.heappop(waiting)[1]
            folder = self.folders.get(path)
            if folder is None:
                continue
            self._rewritten.add(path)
            inside = [(name, self.folders[path + name + b"/"]) for name in folder.folders]
            before, folder.snapshot = (
                folder.snapshot,
                write_folder(
                    sink,
                    folder.files,
                    [(name, child.mode, child.snapshot) for name, child in inside if not child.left_out_as],
                    folder.left_out | {name: child.left_out_as for name, child in inside if child.left_out_as},
                ),
            )
            if path and folder.snapshot != before and (parent := split(path)[0]) not in self._outdated:
                self._outdated.add(parent)
                heapq.heappush(waiting, (-len(parent), parent))
        self._outdated.clear()
