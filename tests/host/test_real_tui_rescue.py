"""Guarded files in the real dsh-TUI."""

import pytest

from tests.host.guarded import ROUTINE, fill, secret_is_back, whole_history
from tests.host.test_real_tui import DOWN, ENTER, rewind_last_turn
from tests.support import eventually, state
from tests.testbed.hosts import Tui, steps

pytestmark = pytest.mark.host
NOTICE = "x x on turn"


@pytest.fixture
def host(home, model, project):
    fill(project)
    return Tui(home, model)


def take_out_last_turn(screen):
    screen.open_panel()
    screen.press("g", "j", "x", "x")
    screen.wait_for("u u takes this back")
    screen.close_panel()


def test_a_secret_and_a_repository_come_back(host, project, tmp_path):
    with host.install().started(project) as screen:
        screen.turn(1, steps(tmp_path / "steps", *(f"run: {command}" for command in ROUTINE)))
        history = whole_history(project)
        assert history.count(b"\n") == 2 and "The agent" not in screen.text

        screen.turn(2, "run: echo KEY=todo > .env")
        assert "rescued: .env" in screen.text and not secret_is_back(project)
        take_out_last_turn(screen)
        assert secret_is_back(project)

        for turn, path in (3, ".env"), (4, ".git"):
            screen.submit(steps(tmp_path / "steps", f"run: rm -rf {path}", f"after {tmp_path}/go{turn} ok"))
            screen.wait_for(f"{NOTICE} {turn}")
            assert f"⟲ turn {turn}:" not in screen.text and not (project / path).exists()
            (tmp_path / f"go{turn}").touch()
            screen.wait_for(f"⟲ turn {turn}:")
            screen.settle()
            [notice] = [line for line in screen.text.splitlines() if NOTICE in line]
            assert path in notice and "failing" not in screen.text
            take_out_last_turn(screen)
            screen.wait_until_gone(NOTICE)
            assert secret_is_back(project) and whole_history(project) == history

        screen.turn(5, "run: rm .env")
        rewind_last_turn(screen)
        screen.wait_for("1 file would change")
        assert "rescued: .env" in screen.text
        screen.press(DOWN, ENTER)
        eventually(lambda: secret_is_back(project))
        screen.wait_until_gone(NOTICE)


def test_a_notice_a_problem_and_the_status_all_fit(host, project):
    with host.install().started(project, size=(44, 30)) as screen:
        screen.turn(1, "run: rm -rf .env .git")
        screen.server().kill()
        screen.wait_for("⚠ The checkpoint process stopped")
        assert "The agent deleted .env" in screen.text and "⟲ turn 1:" in screen.text
        screen.turn(2, "run: true")
        screen.wait_until_gone("The agent deleted")


def test_a_removed_workspace_comes_back(host, project):
    files, history = state(project, skip=[".git"]), whole_history(project)
    with host.install().started(project) as screen:
        screen.turn(1, "run: cd ..; rm -rf project")
        assert not project.exists() and NOTICE in screen.text
        take_out_last_turn(screen)
        assert state(project, skip=[".git"]) == files and whole_history(project) == history
        screen.turn(2, "run: echo new > b.txt")
        assert (project / "b.txt").exists() and "turn 2: 1 file" in screen.text
