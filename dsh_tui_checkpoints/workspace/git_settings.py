"""Finds the git settings that decide what is ignored, by following config files and their includes as git does."""

import os
from collections.abc import Iterator

from dsh_tui_checkpoints.workspace import disk, git_config, patterns
from dsh_tui_checkpoints.workspace.git_config import Variable
from dsh_tui_checkpoints.workspace.git_refs import BRANCHES
from dsh_tui_checkpoints.workspace.project import Project

_OPTIONAL = b":(optional)"


def _xdg_file(name: bytes) -> bytes:
    return os.path.join(os.fsencode(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")), b"git", name)


def _with_slashes(path: bytes) -> bytes:
    return path.replace(os.fsencode(os.sep), b"/")


def _real(path: bytes) -> bytes:
    return _with_slashes(os.path.realpath(path))


def _has_link(path: bytes) -> bool:
    """On Windows the real path can also differ by its case or its drive alone, which git does not mend in a pattern."""
    return os.path.normcase(os.path.realpath(path)) != os.path.normcase(os.path.abspath(path))


def _with_all_below(pattern: bytes) -> bytes:
    """In a condition, a pattern that ends in a slash stands for everything below that folder."""
    return pattern + b"**" if pattern.endswith(b"/") else pattern


def _location_pattern(pattern: bytes, file: bytes) -> bytes:
    """What the pattern of a `gitdir:` or `worktree:` condition in `file` means for a path that has no symlinks."""
    if pattern.startswith(b"~"):
        pattern = _with_slashes(os.path.expanduser(pattern.partition(b"/")[0])) + b"".join(pattern.partition(b"/")[1:])
    if pattern.startswith(b"./"):
        folder, rest = os.path.dirname(_real(file)), pattern[2:]
    elif os.path.isabs(pattern):
        folder, rest = patterns.split_plain_folders(pattern)
    else:
        return _with_all_below(b"**/" + pattern)
    # Git also tries the path by which the user entered the folder. A workspace is known by its real path only, so
    # the symlinks are resolved in the pattern instead. To git, `..` in a pattern is no more than a name.
    if folder == _with_slashes(os.path.normpath(folder)) and _has_link(folder):
        folder = _real(folder)
    return _with_all_below(patterns.escape(folder.removesuffix(b"/")) + b"/" + rest)


class GitSettings:
    """`core.excludesFile`, `ignoreCase` and `precomposeUnicode` for a work tree at `top`, in a repository or not."""

    def __init__(self, top: bytes, project: Project | None) -> None:
        self.excludes_file: bytes | None = _xdg_file(b"ignore")
        self.fold_case = False
        self.precompose = False
        self.sources: dict[bytes, int] = {}
        """Each file that could change these settings, even a missing one, with its stamp from before it was read."""
        self._project = project
        self._files = [b"/etc/gitconfig", _xdg_file(b"config"), os.path.expanduser(b"~/.gitconfig")]
        if project:
            self._depend_on(project.config_file)
            self._files += project.config_files()
        # A `hasconfig:` condition sees the remotes of all files, even later ones, so they are collected first.
        self._remote_urls: list[bytes] = []
        self._remote_urls = [
            url for key, remote, url in self._variables() if key == b"remote.url" and remote is not None and url
        ]
        for variable in self._variables():
            if variable.subsection is not None:
                continue
            if variable.key == b"core.ignorecase":
                self.fold_case = variable.is_true
            elif variable.key == b"core.precomposeunicode":
                self.precompose = variable.is_true
            elif variable.key == b"core.excludesfile" and variable.value is not None:
                self._set_excludes_file(top, variable.value)

    def _set_excludes_file(self, top: bytes, value: bytes) -> None:
        file = os.path.join(top, os.path.expanduser(value.removeprefix(_OPTIONAL)))
        if value.startswith(_OPTIONAL):
            self._depend_on(file)
            if not os.path.exists(file):
                file = _xdg_file(b"ignore")  # Git goes back to the default here, not to an earlier value.
        self.excludes_file = file if value else None

    def _depend_on(self, file: bytes) -> None:
        if file not in self.sources:
            self.sources[file] = disk.stamp(file)

    def _variables(self) -> Iterator[Variable]:
        """All variables in git's order, in which a later one overrides an earlier one."""
        for file in self._files:
            yield from self._read(file, ())

    def _read(self, file: bytes, including: tuple[bytes, ...]) -> Iterator[Variable]:
        """The variables of `file`, with those of each included file in place. `including` led here."""
        self._depend_on(file)
        for variable in git_config.parse(disk.read_small(file)):
            yield variable
            if variable.value and self._is_include(variable, file):
                included = os.path.join(os.path.dirname(file), os.path.expanduser(variable.value))
                if (real := _real(included)) not in including:  # Files may include each other in a circle.
                    yield from self._read(included, (*including, real))

    def _is_include(self, variable: Variable, file: bytes) -> bool:
        if variable.subsection is None:
            return variable.key == b"include.path"
        return variable.key == b"includeif.path" and self._holds(variable.subsection, file)

    def _holds(self, condition: bytes, file: bytes) -> bool:
        """Whether the condition of an `includeIf` in `file` is met. As in git, one of an unknown kind is not."""
        kind, colon, pattern = condition.partition(b":")
        if kind == b"hasconfig":
            key, _colon, pattern = pattern.partition(b":")
            return key == b"remote.*.url" and any(patterns.matches(pattern, url) for url in self._remote_urls)
        if self._project is None or not colon or b"\0" in pattern:
            return False
        if kind in (b"gitdir", b"gitdir/i", b"worktree", b"worktree/i"):
            folder = self._project.git_folder if kind.startswith(b"gitdir") else self._project.top
            return patterns.matches(_location_pattern(pattern, file), _real(folder), fold_case=kind.endswith(b"/i"))
        if kind == b"onbranch":
            for source in self._project.refs.head_files:
                self._depend_on(source)
            name, _commit = self._project.refs.resolve(b"HEAD")
            return name.startswith(BRANCHES) and patterns.matches(_with_all_below(pattern), name[len(BRANCHES) :])
        return False
