"""Mounting and unmounting inside a watched workspace never makes a checkpoint stale."""

import subprocess
import sys

import pytest

from tests.support import ROOT

PRELUDE = """
import subprocess, sys, time
from pathlib import Path
from dsh_tui_checkpoints import Checkpoints
from tests.support import shown, state, stored, write

project = Path(sys.argv[1])
place, outside = project / "a place", project.parent / "outside"
write(project, {"a place/sub/under": "0", "file": "0"})
write(outside, {"sub/other": "0"})
time.sleep(0.05)  # Files that have only just been written are looked at again in any case.
checkpoints = Checkpoints(project, watch=True)
checkpoints.save()

def run(*command):
    subprocess.run(command, check=True)

def check():
    time.sleep(0.05)
    row = checkpoints.save()
    on_disk = {path: data for path, (_mode, data) in state(project).items() if data is not None}
    assert {path: shown(checkpoints, row, path) for path in stored(checkpoints, row)} == on_disk
    assert checkpoints._tracker.scanner.suspects.watcher
"""

CASES = {
    "a file system comes, is written to, and goes": """
run("mount", "-t", "tmpfs", "none", place)
write(place, {"sub/new": "1"})
check()
write(place, {"sub/new": "2", "top": "2"})
check()
run("umount", place)
check()
write(place, {"sub/under": "3"})
check()
""",
    "one file system replaces another": """
for text in "12":
    run("mount", "-t", "tmpfs", "none", place)
    write(place, {"sub/new": text})
    check()
    write(place, {"sub/new": text * 2})
    check()
    run("umount", place)
""",
    "a bound folder, whose unmounting raises no event": """
run("mount", "--bind", outside, place)
check()
write(outside, {"sub/other": "1"})
check()
run("umount", place)
check()
write(place, {"sub/under": "2"})
check()
""",
    "a bound file that is written from outside": """
run("mount", "--bind", outside / "sub/other", project / "file")
for text in "12":
    write(outside, {"sub/other": text})
    check()
run("umount", project / "file")
check()
""",
    "looking everywhere comes first": """
run("mount", "-t", "tmpfs", "none", place)
write(place, {"sub/new": "1"})
checkpoints._tracker.scanner.suspects.look_everywhere()
check()
write(place, {"sub/new": "2"})
check()
""",
    "a mount elsewhere costs no look at any file": """
from dsh_tui_checkpoints.base import identities
run("mount", "-t", "tmpfs", "none", outside)
identities.answers = None
check()
""",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a watcher")
@pytest.mark.parametrize("case", CASES)
def test_mounts(project, case):
    """Each case runs in a mount namespace of its own, so its mounts end with it."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", project], capture_output=True).returncode:
        pytest.skip("this machine does not let us mount in a namespace of our own")
    command = [*private, sys.executable, "-c", PRELUDE + CASES[case] + "checkpoints.close()", project]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
