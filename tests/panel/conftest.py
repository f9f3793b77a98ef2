import pytest

from tests.panel.support import EDITED, TEXT
from tests.support import Agent, write


@pytest.fixture
def agent(opened, project):
    write(project, {"code.py": TEXT, "old.txt": "old\n"})
    agent = Agent(opened(watch=True))
    agent.turn({"code.py": EDITED, "new.txt": "new\n"}, "Spell out numbers\nand more")
    agent.turn({"old.txt": None}, "Tidy up")
    return agent
