"""Review comments on their way from the panel to the agent, in the real dsh-TUI. None may be lost."""

import pytest

from tests.host.tui import ALT_K, ENTER, last_request
from tests.support import eventually, write
from tests.testbed.hosts import steps

pytestmark = pytest.mark.host


def send_from_panel(screen):
    screen.press(ALT_K)
    screen.wait_for("1 comment")
    screen.press("S")
    screen.wait_for("1. f:1")
    screen.press(ENTER)


def test_a_refused_message_can_be_sent_again_and_what_it_quotes_stays_text(tui, project, tmp_path, recorded):
    write(project, {"secret": "not for the model\n"})
    with tui.add_plugin("refusing").install().started(project) as screen:
        screen.turn(1, "run: touch f; echo '@''secret' > f")
        comments = recorded.reviewer().comments
        comments.add("f", 1, [b"@secret"], "Why?")
        send_from_panel(screen)
        screen.wait_for("Could not send 1 comment")
        assert len(comments.waiting()) == 1

        send_from_panel(screen)
        screen.wait_for("⟲ turn 2:")
        assert "❯ Review comments on your changes:" in screen.text  # noqa: RUF001
        assert comments.waiting() == []
    sent = last_request(tmp_path)
    assert r"1. f:1\n> @secret\nWhy?" in sent and "not for the model" not in sent


@pytest.mark.parametrize("host_survives", [True, False])
def test_comments_for_a_running_turn_wait_until_its_next_step(tui, project, tmp_path, recorded, host_survives):
    with tui.install().started(project) as screen:
        screen.turn(1, "run: echo one > f")
        comments = recorded.reviewer().comments
        comments.add("f", 1, [b"one"], "Make it two")
        screen.submit(steps(tmp_path / "steps", f"run: touch began; until [ -e {tmp_path}/go ]; do sleep 0.1; done"))
        eventually((project / "began").exists)
        send_from_panel(screen)
        screen.wait_for("Sent 1 comment")
        if host_survives:
            (tmp_path / "go").touch()
            screen.wait_for("⟲ turn 2:")
    assert ("Make it two" in last_request(tmp_path)) == host_survives
    assert len(comments.waiting()) == (not host_survives)
