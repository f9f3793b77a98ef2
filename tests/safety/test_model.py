"""Random histories, checked against a model that is only a copy of the folder. SEQUENCES sets how many."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, seed, settings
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
from dsh_tui_checkpoints.store.packs import object_id
from tests.support import Agent, fsck, state, write

SEQUENCES = int(os.environ.get("SEQUENCES", "120"))
QUICK = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck), "report_multiple_bugs": False}
LIMIT = 40

names = st.sampled_from(["a", "b", "A", "x.log", "说明 ", "caf\udce9\n"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
contents = st.sampled_from([b"", b"a\r\nb\n", b"\0\xff", b"x" * (LIMIT + 1)]) | st.binary(max_size=8)
picks = st.integers(0, 1000)
rules = st.lists(st.sampled_from(["*.log", "a", "b/", "!a", "/A", "*", "!*/", "!x.log", "a/b"]), max_size=3)


def within(path, tops):
    return any(path == top or path.startswith(top + "/") for top in tops)


class Workspace(RuleBasedStateMachine):
    watch = False

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.root = self.scratch / "project"
        write(self.scratch, {"project/a/b": "start", "outside/a": "theirs"})
        self.outside = state(self.scratch / "outside")
        self.checkpoints = self.open("store", self.watch)
        self.saved = []
        self.before_restore = None

    def open(self, store, watch=False):
        chosen = Settings(store_dir=str(self.scratch / store), max_file_bytes=LIMIT)
        return Checkpoints(self.root, watch=watch, settings=chosen)

    def teardown(self):
        self.checkpoints.close()
        try:
            fsck(self.checkpoints)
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

    @initialize()
    def start(self):
        self.save()

    @rule()
    def save(self):
        row = self.checkpoints.save()
        self.saved.append((row, state(self.root), self.checkpoints.left_out(row.id)))

    @rule(collect=st.booleans())
    def restart(self, collect):
        if collect:
            self.checkpoints.gc()
        self.checkpoints.close()
        self.checkpoints = self.open("store", self.watch)

    def writing(self, action):
        """Nothing is lost, and no `.git` changes."""
        before = state(self.root)
        restored = action()
        after = state(self.root)
        for path in before.keys() | after.keys():
            mode, data = before.get(path, (0, None))
            if ".git" in path.split("/"):
                assert before.get(path) == after.get(path)
            elif data is not None and after.get(path) != (mode, data):
                assert self.checkpoints.store.objects.read(object_id(3, data)) == data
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
                assert after.get(path) == before.get(path)
            elif chosen and not within(path, chosen):
                assert after.get(path) == before.get(path) or any(within(each, [path]) for each in chosen)
            elif holds_left_out and not stat.S_ISDIR(wanted.get(path, (0,))[0]):
                assert path in after and (path not in wanted or path in restored.skipped)
            else:
                assert after.get(path) == wanted.get(path)
            if before.get(path, (0, None))[1] is not None and after.get(path) != before[path]:
                entry = self.checkpoints.store.snapshots.entry(restored.safety.snapshot, os.fsencode(path))
                assert entry == (before[path][0], object_id(3, before[path][1]))

    @precondition(lambda self: self.before_restore is not None)
    @rule()
    def undo(self):
        wanted = self.before_restore
        assert self.writing(self.checkpoints.undo)[1] == wanted

    @invariant()
    def agrees_with_a_fresh_scan(self):
        with self.open("fresh") as fresh:
            assert fresh.tracker.snapshot() == self.checkpoints.tracker.snapshot()
            fresh.tracker.drop_scanner()  # so that it leaves no cache
        assert state(self.scratch / "outside") == self.outside


def test_random_histories(watch):
    machine = seed(20270102 + watch)(type("Machine", (Workspace,), {"watch": watch}))
    run_state_machine_as_test(machine, settings=settings(max_examples=SEQUENCES // 2, stateful_step_count=25, **QUICK))


ENCODINGS = [("utf-8", "\n"), ("latin-1", "\r\n"), ("utf-16", "\r\n")]
PLACES = [(file, line) for file in range(3) for line in range(0, 24, 4)]
EDITS = st.lists(
    st.tuples(st.sampled_from(PLACES), st.integers(0, 3)), min_size=1, max_size=8, unique_by=lambda e: e[0]
)


def replay(edits, names):
    """The files after `edits`, each of which turns one line into none, one or several."""
    made = dict(edits)
    files = {}
    for file, (encoding, ending) in enumerate(ENCODINGS):
        lines = []
        for line in range(40):
            changed = [f"é new {file}.{line}.{n}" for n in range(made.get((file, line), 0))]
            lines += changed if (file, line) in made else [f"é a longer old line, number {file}.{line}"]
        files[names[file]] = ending.join(lines).encode(encoding)
    return files


@seed(7)
@settings(max_examples=max(SEQUENCES // 4, 1), **QUICK)
@given(edits=EDITS, pick=picks, by_hand=st.sets(st.integers(0, 7)), rename=st.booleans())
def test_reverting_a_turn_equals_replaying_without_it(edits, pick, by_hand, rename):
    taken, names = pick % len(edits), ["f0", "f1", "f2"]
    with tempfile.TemporaryDirectory() as scratch:
        write(root := Path(scratch, "project"), replay([], names))
        with Checkpoints(root, settings=Settings(store_dir=f"{scratch}/store")) as checkpoints:
            agent, rows = Agent(checkpoints), {}
            for number in range(len(edits)):
                files = replay(edits[: number + 1], names)
                if number in by_hand and number != taken:
                    write(root, files)
                else:
                    rows[number] = agent.turn(files)
            if rename:
                agent.turn({"f0": None, "moved/f0": (root / "f0").read_bytes()})
                names[0] = "moved/f0"
            checkpoints.revert(rows[taken].id)
        found = {path: data for path, (_mode, data) in state(root).items() if data is not None}
        assert found == replay(edits[:taken] + edits[taken + 1 :], names)
