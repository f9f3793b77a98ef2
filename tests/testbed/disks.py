"""Mounts file systems that behave like those of other systems. `casefold` beside this file says how far they do."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import eventually

SCRIPT = Path(__file__).with_name("casefold")
KINDS = ("apfs", "exfat")


def why_not():
    """What keeps this machine from mounting them, if anything does."""
    if sys.platform != "linux":
        return "The mounts that ignore case need Linux."
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        return "The mounts that ignore case need access to /dev/fuse."
    if not shutil.which("fusermount") or subprocess.run([SCRIPT, "--check"], capture_output=True).returncode:
        return "The mounts that ignore case need Debian's fuse3 and python3-fusepy."
    return None


@contextmanager
def mounted(kind, *, required=False):
    """An empty folder on such a file system. Without the tools this skips the test, except in CI or if `required`."""
    if reason := why_not():
        (pytest.fail if required or os.environ.get("CI") else pytest.skip)(reason)
    folder = Path(tempfile.mkdtemp(prefix=kind))
    # The mount also ends if this process is killed.
    with subprocess.Popen(["setpriv", "--pdeathsig", "TERM", SCRIPT, folder, kind]) as server:
        try:
            eventually(lambda: folder.is_mount() or server.poll() is not None, seconds=120)
            assert folder.is_mount(), "casefold could not mount; its error output says why"
            yield folder
        finally:
            server.terminate()
            subprocess.run(["fusermount", "-uzq", folder])  # libfuse can miss a signal until its next request.
    folder.rmdir()
