"""What the plugin is installed from, and what builds its environment."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from uv import find_uv_bin

from tests.support import ROOT, eventually, git


def script(file, body):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)


def environments(home):
    return sorted(each for each in home.glob(".dsh/checkpoints/environments/*") if each.is_dir())


class Repository:
    """A git repository with the product as it is in this checkout, committed or not."""

    def __init__(self, folder):
        self.folder = folder
        self.url = f"git+{folder.as_uri()}"
        package = "dsh_tui_checkpoints"
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("package.json", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, folder)
        git(folder, "init")
        self._commit()

    def _commit(self):
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-m", "A version")

    def release(self, file, addition):
        """Make a later version, with the same version number."""
        with (self.folder / "dsh_tui_checkpoints" / file).open("a") as changed:
            changed.write(addition)
        self._commit()

    def tarball(self, host):
        subprocess.run(["npm", "pack", "--silent"], cwd=self.folder, env=host.env, check=True, capture_output=True)
        return next(self.folder.glob("*.tgz"))


class Installers:
    """Has pip and uv take their packages from a folder. Their `uv` is the real one, but can be made to wait or fail."""

    def __init__(self, folder, wheels):
        self.folder, self._hold, self._calls = folder, folder / "hold", folder / "calls"
        self._overrides = folder / "overrides"
        wait = f'echo $$ >> "{self._calls}"; while [ -e "{self._hold}" ]; do sleep 0.05; done'
        override = f'[ -e "{self._overrides}" ] && . "{self._overrides}"'
        script(folder / "uv", f'if [ "$1" = pip ]; then {wait}; fi\n{override}\nexec "{find_uv_bin()}" "$@"')
        self.variables = {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(wheels),
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": str(wheels),
            "UV_CACHE_DIR": str(wheels.with_name("uv-cache")),
        }

    def give_to(self, env, *, uv=True):
        env.update(self.variables)
        folders = [each for each in env["PATH"].split(":") if not shutil.which("uv", path=each)]
        env["PATH"] = ":".join([str(self.folder), *folders] if uv else folders)
        assert not shutil.which("dsh-checkpoints", path=env["PATH"])
        return env

    @contextmanager
    def held(self):
        """Within this block, a build stops halfway: it has an environment, and nothing in it."""
        self._hold.touch()
        try:
            yield
        finally:
            self.release()

    @contextmanager
    def offline(self):
        with unreachable_index() as variables:
            exports = [f"export {name}={value}" for name, value in variables.items()]
            self._overrides.write_text("\n".join([*exports, "unset UV_FIND_LINKS"]))
            yield

    def release(self):
        """End `held` or `offline` before its block does."""
        self._hold.unlink(missing_ok=True)
        self._overrides.unlink(missing_ok=True)

    def builds(self):
        """The process id of each uv that has been asked to install."""
        return list(map(int, self._calls.read_text().split())) if self._calls.exists() else []

    def wait_for_build(self, number=1):
        eventually(lambda: len(self.builds()) >= number, 60)


@contextmanager
def unreachable_index():
    """Variables that send pip and uv to a port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/simple"
        pip = {"PIP_NO_INDEX": "0", "PIP_FIND_LINKS": "", "PIP_INDEX_URL": url, "PIP_EXTRA_INDEX_URL": url}
        yield pip | {"PIP_RETRIES": "1", "UV_OFFLINE": "0", "UV_DEFAULT_INDEX": url, "UV_HTTP_RETRIES": "0"}
