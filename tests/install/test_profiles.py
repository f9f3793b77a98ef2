"""`install` and `doctor` against the real dsh, and hosts that lack what the plugin needs."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from dsh_tui_checkpoints.host import install
from tests.install.support import script
from tests.support import eventually
from tests.testbed.browser import logged_in, send
from tests.testbed.hosts import Web

pytestmark = pytest.mark.host


def edit_json(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def problems(host, project):
    return " ".join(json.loads(host.run("-C", project, "doctor", "--json", status=1))["problems"])


def test_install_refuses_a_profile_that_dsh_does_not_have(home):
    host = Web(home, "")
    assert "no profile wbe. Give --profile one of: web." in host.run("install", "--profile", "wbe", status=1)
    assert "For dsh-TUI, install and start it first" in host.run("install", status=1)
    assert "no profile ../web" in host.run("install", "--profile", "../web", status=1)
    assert list(home.glob(".dsh/*/*")) == []
    host.run("install", "--profile", "headless")
    host.dsh("plugin", "--profile", "mine", "install")
    host.run("install", "--profile", "mine")
    assert "installed in: headless, mine" in host.run("-C", home / ".dsh/profiles", "doctor")


def test_doctor_asks_dsh_whether_it_loads_the_plugin(home, project):
    host = Web(home, "").install()
    host.run("-C", project, "doctor")
    patch = home / ".dsh/cordis.patch.yml"
    patch.write_text("- id: checkpoints\n  disabled: true\n")
    assert "Profile web: The plugin is switched off: take `disabled: true`" in problems(host, project)
    patch.write_text("- [")
    assert "dsh cannot start this profile" in problems(host, project)
    patch.unlink()

    edit_json(
        home / ".dsh/checkpoints/plugin/package.json", lambda manifest: manifest["engines"].update(dsh="<0.2.0-0")
    )
    assert "dsh skips the plugin" in problems(host, project)
    host.install().run("-C", project, "doctor")

    edit_json(host.profile_folder / "package.json", lambda manifest: manifest["dsh"]["profile"]["bundles"].pop())
    assert "dsh.profile.bundles" in problems(host, project)
    host.env["PATH"] = str(project)
    assert "Cannot ask dsh" in problems(host, project)


def test_doctor_names_only_what_is_really_wrong_when_the_plugins_folder_is_gone(home, project):
    host = Web(home, "").install()
    (host.profile_folder / "node_modules/dsh-tui-checkpoints-bridge").unlink()
    said = host.run("-C", project, "doctor", status=1)
    assert said.count("Profile web:") == 1 and "The plugin's folder is gone" in said
    assert "Nothing is logged." in said and "Log:" not in said


def test_a_home_with_a_space_survives_a_shell_as_on_windows(tmp_path, project, monkeypatch):
    """Windows is not here. This pnpm splits its arguments again, as the shell does that dsh uses there."""
    host = Web(tmp_path / "Ada Lovelace & Co", "")
    script(tmp_path / "shims/pnpm", f'exec "{shutil.which("pnpm", path=host.env["PATH"])}" $*')
    for name, value in (host.env | {"PATH": f"{tmp_path}/shims:{host.env['PATH']}"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(install, "ARGUMENTS_MEET_A_SHELL", True)
    install.install("web")
    assert "The plugin is installed in: web" in host.run("-C", project, "doctor")


def test_a_service_that_is_gone_is_named_at_the_start(tui, project):
    tui.add_plugin("lacking-host", members=["tuiScenes.register", "tuiDialogs.select"]).install()
    with tui.started(project, size=(200, 30)) as screen:
        screen.wait_for("this dsh lacks tuiScenes.register, tuiDialogs.select.")
        screen.turn(1, "run: echo 1 > a")
    assert "When dsh last ran: Parts of checkpoints do not work" in problems(tui, project)
    tui.repairs = type(tui).repairs
    with tui.configure().started(project) as screen:
        screen.turn(1, "run: echo 2 > a")
    tui.run("-C", project, "doctor")


def test_a_status_line_that_is_gone_is_named_in_a_toast(tui, project):
    tui.add_plugin("lacking-host", members=["tuiStatus.set", "tuiStatus.registerView"]).install()
    with tui.started(project, size=(200, 30)) as screen:
        screen.wait_for("this dsh lacks tuiStatus.set.")
        screen.submit("run: echo 1 > a")
        eventually(lambda: "post-turn" in tui.run("-C", project, "list", "--json"))


@pytest.mark.parametrize(
    ("events", "named"), [(["tools/pre-execute", "tools/execute"], "tools/execute"), (["session/event"], "turn/start")]
)
def test_a_hook_that_is_gone_is_named_at_the_first_tool(tui, project, events, named):
    with tui.add_plugin("lacking-host", events=events).install().started(project, size=(200, 30)) as screen:
        screen.submit("run: echo 1 > a")
        screen.wait_for(f"Turns are not protected: this dsh lacks {named}.")
        eventually((project / "a").exists)
    assert f"lacks {named}" in problems(tui, project)


def test_dsh_web_is_told_of_a_missing_hook_too(web):
    web.add_plugin("lacking-host", events=["tools/pre-execute", "tools/execute"]).install()
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo 1 > a")
        expect(page.get_by_text("Turns are not protected: this dsh lacks tools/execute.")).to_be_visible()
