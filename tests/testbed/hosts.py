"""Runs the real hosts against the scripted model. They are installed on first use, under `.hosts/`."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support import COMMAND, ROOT, eventually
from tests.testbed.terminal import Terminal

HERE = Path(__file__).parent
USERS_ENVIRONMENT = dict(os.environ)  # installing needs the real home's registry settings


def installed(kind):
    folder = (ROOT / ".hosts" / kind).resolve()  # pnpm refuses to reach its store by another path.
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        env = USERS_ENVIRONMENT | {"PYTHON": sys.executable}
        subprocess.run(["bash", HERE / "install-hosts", kind, folder], env=env, check=True)
        (folder / "ready").touch()
    return folder


def kill_family(pid):
    """The `dsh` on PATH is a wrapper, and its children outlive it."""
    with suppress(psutil.NoSuchProcess):
        top = psutil.Process(pid)
        for process in [top, *top.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def server_below(pid):
    """The checkpoint server that this process, or one of its children, has started."""

    def find():
        with suppress(psutil.Error):
            family = psutil.Process(pid).children(recursive=True)
            return next((process for process in family if process.cmdline()[-1:] == ["serve"]), None)

    return eventually(find)


@contextmanager
def serving(command, **options):
    """Run a server until the block ends; yield the first loopback URL that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield next(url[0] for line in process.stdout if (url := re.search(r"http://127\.0\.0\.1\S+", line)))
        finally:
            kill_family(process.pid)


class Host:
    """A home folder of its own, with the plugin installed as a user would install it."""

    kind = profile = ""
    repairs = ()
    """Rows of the profile that make up for faults in the host's packages."""

    def __init__(self, home, model_url, command=COMMAND):
        self.home, self.command, self.files = home, command, installed(self.kind)
        home.mkdir(exist_ok=True)
        self.profile_folder = home / ".dsh/profiles" / self.profile
        self.env = {
            "PATH": f"{self.files}/venv/bin:{self.files}/pnpm/node_modules/.bin:{os.defpath}",
            "HOME": str(home),
            "DSH_HOME": str(home / ".dsh"),
            "LANG": "C.UTF-8",
            "XDG_DATA_HOME": str(self.files / "data"),
            "DSH_TELEMETRY_MODE": "DISABLED",
            "DSH_TUI_LANG": "en",
            "DEEPSEEK_API_KEY": "test",
            "DEEPSEEK_BASE_URL": model_url,
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }

    def run(self, *arguments, status=0):
        done = subprocess.run([*self.command, *arguments], env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def dsh(self, *arguments):
        done = subprocess.run(["dsh", *arguments], env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_package(self, origin):
        """Install with dsh's one command. From then on, `run` uses the command that the plugin builds."""
        self.dsh("plugin", "--profile", self.profile, "add", origin)
        self.command = [self.home / ".dsh/checkpoints/bin/dsh-checkpoints"]
        return self.configure()

    def add_plugin(self, name, **config):
        """Have `install` add one of the testbed's own plugins to the profile."""
        row = {"id": name, "name": str(HERE / f"{name}.mjs"), "config": config}
        self.repairs = (*self.repairs, {"insert": [row]})
        return self

    def install(self, **config):
        self.run("install", "--profile", self.profile)
        return self.configure(**config)

    def configure(self, **config):
        """A running host notices this, disposes the plugin and applies it again."""
        rows = [*self.repairs, *([{"id": "checkpoints", "config": config}] if config else [])]
        (self.profile_folder / "cordis.patch.yml").write_text(json.dumps(rows))
        return self


@contextmanager
def scripted_model(log, *script):
    with serving([sys.executable, HERE / "model.py", "0", log, *script]) as url:
        yield url


def steps(file, *prompts):
    """A prompt that has the scripted model answer all of these in one turn."""
    file.write_text("\n".join(prompts))
    return f"steps: {file}"


def tool(name, **arguments):
    """A prompt that has the scripted model make this call."""
    return f"tool: {name} {json.dumps(arguments)}"


class Tui(Host):
    """dsh-TUI, on a pseudo-terminal."""

    kind, profile = "tui", "dsh-tui"
    # The single-file runtime cannot start the first two, and under it the agent presets bring no file tools.
    repairs = (
        {"id": "session-title-llm", "disabled": True},
        {"id": "dsh-tui-auth", "disabled": True},
        {"id": "tool-bash", "disabled": False},
        {"id": "tool-fs", "disabled": False},
    )

    def __init__(self, *arguments):
        super().__init__(*arguments)
        shutil.copytree(self.files / "dsh", self.home / ".dsh", symlinks=True, dirs_exist_ok=True)
        # The lock file holds this path relative to the profile.
        (self.home / "activity-stand-in").symlink_to(self.files / "activity-stand-in")

    @contextmanager
    def started(self, folder, *arguments, size=(100, 30), **variables):
        env = self.env | {"DSH_PERMISSION_MODE": "danger-full-access", **variables}
        env = {name: value for name, value in env.items() if value is not None}
        env["NODE_OPTIONS"] = f"--import={HERE}/loopback-only.mjs"
        screen = TuiScreen([f"{self.files}/venv/bin/dsh", "--profile", "dsh-tui", *arguments], folder, env, size)
        try:
            screen.wait_for("❯", seconds=60)  # noqa: RUF001
            yield screen
        finally:
            kill_family(screen.pid)
            screen.close()


class TuiScreen(Terminal):
    """What a user sees of dsh-TUI, and does in it."""

    IN_PANEL = "  ? "

    def submit(self, text):
        self.press(text)
        self.settle()
        self.press("\r")

    def turn(self, number, prompt):
        self.submit(prompt)
        self.wait_for(f"⟲ turn {number}:")

    def open_panel(self):
        self.submit("/checkpoints")
        self.wait_for(self.IN_PANEL)
        self.wait_for("▶")
        self.settle()

    def close_panel(self):
        self.press("q")
        self.wait_until_gone(self.IN_PANEL)

    def server(self):
        return server_below(self.pid)


class Web(Host):
    """dsh Web, on a free loopback port."""

    kind = profile = "web"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.workspace = self.home / "deepseek-harness/default-workspace"
        self.repairs = (
            {"id": "office-to-pdf", "disabled": True},  # its library is not in the wheel
            {"id": "workspace-controller", "disabled": True},  # wheel-fix.mjs mounts it instead
            {
                "insert": [
                    {"id": "wheel-fix", "name": "./wheel-fix.mjs", "config": {"documentsDirectory": str(self.home)}}
                ]
            },
        )

    def started(self, **variables):
        shutil.copyfile(HERE / "wheel-fix.mjs", self.profile_folder / "wheel-fix.mjs")
        command = ["dsh", "web", "--host", "127.0.0.1", "--port", "0", "--no-open"]
        return serving(command, env=self.env | variables, cwd=self.home)
