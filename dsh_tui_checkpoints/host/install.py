"""Adds the plugin to a dsh profile, and takes it out again."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.base.installation import command_path as command_path
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import dsh_home, own_folder
from dsh_tui_checkpoints.base.text import inert

SOURCE = Path(__file__).with_name("plugin")
PACKAGE = "dsh-tui-checkpoints-bridge"
_RIVALS = ("dsh-tui-checkpoints", "dsh-checkpoints")


def _installed_copy() -> Path:
    """Profiles link to a copy, so that a host still starts when the Python package has moved or gone."""
    return own_folder() / "plugin"


def _packages(profile: str) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return list(json.loads((dsh_home() / "profiles" / profile / "package.json").read_bytes())["dependencies"])
    return []


def installed_profiles() -> list[str]:
    return [folder.name for folder in sorted(dsh_home().glob("profiles/*")) if PACKAGE in _packages(folder.name)]


def _rivals(profile: str) -> list[str]:
    text = _(
        "The JavaScript plugin {name} claims the same command, routes and tool. "
        "Remove it first: dsh plugin --profile {profile} remove {name}"
    )
    return [text.format(name=name, profile=inert(profile)) for name in _RIVALS if name in _packages(profile)]


def _dsh(profile: str) -> list[str]:
    """The start of a `dsh plugin` command, once all that it needs is known to be there."""
    if not re.fullmatch(r"\w[\w.-]*", profile):
        raise CheckpointError(
            "install", _("{name} is not a profile's name. Try dsh-tui or web.").format(name=inert(profile))
        )
    dsh = shutil.which("dsh")
    missing = [] if dsh else [_("dsh is not on PATH. Install DeepSeek Harness: npm install -g @deepseek-ai/dsh")]
    if not shutil.which("pnpm"):
        missing.append(_("pnpm is not on PATH, and `dsh plugin` needs it. Install it: npm install -g pnpm"))
    if missing or not dsh:
        raise CheckpointError("install", "\n".join(missing))
    return [dsh, "plugin", "--profile", profile]


def _run(command: list[str]) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        said = "\n".join(map(inert, done.stdout.splitlines()[-12:]))
        raise CheckpointError(
            "install", _("`dsh plugin` failed. Fix this, then try again:\n{output}").format(output=said)
        )


def install(profile: str) -> None:
    dsh = _dsh(profile)
    if rivals := _rivals(profile):
        raise CheckpointError("install", "\n".join(rivals))
    copy = _installed_copy()
    with store_errors():
        own_folder().mkdir(0o700, parents=True, exist_ok=True)
        copy.mkdir(exist_ok=True)
        for file in filter(Path.is_file, SOURCE.iterdir()):
            shutil.copyfile(file, copy / file.name)
        (copy / "location.json").write_text(json.dumps({"python": sys.executable, "source": str(SOURCE)}))
    _run([*dsh, "add", f"link:{copy}"])


def uninstall(profile: str | None) -> list[str]:
    """The profiles that had the plugin."""
    profiles = [each for each in installed_profiles() if profile in (None, each)]
    for each in profiles:
        _run([*_dsh(each), "remove", PACKAGE])
    if not installed_profiles():
        with store_errors():
            remove_tree(_installed_copy())
    return profiles


def examine() -> tuple[list[str], list[str]]:
    """The profiles that have the plugin, and what is wrong with its installation."""
    profiles = installed_profiles()
    problems = [text for profile in profiles for text in _rivals(profile)]
    python = ""
    with suppress(OSError, ValueError, LookupError):
        python = json.loads((_installed_copy() / "location.json").read_bytes())["python"]
    check = [python, "-P", "-c", "import dsh_tui_checkpoints.host.server"]
    if profiles and not (os.access(python, os.X_OK) and subprocess.run(check, capture_output=True).returncode == 0):
        problems.append(_("The plugin's Python cannot start the server. Run `dsh-checkpoints install` again."))
    return profiles, problems
