"""`/checkpoints`, its key and its lines in the real dsh-TUI."""

import re
import subprocess

import pytest

from tests.host.tui import ALT_K, ESCAPE
from tests.support import commit_all, eventually, git, state, write
from tests.testbed.hosts import tool

pytestmark = pytest.mark.host


def test_the_list_has_a_line_for_each_turn_and_the_help_names_the_command(tui, project):
    with tui.install().started(project, size=(80, 40)) as screen:
        screen.turn(1, "run: touch first")
        screen.turn(2, "run: touch second")
        screen.submit("/checkpoints list")
        screen.wait_for("session start")
        listed = [found[1] for line in screen.text.splitlines() if (found := re.match(r"\W*cp\d+\W+(● turn \d)", line))]
        assert listed == ["● turn 2", "● turn 1"] and "◦ turn" not in screen.text, screen.text
        times = [re.match(r"\W*cp\d+ .*\d\d:\d\d", line) for line in screen.text.splitlines()]
        assert len({found.end() for found in times if found}) == 1, screen.text
        screen.wait_for("/checkpoints · alt+k: review")

        screen.submit("/checkpoints lost")
        screen.wait_for("/checkpoints help lists")
        screen.submit("/checkpoints help")
        command = eventually(lambda: re.search(r"/\S+/dsh-checkpoints", screen.text))[0]
    listing = subprocess.run([command, "list"], cwd=project, env=tui.env, capture_output=True, text=True, check=True)
    assert "touch second" in listing.stdout


def test_the_key_opens_the_panel_and_a_stopped_turn_is_marked(tui, project, recorded):
    with tui.install().started(project) as screen:
        screen.turn(1, "run: touch first")
        screen.submit("run: touch second; sleep 60")
        eventually((project / "second").exists)
        screen.press(ESCAPE)
        screen.wait_for("⟲ turn 2:")
        assert "alt+k" in screen.text
        screen.press(ALT_K)
        screen.wait_for("● turn 2")
    assert [row.stopped for row in recorded.history() if row.kind == "post-turn"] == [True, False]


def test_the_line_is_shown_although_other_plugins_have_all_the_rows_and_our_key(tui, project):
    with tui.add_plugin("crowding").install().started(project) as screen:
        screen.turn(1, "run: touch first")
        screen.wait_for("To review: 1 file +0 −0 · /checkpoints")


def test_a_patch_owns_only_the_files_that_it_names(tui, project, tmp_path, recorded):
    write(project, {"old name": "1\n", "gone": "2\n"})
    start = state(project)
    patch = (
        "*** Begin Patch\n*** Add File: new\n+made\n*** Delete File: gone\n"
        "*** Update File: old name\n*** Move to: new name\n@@\n+*** Add File: mine\n*** End Patch"
    )
    (tmp_path / "steps").write_text(tool("apply_patch", input=patch, until=str(tmp_path / "go")))
    with tui.add_plugin("newer-host").install().started(project) as screen:
        screen.submit(f"/again steps: {tmp_path}/steps")
        eventually((project / "new name").exists, explain=lambda: screen.text)
        write(project, {"mine": "by hand"})
        (tmp_path / "go").touch()
        screen.wait_for("⟲ turn 1:")
    last = recorded.history()[0]
    assert last.label == "(retry)" and not any(change.doubtful for change in recorded.turn_changes(last.id))
    recorded.revert(last.id)
    assert state(project, skip={"mine"}) == start and (project / "mine").exists()


def test_work_in_a_worktree_is_counted_and_can_be_opened_after_the_session_has_left(tui, project):
    write(project, {"f": "committed\n", ".gitignore": "side\n"})
    commit_all(project)
    git(project, "worktree", "add", "side")
    with tui.add_plugin("newer-host").install().started(project) as screen:
        screen.submit("/enter side")
        screen.wait_for("Entered side")
        screen.turn(1, "run: echo in the worktree >> side/f")
        screen.wait_for("turn 1: 1 file +1 −0 in side   To review: 1 file +1 −0 · alt+k")
        screen.submit("/enter ../project")
        screen.wait_for("Entered project")
        screen.turn(2, "run: touch at-home")
        screen.wait_for("To review: 1 file +1 −0 (/checkpoints open side)")

        screen.submit("/checkpoints open side")
        screen.wait_for("+ in the worktree")
        screen.press("]", "x", "x")
        eventually(lambda: (project / "side/f").read_text() == "committed\n")
        screen.close_panel()
        screen.wait_for("/checkpoints open side → u u")
        screen.wait_for("To review: 1 file +0 −0 · alt+k")
