"""What dsh's profiles hold, and whether each really loads the plugin."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.errors import CheckpointError, cause
from dsh_tui_checkpoints.base.installation import PLUGIN, dsh_home, own_folder
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import inert, quote
from dsh_tui_checkpoints.host import environments

_RIVALS = ("dsh-tui-checkpoints", "dsh-checkpoints")


def folder(profile: str) -> Path:
    return dsh_home() / "profiles" / profile


def existing() -> list[str]:
    return [manifest.parent.name for manifest in sorted(dsh_home().glob("profiles/*/package.json"))]


def packages(profile: str) -> dict[str, str]:
    """Each package that was added to the profile, with where it came from."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads((folder(profile) / "package.json").read_bytes())["dependencies"])
    return {}


def with_plugin() -> list[str]:
    return [profile for profile in existing() if PLUGIN in packages(profile)]


def rivals(profile: str) -> list[str]:
    text = _(
        "The JavaScript plugin {name} claims the same command, routes and tool. "
        "Remove it first: dsh plugin --profile {profile} remove {name}"
    )
    return [text.format(name=name, profile=inert(profile)) for name in _RIVALS if name in packages(profile)]


def no_dsh() -> str:
    return _("dsh is not on PATH. Install DeepSeek Harness: npm install -g @deepseek-ai/dsh")


def run_dsh(*arguments: str) -> subprocess.CompletedProcess[str]:
    """The program is looked up first, because Windows finds a `.cmd` file only by its full name."""
    if not (dsh := shutil.which("dsh")):
        raise CheckpointError("install", no_dsh())
    try:
        return subprocess.run(
            [dsh, *arguments],
            env=os.environ | {"DSH_HOME": str(dsh_home())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        message = _("dsh does not start ({cause}). Install it again.").format(cause=cause(error))
        raise CheckpointError("install", message) from error


def configuration(profile: str) -> subprocess.CompletedProcess[str]:
    """The rows that dsh would load, as YAML. For a profile that it provides, dsh first creates the folder."""
    return run_dsh("--profile", profile, "--dump-config")


def refusal(dumped: subprocess.CompletedProcess[str]) -> str:
    """Why `configuration` failed, without Node's stack trace."""
    error = re.search(r"^\w*Error: (.*)", dumped.stderr, re.MULTILINE)
    text = _("dsh cannot start this profile. It says: {error}")
    return text.format(error=inert(error[1] if error else dumped.stderr.strip()[-300:]))


def _reason_not_loaded(profile: str) -> str | None:
    """Only dsh can tell: it may skip a plugin that is installed, and several files can turn its row off."""
    dumped = configuration(profile)
    if dumped.returncode:
        return refusal(dumped)
    if skipped := re.search(rf'skipping profile bundle "{PLUGIN}": (.*)', dumped.stderr):
        return _("dsh skips the plugin. Install it again. dsh says: {reason}").format(reason=inert(skipped[1]))
    rows = re.split(r"^- ", dumped.stdout, flags=re.MULTILINE)
    ours = [row for row in rows if re.search(rf"^  name: {PLUGIN}$", row, re.MULTILINE)]
    if not ours:
        text = _("The plugin is switched off: dsh.profile.bundles in the profile's package.json must name {name}.")
        return text.format(name=PLUGIN)
    if all(re.search(r"^  disabled: true$", row, re.MULTILINE) for row in ours):
        return _("The plugin is switched off: take `disabled: true` from the row `checkpoints` in cordis.patch.yml.")
    return None


def _python_problem(package: Path) -> str | None:
    if (package / "pyproject.toml").exists():
        if not (environment := environments.built_from(package)):
            return _("The plugin's Python environment is not ready. Start dsh, which builds it.")
        if environments.can_serve(environments.program(environment, "python")):
            return None
        text = _("The plugin's Python environment is damaged. Delete {folder} and restart dsh, which builds it again.")
        return text.format(folder=quote(environment))
    with suppress(OSError, ValueError, LookupError, TypeError):
        if environments.can_serve(Path(json.loads((package / "location.json").read_bytes())["python"])):
            return None
    return _("The plugin's Python cannot start the server. Run `dsh-checkpoints install` again.")


def _problems_of_last_start(profile: str) -> list[str]:
    """What plugin/health.js met inside the running host, such as a hook that is gone."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        problems = json.loads((own_folder() / "starts" / f"{profile}.json").read_bytes())["problems"]
        return [_("When dsh last ran: {problem}").format(problem=inert(problem)) for problem in problems]
    return []


def _problems(profile: str) -> Iterator[str | None]:
    yield from rivals(profile)
    if not (package := folder(profile) / "node_modules" / PLUGIN).exists():
        # Every other check would fail too, and name a cause that is not the real one.
        text = _("The plugin's folder is gone: {folder}. Install the plugin again, as you did before.")
        yield text.format(folder=quote(package))
        return
    try:
        yield _reason_not_loaded(profile)
    except CheckpointError as error:
        yield _("Cannot ask dsh whether it loads the plugin. {reason}").format(reason=error)
    yield _python_problem(package)
    yield from _problems_of_last_start(profile)


def examine() -> tuple[list[str], list[str]]:
    """The profiles that have the plugin, and all that keeps it from working in them."""
    profiles = with_plugin()
    text = _("Profile {profile}: {problem}")
    found = [(profile, problem) for profile in profiles for problem in _problems(profile) if problem]
    return profiles, [text.format(profile=inert(profile), problem=problem) for profile, problem in found]
