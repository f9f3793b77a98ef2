"""Adds the plugin to a dsh profile, and takes it out again."""

import json
import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import remove_tree
from dsh_tui_checkpoints.base.installation import PLUGIN, own_folder, private_root
from dsh_tui_checkpoints.base.installation import command_path as command_path
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, names
from dsh_tui_checkpoints.host import environments, profiles

SOURCE = Path(__file__).with_name("plugin")
ARGUMENTS_MEET_A_SHELL = sys.platform == "win32"
"""There, `dsh` and `pnpm` are `.cmd` files, and dsh hands pnpm's arguments to the shell without quotes."""


def _installed_copy() -> Path:
    """Profiles link to a copy, so that a host still starts when the Python package has moved or gone."""
    return own_folder() / "plugin"


def _require_programs() -> None:
    missing = []
    if not shutil.which("dsh"):
        missing.append(profiles.no_dsh())
    if not shutil.which("pnpm"):
        missing.append(_("pnpm is not on PATH, and `dsh plugin` needs it. Install it: npm install -g pnpm"))
    if missing:
        raise CheckpointError("install", "\n".join(missing))


def _require_profile(profile: str) -> None:
    """`dsh plugin` would make a new profile out of a typo. Only dsh knows which names it provides."""
    existing = profiles.existing()
    if re.fullmatch(r"\w[\w.-]*", profile):
        if profile in existing or not (dumped := profiles.configuration(profile)).returncode:
            return
        if "does not exist" not in dumped.stderr:
            raise CheckpointError("install", profiles.refusal(dumped))
    text = _("dsh has no profile {name}. Give --profile one of: {choices}.")
    lines = [text.format(name=inert(profile), choices=names(sorted({*existing, "web"})))]
    if profile == "dsh-tui":
        lines.append(_("For dsh-TUI, install and start it first."))
    raise CheckpointError("install", " ".join(lines))


def _run_plugin_command(profile: str, *arguments: str) -> None:
    done = profiles.run_dsh("plugin", "--profile", profile, *arguments)
    if done.returncode:
        said = "\n".join(map(inert, (done.stdout + done.stderr).splitlines()[-12:]))
        raise CheckpointError(
            "install", _("`dsh plugin` failed. Fix this, then try again:\n{output}").format(output=said)
        )


def _local(scheme: str, path: Path, profile: str) -> str:
    """How pnpm is told of a path. For a shell, it starts at the profile, which leaves out a home folder's spaces."""
    if ARGUMENTS_MEET_A_SHELL:
        with suppress(ValueError):  # No such path leads to another drive.
            relative = Path(os.path.relpath(path.resolve(), profiles.folder(profile).resolve()))
            # dsh would make a path that begins with a dot absolute again.
            return f"{scheme}:node_modules/../{relative.as_posix()}"
    return f"{scheme}:{path}"


def _make_copy(profile: str) -> str:
    copy = _installed_copy()
    with store_errors():
        own_folder().mkdir(0o700, parents=True, exist_ok=True)
        copy.mkdir(exist_ok=True)
        for file in filter(Path.is_file, SOURCE.iterdir()):
            shutil.copyfile(file, copy / file.name)
        (copy / "location.json").write_text(json.dumps({"python": sys.executable, "source": str(SOURCE)}), "utf-8")
    return _local("link", copy, profile)


def _own_origin(profile: str) -> str:
    """A private environment goes at the next upgrade, so no link may lead to it. Its source is added instead."""
    for other in profiles.with_plugin():
        if environments.built_from(profiles.folder(other) / "node_modules" / PLUGIN) == Path(sys.prefix):
            origin = profiles.packages(other)[PLUGIN]
            scheme, _colon, path = origin.partition(":")
            return _local(scheme, profiles.folder(other) / path, profile) if scheme in ("file", "link") else origin
    text = _("This command's plugin is in no profile any more. Add it with: dsh plugin --profile {profile} add URL")
    raise CheckpointError("install", text.format(profile=profile))


def _remove_unused_environments() -> None:
    environments.remove_unused()
    if not any(environments.folder().glob(f"*/{environments.READY}")):
        shutil.rmtree(own_folder() / "bin", ignore_errors=True)  # Windows keeps a command that is running.


def install(profile: str) -> None:
    _require_programs()
    _require_profile(profile)
    if rivals := profiles.rivals(profile):
        raise CheckpointError("install", "\n".join(rivals))
    _run_plugin_command(profile, "add", _own_origin(profile) if private_root() else _make_copy(profile))
    _remove_unused_environments()


def uninstall(profile: str | None) -> list[str]:
    """The profiles that had the plugin."""
    removed = [each for each in profiles.with_plugin() if profile in (None, each)]
    for each in removed:
        _require_programs()
        _run_plugin_command(each, "remove", PLUGIN)
    if not profiles.with_plugin():
        with store_errors():
            remove_tree(_installed_copy())
            remove_tree(own_folder() / "starts")
    _remove_unused_environments()
    return removed
