import ctypes
import os
import sys

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.support import TEXT, Agent, write


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real home folder, its git settings or its language."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "DSH_", "LC_")) or name in ("NO_COLOR", "COLORFGBG", "COLORTERM"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    return folder


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def opened(project):
    """Opens `Checkpoints`, with settings as keywords, and closes it after the test."""
    all_opened = []

    def open_(path=project, watch=False, **settings):
        all_opened.append(Checkpoints(path, watch=watch, settings=Settings(**settings)))
        return all_opened[-1]

    yield open_
    for each in all_opened:
        each.close()


@pytest.fixture(params=[False, True], ids=["scan", "watch"])
def watch(request):
    return request.param


@pytest.fixture
def checkpoints(opened, watch):
    return opened(watch=watch)


@pytest.fixture
def unprivileged():
    """Makes permission bits bind this thread, even when it is root's."""
    if os.geteuid() or sys.platform != "linux":
        yield
        return
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective, sets[0] = sets[0], sets[0] & ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    assert libc.capset(header, sets) == 0


@pytest.fixture
def model(tmp_path):
    """The scripted model's address. Its requests go to `requests.jsonl`."""
    from tests.testbed.hosts import scripted_model

    with scripted_model(tmp_path / "requests.jsonl") as url:
        yield url


@pytest.fixture
def agent(opened, project):
    write(project, {"f": TEXT})
    return Agent(opened(watch=True))
