"""Measures a folder on disk without reading its files or keeping their names."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.cache import UNSURE, Folder, Prefix, Tally, split
from dsh_tui_checkpoints.workspace.rules import RULE_NAMES, Rules
from dsh_tui_checkpoints.workspace.stamps import stamp_of


class Gauge:
    """Counts what a scan would capture in a folder. It keeps its answers, so it serves one scan.

    An answer is exact up to the `most` that was asked for. Beyond that it is only known to be greater.
    """

    def __init__(self, root: AbsolutePath, max_file_bytes: int, rules_in: Callable[[Prefix], Rules]) -> None:
        self.has_new_tallies = False
        self._root = root
        self._max_file_bytes = max_file_bytes
        self._rules_in = rules_in
        self._counted: set[Prefix] = set()
        self._sizes: dict[Prefix, tuple[int, bool]] = {}  # The bytes found so far, and whether they are all.

    def files(self, folder: Folder, most: int) -> int:
        """The number of files. It is kept in the stat cache, and checked there with one call for each subfolder."""
        tally = folder.tally
        if not (tally and (tally.complete or tally.files > most) and self._still_holds(folder.path, tally)):
            tally = folder.tally = self._count(folder.path, most)
        self._counted.add(folder.path)
        return tally.files

    def size(self, folder: Folder, most: int) -> int:
        """The bytes in all files. A file can shrink without a trace in its folder, so each scan adds them up anew."""
        size, complete = self._sizes.get(folder.path, (0, False))
        if not complete and size <= most:
            size = 0
            for _name, file_size in self._walk(folder.path, {}):
                if (size := size + file_size) > most:
                    break
            self._sizes[folder.path] = size, size <= most
        return size

    def names(self, folder: Folder) -> Iterator[bytes]:
        """The name of each file, without its folders."""
        return (name for name, _size in self._walk(folder.path, {}))

    def _rules_around(self, path: Prefix) -> Rules:
        return self._rules_in(split(path)[0])

    def _still_holds(self, path: Prefix, tally: Tally) -> bool:
        if path in self._counted:
            return True
        same_rules = tally.rules_key == self._rules_around(path).key
        return same_rules and all(disk.stamp(source) == stamp for source, stamp in tally.stamps.items())

    def _count(self, path: Prefix, most: int) -> Tally:
        stamps: dict[AbsolutePath, int] = {}
        files = size = 0
        for _name, file_size in self._walk(path, stamps):
            files, size = files + 1, size + file_size
            if files > most:
                break
        self._sizes[path] = size, files <= most
        self.has_new_tallies = True
        return Tally(files, files <= most, self._rules_around(path).key, stamps)

    def _walk(self, top: Prefix, stamps: dict[AbsolutePath, int]) -> Iterator[tuple[bytes, int]]:
        """Each file's name and size. `stamps` gets those of the folders entered, and of their rules' files."""
        work = [(self._root + top, self._rules_around(top))]
        while work:
            here, above = work.pop()
            stamps[here] = UNSURE
            with suppress(OSError):  # A scan leaves out what cannot be listed.
                stamps[here] = stamp_of(os.stat(here))
                rules = above.inside(here, {name for name in RULE_NAMES if os.path.lexists(here + name)})
                stamps |= rules.sources
                if rules.generated:
                    _depend_on_index(rules, stamps)
                    continue
                with os.scandir(here) as entries:
                    for entry in entries:
                        try:
                            status = os.lstat(entry.path)
                        except OSError:
                            continue
                        mode = system.mode_of(status)
                        reason, asked_index = rules.judge(entry.name, stat.S_ISDIR(mode))
                        if asked_index:
                            _depend_on_index(rules, stamps)
                        if reason:
                            continue
                        if stat.S_ISDIR(mode):
                            work.append((entry.path + b"/", rules))
                        elif stat.S_IFMT(mode) in disk.STORED_KINDS and status.st_size <= self._max_file_bytes:
                            yield entry.name, status.st_size


def _depend_on_index(rules: Rules, stamps: dict[AbsolutePath, int]) -> None:
    if rules.project and rules.project.index_file not in stamps:
        stamps[rules.project.index_file] = disk.stamp(rules.project.index_file)
