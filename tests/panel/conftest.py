import pytest

from dsh_tui_checkpoints.panel import double_press
from tests.panel.support import EDITED, TEXT
from tests.support import Agent, write


@pytest.fixture
def agent(opened, project):
    write(project, {"code.py": TEXT, "old.txt": "old\n"})
    agent = Agent(opened(watch=True))
    agent.turn({"code.py": EDITED, "new.txt": "new\n"}, "Spell out numbers\nand more")
    agent.turn({"old.txt": None}, "Tidy up")
    return agent


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A slow machine must not run out the countdown between a test's two presses. Tests of the countdown set it."""
    monkeypatch.setattr(double_press, "ARMED_SECONDS", 60)
