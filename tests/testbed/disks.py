"""Mounts file systems that behave like those of other systems. `casefold` beside this file says how far they do."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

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
    """An empty folder on such a file system. Without the tools, this skips the test, unless it is `required`."""
    if reason := why_not():
        (pytest.fail if required else pytest.skip)(reason)
    folder = Path(tempfile.mkdtemp(prefix=kind))
    subprocess.run([SCRIPT, folder, kind], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["fusermount", "-uz", folder], check=True)
        folder.rmdir()
