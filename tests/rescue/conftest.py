import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.rescue.scenes import furnish, listen


@pytest.fixture
def git_user(home):
    """Git knows its user, and starts no upkeep in the background."""
    settings = "[user]\nname=Test\nemail=test@example.invalid\n[init]\ndefaultBranch=main\n[maintenance]\nauto=false\n"
    (home / ".gitconfig").write_text(settings)


@pytest.fixture
def furnished(project, git_user):
    furnish(project)
    return project


@pytest.fixture
def notices():
    return []


@pytest.fixture
def guarded(furnished, notices):
    """Opens the furnished project, with settings as keywords. Its notices go to `notices`."""
    all_opened = []

    def open_(path=furnished, watch=False, **settings):
        all_opened.append(Checkpoints(path, watch=watch, settings=Settings(**settings), on_rescue=listen(notices)))
        return all_opened[-1]

    yield open_
    for each in all_opened:
        each.close()
