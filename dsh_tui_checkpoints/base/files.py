"""Small helpers for our own files: the store's, and the installed plugin's."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base import system


def is_there(path: Path) -> bool:
    """`Path.exists` also says no to a file that it fails to look at. This raises then."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def write_atomically(path: Path, data: bytes | bytearray, *, durable: bool = False) -> None:
    """Replace a file whole or not at all. Git overlooks the `.lock` file that a kill may leave among the refs."""
    temporary = f"{path}.lock"
    with open(temporary, "wb") as file:
        file.write(data)
    if durable:
        system.flush(temporary)
    system.replace(temporary, path)
    if durable:
        system.flush(path.parent)


def remove_tree(folder: Path) -> None:
    if not os.path.lexists(folder):  # On Windows, the error of `rmtree` would keep all that our callers hold alive.
        return
    with suppress(FileNotFoundError):
        for parent, _folders, files in os.walk(folder) if sys.platform == "win32" else ():
            for name in files:  # `rmtree` would stop at a read-only one.
                system.unlink(os.path.join(parent, name))
        system.patiently(lambda: shutil.rmtree(folder))


def tree_size(folder: Path) -> int:
    total = 0
    for parent, _folders, files in os.walk(folder):
        for name in files:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
