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
