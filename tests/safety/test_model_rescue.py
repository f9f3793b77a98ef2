"""Random turns that destroy what checkpoints leave out, judged by an oracle that only compares whole trees.

SEED=n runs one sequence.
"""

import os
import random
import shutil
import stat
from contextlib import contextmanager

import pytest

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.platforms.limits import has
from tests.safety.sequences import shard_name, shards
from tests.safety.stores import holds, place_for_stores
from tests.support import Agent, state, store_of, write

SHARDS = [[int(os.environ["SEED"])]] if "SEED" in os.environ else shards(0.1)
LARGEST_CAPTURED = 2000
TOPS = ("app/one", "lib/one")
NAMES = (".env", "dev.db", "notes", "data/a", "data/raw/b", "private")
PATHS = [folder + name for folder in ("", *(top + "/" for top in TOPS)) for name in NAMES]
RULES = (".env", "*.db", "data")
NEEDS = {"symlink": "symlinks", "same size": "change time"}


class Tree:
    """The files and symlinks of the workspace at one moment, and which of them no checkpoint holds."""

    def __init__(self, project):
        self.files = {path: found for path, found in state(project).items() if path in PATHS}
        self.rules = (project / ".gitignore").read_text().split()

    def is_excluded(self, path):
        return path.endswith("private")

    def is_left_out(self, path):
        return self.would_leave_out(path, self.files.get(path, (0, b""))[1])

    def would_leave_out(self, path, data):
        names = ["*.db" if name.endswith(".db") else name for name in path.split("/")]
        return len(data) > LARGEST_CAPTURED or self.is_excluded(path) or any(name in self.rules for name in names)

    def size(self, path):
        return len(self.files[path][1])

    def may_lack_a_copy(self, path, budget):
        """Small files come first."""
        guarded = [each for each in self.files if self.is_left_out(each) and not self.is_excluded(each)]
        return sum(self.size(each) for each in guarded if self.size(each) <= self.size(path)) > budget

    def is_destroyed_in(self, later, path):
        (mode, data), (new_mode, new_data) = self.files[path], later.files.get(path, (0, b""))
        if stat.S_IFMT(mode) != stat.S_IFMT(new_mode):
            return True
        return data != new_data if stat.S_ISLNK(mode) else not new_data.startswith(data)


class Editor:
    """Makes random changes. `written` has the paths that it wrote or moved, and `in_place` those that kept an inode."""

    def __init__(self, project, generator):
        self.project, self.random = project, generator
        self.written, self.in_place = set(), set()

    def content(self):
        return self.random.randbytes(self.random.choice([40, 40, 700, 3000]))

    def edit(self, path):
        file = self.project / path
        is_file = file.is_file() and not file.is_symlink()
        kinds = ["replace", "replace", "delete", "symlink", *["overwrite", "append", "same size", "chmod"] * is_file]
        kind = self.random.choice([each for each in kinds if each not in NEEDS or has(NEEDS[each])])
        self.written.add(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        if kind in ("replace", "delete", "symlink"):
            file.unlink(missing_ok=True)
        elif kind != "chmod":
            self.in_place.add(path)
        if kind in ("replace", "overwrite"):
            file.write_bytes(self.content())
        elif kind == "symlink" and path.endswith((".env", "a")):
            file.symlink_to(f"/nowhere/{self.random.getrandbits(40)}")
        elif kind == "append":
            with file.open("ab") as opened:
                opened.write(self.content())
        elif kind == "same size":  # As if the clock had not moved since the last write.
            status = file.stat()
            file.write_bytes(self.random.randbytes(status.st_size))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif kind == "chmod":
            file.chmod(self.random.choice([0o600, 0o644, 0o755]))

    def change_rules(self):
        write(self.project, {".gitignore": "\n".join(rule for rule in RULES if self.random.random() < 0.85)})

    def move(self, source, target):
        """Removes what is at `target`, and moves `source` there, if there is one."""
        self.written.update(path for path in PATHS if (path + "/").startswith((f"{source}/", f"{target}/")))
        old, new = self.project / str(source), self.project / target
        if new.is_dir():
            shutil.rmtree(new)
        new.unlink(missing_ok=True)
        if source and os.path.lexists(old):
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)

    def anything(self):
        for _change in range(self.random.randint(1, 3)):
            choice = self.random.random()
            if choice < 0.1:
                self.change_rules()
            elif choice < 0.2:
                self.move(None, self.random.choice(["data", "app", "lib/one/data/raw"]))
            elif choice < 0.3:
                self.move(*self.random.sample(["app", "lib"], 2))
            elif choice < 0.4:
                self.move(*self.random.sample([path for path in PATHS if path.endswith(("db", "b", "notes"))], 2))
            else:
                self.edit(self.random.choice(PATHS))


class Sequence:
    """One workspace and a few turns. Each stretch between two events of the host is checked on its own."""

    def __init__(self, scratch, seed):
        self.random, self.project = random.Random(seed), scratch / "project"
        self.editor = Editor(self.project, self.random)
        write(self.project, {path: self.editor.content() for path in PATHS if self.random.random() < 0.8})
        write(self.project, {".gitignore": "\n".join(RULES), ".checkpointignore": "private"})
        self.budget = self.random.choice([1000, 6000, 1 << 20] if has("reading deleted files") else [1 << 20])
        store = place_for_stores(scratch) / "store"
        settings = Settings(store_dir=str(store), max_file_bytes=LARGEST_CAPTURED, rescue_bytes=self.budget)
        self.checkpoints = Checkpoints(self.project, watch=bool(seed % 2), settings=settings)
        self.agent = Agent(self.checkpoints)
        self.last_rescue = 0
        self.ever_captured = set()

    def run(self):
        with self.checkpoints:
            for _turn in range(3):
                self.turn()
            tree = Tree(self.project)
            for path, (_mode, data) in tree.files.items():
                if tree.is_excluded(path):
                    assert not holds(store_of(self.checkpoints), data)

    def turn(self):
        self.unclear = set()
        """Paths that were captured at some time in the turn, or that both the user and a call changed."""
        self.made, self.first_version = set(), {}
        self.agent.begin()
        for _step in range(self.random.randint(1, 4)):
            self.random.choice([self.hand_edit, self.command, self.command, self.file_tool, self.overlap])()
        last = self.agent.end()
        assert self.new_records() == []
        if self.random.random() < 0.7:
            self.revert_and_undo(last)

    @contextmanager
    def stretch(self, *, by_call=True):
        """The block makes changes, and ends with the event after which the product must know of them."""
        before = Tree(self.project)
        self.editor.written, self.editor.in_place = set(), set()
        yield
        after = Tree(self.project)
        for tree in (before, after):
            captured = {path: data for path, (_mode, data) in tree.files.items() if not tree.is_left_out(path)}
            self.unclear.update(captured)
            self.ever_captured.update(captured.values())
        if by_call:
            self.check_call(before, after)
        else:
            self.unclear |= self.editor.written & (self.made | self.first_version.keys())

    def hand_edit(self):
        with self.stretch(by_call=False):
            self.editor.anything()

    def command(self):
        with self.stretch(), self.agent.tool():
            self.editor.anything()

    def file_tool(self):
        path = self.random.choice([path for path in PATHS if not (self.project / path).is_symlink()])
        with self.stretch(), self.call("write", [path]):
            self.editor.edit(path)

    @contextmanager
    def call(self, tool, paths):
        self.agent.recorder.begin_step(call_id := str(self.random.random()), tool, "", paths)
        yield
        self.agent.recorder.end_step(call_id)

    def overlap(self):
        """Another call comes and goes while a command runs."""
        outer = self.agent.tool()
        outer.__enter__()
        self.random.choice([self.command, self.file_tool])()
        with self.stretch():
            self.editor.anything()
            outer.__exit__(None, None, None)

    def new_records(self):
        """What the store has been told of each file since the last call, with the bytes that it keeps."""
        store, found = self.checkpoints._store, []
        for rescue in store.catalog.rescues():
            if rescue.number > self.last_rescue and rescue.turn_start:
                self.last_rescue = rescue.number
                for each in rescue.paths:
                    if not stat.S_ISDIR(each.mode):
                        data = each.kept and b"".join(store.vault.read(rescue, each.kept))
                        found.append((os.fsdecode(each.path), each, data))
        return found

    def check_call(self, before, after):
        records = self.new_records()
        assert {path for path, _record, _data in records} <= self.editor.written, "a call is blamed for too much"
        named = [(path, record, data) for path, record, data in records if record.is_destroyed]
        destroyed = {path for path in before.files if before.is_left_out(path) and before.is_destroyed_in(after, path)}
        # Nothing can be compared with an excluded file, so a write that keeps its size and time may go unnoticed.
        unnoticed = {path for path in self.editor.in_place if before.is_excluded(path)}
        assert destroyed - unnoticed <= {path for path, _record, _data in named}
        assert len(named) == len({path for path, _record, _data in named})
        for path, record, data in named:
            if before.is_excluded(path):
                assert (record.lost, data) == ("excluded", None)
            elif record.lost:
                assert record.lost == "over-budget"
                assert before.may_lack_a_copy(path, self.budget)
                assert self.editor.in_place, "a file that is held open survives all else"
            else:
                assert (record.mode, data) == before.files[path]
                assert path in destroyed or before.may_lack_a_copy(path, self.budget)
            self.first_version.setdefault(path, None if record.lost else before.files[path])
        self.made |= after.files.keys() - before.files.keys() - self.first_version.keys()

    def revert_and_undo(self, last):
        with self.stretch(by_call=False):
            self.editor.edit(self.random.choice(PATHS))
        before = Tree(self.project)
        plan = self.checkpoints.plan_revert(last.id)
        if not plan.writes:
            expected = (path for path, version in self.first_version.items() if version != before.files.get(path))
            assert not [path for path in expected if self.must_come_back(path) and self.stays_private(path, before)]
            return
        self.checkpoints.apply(plan.only([os.fsdecode(each.path) for each in plan.writes]))
        after = Tree(self.project)
        for path in PATHS:
            if self.must_come_back(path) and not self.stays_private(path, after):
                is_known = self.first_version[path][1] in self.ever_captured  # Then it is no secret any more.
                allowed = [before.files.get(path), *[self.first_version[path]] * is_known]
                assert after.files.get(path) in allowed, f"the next checkpoint would hold {path}"
                assert path in {change.path for change in plan.changes}
            elif self.must_come_back(path):
                assert after.files.get(path) == self.first_version[path], path
            elif path in self.editor.in_place and before.is_left_out(path):
                assert after.files.get(path) == before.files[path], f"the user's edit of {path} is gone"
            elif path not in self.unclear and path not in self.first_version:
                assert after.files.get(path) == before.files.get(path), path
        self.checkpoints.undo()
        assert Tree(self.project).files == before.files

    def stays_private(self, path, tree):
        """A rescued file is only put back where the rules of `tree` keep it out of checkpoints."""
        return tree.would_leave_out(path, self.first_version[path][1])

    def must_come_back(self, path):
        return bool(self.first_version.get(path)) and path not in self.unclear | self.made


@pytest.mark.parametrize("seeds", SHARDS, ids=shard_name)
def test_what_a_call_destroys_is_rescued_or_named(tmp_path, seeds):
    for seed in seeds:
        try:
            Sequence(tmp_path / str(seed), seed).run()
        except Exception as error:
            error.add_note(f"SEED={seed}")
            raise
        shutil.rmtree(tmp_path / str(seed))
