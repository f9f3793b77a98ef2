"""What a call did to the refs of a git repository, and whether it lost commits."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.store.rescue_records import BRANCHES, TAGS, RefChange
from dsh_tui_checkpoints.store.rescue_records import STASH as STASH
from dsh_tui_checkpoints.store.snapshot import blob_of
from dsh_tui_checkpoints.workspace.disk import Disk
from dsh_tui_checkpoints.workspace.project import Project

if TYPE_CHECKING:
    import pygit2

_USERS_OWN = (BRANCHES, TAGS, "HEAD")
_MOST_COMMITS = 1000


class RefState(NamedTuple):
    """The refs of a repository at one moment. A detached HEAD is among `refs`."""

    head: str
    refs: dict[str, str]
    stashes: list[str]

    @classmethod
    def of(cls, project: Project) -> RefState:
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

        # A repository that a call has damaged is no error here: what cannot be read counts as gone.
        self._failures = (pygit2.GitError, LookupError, ValueError, OSError)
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

    def only_in(self, commit: str, others: Iterable[str]) -> list[pygit2.Commit]:
        """The commits that `commit` leads to, and none of `others` does."""
        import pygit2

        with suppress(*self._failures):
            walker = self._git.walk(self._git[commit].peel(pygit2.Commit).id)
            for other in others:
                with suppress(*self._failures):  # A tag may name a blob.
                    walker.hide(self._git[other].peel(pygit2.Commit).id)
            return list(islice(walker, _MOST_COMMITS))
        return []

    def is_applied(self, stash: str, disk: Disk) -> bool:
        """Whether each file that a stash changed is on disk as the stash has it, as after `git stash pop`."""
        import pygit2

        with suppress(*self._failures):
            commit = self._git[stash].peel(pygit2.Commit)
            deltas = list(commit.parents[0].tree.diff_to_tree(commit.tree).deltas)
            for untracked in commit.parents[2:]:
                deltas += untracked.tree.diff_to_tree(swap=True).deltas
            wanted = {RepoPath(each.new_file.raw_path): each.new_file.id.raw for each in deltas}
            # Git gives a deleted file an id of zeros.
            return all((blob_of(disk.read(path)[0]) or bytes(len(oid))) == oid for path, oid in wanted.items())
        return False

    def was_rewritten(self, old: str, new: str, tips: set[str]) -> bool:
        """Whether each commit that a branch left behind has a successor on it, as after an amend or a rebase."""

        def authorship(commit: pygit2.Commit) -> tuple[bytes, int]:
            return commit.author.raw_email, commit.author.time

        successors = set(map(authorship, self.only_in(new, [old])))
        return bool(successors) and successors >= set(map(authorship, self.only_in(old, tips)))


class _Comparison:
    """Two states of one repository's refs, and the commits that it has in the second."""

    def __init__(self, path: RepoPath, project: Project, old: RefState, new: RefState) -> None:
        self._path = path
        self._old, self._new = old, new
        self._commits = Commits(project)
        self._work_tree = Disk(project.top)
        self._tips = {*new.refs.values(), *new.stashes}
        self._current = set(new.own_commits())

    def of_former_ref(self, name: str, commit: str, *, objects_went: bool) -> RefChange | None:
        """What became of one of the user's own refs, if anything did."""
        is_unmoved, is_readable = (name, commit) in self._current, Commits.can_read(commit)
        if is_unmoved and not (objects_went and is_readable):
            return None
        successor = self._new.refs.get(name)
        lost = RefChange(self._path, "lost", name, commit, replaced=bool(successor))
        if not is_readable:
            if successor and name.startswith(BRANCHES):
                return RefChange(self._path, "moved", name, commit)
            return replace(lost, orphaned=commit not in self._tips, missing=objects_went)
        if not self._commits.has(commit):
            return replace(lost, orphaned=True, missing=True)
        if is_unmoved:
            return None
        if successor and not name.startswith(TAGS) and self._carries_on(commit, successor):
            return RefChange(self._path, "committed", name)
        if name == STASH and self._commits.is_applied(commit, self._work_tree):
            return lost
        orphaned = commit not in self._tips and bool(self._commits.only_in(commit, self._tips))
        return replace(lost, orphaned=orphaned) if orphaned or name != "HEAD" else None

    def _carries_on(self, old: str, new: str) -> bool:
        """Whether a branch still has all its work, in the same commits or in rewritten ones."""
        return not self._commits.only_in(old, [new]) or self._commits.was_rewritten(old, new, self._tips)

    def harmless(self, explained: set[str]) -> Iterator[RefChange]:
        """A switch of branch, a new stash, and the refs outside `explained` that were made, moved or pruned."""
        old, new = self._old, self._new
        differing = {name for name, _commit in new.refs.items() ^ old.refs.items()}
        if new.head and new.head != old.head:
            yield RefChange(self._path, "switched", new.head)
            differing.discard(new.head)
        for name in sorted(differing - explained - {"HEAD"}):
            yield RefChange(self._path, "committed" if name == new.head else "moved", name)
        yield from (RefChange(self._path, "moved", STASH, each) for each in new.stashes if each not in old.stashes)


def ref_changes(
    path: RepoPath, project: Project, old: RefState, new: RefState, *, objects_went: bool
) -> list[RefChange]:
    """With `objects_went`, a ref that has not moved may still have lost its commit."""
    if old == new and not objects_went:
        return []
    comparison = _Comparison(path, project, old, new)
    fates = (comparison.of_former_ref(name, commit, objects_went=objects_went) for name, commit in old.own_commits())
    found = [change for change in fates if change]
    return [*found, *comparison.harmless({change.name for change in found})]


def still_lost(project: Project, lost: Iterable[RefChange]) -> list[RefChange]:
    """Those that have not been brought back since, each described as the repository is now."""
    state, commits = RefState.of(project), Commits(project)
    present, found = set(state.own_commits()), []

    def is_back(name: str, commit: str) -> bool:
        """A branch that was made again may have had more commits since."""
        tip = state.refs.get(name) if name.startswith(BRANCHES) and Commits.can_read(commit) else None
        return (name, commit) in present or bool(tip and not commits.only_in(commit, [tip]))

    for ref in lost:
        missing = not commits.has(ref.commit) if Commits.can_read(ref.commit) else ref.missing
        now = replace(ref, replaced=ref.name in state.refs, missing=missing)
        if missing or not (is_back(now.name, now.commit) or is_back(now.name_to_restore, now.commit)):
            found.append(now)
    return found


def without_recovered(root: bytes, refs: tuple[RefChange, ...]) -> tuple[RefChange, ...]:
    """What happened to the refs of one repository in the workspace `root`, less the losses that have been made good."""
    lost = [ref for ref in refs if ref.kind == "lost"]
    project = Project.around(root + lost[0].repository.removesuffix(b".git")) if lost else None
    return (*still_lost(project, lost), *(ref for ref in refs if ref.kind != "lost")) if project else refs
