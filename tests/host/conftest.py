import os
import shutil
import tempfile
from pathlib import Path

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.host.client import Client


@pytest.fixture
def connect(project, monkeypatch):
    """Starts a server, and checks after the test that it exits cleanly."""
    monkeypatch.setenv("DSH_TUI_LANG", "en")
    clients = []

    def start(config=None, **options):
        clients.append(Client(project, config, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.leave()


@pytest.fixture
def client(connect):
    """A server that has recorded two turns."""
    client = connect()
    client.turn({"a": "1\n"})
    client.turn({"a": "2\n", "d/caf\udce9": "x\n"})
    return client


@pytest.fixture
def web(home, model):
    """The real dsh Web, with the plugin installed."""
    from tests.testbed.browser import chromium_path
    from tests.testbed.hosts import Web

    if not (chromium_path() and shutil.which("bwrap")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and bubblewrap on PATH")
    return Web(home, model).install()


@pytest.fixture
def tui(model):
    """The real dsh-TUI. Its home has a short path, since it has to hold a socket, whose path is limited."""
    from tests.testbed.hosts import Tui

    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        yield Tui(Path(home), model)


@pytest.fixture
def recorded(tui, project):
    """What dsh-TUI has recorded in the project."""
    with Checkpoints(project, settings=Settings(store_dir=str(tui.home / ".dsh/checkpoints"))) as checkpoints:
        yield checkpoints
