"""What a call did to the refs of a git repository, and whether it lost commits."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.rescue_records import RefChange
from dsh_tui_checkpoints.workspace.git_refs import BRANCHES
from dsh_tui_checkpoints.workspace.project import Project

if TYPE_CHECKING:
    import pygit2

STASH = "refs/stash"
_USERS_OWN = (BRANCHES.decode(), "refs/tags/", "HEAD")
_MOST_COMMITS = 1000


class RefState(NamedTuple):
    """The refs of a repository at one moment. A detached HEAD is among `refs`."""

    head: str
    refs: dict[str, str]
    stashes: list[str]

    @classmethod
    def of(cls, project: Project) -> "RefState":
        head, commit = project.refs.resolve(b"HEAD")
        found = project.refs.shared() | ({head: commit} if head == b"HEAD" and commit else {})
        refs = {name.decode(errors="backslashreplace"): value.decode() for name, value in found.items()}
        stashes = [*(each.decode() for each in project.refs.stashes()), refs[STASH]] if STASH in refs else []
        refs.pop(STASH, None)
        return cls(head.decode(errors="backslashreplace"), refs, list(dict.fromkeys(stashes)))

    def own_commits(self) -> Iterator[tuple[str, str]]:
        """The names and ids of the refs that only this repository has, unlike those that a fetch brings back."""
        yield from ((name, commit) for name, commit in self.refs.items() if name.startswith(_USERS_OWN))
        yield from ((STASH, commit) for commit in self.stashes)


class Commits:
    """The commit graph of a repository. Only its objects are opened, since libgit2 cannot read every kind of refs."""

    def __init__(self, project: Project) -> None:
        import pygit2

        self._failures = (pygit2.GitError, KeyError, ValueError, OSError)
        self._git = pygit2.Repository()
        self._git.set_odb(pygit2.Odb())
        with suppress(*self._failures):
            self._git.set_odb(pygit2.Odb(os.fsdecode(project.objects_folder)))

    @staticmethod
    def can_read(commit: str) -> bool:
        """libgit2 reads no SHA-256 repository."""
        return len(commit) == 40

    def has(self, commit: str) -> bool:
        with suppress(*self._failures):
            return self._git.get(commit) is not None
        return False

    def only_in(self, commit: str, others: Iterable[str]) -> list["pygit2.Commit"]:
        """The commits that `commit` leads to, and none of `others` does."""
        import pygit2

        with suppress(*self._failures):
            walker = self._git.walk(self._git[commit].peel(pygit2.Commit).id)
            for other in others:
                with suppress(*self._failures):  # A tag may name a blob.
                    walker.hide(self._git[other].peel(pygit2.Commit).id)
            return list(islice(walker, _MOST_COMMITS))
        return []

    def was_rewritten(self, old: str, new: str, tips: set[str]) -> bool:
        """Whether each commit that a branch left behind has a successor on it, as after an amend or a rebase."""

        def authorship(commit: "pygit2.Commit") -> tuple[bytes, int]:
            return commit.author.raw_email, commit.author.time

        successors = set(map(authorship, self.only_in(new, [old])))
        return bool(successors) and successors >= set(map(authorship, self.only_in(old, tips)))


def ref_changes(
    path: RepoPath, project: Project, old: RefState, new: RefState, *, objects_went: bool
) -> list[RefChange]:
    """With `objects_went`, a ref that has not moved may still have lost its commit."""
    if old == new and not objects_went:
        return []
    commits, tips = Commits(project), {*new.refs.values(), *new.stashes}
    found, current = [], set(new.own_commits())
    for name, commit in old.own_commits():
        if (name, commit) in current and not objects_went:
            continue
        is_known = commits.can_read(commit)
        successor = new.refs.get(name) if name != STASH else None
        if is_known and not commits.has(commit):
            found.append(RefChange(path, "lost", name, commit, bool(successor), orphaned=True, missing=True))
        elif (name, commit) in current:
            continue
        elif successor and name.startswith(BRANCHES.decode()) and not is_known:
            found.append(RefChange(path, "moved", name, commit))
        elif (
            successor
            and not name.startswith("refs/tags/")
            and (not commits.only_in(commit, [successor]) or commits.was_rewritten(commit, successor, tips))
        ):
            found.append(RefChange(path, "committed", name))
        elif (
            orphaned := commit not in tips and (not is_known or bool(commits.only_in(commit, tips)))
        ) or name != "HEAD":
            found.append(
                RefChange(
                    path,
                    "lost",
                    name,
                    commit,
                    bool(successor),
                    orphaned=orphaned,
                    missing=not is_known and objects_went,
                )
            )
    if new.head and new.head != old.head:
        found.append(RefChange(path, "switched", new.head))
    named = {change.name for change in found}
    for name in sorted({name for name, _commit in new.refs.items() ^ old.refs.items()} - named - {"HEAD"}):
        found.append(RefChange(path, "committed" if name == new.head else "moved", name))
    if set(new.stashes) - set(old.stashes):
        found.append(RefChange(path, "moved", STASH, new.stashes[-1]))
    return found
