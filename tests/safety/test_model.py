"""Random changes of every kind, with restores and undos, checked against a model that is only a copy of the folder."""

import os
import shutil
import stat
import tempfile
from functools import partial
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.platforms.limits import has
from tests.safety.model.world import within
from tests.safety.sequences import examples, shard_name, shards
from tests.safety.stores import blob_name, fsck, place_for_stores, read_objects, states_of, store_folder
from tests.support import git, state, upkeep, write

LIMIT = 40

ODD_NAMES = ["说明 ", "caf\udce9\n"] if has("any name") else ["说明"]
names = st.sampled_from(["a", "b", "A", "x.tmp", "caf\u00e9", *ODD_NAMES])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.sampled_from([b"", b"a\r\nb\n", b"\0\xff", b"x" * (LIMIT + 1)]) | st.binary(max_size=8)
picks = st.integers(0, 1000)
spellings = st.sampled_from([str.swapcase, *(partial(normalize, form) for form in ("NFC", "NFD"))])
rules = st.lists(st.sampled_from(["*.tmp", "a", "b/", "!a", "/A", "*", "!*/", "!x.tmp", "a/b"]), max_size=3)


def listed(path, mode, data):
    """A file as `git ls-tree` lists it. The other permission bits are checked by the undo that brings them back."""
    git_mode = "120000" if stat.S_ISLNK(mode) else "100755" if mode & 0o100 else "100644"
    return os.fsencode(f"{git_mode} blob {blob_name(data)}\t{path}")


def folded(path):
    """The same for all spellings that the disk takes for one."""
    path = path if has("normalisation") else normalize("NFD", path)
    return path if has("case") else path.casefold()


def overlaps(path, others):
    """Whether `path`, in any spelling, is one of `others`, or lies above or below one."""
    return any(within(folded(path), [other]) or within(other, [folded(path)]) for other in map(folded, others))


def stayed(path, before, after):
    """Whether `path` was left alone. It may have gone along with a folder whose spelling changed."""
    earlier, later = ({folded(each): found for each, found in side.items()} for side in (before, after))
    if path in before:
        return later.get(folded(path)) == before[path]
    return after.get(path) in (None, earlier.get(folded(path)))


class Workspace(RuleBasedStateMachine):
    """A folder that changes at random, and the checkpoints of it."""

    watch = False

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.stores = place_for_stores(self.scratch)
        self.root = self.scratch / "project"
        write(self.scratch, {"project/a/b": "start", "outside/a": "theirs"})
        self.outside = state(self.scratch / "outside")
        self.checkpoints = self.open("store", self.watch)
        self.store = store_folder(self.stores / "store", self.root)
        self.fresh_store = store_folder(self.stores / "fresh", self.root)
        self.saved = []
        self.scans = []  # pairs of commits: one made with the cache, and one of the same files made without
        self.saves_after_each_step = False
        self.before_restore = None

    def open(self, store, watch=False):
        chosen = Settings(store_dir=str(self.stores / store), max_file_bytes=LIMIT)
        return Checkpoints(self.root, watch=watch, settings=chosen)

    def teardown(self):
        try:
            with self.checkpoints:
                self.scan_twice()
            cached, fresh = zip(*self.scans, strict=True)
            assert states_of(self.store, cached) == states_of(self.fresh_store, fresh)
            fsck(self.store)
        finally:
            shutil.rmtree(self.scratch)

    def existing(self, pick, kind=lambda _mode: True):
        found = [path for path, (mode, _data) in sorted(state(self.root, {".git"}).items()) if kind(mode)]
        return self.root / found[pick % len(found)] if found else None

    def cleared(self, path):
        """Make room for `path`, which swaps files and folders on the way."""
        self.before_restore = None
        target = self.root / path
        for folder in reversed(target.relative_to(self.root).parents):
            if (self.root / folder).is_symlink() or (self.root / folder).is_file():
                (self.root / folder).unlink()
            (self.root / folder).mkdir(exist_ok=True)
        shutil.rmtree(target) if target.is_dir() and not target.is_symlink() else target.unlink(missing_ok=True)
        return target

    def folder(self, pick):
        self.before_restore = None
        return (pick % 2 and self.existing(pick // 2, stat.S_ISDIR)) or self.root

    @rule(path=paths, data=contents)
    def create(self, path, data):
        self.cleared(path).write_bytes(data)

    @rule(pick=picks, data=contents)
    def edit(self, pick, data):
        if file := self.existing(pick, stat.S_ISREG):
            self.before_restore = None
            file.write_bytes(data)

    @rule(path=paths)
    def make_folder(self, path):
        self.cleared(path).mkdir()

    @precondition(lambda _self: has("symlinks"))
    @rule(path=paths, to=st.sampled_from(["a", "..", "nowhere", None]))
    def link(self, path, to):
        self.cleared(path).symlink_to(to or self.scratch / "outside")

    @rule(pick=picks)
    def delete(self, pick):
        if path := self.existing(pick):
            self.cleared(path.relative_to(self.root))

    @rule(pick=picks, path=paths)
    def rename(self, pick, path):
        if source := self.existing(pick):
            source.rename(self.scratch / "moving").rename(self.cleared(path))

    @rule(pick=picks, spell=spellings)
    def respell(self, pick, spell):
        """Rename a file or a folder so that only its case or its normalisation changes."""
        if (source := self.existing(pick)) and not source.name.startswith("."):
            target = source.with_name(spell(source.name)).relative_to(self.root)
            source.rename(self.scratch / "moving").rename(self.cleared(target))

    @rule(pick=picks, mode=st.sampled_from([0o700, 0o755, 0o775, 0o600, 0o644]))
    def chmod(self, pick, mode):
        if path := self.existing(pick, lambda mode: not stat.S_ISLNK(mode)):
            self.before_restore = None
            path.chmod(mode | 0o100 * path.is_dir())

    @rule(pick=picks, name=st.sampled_from([".gitignore", ".gitignore", ".checkpointignore"]), lines=rules)
    def change_rules(self, pick, name, lines):
        write(self.folder(pick), {name: "\n".join(lines)})

    @rule(pick=picks, lines=rules)
    def nest_repository(self, pick, lines):
        write(self.folder(pick), {".git/HEAD": "ref: refs/heads/main\n", ".git/info/exclude": "\n".join(lines)})

    @initialize(saves_after_each_step=st.booleans())
    def start(self, saves_after_each_step):
        self.saves_after_each_step = saves_after_each_step
        self.save()

    def scan_twice(self):
        """Save, and save the same files to a store that has no cache. The teardown compares all such pairs at once."""
        row = self.checkpoints.save()
        (self.fresh_store / "stat-cache").unlink(missing_ok=True)
        with self.open("fresh") as fresh:
            self.scans.append((row.hash, fresh.save().hash))
        return row

    @rule()
    def save(self):
        row = self.scan_twice()
        self.saved.append((row, state(self.root), self.checkpoints.left_out(row.id)))

    @rule(collect=st.sampled_from([None, Checkpoints.gc, upkeep]))
    def restart(self, collect):
        if collect:
            collect(self.checkpoints)
        self.checkpoints.close()
        self.checkpoints = self.open("store", self.watch)

    def writing(self, action):
        """Nothing is lost, and no `.git` changes."""
        before = state(self.root)
        restored = action()
        after = state(self.root)
        replaced = []
        for path in before.keys() | after.keys():
            _mode, data = before.get(path, (0, None))
            if ".git" in path.split("/"):
                assert before.get(path) == after.get(path)
            elif data is not None and not stayed(path, before, after):
                replaced.append(data)
        if replaced:
            assert read_objects(self.store, map(blob_name, replaced)) == replaced
        assert (restored.safety is None) == (before == after)
        if restored.safety:
            self.before_restore = before
        return before, after, restored

    @rule(pick=picks, part=st.none() | picks)
    def restore(self, pick, part):
        row, wanted, left_then = self.saved[pick % len(self.saved)]
        left_out = {*left_then, *self.checkpoints.left_out()}
        choices = [change.path for change in self.checkpoints.plan(row.id).changes if change.is_written]
        choices = [path for path in choices if not any((self.root / up).is_symlink() for up in Path(path).parents)]
        chosen = None if part is None or not choices else choices[part % len(choices) :: 2]
        before, after, restored = self.writing(lambda: self.checkpoints.restore(row.id, chosen))
        for path in before.keys() | after.keys() | wanted.keys():
            holds_left_out = any(within(other, [path]) for other in left_out if other in before)
            if within(path, left_out):
                assert stayed(path, before, after)
            elif chosen and not within(path, chosen):
                assert stayed(path, before, after) or overlaps(path, chosen)
            elif holds_left_out and not stat.S_ISDIR(wanted.get(path, (0,))[0]):
                assert folded(path) in map(folded, after) and (path not in wanted or path in restored.skipped)
            elif overlaps(path, [other for other in left_out if not within(other, [path])]):
                # A path that is left out has the name, or that of a folder on the way, in another spelling.
                assert after.get(path) == wanted.get(path) or stayed(path, before, after)
            else:
                assert after.get(path) == wanted.get(path)
        replaced = {path: was for path, was in before.items() if was[1] is not None and not stayed(path, before, after)}
        if replaced:
            listing = git(self.store, "ls-tree", "-rz", restored.safety.hash).split(b"\0")
            assert {listed(path, *was) for path, was in replaced.items()} <= set(listing)

    @precondition(lambda self: self.before_restore is not None)
    @rule()
    def undo(self):
        wanted = self.before_restore
        assert self.writing(self.checkpoints.undo)[1] == wanted

    @invariant()
    def agrees_with_a_fresh_scan(self):
        """Half the histories only look after each step, so that their restores meet files that no row holds."""
        if self.saves_after_each_step:
            self.scan_twice()
        else:
            self.checkpoints.left_out()
        assert state(self.scratch / "outside") == self.outside


@pytest.mark.parametrize("seeds", shards(0.1), ids=shard_name)
def test_random_histories(seeds, watch):
    machine = seed(2 * seeds[0] + watch)(type("Machine", (Workspace,), {"watch": watch}))
    run_state_machine_as_test(machine, settings=examples(len(seeds), stateful_step_count=25))


@pytest.mark.parametrize("seeds", shards(0.1 if has("case") else 2), ids=shard_name)
def test_random_changes_of_spelling(seeds):
    """Few random histories restore across such a rename, and a disk that ignores case needs many that do."""
    new_files = st.lists(st.tuples(paths, contents), max_size=2)
    renames = st.lists(st.tuples(picks, spellings), min_size=2, max_size=4)

    @seed(seeds[0])
    @examples(len(seeds))
    @given(earlier=new_files, lines=rules, renames=renames, later=new_files, part=st.none() | picks)
    def check(earlier, lines, renames, later, part):
        workspace = Workspace()
        try:
            for path, data in [("caf\u00e9/caf\u00e9", b""), *earlier]:
                workspace.create(path, data)
            workspace.change_rules(0, ".gitignore", lines)
            workspace.save()
            for pick, spell in renames:
                workspace.respell(pick, spell)
            for path, data in later:
                workspace.create(path, data)
            workspace.restore(0, part)
            if workspace.before_restore is not None:
                workspace.undo()
        finally:
            workspace.teardown()

    check()
