"""The host's side of a review in the real dsh-TUI: the line above the prompt, and comments on their way."""

import pytest

from tests.host.tui import choose, rewind
from tests.support import commit_all, write

pytestmark = pytest.mark.host


def test_the_line_stays_true(tui, project, recorded):
    write(project, {"f": "0\n"})
    commit_all(project)
    with tui.install().started(project, size=(80, 24)) as screen:
        screen.turn(1, "run: echo 1 >> f")
        screen.turn(2, "run: seq 2 > second")
        screen.turn(3, "run: seq 3 > third")
        screen.wait_for("⟲ turn 3: 1 file +3 −0   To review: 3 files +6 −0 · alt+k")

        rewind(screen)
        choose(screen, "Restore files")
        screen.wait_for("alt+k → u u takes this back")
        screen.wait_for("To review: 2 files +3 −0 · alt+k")
        screen.press("\x1bk")
        screen.wait_for("r r")
        screen.press("u")
        screen.wait_for("Press u again")
        screen.press("u")
        screen.wait_for("Put back 1 file")
        screen.press("q")
        screen.wait_for("To review: 3 files +6 −0")
        screen.turn(3, "run: true")
        session = recorded.history()[0].session
        screen.submit("/new")
        screen.wait_until_gone("To review")

    with tui.started(project, "--resume", session, DSH_TUI_LANG="zh") as screen:
        screen.wait_for("3 个文件 +6 −0 · alt+k")
        recorded.keep(["third"], session=session)
        screen.wait_for("2 个文件 +3 −0 · alt+k")
        commit_all(project)
        screen.wait_until_gone("· alt+k")
