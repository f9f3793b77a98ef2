"""What the user's own git repository says, read without writing to it."""

import os
from bisect import bisect_left
from contextlib import suppress
from typing import TYPE_CHECKING

from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.workspace.disk import read_small, stamp

if TYPE_CHECKING:
    import pygit2


def _xdg_file(name: bytes) -> bytes:
    return os.path.join(os.fsencode(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")), b"git", name)


class GitSettings:
    """The two git settings that decide what is ignored, and the files that they come from."""

    def __init__(self, top: bytes, own_config: bytes | None) -> None:
        self.files = [b"/etc/gitconfig", _xdg_file(b"config"), os.path.expanduser(b"~/.gitconfig")]
        self.files += [own_config] if own_config else []
        self.excludes = _xdg_file(b"ignore")
        self.fold_case = False
        for file in self.files:
            text = read_small(file).lower()
            if b"excludesfile" in text or b"ignorecase" in text or b"[include" in text:
                self._read(file, top)

    def _read(self, file: bytes, top: bytes) -> None:
        import pygit2

        with suppress(pygit2.GitError, OSError, ValueError):
            config = pygit2.Config(os.fsdecode(file))
            if "core.excludesFile" in config:
                self.excludes = os.path.join(top, os.path.expanduser(os.fsencode(config["core.excludesFile"] or "")))
            if "core.ignoreCase" in config:
                self.fold_case = config.get_bool("core.ignoreCase")


class Project:
    """A repository whose work tree starts at `top`."""

    def __init__(self, top: bytes) -> None:
        self.top = top
        pointer = read_small(top + b".git").strip()
        self._git = os.path.join(top, pointer.removeprefix(b"gitdir: ") or b".git", b"")
        self._common = os.path.join(self._git, read_small(self._git + b"commondir").strip(), b"")
        self.index_file = self._git + b"index"
        self.exclude_file = self._common + b"info/exclude"
        self.config_file = self._common + b"config"
        self._index: pygit2.Index | None = None
        self._index_stamp = -1

    @classmethod
    def around(cls, folder: bytes) -> "Project | None":
        """The repository that `folder` is in."""
        while not os.path.lexists(folder + b".git"):
            folder, below = os.path.join(os.path.dirname(folder[:-1]), b""), folder
            if len(folder) >= len(below) or not folder:
                return None
        return cls(folder)

    def head(self) -> str | None:
        """The branch and commit that are checked out."""
        head = read_small(self._git + b"HEAD").strip()
        ref = head.removeprefix(b"ref: ")
        if ref != head:
            commit = read_small(self._common + ref)
            if not commit:
                packed, found, _rest = read_small(self._common + b"packed-refs").partition(b" %b\n" % ref)
                commit = packed.rpartition(b"\n")[2] if found else b""
            head = b"%b %b" % (ref.removeprefix(b"refs/heads/"), commit[:10])
        return head.decode(errors="replace").strip() or None

    def tracks(self, path: bytes) -> bool:
        """Whether the index holds `path`, or anything below it."""
        index = self._current_index()
        if index is None:
            return False
        if os.fsdecode(path) in index:
            return True
        below = path + b"/"
        place = bisect_left(range(len(index)), below, key=lambda n: os.fsencode(index[n].path))
        return place < len(index) and os.fsencode(index[place].path).startswith(below)

    def _current_index(self) -> "pygit2.Index | None":
        if (now := stamp(self.index_file)) != self._index_stamp:
            import pygit2

            self._index, self._index_stamp = None, now
            try:
                self._index = pygit2.Index(os.fsdecode(self.index_file))
            except (pygit2.GitError, OSError, ValueError) as error:
                log.warning("cannot read %r, so ignored files count as untracked: %s", self.index_file, error)
        return self._index
