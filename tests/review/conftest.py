import pytest

from tests.support import TEXT, edited, turn, write


@pytest.fixture
def checkpoints(opened, project):
    """One turn has edited lines 2 and 20 of `f`."""
    write(project, {"f": TEXT})
    turn(checkpoints := opened(), {"f": edited(2, 20)})
    return checkpoints
