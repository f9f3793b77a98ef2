"""A workspace as the model of turns knows it: files by identity, lines by slot, and who changed what.

A file is a frame of fixed lines with a few slots between them. Every line that is written has a text of its own, and
the slots are far enough apart that changes to two of them never touch. So the model needs no diff, no merge and no
guess at a rename to know what became of a change.
"""

import hashlib
import itertools
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tests.support import state, write

SLOTS = 4


class Version(NamedTuple):
    """A file at one time. A deleted file has no path, and keeps the slots that it had last."""

    path: str | None
    slots: tuple[tuple[str, ...], ...]

    def at(self, path):
        return self._replace(path=path)

    def with_slot(self, index, lines):
        return self._replace(slots=(*self.slots[:index], lines, *self.slots[index + 1 :]))

    def lines(self):
        return {line for slot in self.slots for line in slot} if self.path else set()


@lru_cache
def _frame(family, height):
    """The blocks of fixed lines around the slots."""
    lines = (hashlib.sha1(f"{family}.{n}".encode()).hexdigest()[:24] for n in itertools.count())
    return ["\n".join(itertools.islice(lines, height)) for _ in range(SLOTS + 1)]


@dataclass(eq=False)
class File:
    """One file through all its moves. Nothing tells empty files apart, so each of those is bound to one path."""

    number: int
    kind: str  # "unique"; "alike", if only its first line is its own; "twin", if none is; or "empty"
    paths: set[str] = field(default_factory=set)
    forgotten: bool = False

    def __post_init__(self):
        family = self.number if self.kind == "unique" else self.kind
        # Files that are alike are long too, so that one line is lost in any measure of how similar two of them are.
        self.frame = _frame(family, 20 if self.kind == "alike" else 3)

    def __repr__(self):
        return f"{self.kind}#{self.number}"

    def content(self, version):
        if self.kind == "empty":
            return b""
        lines = [] if self.kind == "twin" else [f"This is file number {self.number}."]
        for block, slot in zip(self.frame, (*version.slots, ()), strict=True):
            lines += [block, *slot]
        return "".join(f"{line}\n" for line in lines).encode()

    def on_disk(self, version):
        return {version.path: self.content(version)} if version.path else {}


@dataclass(eq=False)
class Turn:
    """`began` is the first interval that belongs to it, and `row` the checkpoint from before it."""

    session: str
    began: int
    row: object
    pruned: bool = False

    def __repr__(self):
        return f"{self.session}{self.row.turn}"


class FolderMove(dict):
    """The new versions of all the files in `folder`."""

    def __init__(self, folder, versions):
        super().__init__(versions)
        self.folder = folder


class Call(NamedTuple):
    """A running tool call. A command has no `paths`."""

    turn: Turn
    paths: list[str] | None


class Event(NamedTuple):
    """What became of one file in one interval: the time between two moments at which a checkpoint can be taken."""

    interval: int
    file: File
    old: Version
    new: Version
    owners: frozenset[Turn]
    by_product: bool

    def __str__(self):
        who = "the product" if self.by_product else " or ".join(sorted(map(repr, self.owners))) or "the user"
        return f"{self.interval}, {who}: {describe(self.old, self.new)}"


def describe(old, new):
    place = old.path if old.path == new.path else f"{old.path} -> {new.path}"
    pairs = enumerate(zip(old.slots, new.slots, strict=True))
    return " ".join([str(place), *(f"[{n}: {'+'.join(a)} -> {'+'.join(b)}]" for n, (a, b) in pairs if a != b)])


def within(path, tops):
    return any(path == top or path.startswith(top + "/") for top in tops)


def folders_above(path):
    return [path[:index] for index, character in enumerate(path) if character == "/"]


class World:
    """The files, on disk and in the model, and the log of their changes. No path is ever used by two files."""

    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir()
        self.now = {}
        self.file_at = {}
        self.calls = []
        self.events = []
        self.interval = 0
        self.folder_makers = {}  # for each folder, the owners of each time that it was made
        self.folder_moves = []  # the interval and the old name of each folder that was moved
        self.has_gaps = False  # whether rows were pruned, which joins the intervals around them
        self._settled = {}
        self._numbers = itertools.count(1)

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def new_file(self, kind, slots=()):
        file = File(next(self._numbers), kind)
        self.now[file] = self._settled[file] = Version(None, slots)
        return file

    def empty_file(self, path):
        if path not in self.file_at:
            self.file_at[path] = self.new_file("empty")
        return self.file_at[path]

    def owners(self, path):
        named = [call for call in self.calls if call.paths is not None and within(path, call.paths)]
        return frozenset(call.turn for call in named or [call for call in self.calls if call.paths is None])

    def _has_one_owner(self, file, version):
        return len({self.owners(path) for path in (self._settled[file].path, version.path) if path}) < 2

    def change(self, versions):
        """Write these versions, but for a move whose two ends would have different owners. Gives what was done."""
        done = []
        for file, new in versions.items():
            old = self.now[file]
            if old == new or file.forgotten or not self._has_one_owner(file, new):
                continue
            if new.path and self.file_at.setdefault(new.path, file) is not file:
                continue
            if new.path:
                self._make_folders(new.path)
                if old.path and old.path != new.path:
                    os.rename(self.root / old.path, self.root / new.path)
                write(self.root, file.on_disk(new))
                file.paths.add(new.path)
            elif old.path:
                write(self.root, {old.path: None})
            if old.path and old.path != new.path and all(call.paths is None for call in self.calls):
                self._remove_empty_folders(old.path)
            self.now[file] = new
            done.append(describe(old, new))
        if done and isinstance(versions, FolderMove):
            self.folder_moves.append((self.interval, versions.folder))
        return done

    def _make_folders(self, path):
        for folder in folders_above(path):
            if not (self.root / folder).exists():
                (self.root / folder).mkdir()
                self.folder_makers.setdefault(folder, []).append((self.owners(path), len(self.calls)))

    def _remove_empty_folders(self, path):
        with suppress(OSError):
            for folder in reversed(folders_above(path)):
                (self.root / folder).rmdir()

    def settle(self, by_product=False):
        """End the interval, and log its changes under the calls that are running."""
        for file, new in self.now.items():
            old = self._settled[file]
            if new.path is None:
                self.now[file] = new = old.at(None)
            if old != new:
                self.events.append(Event(self.interval, file, old, new, self.owners(new.path or old.path), by_product))
        self._settled = dict(self.now)
        self.interval += 1

    def accept(self, versions):
        """Log what a restore, revert or undo wrote."""
        self.now.update(versions)
        self.settle(by_product=True)

    def story(self, file, since=0):
        return [event for event in self.events if event.file is file and event.interval >= since]

    def read(self):
        """The files on disk with their bytes, and the folders."""
        found = state(self.root)
        files = {path: data for path, (_mode, data) in found.items() if data is not None}
        return files, found.keys() - files.keys()

    def expect(self, condition, problem, file):
        """Fail with all that happened to one file, which is most often all that it takes to see the fault."""
        if not condition:
            raise AssertionError("\n    ".join([f"{problem}, in {file}:", *map(str, self.story(file))]))

    def check_disk(self):
        found = self.read()[0]
        expected = {version.path: file.content(version) for file, version in self.now.items() if version.path}
        for path in sorted(found.keys() | expected.keys()):
            self.expect(found.get(path) == expected.get(path), f"{path} differs", self.file_at.get(path))
