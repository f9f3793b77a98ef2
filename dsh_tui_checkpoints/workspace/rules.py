"""Decides which names in a folder are captured."""

import os
import zlib
from collections.abc import Container, Iterable
from copy import copy
from typing import NamedTuple

from dsh_tui_checkpoints.base.spelling import precomposed
from dsh_tui_checkpoints.base.types import FILE_MANAGERS_OWN, RepoPath
from dsh_tui_checkpoints.store.forgotten import Forgotten
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.git_settings import GitSettings
from dsh_tui_checkpoints.workspace.patterns import Patterns, compile_patterns
from dsh_tui_checkpoints.workspace.project import Project

IGNORE_FILES = frozenset({b".gitignore", b".checkpointignore"})
GENERATED_MARKS = (b"CACHEDIR.TAG", b"pyvenv.cfg", b"conda-meta")
RULE_NAMES = IGNORE_FILES | {b".git", *GENERATED_MARKS}
"""A change to one of these can change the verdict on every other name in its folder and below."""
GENERATED_NAMES = (b"node_modules", b"__pycache__")

Level = tuple[Patterns, int]
"""Patterns, and the length of the absolute path of the folder that they start from."""


def _verdict(levels: tuple[Level, ...], folder: bytes, name: bytes, is_folder: bool) -> bool | None:
    """Whether the nearest ignore file that mentions a name ignores it. None if no file mentions it."""
    for patterns, start in levels:
        verdict = patterns.ignores(folder[start:], name, is_folder)
        if verdict is not None:
            return verdict
    return None


class Folding(NamedTuple):
    """Which differences between a pattern and a name git overlooks."""

    case: bool = False
    composition: bool = False

    def level(self, file: bytes, data: bytes, start: bytes) -> tuple[Level, ...]:
        """The patterns of an ignore file, which apply from the folder `start`. An empty file gives no level."""
        if self.composition and file.endswith(b".checkpointignore"):
            data = precomposed(data)  # Git's decomposed patterns match nothing. Ours need not share that flaw.
        return ((compile_patterns(data, *self), len(start)),) if data else ()


class Exclusions(NamedTuple):
    """The part of a folder's rules that keeps a path from being copied at all. It can follow into left-out folders."""

    folder: bytes
    own: tuple[Level, ...]
    forgotten: Forgotten
    off_limits: frozenset[bytes]
    folding: Folding

    def inside(self, folder: bytes, names: Container[bytes]) -> Exclusions:
        file = folder + b".checkpointignore"
        data = disk.read_small(file) if b".checkpointignore" in names else b""
        return self._replace(folder=folder, own=self.folding.level(file, data, folder) + self.own)

    def is_off_limits(self, name: bytes) -> bool:
        """Whether this is dsh's own folder, or the store."""
        return self.folder + name in self.off_limits

    def excludes(self, name: bytes, is_folder: bool) -> bool:
        """Whether a .checkpointignore names the path, or it was forgotten."""
        chosen = _verdict(self.own, self.folder, name, is_folder)
        return self.forgotten.has(self.folder, name) if chosen is None else chosen


class Rules:
    """The rules in force inside one folder. All paths here are absolute, and a folder's ends in a slash."""

    def __init__(self, root: bytes, off_limits: Iterable[bytes], forgotten: bytes) -> None:
        """The rules that come from outside the workspace. `inside(root, …)` adds those of the root folder itself."""
        self.folder = root
        self.key = 0
        """A checksum of everything that the verdicts depend on, except the project's index."""
        self.sources: dict[bytes, int] = {}
        """The files that this folder added to the rules, with their stamps."""
        self.project: Project | None = None
        self.generated = False
        """Whether a marker file shows that a tool made this folder, and nothing in it is wanted."""
        self._off_limits = frozenset(off_limits)
        self._all_ignored = False  # True in an ignored folder that is entered only for its tracked or named files.
        self._folding = Folding()
        self._own: tuple[Level, ...] = ()  # The .checkpointignore files, nearest first.
        self._git: tuple[Level, ...] = ()  # Git's ignore files, nearest first.
        self._forgotten = Forgotten(root, self._read(forgotten))
        self._mix(b"".join(sorted(self._off_limits)))
        project = None if os.path.lexists(root + b".git") else Project.around(root)
        if project is None or not self._follow_down(project, root):
            self._start_project(None, root)

    def _follow_down(self, project: Project, root: bytes) -> bool:
        """Take the rules of the folders above the workspace. False if they would ignore the whole of it."""
        self._start_project(project, project.top)
        folder = project.top
        for name in root[len(folder) : -1].split(b"/"):
            self._git = self._load(folder + b".gitignore", folder) + self._git
            if _verdict(self._git, folder, name, True):
                return False
            folder += name + b"/"
        return True

    def _mix(self, data: bytes) -> None:
        """Make `key` depend on `data`."""
        self.key = zlib.crc32(data + b"\0", self.key)

    def _read(self, file: bytes) -> bytes:
        """The content of a file that the verdicts depend on."""
        self.sources[file] = disk.stamp(file)
        data = disk.read_small(file)
        self._mix(file + data)
        return data

    def _load(self, file: bytes, start: bytes) -> tuple[Level, ...]:
        """Read an ignore file whose patterns apply from the folder `start`. An empty file gives no level."""
        return self._folding.level(file, self._read(file), start)

    def _start_project(self, project: Project | None, top: bytes) -> None:
        """Replace git's rules with those of a work tree at `top`, since git's rules stop at a nested repository."""
        settings = GitSettings(top, project)
        self.sources.update(settings.sources)
        self.project, self._all_ignored = project, False
        self._folding = Folding(settings.fold_case, settings.precompose)
        self._mix(b"%d%d" % self._folding)
        self._git = ()
        if project:
            self._git += self._load(project.exclude_file, top)
            self.sources[project.index_file] = disk.stamp(project.index_file)
        if settings.excludes_file:
            self._git += self._load(settings.excludes_file, top)

    def inside(self, folder: bytes, names: Container[bytes]) -> Rules:
        """The rules for the root, or for a subfolder of this one, given the names in it."""
        rules = copy(self)
        rules.folder, rules.generated = folder, False
        rules.sources = dict(self.sources) if folder == self.folder else {}
        if folder != self.folder:
            name = folder[len(self.folder) : -1]
            chosen = _verdict(self._own, self.folder, name, True)
            marked = any(mark in names for mark in GENERATED_MARKS)
            if chosen is None and (marked or self._ignored(name, True)):
                rules._all_ignored = True
                rules.generated = marked and not self._has_way_in(name) and not self._tracked(name)
                rules._mix(b"all")
            elif chosen is not None:
                rules._all_ignored = chosen
        if b".git" in names:
            rules._start_project(Project(folder), folder)
        # Git does not read a .gitignore that is a symlink.
        if b".gitignore" in names and not os.path.islink(folder + b".gitignore"):
            rules._git = rules._load(folder + b".gitignore", folder) + rules._git
        if b".checkpointignore" in names:
            rules._own = rules._load(folder + b".checkpointignore", folder) + rules._own
        return rules

    @property
    def exclusions(self) -> Exclusions:
        return Exclusions(self.folder, self._own, self._forgotten, self._off_limits, self._folding)

    def _ignored(self, name: bytes, is_folder: bool) -> bool:
        if self._all_ignored or name in (GENERATED_NAMES if is_folder else FILE_MANAGERS_OWN):
            return True
        return bool(self._git and _verdict(self._git, self.folder, name, is_folder))

    def _has_way_in(self, name: bytes) -> bool:
        """Whether a .checkpointignore asks for something inside the subfolder `name`."""
        return any(patterns.has_way_into(self.folder[start:] + name) for patterns, start in self._own)

    def _tracked(self, name: bytes) -> bool:
        if self.project is None:
            return False
        path = self.folder[len(self.project.top) :] + name
        spellings = {path, precomposed(path)} if self._folding.composition else {path}
        return any(self.project.tracks(RepoPath(each), self._folding.case) for each in spellings)

    def judge(self, name: bytes, is_folder: bool) -> tuple[bytes | None, bool]:
        """Why a name is left out, or None; and whether that answer depends on the project's index."""
        # This runs for every name, so the first letter rules out most before the slower check.
        if (name[0] in b".gG" and disk.is_version_control(self.folder, name)) or (
            is_folder and self.folder + name in self._off_limits
        ):
            return disk.OFF_LIMITS, False
        chosen = _verdict(self._own, self.folder, name, is_folder) if self._own else None
        if chosen is False:
            return None, False
        if self._forgotten.has(self.folder, name):
            return disk.FORGOTTEN, False
        if not (chosen or self._ignored(name, is_folder)) or (is_folder and self._has_way_in(name)):
            return None, False
        if chosen:
            return disk.IGNORED, False
        return None if self._tracked(name) else disk.IGNORED, self.project is not None
