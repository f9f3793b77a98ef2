"""Decides which of the paths that checkpoints leave out are guarded."""

import os
from collections.abc import Collection, Container
from itertools import dropwhile, pairwise
from typing import Literal, NamedTuple

from dsh_tui_checkpoints.base.types import VERSION_CONTROL, RepoPath, is_within, parents
from dsh_tui_checkpoints.workspace import disk
from dsh_tui_checkpoints.workspace.rules import GENERATED_MARKS, GENERATED_NAMES, Exclusions
from dsh_tui_checkpoints.workspace.scan import Scanner

Policy = Literal["guarded", "excluded", "rebuilt"]
"""A guarded file is copied. Of an excluded one, only a change is noticed. What a command makes again is not entered."""

# docs/rescue.md has the same lists, and a test keeps them equal.
REBUILT_FOLDERS = frozenset(
    b"dist build out target obj coverage htmlcov .next .nuxt .svelte-kit .turbo .parcel-cache .vite .angular .gradle "
    b".cache .tox .nox .eggs .hypothesis .nyc_output .mypy_cache .pytest_cache .ruff_cache .terraform .dart_tool "
    b"DerivedData Pods bower_components".split()
)
REBUILT_FILES = frozenset(b".DS_Store Thumbs.db .coverage coverage.xml lcov.info .eslintcache".split())
REBUILT_ENDINGS = tuple(b".log .pyc .pyo .o .obj .class .so .dylib .egg-info .tsbuildinfo .swp .pid".split())
AMBIGUOUS_FOLDERS = frozenset(b"out obj coverage".split())
AMBIGUOUS_ENDINGS = (b".obj",)
"""People give these names to their own results and models too. Inside a guarded folder, they are guarded."""


class Scope(NamedTuple):
    """How one path is treated, and the rules of the folder that it is in."""

    policy: Policy
    exclusions: Exclusions
    repository: RepoPath | None = None
    """The version-control folder that the path is, or lies in."""

    def of_child(self, path: RepoPath, exclusions: Exclusions, is_folder: bool) -> Scope:
        """For a path in this left-out folder, whose own rules are `exclusions`."""
        if self.repository:
            return self
        name = path.rpartition(b"/")[2]
        is_ambiguous = name in AMBIGUOUS_FOLDERS or name.endswith(AMBIGUOUS_ENDINGS)
        return _scope(path, exclusions, is_folder, may_be_rebuilt=not is_ambiguous, excluded=self.policy == "excluded")


Roots = dict[RepoPath, Scope]
"""The topmost left-out paths."""


def _is_rebuilt(name: bytes, is_folder: bool) -> bool:
    if is_folder and (name in REBUILT_FOLDERS or name in GENERATED_NAMES):
        return True
    return name in REBUILT_FILES or name.endswith(REBUILT_ENDINGS)


def is_marked_as_generated(names: Container[bytes]) -> bool:
    return any(mark in names for mark in GENERATED_MARKS)


def _scope(
    path: RepoPath, exclusions: Exclusions, is_folder: bool, *, may_be_rebuilt: bool, excluded: bool = False
) -> Scope:
    name = path.rpartition(b"/")[2]
    if exclusions.is_off_limits(name) or (may_be_rebuilt and _is_rebuilt(name, is_folder)):
        return Scope("rebuilt", exclusions)
    if excluded or exclusions.excludes(name, is_folder):
        return Scope("excluded", exclusions)
    return Scope("guarded", exclusions, path if is_folder and name in VERSION_CONTROL else None)


def roots_in(scanner: Scanner, root: bytes) -> Roots:
    """What the last scan left out. A flood past the workspace's limits is not guarded, and a pipe has no content."""
    found: Roots = {}
    on_disk = disk.Disk(root)
    for folder in scanner.folders.values():
        notes = folder.left_out
        if folder.folders:
            whole = ((name, scanner.folders[folder.path + name + b"/"].left_out_as) for name in folder.folders)
            notes = notes | {name: reason for name, reason in whole if reason}
        exclusions = scanner.rules_in(folder.path).exclusions if notes else None
        for name, note in notes.items():
            reason = note.partition(b" ")[0]
            if exclusions and reason in (disk.IGNORED, disk.TOO_LARGE, disk.OFF_LIMITS, disk.FORGOTTEN):
                path = RepoPath(folder.path + name)
                found[path] = _scope(path, exclusions, on_disk.is_folder(path), may_be_rebuilt=reason == disk.IGNORED)
    return found


def _scope_below(roots: Roots, path: RepoPath, root: bytes, on_disk: disk.Disk) -> Scope | None:
    """Follow the rules down from the left-out path that `path` is, or lies in. None if checkpoints hold it."""
    way = list(dropwhile(lambda each: each not in roots, [*reversed(list(parents(path))), path]))
    if not way:
        return None
    scope = roots[way[0]]
    for folder, child in pairwise(way):
        names = {each.rpartition(b"/")[2] for each in on_disk.children(folder) or ()}
        if scope.policy == "rebuilt" or is_marked_as_generated(names):
            return scope._replace(policy="rebuilt")
        scope = scope.of_child(child, scope.exclusions.inside(root + folder + b"/", names), on_disk.is_folder(child))
    return scope


def roots_named(roots: Roots, named: Collection[RepoPath], root: bytes) -> Roots:
    """The part of `roots` that a file tool may write. It needs no survey of the left-out folders around those paths."""
    on_disk = disk.Disk(root)
    found: Roots = {}
    if folders := [path for path in named if not path or (os.path.isdir(root + path) and on_disk.is_folder(path))]:
        found = {path: scope for path, scope in roots.items() if is_within(path, folders) and not scope.repository}
    for path in named:
        if scope := _scope_below(roots, path, root, on_disk):
            found[path] = scope._replace(repository=None)
    return found
