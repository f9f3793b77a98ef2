"""Random turns, hand edits, keeps, rejects and undos, checked against models that use no diff and no merge.

A failure names its seed and prints the history.
"""

import itertools
import os
import random
import tempfile
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.review.support import hunks_in
from tests.safety.sequences import shard_name, shards
from tests.safety.stores import place_for_stores
from tests.support import fsck, texts, write

SLOTS = 4


@dataclass
class Slot:
    """Some lines between two that never change, so that an edit of them is one hunk whatever the diff."""

    present: str
    reviewed: str
    edited: bool = False
    """It is known to hold someone else's edit."""

    @property
    def is_open(self):
        return self.present != self.reviewed


@dataclass(eq=False)
class File:
    """Each path is None while the file does not exist on that side."""

    name: str
    path: str | None
    reviewed_path: str | None
    slots: list[Slot] = field(default_factory=list)

    def text(self, side):
        frames = (f"{self.name} frame {number}\n" * 8 for number in range(SLOTS + 1))
        parts = [getattr(slot, side) for slot in self.slots]
        return "".join(itertools.chain(*zip(frames, [*parts, ""], strict=True)))

    @property
    def has_hunks(self):
        return bool(self.path and self.reviewed_path)

    @property
    def is_open(self):
        return self.path != self.reviewed_path or (self.has_hunks and any(slot.is_open for slot in self.slots))


class Player:
    def __init__(self, seed, scratch):
        self.random, self.trace, self.tally = random.Random(seed), [], Counter()
        self.root, self.numbers = scratch / "project", itertools.count()
        self.root.mkdir()
        self.settings = Settings(store_dir=str(place_for_stores(scratch) / "store"), max_turns_per_session=2)
        self.checkpoints = Checkpoints(self.root, watch=seed % 2 == 0, settings=self.settings)
        self.files, self.keeps, self.before_reject = [], [], None

    @property
    def reviewer(self):
        return self.checkpoints.reviewer("ours")

    def note(self, event, *details):
        self.tally[event] += 1
        self.trace.append(" ".join(map(str, (event, *details))))

    def fresh_lines(self, least=1):
        return "".join(f"line {next(self.numbers)}\n" for _ in range(self.random.randint(least, 3)))


class Slots(Player):
    """Knows the reviewed text exactly."""

    def start(self):
        for _ in range(2):
            self.add(by_turn=False)
        self.turn()

    def on_disk(self, side="present"):
        paths = ((file.path if side == "present" else file.reviewed_path, file) for file in self.files)
        return {path: file.text(side) for path, file in paths if path}

    def flush(self):
        """Write the model's files. Whatever is rejected from here on can no longer be undone whole."""
        wanted, found = self.on_disk(), texts(self.root)
        write(self.root, {path: wanted.get(path) for path in found | wanted if wanted.get(path) != found.get(path)})
        self.before_reject = None

    def fresh_path(self):
        return f"{self.random.choice(['', 'd/', 'd/e/'])}f{next(self.numbers)}"

    def add(self, by_turn):
        path, lines = self.fresh_path(), [self.fresh_lines(0) for _ in range(SLOTS)]
        self.files.append(File(path, path, None if by_turn else path, [Slot(each, each) for each in lines]))
        self.flush()

    def change(self, who):
        """`who` is "turn", "hand" or "other"."""
        existing = [file for file in self.files if file.path]
        kind = self.random.choice(["edit"] * 8 + ["put back"] * 2 + ["add", "move", "delete"]) if existing else "add"
        file = self.random.choice(existing) if existing else None
        self.note(f"{who}: {kind}", file and file.path)
        if kind == "add":
            self.add(by_turn=who == "turn")
        elif kind in ("move", "delete"):
            is_unmoved, file.path = file.path == file.reviewed_path, self.fresh_path() if kind == "move" else None
            if who != "turn" and (is_unmoved or kind == "delete"):
                file.reviewed_path = file.path
            if kind == "delete":
                self.keeps = []  # A keep is not taken back for a file that has gone.
        else:
            self.edit(file, who, put_back=kind == "put back")
        self.flush()

    def edit(self, file, who, put_back):
        for slot in self.random.sample(file.slots, self.random.randint(1, 2)):
            if put_back and file.has_hunks:
                slot.present, slot.edited = slot.reviewed, False
            elif who == "turn":
                slot.edited = slot.edited and slot.is_open
                slot.present = self.fresh_lines(0)
            elif slot.is_open or not file.has_hunks:
                self.tally["edit inside a hunk"] += 1
                slot.present, slot.edited = self.fresh_lines(), True
            else:
                slot.present = slot.reviewed = self.fresh_lines()

    def turn(self, session="ours"):
        with self.checkpoints.turn("prompt", session=session):
            for _ in range(self.random.randint(1, 3)):
                with self.checkpoints.step("bash"):
                    self.change("turn" if session == "ours" else "other")
                if self.random.random() < 0.2:
                    self.by_hand()

    def other_session(self):
        self.turn("theirs")

    def by_hand(self):
        self.change("hand")
        self.checkpoints.save()

    def choose(self):
        """Some of what is unreviewed, as picks for the product, and as (file, slot or None) for the model."""
        review, level = self.reviewer.changes(), self.random.choice(["hunk"] * 4 + ["file"] * 2 + ["all"])
        files = {file.path or file.reviewed_path: file for file in self.files if file.is_open}
        changes = review.files if level == "all" else self.random.sample(review.files, min(len(files), 1))
        if level == "hunk" and changes and (file := files[changes[0].path]).has_hunks:
            slots = [slot for slot in file.slots if slot.is_open]
            if pairs := list(zip(hunks_in(review, changes[0]), slots, strict=True)):
                edit, slot = self.random.choice(pairs)
                return "hunk", [review.pick(changes[0], [edit])], [(file, slot)]
        return level, [review.pick(change) for change in changes], [(files[change.path], None) for change in changes]

    def keep(self):
        level, picks, items = self.choose()
        self.note(f"keep {level}", [pick.change.path for pick in picks])
        stamps = {path: os.stat(self.root / path).st_ctime_ns for path in self.on_disk()}
        assert bool(self.reviewer.keep(picks).paths) == bool(picks)
        assert stamps == {path: os.stat(self.root / path).st_ctime_ns for path in texts(self.root)}
        slots = [each for file, slot in items for each in ([slot] if slot else file.slots) if each.is_open]
        is_lines_only = all(slot or file.path == file.reviewed_path for file, slot in items)
        if items:
            self.keeps = [*self.keeps, [(slot, slot.reviewed) for slot in slots]] if is_lines_only else []
        for slot in slots:
            slot.reviewed, slot.edited = slot.present, False
        for file, slot in items:
            file.reviewed_path = file.reviewed_path if slot else file.path

    def take_back(self):
        if self.keeps:
            self.note("take back")
            self.reviewer.take_back()
            for slot, reviewed in self.keeps.pop():
                slot.reviewed, slot.edited = reviewed, False

    def reject(self):
        level, picks, items = self.choose()
        self.note(f"reject {level}", [pick.change.path for pick in picks])
        plan = self.reviewer.plan_reject(picks)
        slots = [each for file, slot in items for each in ([slot] if slot else file.slots) if each.is_open]
        if any(slot.edited for slot in slots) and all(file.path for file, _slot in items):
            assert plan.warnings
        if self.checkpoints.apply(plan).safety:
            self.before_reject = [(file, file.path, deepcopy(file.slots)) for file, _slot in items]
        for slot in slots:
            slot.present, slot.edited = slot.reviewed, False
        for file, slot in items:
            if not slot and file.path != file.reviewed_path:
                file.path, self.keeps = file.reviewed_path, []

    def undo(self):
        if self.before_reject:
            self.note("undo")
            self.checkpoints.undo()
            for file, file.path, earlier in self.before_reject:
                for slot, then in zip(file.slots, earlier, strict=True):
                    if slot.present != then.present:
                        slot.present, slot.edited = then.present, False
            self.before_reject = None

    def gc(self):
        self.note("gc that prunes" if self.checkpoints.gc().pruned else "gc")

    def restart(self):
        self.note("restart")
        self.checkpoints.close()
        for file in self.settings.store_root.glob("repos/*/catalog-*") if self.random.random() < 0.5 else ():
            file.unlink()
        self.checkpoints = Checkpoints(self.root, settings=self.settings)

    def actions(self):
        actions = {self.turn: 6, self.by_hand: 4, self.other_session: 1, self.gc: 1, self.restart: 1}
        return actions | {self.keep: 4, self.take_back: 2, self.reject: 4, self.undo: 5}

    def check(self):
        assert texts(self.root) == self.on_disk()
        if self.random.random() < 0.3:  # Looking stores what it has worked out, so some events go unseen.
            return
        review = self.reviewer.changes()
        shown = {
            (change.old and (change.old_path or change.path), change.new and change.path): review.sides(change)
            for change in review.files
        }
        assert shown == {
            (file.reviewed_path, file.path): tuple(
                file.text(side).encode() if path else b""
                for side, path in (("reviewed", file.reviewed_path), ("present", file.path))
            )
            for file in self.files
            if file.is_open
        }

    def finish(self):
        self.checkpoints.reject(session="ours")
        assert texts(self.root) == self.on_disk("reviewed")
        assert self.reviewer.changes().files == []


class Lines(Player):
    """Edits touch and overlap among lines that repeat. It knows only who wrote each line that does not repeat."""

    def start(self):
        self.ending = self.random.choice(["\n", "\r\n"])
        self.lines, self.unreviewed, self.own = [], set(), set()
        self.edit(self.own, 8)
        self.turn()

    def edit(self, owners, count):
        for _ in range(count):
            new = [
                self.random.choice(["", "}", f"line {next(self.numbers)}"]) for _ in range(self.random.randint(0, 3))
            ]
            start = self.random.randint(0, len(self.lines))
            self.lines[start : start + self.random.randint(0, 2)] = new
            owners.update(line for line in new if line.startswith("line"))
        write(self.root, {"f": "".join(line + self.ending for line in self.lines)})

    def turn(self):
        with self.checkpoints.turn("prompt", session="ours"):
            self.edit(self.unreviewed, self.random.randint(1, 3))
        self.note("turn", self.lines)

    def by_hand(self):
        self.edit(self.own, 1)
        self.note("hand", self.lines)

    def choose(self):
        review = self.reviewer.changes()
        if not review.files:
            return None
        edit, (_old, new) = self.random.choice(list(hunks_in(review, review.files[0]).items()))
        return review.pick(review.files[0], [edit]), set(new.splitlines())

    def keep(self):
        if chosen := self.choose():
            self.note("keep hunk", chosen[1])
            self.reviewer.keep([chosen[0]])
            self.own |= self.unreviewed & chosen[1]
            self.unreviewed -= chosen[1]

    def reject(self):
        if chosen := self.choose():
            plan = self.reviewer.plan_reject([chosen[0]])
            self.checkpoints.apply(plan)
            self.lines = (self.root / "f").read_text().splitlines()
            self.note("reject hunk", self.lines)

    def actions(self):
        return {self.turn: 3, self.by_hand: 3, self.keep: 2, self.reject: 1}

    def check(self):
        """No line of a turn's passes for reviewed, and none of the user's is shown as a turn's without a mark."""
        review = self.reviewer.changes()
        reviewed = set(review.sides(review.files[0])[0].decode().splitlines() if review.files else self.lines)
        assert not reviewed & self.unreviewed
        for edit, (_old, new) in hunks_in(review, review.files[0]).items() if review.files else ():
            if (set(new.splitlines()) - reviewed) & self.own:
                assert review.files[0].is_edited_in([edit])

    def finish(self):
        review = self.reviewer.changes()
        wanted = review.sides(review.files[0])[0] if review.files else (self.root / "f").read_bytes()
        self.checkpoints.reject(session="ours")
        assert (self.root / "f").read_bytes() == wanted


def play(kind, seed, tally):
    with tempfile.TemporaryDirectory() as scratch:
        player = kind(seed, Path(scratch))
        try:
            player.start()
            for _ in range(player.random.randint(8, 20)):
                actions = player.actions()
                player.random.choices(list(actions), list(actions.values()))[0]()
                player.check()
            player.finish()
            fsck(player.checkpoints)
        except Exception as error:
            error.add_note("\n".join([f"\nThe history of seed {seed}:", *player.trace]))
            raise
        finally:
            player.checkpoints.close()
            tally.update(player.tally)


@pytest.mark.parametrize("seeds", shards(0.4), ids=shard_name)
def test_the_reviewed_text_is_exact(seeds):
    tally = Counter()
    for seed in seeds:
        play(Slots, seed, tally)
    expected = ["keep hunk", "keep file", "keep all", "reject hunk", "reject file", "reject all", "take back", "undo"]
    expected += ["turn: move", "hand: move", "hand: put back", "other: edit", "edit inside a hunk", "gc that prunes"]
    assert seeds[0] or len(seeds) < 60 or [name for name in expected if not tally[name]] == []


@pytest.mark.parametrize("seeds", shards(0.4), ids=shard_name)
def test_no_line_changes_hands_among_neighbouring_edits(seeds):
    for seed in seeds:
        play(Lines, seed, Counter())
