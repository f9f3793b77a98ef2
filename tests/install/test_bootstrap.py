"""The build of the private environment, run as the plugin runs it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.install.support import environments, unreachable_index
from tests.support import eventually, write


@pytest.fixture
def start(repository, installers, home):
    """Starts a bootstrap, as a host whose profile holds `repository` would."""
    started = []
    (home / ".dsh/profiles/web/node_modules").mkdir(parents=True)
    (home / ".dsh/profiles/web/node_modules/dsh-tui-checkpoints-bridge").symlink_to(repository.folder)

    def start_one(*options, uv=True, **variables):
        env = installers.give_to({"HOME": str(home), "PATH": os.defpath}, uv=uv) | variables
        command = [sys.executable, "-E", "-S", "-B", "-m", "dsh_tui_checkpoints.host.bootstrap"]  # -S: no packages
        started.append(subprocess.Popen([*command, *options], cwd=repository.folder, env=env, stdout=subprocess.PIPE))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


def answer(process):
    return json.loads(process.communicate()[0].splitlines()[-1])


def working_environment(process):
    python = Path(answer(process)["python"])
    subprocess.run([python, "-I", "-m", "dsh_tui_checkpoints", "--help"], check=True, capture_output=True)
    return python.parents[1]


def test_two_hosts_at_once_share_one_build_which_outlives_its_host(start, installers, home):
    with installers.held():
        first = start()
        installers.wait_for_build()
        second, third = start(), start()
        assert json.loads(second.stdout.readline()) == {"step": "waiting"}
        first.stdout.close()  # Its host has exited.
    assert [working_environment(second)] == [working_environment(third)] == environments(home)
    assert first.wait() == 0
    assert list(map(json.loads, start().communicate()[0].splitlines())) == [
        {"python": str(environments(home)[0] / "bin/python")}
    ]
    assert len(installers.builds()) == 1


@pytest.mark.parametrize("installer_survives", [False, True])
def test_a_kill_halfway_leaves_nothing_broken(start, installers, home, installer_survives):
    with installers.held():
        killed = start()
        installers.wait_for_build()
        [unfinished] = environments(home)
        waiting = start()
        assert json.loads(waiting.stdout.readline()) == {"step": "waiting"}
        killed.kill()
        killed.wait()
        if not installer_survives:
            os.kill(installers.builds()[0], signal.SIGKILL)
        installers.wait_for_build(2)
    built = working_environment(waiting)
    assert built != unfinished
    eventually(lambda: working_environment(start()) and environments(home) == [built])


def test_a_former_environment_stays_while_its_server_runs(start, repository, home):
    former = working_environment(start())
    command = [former / "bin/python", "-I", "-m", "dsh_tui_checkpoints", "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert json.loads(server.stdout.readline())["id"] == 1
        repository.release("__init__.py", "LATER = True\n")
        present = working_environment(start())
        assert environments(home) == sorted([former, present])
    assert working_environment(start()) == present
    assert environments(home) == [present]
    assert "LATER" in next(present.glob("lib/*/site-packages/dsh_tui_checkpoints/__init__.py")).read_text()
    assert str(present) in (home / ".dsh/checkpoints/bin/dsh-checkpoints").read_text()


@pytest.mark.parametrize("library", ["click", "textual"])
def test_an_environment_that_lacks_a_library_says_so_and_is_built_again(start, home, library):
    broken = working_environment(start())
    next(broken.glob(f"lib/*/site-packages/{library}")).rename(broken / "gone")
    for command in ["serve", "doctor"] if library == "click" else ["serve"]:
        done = subprocess.run([broken / "bin/dsh-checkpoints", command], input="", capture_output=True, text=True)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        assert f"(No module named '{library}'). Restart dsh" in done.stderr
    built = working_environment(start("--check"))
    assert built != broken and environments(home) == [built]


def test_pip_without_a_network(start, home):
    with unreachable_index() as variables:
        said = answer(start(uv=False, **variables))
    assert said["failure"] == "noNetwork"
    assert "127.0.0.1" in Path(said["detail"]).read_text()
    assert environments(home) == []


def test_a_python_without_venv_is_named(start, repository, home):
    write(repository.folder, {"dsh_tui_checkpoints/host/__init__.py": "import sys\nsys.modules['ensurepip'] = None\n"})
    assert answer(start(uv=False)) == {"failure": "noVenv", "detail": f"python3.{sys.version_info.minor}-venv"}
    assert environments(home) == []


def test_another_failure_is_not_blamed_on_the_network(start, repository):
    repository.release("host/server.py", "raise RuntimeError('does not load')\n")
    said = answer(start())
    assert said["failure"] == "buildFailed"
    assert "does not load" in Path(said["detail"]).read_text()


def test_a_folder_that_cannot_be_made_is_named(start, home):
    write(home, {".dsh/checkpoints/environments": "a file"})
    said = answer(start())
    assert said["failure"] == "cannotWrite"
    assert "checkpoints/environments" in said["detail"]
