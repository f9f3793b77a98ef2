"""Completion, by pressing Tab in a real bash."""

import os
import shlex
import subprocess

import pytest

from tests.support import COMMAND, turn, write
from tests.testbed.terminal import Terminal


@pytest.fixture
def recorded(opened, project):
    checkpoints = opened()
    turn(checkpoints, {"src/deep/only one.py": "", "src/notes": "", "zebra": ""}, session="older")
    turn(checkpoints, {"src/notes": "1"}, session="older")
    turn(checkpoints, {"src/notes": "2"}, session="newer")
    checkpoints.save("before the $move")


def test_tab_in_bash(recorded, project, tmp_path):
    write(tmp_path, {"bin/dsh-checkpoints": f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n'})
    (tmp_path / "bin/dsh-checkpoints").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PS1": "ready> "}
    terminal = Terminal(["bash", "--norc"], project / "src", environment)
    terminal.press('eval "$(_DSH_CHECKPOINTS_COMPLETE=bash_source dsh-checkpoints)"; echo $((6 * 7))\r')
    terminal.wait_for("42")
    for typed, completed in {
        "restore la": "restore last",
        "restore bef": r"restore before\ the\ \$move",
        "restore 'before t": "restore 'before the $move'",
        "revert --session o": "revert --session older",
        "export --patches t1..l": "export --patches t1..last",
        "show last^:n": "show last^:notes",
        "show t1:d": r"show t1:deep/only\ one.py",
        "diff -- ../z": "diff -- ../zebra",
    }.items():
        terminal.press(f"\x15dsh-checkpoints {typed}\t")
        terminal.wait_for(f"ready> dsh-checkpoints {completed}")
    terminal.close()


@pytest.mark.parametrize(
    ("line", "offered"),
    [("show t", ["t1"]), ("show --session older t", ["t2", "t1"]), ("diff t1 last^", ["last^"]), ("show nothing:", [])],
)
def test_what_is_offered(recorded, project, line, offered):
    asked = {"COMP_WORDS": f"dsh-checkpoints {line}", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | asked | {"_DSH_CHECKPOINTS_COMPLETE": "zsh_complete"}
    assert (
        subprocess.check_output(COMMAND, cwd=project, env=environment, encoding="utf-8").splitlines()[1::3] == offered
    )
