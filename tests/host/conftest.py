import os
import shutil

import pytest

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
