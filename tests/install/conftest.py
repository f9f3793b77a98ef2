import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.install.support import Installers, Repository
from tests.support import ROOT
from tests.testbed.hosts import USERS_ENVIRONMENT, Tui, Web


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """All that a build needs. It is downloaded once, with the user's own registry settings."""
    folder = tmp_path_factory.mktemp("wheels")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needs = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    subprocess.run([sys.executable, "-m", "pip", "download", "-qd", folder, *needs], env=USERS_ENVIRONMENT, check=True)
    return folder


@pytest.fixture
def installers(tmp_path, wheels):
    return Installers(tmp_path / "installers", wheels)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def tui(home, model):
    """The real dsh-TUI, without the plugin."""
    return Tui(home, model)


@pytest.fixture
def web(home, model):
    """The real dsh Web, without the plugin."""
    from tests.testbed.browser import chromium_path

    if not (chromium_path() and shutil.which("bwrap")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and bubblewrap on PATH")
    return Web(home, model)
