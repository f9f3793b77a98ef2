"""A session of the real dsh Web that makes a worktree with the host's own tool, and works there."""

import pytest

from tests.support import commit_all, eventually, write
from tests.testbed.browser import logged_in, send
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


def test_turns_in_a_worktree(web, tmp_path, opened):
    packages = {name: f"@deepseek-ai/dsh-experimental-{name}" for name in ("worktree", "tool-worktree")}
    web.repairs += ({"insert": [{"id": name, "name": package} for name, package in packages.items()]},)
    project, worktree = web.workspace, web.workspace / ".agents/worktrees/side"
    write(project, {"f": "committed\n"})
    commit_all(project)
    into_worktree = steps(tmp_path / "steps", 'tool: create_worktree {"name": "side"}', "run: echo side >> f")
    delegated = tool("subagent", description="Delegated", prompt="run: touch delegated")

    def changes(folder):
        checkpoints = opened(folder)
        ends = (each for each in checkpoints.history() if each.kind == "post-turn")
        return {each.turn: [change.path for change in checkpoints.turn_changes(each.id)] for each in ends}

    with web.configure().started() as url, logged_in(url) as page:
        send(page, "run: touch at-home", turn=1)
        send(page, into_worktree, turn=2)
        send(page, delegated, turn=3)
        eventually(lambda: changes(worktree).get(3), explain=lambda: f"{changes(worktree)} {page.inner_text('body')}")
        assert changes(worktree).items() >= {2: ["f"], 3: ["delegated"]}.items()
        assert changes(project)[1] == ["at-home"] and 3 not in changes(project)
