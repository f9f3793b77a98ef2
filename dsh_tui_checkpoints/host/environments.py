"""The private Python environments that the plugin builds from the source that it was shipped with.

Each is a folder `DIGEST-RANDOM`, where DIGEST stands for the source. No two builds share a folder, so an installer that
outlives a killed build harms nothing. A folder counts only once it has the file `ready`, which is written last.

This runs before any dependency is installed, so it uses only the standard library.
"""

import hashlib
import importlib.util
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from dsh_tui_checkpoints.base.installation import COMMAND, ENVIRONMENTS, PLUGIN, dsh_home, own_folder, private_root

READY = "ready"
_FOR_EVER = 2_000_000.0  # SQLite counts its patience in milliseconds, in 32 bits.


def folder() -> Path:
    return own_folder() / ENVIRONMENTS


def program(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}")


def digest(source: Path) -> str:
    """Stands for all that is built from `source`. A version number would not, since it is the same for many commits."""
    total = hashlib.sha256()
    for file in sorted([*source.glob("pyproject.toml"), *source.glob("dsh_tui_checkpoints/**/*")]):
        name = file.relative_to(source)
        if "__pycache__" not in name.parts and file.is_file():
            total.update(name.as_posix().encode() + b"\0" + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()[:12]


def built_from(source: Path) -> Path | None:
    """The finished environment for `source`, unless its command or its Python is gone."""
    finished = (marker.parent for marker in folder().glob(f"{digest(source)}-*/{READY}"))
    return next(
        (each for each in finished if program(each, "python").exists() and program(each, COMMAND).exists()), None
    )


def server_check(python: Path) -> list[str | Path]:
    """A command that fails unless this Python can load `serve`, and the libraries that it loads only when needed."""
    modules = "dsh_tui_checkpoints.cli.commands", "dsh_tui_checkpoints.host.server", "pygit2", "textual.app"
    return [python, "-E", "-P", "-c", f"import {', '.join(modules)}"]


def require_libraries() -> None:
    """The plugin builds an environment again only if its server does not start, so that must fail without these."""
    for name in ("pygit2", "rich", "textual") if private_root() else ():
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def can_serve(python: Path) -> bool:
    with suppress(OSError):
        return subprocess.run(server_check(python), stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    return False


@contextmanager
def locked(file: Path, *, wait: bool, shared: bool = False) -> Iterator[bool]:
    """Says whether it got the lock. SQLite's is the standard library's only portable lock, and ends with a kill."""
    with closing(sqlite3.connect(file, timeout=_FOR_EVER if wait else 0, isolation_level=None)) as database:
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            database.execute("SELECT count(*) FROM sqlite_master")
            got = True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            got = False
        yield got


def build_lock() -> Path:
    """Whoever builds or removes an environment holds this."""
    return folder() / "lock"


@contextmanager
def keeping_own() -> Iterator[None]:
    """Keep `remove_unused` from this process's environment: a host that is running must outlast an upgrade."""
    if not private_root():
        yield
        return
    with locked(Path(sys.prefix, "in-use"), wait=True, shared=True):
        yield


def remove_unused(*keep: Path) -> None:
    """Remove unfinished environments, and those that neither a profile nor a running server needs."""
    with suppress(OSError, sqlite3.Error), locked(build_lock(), wait=False) as got:
        others = {each for each in folder().iterdir() if each.is_dir()} - set(keep)
        if not (got and others):
            return
        for environment in others - set(map(built_from, dsh_home().glob(f"profiles/*/node_modules/{PLUGIN}"))):
            with locked(environment / "in-use", wait=False) as unused:
                if unused:
                    (environment / READY).unlink(missing_ok=True)
            if unused:
                shutil.rmtree(environment, ignore_errors=True)
