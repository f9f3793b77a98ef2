"""`dsh plugin add` is all that it takes, in real hosts that have no `dsh-checkpoints` on their PATH."""

import json
import shutil
import sys
import tarfile

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from tests.install.support import environments, script
from tests.support import COMMAND, ROOT, eventually, write
from tests.testbed.browser import logged_in, press, row, send
from tests.testbed.hosts import kill_family, server_below, tool

pytestmark = pytest.mark.host
READY, BUILD_SECONDS = "Checkpoints are ready", 120
WIDE = (160, 40)


def turns(host, folder):
    """The prompt of each recorded turn, newest first."""
    return [
        each["label"] for each in json.loads(host.run("-C", folder, "list", "--json")) if each["kind"] == "post-turn"
    ]


def run_unrecorded(screen, project, name):
    screen.submit(f"run: : > {name}")
    eventually((project / name).exists, explain=lambda: screen.text)
    screen.wait_for("● done")


def test_dsh_tui_from_a_git_url_with_pip(tui, repository, installers, project, home):
    installers.give_to(tui.env, uv=False)
    write(home, {".gitignore": "*.mo\n*.tcss\n"})  # A build backend may look for this above the source.
    write(project, {"a": "mine\n"})
    with tui.add_package(repository.url).started(project, size=WIDE) as screen:
        screen.wait_for(READY, BUILD_SECONDS)
        screen.turn(1, "run: echo agent > a")
        screen.open_panel()
    tui.run("-C", project, "restore", "last^", "--yes")
    assert (project / "a").read_text() == "mine\n"
    assert "The plugin is installed in: dsh-tui" in tui.run("-C", project, "doctor")
    tui.env["DSH_TUI_LANG"] = "zh"
    assert "`~/.dsh/checkpoints/bin/dsh-checkpoints list` 可列出" in tui.run("-C", project, "restore", "cp99", status=1)


def test_dsh_tui_from_the_tarball_works_on_while_it_builds(tui, repository, installers, project, tmp_path):
    installers.give_to(tui.env)
    tui.add_package(repository.tarball(tui)).configure(timeoutMs=2**31 - 1)  # A tool that was held would never run.
    with installers.held(), tui.started(project, size=WIDE) as screen:
        screen.wait_for("Turns are not protected until it is ready")
        screen.wait_for("step 2 of 3")
        run_unrecorded(screen, project, "early")
        screen.submit(f"after {tmp_path / 'go'} run: echo agent > a")
        eventually(lambda: "run: echo agent" in (tmp_path / "requests.jsonl").read_text())
        installers.release()
        screen.wait_for(READY, BUILD_SECONDS)
        (tmp_path / "go").touch()  # This turn began before the build ended, but has run no tool yet.
        screen.wait_for("⟲ turn 2:")
        screen.submit("/checkpoints help")
        screen.wait_for(".dsh/checkpoints/bin/dsh-checkpoints")
    assert len(turns(tui, project)) == 1
    tui.run("-C", project, "revert", "last", "--yes")
    assert [file.name for file in project.iterdir()] == ["early"]


@pytest.mark.parametrize("origin", ["git", "tarball"])
def test_dsh_web(web, repository, installers, origin):
    installers.give_to(web.env)
    web.add_package(repository.url if origin == "git" else repository.tarball(web))
    with installers.held(), web.started() as url, logged_in(url) as page:
        progress = page.get_by_text("Turns are not protected until it is ready")
        send(page, "run: echo mine > a")
        eventually((web.workspace / "a").exists)
        expect(progress).to_be_visible()
        installers.release()
        expect(progress).to_have_count(0, timeout=BUILD_SECONDS * 1000)
        send(page, "run: echo agent > a", turn=2)
        press(row(page, 2), "Undo this turn’s changes…")
        press(page.locator(".cp-dialog"), "Restore")
        eventually(lambda: (web.workspace / "a").read_text() == "mine\n")


def test_a_second_host_waits_and_takes_over_from_one_that_is_killed(tui, repository, installers, project, home):
    installers.give_to(tui.env)
    with installers.held(), tui.add_package(repository.url).started(project, size=WIDE) as first:
        installers.wait_for_build()
        with tui.started(project, size=WIDE) as second:
            second.wait_for("waiting for another dsh")
            kill_family(first.pid)
            installers.release()
            second.wait_for(READY, BUILD_SECONDS)
            second.turn(1, "run: echo 1 > a")
            eventually(lambda: len(environments(home)) == 1)


def test_an_upgrade_replaces_the_environment(tui, repository, installers, project, home):
    installers.give_to(tui.env)
    with tui.add_package(repository.url).started(project, size=WIDE) as screen:
        screen.wait_for(READY, BUILD_SECONDS)
        [former] = environments(home)
        repository.release("host/plugin/events.js", "// a later version\n")
        tui.dsh("plugin", "--profile", "dsh-tui", "update", "dsh-tui-checkpoints-bridge")
        screen.turn(1, "run: echo 1 > a")
    with tui.started(project, size=WIDE) as screen:
        screen.wait_for(READY, BUILD_SECONDS)
        screen.turn(1, "run: echo 2 > a")
        eventually(lambda: not former.exists())
    [present] = environments(home)
    assert "a later version" in next(present.glob("lib/*/site-packages/*/host/plugin/events.js")).read_text()
    assert turns(tui, project) == ["run: echo 2 > a", "run: echo 1 > a"]

    shutil.rmtree(next(present.glob("lib/*/site-packages/msgspec")))
    with tui.started(project, size=WIDE) as screen:
        screen.wait_for(READY, BUILD_SECONDS)  # An environment that has been damaged is built again.
        screen.turn(1, "run: echo 3 > a")

    del tui.env["DSH_HOME"]
    assert "Removed from dsh-tui" in tui.run("uninstall")
    assert {each.name for each in (home / ".dsh/checkpoints").iterdir()} & {"repos", "bin", "starts"} == {"repos"}
    assert environments(home) == []


def test_with_both_ways_in_one_profile_a_turn_is_recorded_once(tui, repository, installers, project, home):
    installers.give_to(tui.env)
    with tui.install().add_package(repository.url).started(project, size=WIDE) as screen:
        screen.wait_for(READY, BUILD_SECONDS)
        screen.turn(1, "run: echo 1 > a")
        assert str(environments(home)[0]) in server_below(screen.pid).cmdline()[0]
    tui.run("install", "--profile", "headless")  # The private command adds its own source, not a link to itself.
    assert repository.url in (home / ".dsh/profiles/headless/package.json").read_text()
    assert "installed in: dsh-tui, headless" in tui.run("-C", project, "doctor")
    tui.command = COMMAND
    with tui.install().started(project, size=WIDE) as screen:
        screen.turn(1, "run: echo 2 > a")
        assert server_below(screen.pid).cmdline()[0] == COMMAND[0]
    assert turns(tui, project) == ["run: echo 2 > a", "run: echo 1 > a"]


def test_without_python_it_says_what_to_do_and_the_agent_works_on(tui, repository, project, tmp_path):
    tui.add_package(repository.url)
    programs, starts = tmp_path / "programs", tmp_path / "starts"
    script(programs / "python3", f'echo >> "{starts}"; echo "SyntaxError: invalid syntax" >&2; exit 1')
    (programs / "bash").symlink_to(shutil.which("bash"))
    with tui.started(project, size=WIDE, PATH=str(programs)) as screen:
        screen.wait_for("need Python 3.15 or later, or uv, on PATH")
        run_unrecorded(screen, project, "a")
        assert screen.text.count("Checkpoints are off") == 1
        assert starts.read_text() == "\n"
        screen.submit("/checkpoints")
        eventually(lambda: starts.read_text() == "\n\n")
        screen.settle()
        assert "Setting up" not in screen.text
    tui.command = COMMAND
    assert "When dsh last ran: Checkpoints are off: they need Python" in tui.run("-C", project, "doctor", status=1)


def test_uv_finds_a_python_that_is_not_on_path(tui, repository, installers, project, tmp_path):
    tui.add_package(repository.url)
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs/uv").symlink_to(find_uv_bin())
    variables = installers.variables | {"PATH": str(tmp_path / "programs"), "VIRTUAL_ENV": sys.prefix}
    with tui.started(project, size=WIDE, **variables) as screen:
        screen.wait_for(READY, BUILD_SECONDS)
    with tui.started(project, size=WIDE, PATH=str(project)) as screen:  # From now on it needs nothing on PATH.
        screen.turn(1, tool("write", file_path="a", content="1"))


def test_without_a_network_it_says_so_once_and_tries_again_when_asked(tui, repository, installers, project):
    installers.give_to(tui.env)
    with installers.offline(), tui.add_package(repository.url).started(project, size=WIDE) as screen:
        screen.wait_for("a download failed. Check the network, then type /checkpoints", BUILD_SECONDS)
        run_unrecorded(screen, project, "a")
        assert (screen.text.count("Checkpoints are off"), len(installers.builds())) == (1, 1)
        installers.release()
        screen.submit("/checkpoints")
        screen.wait_for(READY, BUILD_SECONDS)
        screen.wait_until_gone("Checkpoints are off")
        screen.turn(2, "run: echo 1 > a")


def test_the_tarball_has_the_product_and_nothing_else(tui, repository):
    write(repository.folder, {"dsh_tui_checkpoints/host/__pycache__/a.pyc": "", "tests/a.py": "", ".venv/a": ""})
    with tarfile.open(repository.tarball(tui)) as tarball:
        packed = {name.removeprefix("package/") for name in tarball.getnames()}
    files = (file.relative_to(ROOT) for file in ROOT.glob("dsh_tui_checkpoints/**/*") if file.is_file())
    product = {str(file) for file in files if "__pycache__" not in file.parts}
    assert packed == product | {"package.json", "pyproject.toml", "README.md", "LICENSE"}
