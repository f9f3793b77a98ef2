"""A version-control folder is of use only whole.

So its files are not rescued one by one, but all together or not at all.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from dsh_tui_checkpoints.base.types import RepoPath
from dsh_tui_checkpoints.rescue.guard import Event
from dsh_tui_checkpoints.rescue.inventory import Inventory, Item
from dsh_tui_checkpoints.rescue.refs import Commits, RefState, ref_changes
from dsh_tui_checkpoints.store.rescue_records import RefChange
from dsh_tui_checkpoints.workspace.project import Project

_GIT = b".git"


class FormerRepository(NamedTuple):
    """All that a version-control folder held before a call."""

    path: RepoPath
    deleted: bool
    items: dict[RepoPath, Item]


class Repositories:
    """Follows the refs of each git repository in the workspace, and of the one that the workspace is part of."""

    def __init__(self, root: bytes, inventory: Inventory) -> None:
        self._root = root
        self._inventory = inventory
        self._states: dict[RepoPath, tuple[Project, RefState]] = {}
        self._elsewhere: set[RepoPath] = set()
        """The `.git` paths whose refs lie outside the workspace, where no survey sees them change."""
        self._has_looked_around = False

    def _find_new(self, events: list[Event]) -> None:
        for path, _fate, before, after in events:
            if after and not before and path.rpartition(b"/")[2] == _GIT and after.scope.policy == "guarded":
                self._follow(path, Project(self._root + path.removesuffix(_GIT)))
        if not self._has_looked_around:
            self._has_looked_around = True
            if project := Project.around(self._root):
                self._follow(RepoPath(_GIT), project)

    def _follow(self, path: RepoPath, project: Project) -> None:
        if path not in self._states:
            self._states[path] = project, RefState.of(project)
        if project.git_folder != self._root + path + b"/":
            self._elsewhere.add(path)

    def review(
        self, events: list[Event], lost_earlier: Callable[[], Collection[RefChange]] | None
    ) -> tuple[list[RefChange], list[FormerRepository]]:
        """What `events` mean for the repositories.

        `lost_earlier` gives the commits that earlier calls left with no ref. It is None if no call was running, and
        then the present refs are only noted.
        """
        inside: dict[RepoPath, list[Event]] = defaultdict(list)
        for event in events:
            if (item := event.before or event.after) and item.scope.repository:
                inside[item.scope.repository].append(event)
        # The `.git` of a linked worktree or a submodule is only a file, and the refs that it led to outlive it.
        for path in self._elsewhere & {event.path for event in events if event.fate == "deleted"}:
            self._elsewhere.remove(path)
            self._states.pop(path, None)
        changes, former = [], []
        for path in inside.keys() | self._elsewhere:
            gone = any(each.path == path and each.fate == "deleted" for each in inside[path])
            own = self._ref_changes(path, inside[path], lost_earlier) if path in self._states and not gone else []
            if gone:
                self._states.pop(path, None)
            changes += own
            if lost_earlier and inside[path] and (gone or any(change.missing for change in own)):
                former.append(FormerRepository(path, gone, self._as_it_was(path, inside[path])))
        self._find_new(events)
        return changes, former

    def _ref_changes(
        self, path: RepoPath, events: list[Event], lost_earlier: Callable[[], Collection[RefChange]] | None
    ) -> list[RefChange]:
        project, old = self._states[path]
        new = RefState.of(project)
        self._states[path] = project, new
        if lost_earlier is None:
            return []
        objects_went = any(event.before and event.before.is_git_object for event in events)
        found = ref_changes(path, project, old, new, objects_went=objects_went)
        # One call can drop a ref, and a later one prune its commit.
        if waiting := objects_went and [each for each in lost_earlier() if each.repository == path]:
            commits = Commits(project)
            found += [replace(each, missing=True) for each in waiting if not commits.has(each.commit)]
        return found

    def _as_it_was(self, path: RepoPath, events: list[Event]) -> dict[RepoPath, Item]:
        items: dict[RepoPath, Item | None] = dict(self._inventory.below(path))
        items.update((event.path, event.before) for event in reversed(events))
        # A lock that some git command held at the time would block every later one.
        return {
            name: item
            for name, item in sorted(items.items())
            if item and (item.is_folder or not name.endswith(b".lock"))
        }
