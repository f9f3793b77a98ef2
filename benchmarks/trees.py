"""Workspaces of real source files, taken from this machine, no two with the same content."""

import hashlib
import itertools
import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

SUFFIXES = (".py", ".pyi", ".h", ".hpp", ".c", ".js", ".mjs", ".ts", ".rs", ".go", ".pm", ".tcl", ".md", ".rst")
GITIGNORE = "*.py[cod]\n*.so\n*.o\n*.log\n.env\n.DS_Store\n/build/\n/coverage/\n*.egg-info/\n.idea/\n**/.cache/\n*~\n"
_LARGEST = 256 << 10


def _sources():
    roots = [sysconfig.get_path("stdlib"), sys.prefix, Path(__file__).parent.parent / ".hosts", "/usr/include"]
    for number, root in enumerate([*roots, "/usr/lib", "/usr/share", "/usr/local"]):
        for folder, inside, names in os.walk(root):
            inside[:] = sorted(name for name in inside if not name.startswith(".") and not name.endswith(".egg-info"))
            for name in sorted(names):
                path = os.path.join(folder, name)
                if name.endswith(SUFFIXES) and not os.path.islink(path) and 0 < os.path.getsize(path) < _LARGEST:
                    yield f"r{number}/{os.path.relpath(path, root)}".replace("node_modules", "modules"), path


@cache
def _distinct(count):
    found = {}
    for name, path in _sources():
        found.setdefault(hashlib.sha1(Path(path).read_bytes()).digest(), (name, path))
        if len(found) == count:
            break
    return list(found.values())


def make_tree(root, count, longest=None):
    """When the machine runs out of files, they come round again, each with a first line of its own."""
    names = []
    rounds = ((lap, *source) for lap in itertools.count() for source in _distinct(min(count, 80_000)))
    for number, (lap, name, source) in enumerate(itertools.islice(rounds, count)):
        path = root / f"part{lap}" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(source, "rb") as file:
            path.write_bytes(b"# %d\n" % number * bool(lap or longest) + file.read(longest))
        path.read_bytes()  # the first reader pays for a new access time, and that should be neither side
        names.append(path)
    (root / ".gitignore").write_text(GITIGNORE)
    os.sync()
    return names


def edit(paths, generator):
    for path in paths:
        with open(path, "ab") as file:
            file.write(b"# edited %x\n" % generator.getrandbits(64))
