"""Checks what the product shows of a played history, and what `gc`, `forget` and `bisect` do to that."""

from contextlib import contextmanager

from dsh_tui_checkpoints import CheckpointError
from tests.safety.model import oracle
from tests.safety.stores import holds, object_names
from tests.support import refused, upkeep, write


@contextmanager
def tolerating(code):
    try:
        yield
    except CheckpointError as error:
        if error.code != code:
            raise


def summary(changes, without=()):
    fields = ((c.path, c.old_path, c.status, c.added, c.removed) for c in changes)
    return [each for each in fields if each[0] not in without]


class Views:
    """Each public method does one thing that a user might, and fails if a view is wrong after it."""

    def __init__(self, player, operations):
        self.player, self.world, self.random = player, player.world, player.random
        self.operations = operations

    def gc(self):
        """Prune under a tight limit. Every view of what is kept still works, and so does a plan from before."""
        limits = self.random.choice(
            [{"max_store_bytes": self.random.choice([1, 10_000, 20_000, 30_000])}, {"max_turns_per_session": 2}]
        )
        self.player.note("gc", limits)
        turns, checkpoints = self.player.kept_turns(), self.player.either()
        # An open plan keeps its rows, so the plans that are only for comparison expire at once.
        with self.player.open(plan_ttl_ms=1) as glancing:
            compared = turns[-3:] if self.player.chance(0.5) else []
            before = {turn: summary(glancing.plan_revert(turn.row.id).changes) for turn in compared}
        planned = self.random.sample(turns, min(len(turns), self.random.randrange(2)))
        plans = [(checkpoints.plan_revert(turn.row.id), checkpoints.plan(turn.row.id)) for turn in planned]
        rows = checkpoints.history(steps=True)
        with self.player.open(**limits) as collector:
            collector.gc() if len(rows) % 2 else upkeep(collector)
        kept = {row.id for row in checkpoints.history(steps=True)}
        self.world.has_gaps |= len(kept) < len(rows)
        self.player.tally["gc that prunes"] += len(kept) < len(rows)
        self.operations.saved = [(row, versions) for row, versions in self.operations.saved if row.id in kept]
        for turn in turns:
            turn.pruned = turn.row.id not in {row.id for row in checkpoints.history()}
            if turn.pruned:
                self.player.note("pruned turn", turn)
                with refused("pruned"):
                    checkpoints.plan_revert(turn.row.id)
            else:
                checkpoints.turn_changes(turn.row.id)
                if turn in before:
                    assert summary(checkpoints.plan_revert(turn.row.id).changes) == before[turn], f"gc changed {turn}"
        for turn, (revert, restore) in zip(planned, plans, strict=True):
            assert summary(restore.changes) == summary(checkpoints.plan(turn.row.id).changes)
            assert summary(revert.changes) == summary(checkpoints.plan_revert(turn.row.id).changes)
        for row in self.random.sample(sorted(kept), min(len(kept), 2)):
            checkpoints.diff(row)
        self.blame()

    def _text_files(self):
        files = (file for file in self.player.edits.busy if not file.forgotten)
        return [file for file in files if self.world.now[file].path]

    def blame(self):
        self.world.settle()
        for file in self.random.sample(files := self._text_files(), min(len(files), 1)):
            path = self.world.now[file].path
            self.player.note("blame", path)
            checkpoints = self.player.either()
            checkpoints.log(path)
            lines = checkpoints.blame(path)
            assert b"".join(text for text, _turn, _doubtful in lines) == file.content(self.world.now[file])
            authors = oracle.authors(self.world, file) if file.kind == "unique" and not self.world.has_gaps else {}
            for text, row, _doubtful in lines:
                if (line := text.decode().strip()) in authors:
                    turn = authors[line]
                    found, wanted = row and (row.session, row.turn), turn and (turn.session, turn.row.turn)
                    self.world.expect(found == wanted, f"blame gives {line} to {found}, not to {wanted}", file)
                    self.player.tally["blamed line"] += 1

    def bisect(self):
        """The trials of a bisect leave no mark on the history of a file."""
        checkpoints, turns = self.player.either(), self.player.kept_turns()
        if not turns:
            return
        self.operations.save()
        paths = [self.world.now[file].path for file in self._text_files()[:2]]

        def views():
            logs = [[(t and t.id, *summary([change])) for _row, t, change in checkpoints.log(p)] for p in paths]
            return logs, [[(text, t and t.id) for text, t, _doubtful in checkpoints.blame(p)] for p in paths]

        before, last_good = views(), self.random.choice(turns).row
        self.player.note("bisect", f"good up to {last_good.id}")
        with tolerating("bad-request"):
            checkpoints.bisect(lambda row: "good" if row.time <= last_good.time else "bad")
        self.world.check_disk()
        assert views() == before

    def _look(self, checkpoints, turn):
        checkpoints.changes(turn.row.id)
        checkpoints.diff(turn.row.id)
        return checkpoints.plan(turn.row.id).changes

    def look(self):
        """Looking at changes that no checkpoint holds stores nothing, neither at once nor with the next checkpoint."""
        if not (turns := self.player.kept_turns()):
            return
        self.player.note("look")
        checkpoints, secret = self.player.either(), self.world.fresh("a secret that was only looked at ")
        self.player.by_hand(kind="rename")
        write(self.world.root, {(path := self.world.fresh("glimpsed")): secret})
        objects = object_names(self.player.store)
        self._look(checkpoints, self.random.choice(turns))
        assert object_names(self.player.store) <= objects, "looking stored an object"
        if self.player.chance(0.5):
            with tolerating("bad-path"):
                checkpoints.forget(path)
        write(self.world.root, {path: None})
        self.operations.save()
        assert not holds(self.player.store, secret.encode()), "a file that was only looked at is in the store"

    def forget(self):
        """Forget a file that never moved, since the versions under another name would rightly stay."""
        files = [f for f in self.world.now if f.kind == "unique" and len(f.paths) == 1 and not f.forgotten]
        turns, checkpoints = self.player.kept_turns(), self.player.either()
        self.operations.save()
        files = [file for file in files if self.world.now[file].path]
        if not files or not turns:
            return
        file = self.random.choice(files)
        [path] = file.paths
        self.player.note("forget", path)

        def views():
            found = [checkpoints.turn_changes(turn.row.id) for turn in turns] + [checkpoints.changes(turns[0].row.id)]
            return [summary(changes, without=[path]) for changes in found]

        before = views()
        checkpoints.forget(path)
        file.forgotten = True
        assert not holds(self.player.store, file.frame[0].encode()), f"the store still holds {path}"
        assert views() == before
        self.world.check_disk()
