"""A session of the real dsh Web that makes a worktree with the host's own tool, and works there."""

import re

import pytest
from playwright.sync_api import expect

from tests.host.web import FULL_ACCESS, UNDO_ONLY, main_button, open_dialog
from tests.support import commit_all, eventually, write
from tests.testbed.browser import dialog_of, logged_in, press, row, send
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


def test_turns_in_a_worktree_are_listed_reviewed_and_undone_after_a_restart(web, tmp_path, opened):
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

    # The host makes a worktree with its own node, which its sandbox hides if this checkout is under /tmp.
    with web.configure().started(**FULL_ACCESS) as url, logged_in(url) as page:
        send(page, "run: touch at-home", turn=1)
        send(page, into_worktree, turn=2)
        send(page, delegated, turn=3)
        eventually(lambda: 4 in changes(worktree))  # The subagent's report begins a turn of its own.
        assert opened(worktree).history()[0].label == "(a subagent finished)"
        assert changes(worktree).items() >= {2: ["f"], 3: ["delegated"]}.items()
        assert changes(project)[1] == ["at-home"] and 3 not in changes(project)

    with web.started() as url, logged_in(url) as page:
        page.get_by_role("treeitem", name=re.compile("^ok")).first.click()
        for turn in (1, 2, 3):
            expect(row(page, turn)).to_contain_text("1 file changed")
        dialog = open_dialog(page, 3, "Review…")
        press(dialog, "Keep file")
        eventually(lambda: [change.path for change in opened(worktree).review().files] == ["f"])
        press(dialog, "Done")

        for turn, is_done in (
            (2, lambda: (worktree / "f").read_text() == "committed\n"),
            (1, lambda: not (project / "at-home").exists()),
        ):
            row(page, turn).get_by_role("button", name=UNDO_ONLY).last.click()
            main_button(dialog_of(page)).click()
            eventually(is_done)
        press(row(page, 2), "Undo restore")
        eventually(lambda: (worktree / "f").read_text() == "committed\nside\n")
        assert not (project / "at-home").exists() and (project / "f").read_text() == "committed\n"

        send(page, "run: touch later", turn=5)
        expect(row(page, 5)).to_contain_text("1 file changed")
        assert changes(worktree)[5] == ["later"]
