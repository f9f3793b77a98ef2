"""Finds or builds the plugin's private environment. `plugin/environment.js` runs this with any Python that it finds.

It answers in lines of JSON: `{"step": …}` while it builds, then `{"python": …}` or `{"failure": …, "detail": …}`. The
names of steps and failures are keys of `plugin/words.js`. With no answer, the plugin tries another Python. With
`--check`, an environment that cannot load the server is built again.
"""

import importlib.util
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.installation import COMMAND, COMMAND_FILE, own_folder
from dsh_tui_checkpoints.host import environments
from dsh_tui_checkpoints.host.environments import READY, built_from, locked, program

SOURCE = Path(__file__).parents[2]
PYTHON = os.path.realpath(sys.executable)
"""A name such as `python3` may come to mean another version, and the environment would then break."""
_NO_NETWORK = re.compile(
    r"connection broken|ConnectionError|ProxyError|SSLError|timed out|Could not fetch URL"  # pip
    r"|Failed to fetch|error sending request|network was disabled"  # uv
)


class BuildError(Exception):
    """Its arguments are the name of the failure, and the detail that goes into its message."""


def _tell(**answer: str) -> None:
    """The build goes on when the host has gone, or runs that are shorter than a build would never be protected."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(answer).encode() + b"\n")


def _log() -> Path:
    return environments.folder() / "setup.log"


def _run(*command: str | Path) -> None:
    with _log().open("ab") as log:
        # The folder is ours, so no project's `uv.toml` or `.python-version` has a say.
        done = subprocess.run(command, cwd=_log().parent, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    if done.returncode:
        is_offline = _NO_NETWORK.search(_log().read_text("utf-8", "replace"))
        raise BuildError("noNetwork" if is_offline else "buildFailed", str(_log()))


def _build_in(environment: Path, uv: str | None) -> None:
    python = program(environment, "python")
    _tell(step="creating")
    if uv:
        _run(uv, "venv", "--python", PYTHON, environment)
        _tell(step="downloading")
        # uv would reuse the wheel that it built from this folder before an upgrade.
        _run(uv, "pip", "install", "--python", python, "--reinstall-package", "dsh-tui-checkpoints", SOURCE)
    else:
        _run(PYTHON, "-I", "-m", "venv", environment)
        _tell(step="downloading")
        _run(python, "-I", "-m", "pip", "install", "--no-input", "--no-user", "--disable-pip-version-check", SOURCE)
    _tell(step="checking")
    _run(*environments.server_check(python))


def _build() -> None:
    uv = shutil.which("uv")
    if not (uv or importlib.util.find_spec("ensurepip")):  # Debian packages it apart from Python.
        raise BuildError("noVenv", f"python{sys.version_info.major}.{sys.version_info.minor}-venv")
    _log().write_bytes(b"")
    digest = environments.digest(SOURCE)
    environment = Path(tempfile.mkdtemp(prefix=f"{digest}-", dir=environments.folder()))
    try:
        _build_in(environment, uv)
    except BuildError:
        shutil.rmtree(environment, ignore_errors=True)
        raise
    if environments.digest(SOURCE) == digest:  # Otherwise an upgrade has changed the source meanwhile.
        (environment / READY).touch()


def _obtain(check: bool) -> Path:
    found = built_from(SOURCE)
    if found and check and not environments.can_serve(program(found, "python")):
        (found / READY).unlink(missing_ok=True)
    own_folder().mkdir(0o700, parents=True, exist_ok=True)
    environments.folder().mkdir(0o700, exist_ok=True)
    wait = False
    while not (found := built_from(SOURCE)):
        with locked(environments.build_lock(), wait=wait) as got:
            if not got:
                _tell(step="waiting")
                wait = True
            elif not built_from(SOURCE):
                _build()
    return found


def _publish(file: Path, content: bytes, mode: int) -> None:
    """Replace a file whole. Two hosts may do so at once, and Windows refuses while the file is being run."""
    with suppress(OSError):
        if file.exists() and file.read_bytes() == content:
            return
        file.parent.mkdir(exist_ok=True)
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            draft.write_bytes(content)
            draft.chmod(mode)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def main() -> None:
    if sys.version_info < (3, 15):  # noqa: UP036 (the plugin tries any Python)
        return
    try:
        environment = _obtain(check="--check" in sys.argv)
    except BuildError as error:
        _tell(failure=error.args[0], detail=error.args[1])
    except (OSError, sqlite3.Error) as error:
        _tell(failure="cannotWrite", detail=str(error))
    else:
        _publish(own_folder() / "bin" / COMMAND_FILE, program(environment, COMMAND).read_bytes(), 0o755)
        _publish(environments.folder() / "python.txt", os.fsencode(PYTHON), 0o644)
        _tell(python=str(program(environment, "python")))
        environments.remove_unused(environment)


if __name__ == "__main__":
    main()
