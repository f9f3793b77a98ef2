import ctypes
import os
import sys
import sysconfig
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.platforms import limits
from tests.support import TEXT, Agent, write
from tests.testbed import disks

# Messages give the command's whole path where it is not on PATH, so tests run as in an activated environment.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def pytest_addoption(parser):
    parser.addoption("--disk", choices=disks.KINDS, help="put the workspaces on a mount that is like this file system")


def pytest_configure(config):
    limits.use_disk(config.getoption("disk"))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        limits.require(*mark.args)


@pytest.fixture(scope="session", autouse=True)
def disk(request):
    """With `--disk`, the mount. It is also where `tempfile` makes the workspaces of the model tests."""
    with ExitStack() as stack:
        folder = None
        if kind := request.config.getoption("disk"):
            request.getfixturevalue("tmp_path_factory").getbasetemp()  # The home folder stays on the usual disk.
            folder = stack.enter_context(disks.mounted(kind, required=True))
            stack.enter_context(pytest.MonkeyPatch.context()).setattr(tempfile, "tempdir", str(folder))
        yield folder


@pytest.fixture
def tmp_path(tmp_path, disk):
    return Path(tempfile.mkdtemp()) if disk else tmp_path


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, disk, monkeypatch):
    """No test sees the real home folder, its git settings or its language."""
    folder = (tmp_path_factory.mktemp("user") if disk else tmp_path) / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "DSH_", "LC_")) or name in ("NO_COLOR", "COLORFGBG", "COLORTERM"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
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


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.needs("inotify"))], ids=["scan", "watch"])
def watch(request):
    return request.param


@pytest.fixture
def checkpoints(opened, watch):
    return opened(watch=watch)


@pytest.fixture
def unprivileged():
    """Makes permission bits bind this thread, even when it is root's."""
    if sys.platform != "linux" or os.geteuid():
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
