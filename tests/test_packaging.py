"""The package as a user gets it: installed outside the checkout, and complete in both languages."""

import io
import json
import shutil
import string
import subprocess
import sys
import tomllib

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import read_mo

from tests.support import ROOT, git
from tests.testbed.hosts import USERS_ENVIRONMENT, Tui

PACKAGE = ROOT / "dsh_tui_checkpoints"


def pip_python(python, *arguments):
    subprocess.run([python, "-m", *arguments], env=USERS_ENVIRONMENT, check=True, capture_output=True)


@pytest.mark.host
def test_install_from_a_wheel_upgrade_from_git_and_uninstall(tmp_path, home, model, project):
    source, python = tmp_path / "source", tmp_path / "venv/bin/python"
    shutil.copytree(PACKAGE, source / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip_python(sys.executable, "build", "--wheel", "--outdir", tmp_path / "dist", source)
    pip_python(sys.executable, "venv", tmp_path / "venv")
    pip_python(python, "pip", "install", "--no-compile", *(tmp_path / "dist").iterdir())
    with (source / PACKAGE.name / "host/plugin/events.js").open("a") as plugin:
        plugin.write("// a later version\n")
    for command in (["init"], ["add", "-A"], ["commit", "-m", "later"]):
        git(source, *command)

    host = Tui(home, model, [python.with_name("dsh-checkpoints")]).install()
    with host.started(project) as screen:
        screen.turn(1, "run: echo 1 > a")
        screen.open_panel()
        host.run("-C", project, "revert", "last", "--yes")
        assert not (project / "a").exists()
        screen.press("q")
        pip_python(python, "pip", "install", "--force-reinstall", "--no-deps", f"git+file://{source}")
        screen.server().kill()
        screen.wait_for("was upgraded. Restart dsh")
    with host.started(project) as screen:
        screen.turn(1, "run: echo 2 > b")
    host.run("uninstall")
    assert not (home / ".dsh/checkpoints/plugin").exists()
    assert "echo 2 > b" in host.run("-C", project, "list")


def test_every_message_has_its_chinese():
    """After changing a message, run `make locales`, translate, and run it again."""

    def fields(text):
        return {field for _text, field, _format, _conversion in string.Formatter().parse(text)} - {None}

    def first(message):
        return message if isinstance(message, str) else message[0]

    compiled = read_mo(io.BytesIO((PACKAGE / "locales/zh/LC_MESSAGES/messages.mo").read_bytes()))
    chinese = {first(message.id): fields(first(message.string)) for message in compiled if message.id}
    assert chinese == {first(found[2]): fields(first(found[2])) for found in extract_from_dir(PACKAGE)}


def test_both_manifests_describe_the_same_plugin():
    """`dsh plugin add` reads the one at the root, and `dsh-checkpoints install` the one beside the plugin."""
    folder = "dsh_tui_checkpoints/host/plugin/"
    outer = json.loads((ROOT / "package.json").read_text().replace(folder, ""))
    inner = json.loads((ROOT / folder / "package.json").read_text())
    for key in ("name", "version", "type", "main", "exports", "engines", "dsh"):
        assert outer[key] == inner[key]
    assert outer["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert "<" not in outer["engines"]["dsh"]  # A newer host would skip the plugin without a word.
    assert not outer.keys() & {"dependencies", "peerDependencies"}
    assert outer["scripts"].keys() == {"lint"}  # pnpm refuses a git URL whose package has to be prepared.
