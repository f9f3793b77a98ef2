"""Reverts, restores, undoes, prunes, forgets and looks in a played history, and compares each with the oracle."""

from contextlib import contextmanager
from typing import NamedTuple

from dsh_tui_checkpoints import CheckpointError
from tests.safety import oracle
from tests.safety.stores import holds, object_names
from tests.safety.world import describe, folders_above
from tests.support import refused, write


class Operation(NamedTuple):
    """A restore, revert or undo that wrote something: its safety row's id, and its files before and after."""

    id: str
    before: dict
    after: dict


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


class Checks:
    """Each public method does one thing that a user might, and fails if the product and the model disagree."""

    def __init__(self, player):
        self.player, self.world, self.random = player, player.world, player.random
        self.note, self.tally = player.note, player.tally
        self.saved = []
        self.operations = []  # None stands for one whose result the model cannot describe

    @property
    def checkpoints(self):
        """Either of the two that are open, since each must see what the other did."""
        return self.random.choice(list(self.player.sessions.values()))

    def _kept_turns(self):
        return [turn for turn in self.player.turns if not turn.pruned]

    def _expect(self, condition, problem, file):
        if not condition:
            raise AssertionError("\n    ".join([f"{problem}, in {file}:", *map(str, self.world.story(file))]))

    def files_are_as_modelled(self):
        found, expected = self.world.read()[0], self.world.expected()
        for path in sorted(found.keys() | expected.keys()):
            self._expect(found.get(path) == expected.get(path), f"{path} differs", self.world.file_at.get(path))

    def _write(self, action):
        """Run a restore, revert or undo. It must make a row if it writes, and only then."""
        checkpoints = self.checkpoints
        before, rows = self.world.read(), checkpoints.history(steps=True)
        restored = action(checkpoints)
        after = self.world.read()
        if before == after:
            self.tally["nothing to write"] += 1
            assert (restored.safety, restored.written) == (None, [])
            assert len(checkpoints.history(steps=True)) == len(rows)
        else:
            differing = {path for path in before[0] | after[0] if before[0].get(path) != after[0].get(path)}
            assert restored.safety is not None
            assert set(restored.written) == differing
        return restored, before, after

    def _accept(self, restored, versions):
        now = self.world.now
        changed = {file: new for file, new in versions.items() if file.on_disk(new) != file.on_disk(now[file])}
        changed = {file: new for file, new in changed.items() if not file.forgotten}
        if restored.safety:
            self.operations.append(Operation(restored.safety.id, {file: now[file] for file in changed}, changed))
        self.world.accept(changed)
        self.files_are_as_modelled()

    def revert(self):
        world, turns = self.world, self._kept_turns()
        if not turns:
            return
        turn = self.random.choice(turns)
        world.settle()
        touched = dict.fromkeys(event.file for event in world.events if turn in event.owners)
        verdicts = {file: oracle.judge(world, turn, file) for file in touched}
        shared = [file for file in touched if oracle.is_shared(world, turn, file) and not file.forgotten]
        pickable = [file for file in shared or touched if len(file.paths) == 1 and world.now[file].path]
        pickable = [file for file in pickable if verdicts[file].kind != "open" and not file.forgotten]
        paths = None
        if pickable and self.player.chance(0.4 if shared else 0.1):
            picked = self.random.choice(pickable)
            verdicts, shared, paths = {picked: verdicts[picked]}, [], list(picked.paths)
        self.note("revert of one path" if paths else "revert", f"of {turn} {paths or ''}")
        plan = self.checkpoints.plan_revert(turn.row.id, paths)
        for file in shared:
            verdicts[file] = self._check_overlap(plan, turn, file, verdicts[file])
        conflicts = self._check_conflicts(plan, turn, verdicts)
        if conflicts:
            with refused("conflict"):
                self.checkpoints.revert(turn.row.id, paths)
            self.files_are_as_modelled()
            planner = self.checkpoints
            restored, before, after = self._write(
                lambda _either: planner.apply(planner.plan_revert(turn.row.id, paths).without_conflicts())
            )
        else:
            restored, before, after = self._write(lambda checkpoints: checkpoints.revert(turn.row.id, paths))
        versions = self._check_files(turn, verdicts, conflicts, after[0])
        if versions is None:
            self._write(lambda checkpoints: checkpoints.undo())
            assert world.read() == before
            self.operations.append(None)
        else:
            self._check_folders(turn, touched, before[1], after, is_whole=not (paths or conflicts or shared))
            self._accept(restored, versions)

    def _check_overlap(self, plan, turn, file, verdict):
        """A file that either of two turns may have written stays, and is listed if the revert would change it."""
        now = self.world.now[file]
        if verdict.kind == "open":
            return verdict
        if verdict.kind == "exact" and verdict.versions != (now,):
            reasons = [c.reason for c in plan.changes if c.status == "skipped" and c.path in file.paths]
            self._expect("overlap" in reasons, f"revert of {turn}: the overlap is not listed", file)
        return oracle.Verdict("overlap", (now,), verdict.may_conflict)

    def _check_conflicts(self, plan, turn, verdicts):
        found = {self.world.file_at.get(c.path): c for c in plan.changes if c.status == "conflict"}
        for file in verdicts | found:
            verdict = verdicts.get(file) or oracle.exactly("untouched", None)
            about = f"revert of {turn} ({verdict.case})"
            self.tally[f"verdict: {verdict.kind}"] += 1
            self.tally[f"case: {verdict.case}"] += 1
            self._expect(file not in found or verdict.may_conflict, f"{about}: a needless conflict", file)
            self._expect(file in found or verdict.kind != "conflict", f"{about}: no conflict", file)
            if verdict.case == "same lines":
                named = set(found[file].turns)
                required, allowed = (
                    {t.row.turn for t in each} for each in oracle.conflicting_turns(self.world, turn, file)
                )
                self._expect(required <= named <= allowed, f"{about}: names turns {sorted(named)}", file)
                self.tally["conflict that names a turn"] += bool(required)
        return found

    def _check_files(self, turn, verdicts, conflicts, found):
        """The version that each file has now; or None if one with an open verdict is left in no known version."""
        versions = {}
        for file, now in self.world.now.items():
            verdict = verdicts.get(file) or oracle.exactly("untouched", now)
            allowed = (now,) if file in conflicts or verdict.kind == "open" else verdict.versions
            seen = {path: found[path] for path in file.paths if path in found}
            versions[file] = next((version for version in allowed if file.on_disk(version) == seen), None)
            about = f"revert of {turn} ({verdict.case})"
            if verdict.kind == "open":
                ours = set().union(*(event.new.lines() for event in oracle.own_events(self.world, turn, file)))
                lost = {line for line in now.lines() - ours if f"\n{line}\n".encode() not in b"".join(found.values())}
                self._expect(not lost, f"{about}: later lines {sorted(lost)} are lost", file)
            elif versions[file] is None:
                left = {
                    path: [w for w in data.decode().split() if w[:4] in ("line", "stoc")] for path, data in seen.items()
                }
                wanted = " or ".join(describe(now, version) for version in allowed)
                self._expect(False, f"{about}: left {left}, not {wanted}", file)
        strange = found.keys() - self.world.file_at.keys()
        return (
            None
            if None in versions.values() or (strange and any(v.kind == "open" for v in verdicts.values()))
            else versions
        )

    def _check_folders(self, turn, touched, before, after, is_whole):
        files, folders = after
        near = {folder for file in touched for path in file.paths for folder in folders_above(path)}
        assert before ^ folders <= near, f"revert of {turn}: changed folders that the turn had nothing to do with"
        if is_whole and not any(file.forgotten for file in touched):
            emptied = {up for file in touched for up in folders_above(self.world.now[file].path or "")}
            emptied -= {up for path in (*files, *folders) for up in folders_above(path)}
            made = {folder for folder, makers in self.world.folder_makers.items() if makers == [({turn}, 1)]}
            assert not emptied & made & folders, f"revert of {turn}: an empty folder that the turn made is left"

    def save(self):
        self.world.settle()
        self.saved.append((row := self.checkpoints.save(), dict(self.world.now)))
        self.note("save", row.id)

    def restore(self):
        if not self.saved:
            return self.save()
        row, versions = self.random.choice(self.saved)
        self.note("restore", row.id)
        self.world.settle()
        restored, _before, _after = self._write(lambda checkpoints: checkpoints.restore(row.id))
        return self._accept(restored, {file: versions.get(file, now.at(None)) for file, now in self.world.now.items()})

    def undo(self):
        """Take back the last operation, or an earlier one by its id, if its files are as it left them."""
        now = self.world.now
        self.world.settle()
        intact = [
            operation
            for operation in filter(None, self.operations)
            if operation.after
            and all(f.on_disk(now[f]) == f.on_disk(left) and not f.forgotten for f, left in operation.after.items())
        ]
        if not intact:
            return
        operation = self.random.choice(intact)
        chosen = None if operation is self.operations[-1] and self.player.chance(0.7) else operation.id
        self.note("undo by id" if chosen else "undo", operation.id)
        restored, _before, _after = self._write(lambda checkpoints: checkpoints.undo(chosen))
        self._accept(restored, operation.before)

    def gc(self):
        """Prune under a tight limit. Every view of what is kept still works, and so does a plan from before."""
        limits = self.random.choice(
            [{"max_store_bytes": self.random.choice([1, 10_000, 20_000, 30_000])}, {"max_turns_per_session": 2}]
        )
        self.note("gc", limits)
        turns, checkpoints = self._kept_turns(), self.checkpoints
        planned = self.random.sample(turns, min(len(turns), self.random.randrange(2)))
        plans = [(checkpoints.plan_revert(turn.row.id), checkpoints.plan(turn.row.id)) for turn in planned]
        rows = checkpoints.history(steps=True)
        with self.player.open(**limits) as collector:
            collector.gc()
        kept = {row.id for row in checkpoints.history(steps=True)}
        self.world.has_gaps |= len(kept) < len(rows)
        self.tally["gc that prunes"] += len(kept) < len(rows)
        self.saved = [(row, versions) for row, versions in self.saved if row.id in kept]
        for turn in turns:
            turn.pruned = turn.row.id not in kept
            if turn.pruned:
                self.note("pruned turn", turn)
                with refused("pruned"):
                    checkpoints.plan_revert(turn.row.id)
            else:
                checkpoints.turn_changes(turn.row.id)
        for turn, (revert, restore) in zip(planned, plans, strict=True):
            assert summary(restore.changes) == summary(checkpoints.plan(turn.row.id).changes)
            assert all(change.path for change in revert.changes)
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
            self.note("blame", path)
            checkpoints = self.checkpoints
            checkpoints.log(path)
            lines = checkpoints.blame(path)
            assert b"".join(text for text, _turn, _doubtful in lines) == file.content(self.world.now[file])
            authors = oracle.authors(self.world, file) if file.kind == "unique" and not self.world.has_gaps else {}
            for text, row, _doubtful in lines:
                if (line := text.decode().strip()) in authors:
                    turn = authors[line]
                    found, wanted = row and (row.session, row.turn), turn and (turn.session, turn.row.turn)
                    self._expect(found == wanted, f"blame gives {line} to {found}, not to {wanted}", file)
                    self.tally["blamed line"] += 1

    def bisect(self):
        """The trials of a bisect leave no mark on the history of a file."""
        checkpoints, turns = self.checkpoints, self._kept_turns()
        if not turns:
            return
        self.save()
        paths = [self.world.now[file].path for file in self._text_files()[:2]]

        def views():
            logs = [[(t and t.id, *summary([change])) for _row, t, change in checkpoints.log(p)] for p in paths]
            return logs, [[(text, t and t.id) for text, t, _doubtful in checkpoints.blame(p)] for p in paths]

        before, last_good = views(), self.random.choice(turns).row
        self.note("bisect", f"good up to {last_good.id}")
        with tolerating("bad-request"):
            checkpoints.bisect(lambda row: "good" if row.time <= last_good.time else "bad")
        self.files_are_as_modelled()
        assert views() == before

    def _look(self, checkpoints, turn):
        checkpoints.changes(turn.row.id)
        checkpoints.diff(turn.row.id)
        return checkpoints.plan(turn.row.id).changes

    def look(self):
        """Looking at changes that no checkpoint holds stores nothing, neither at once nor with the next checkpoint."""
        if not (turns := self._kept_turns()):
            return
        self.note("look")
        checkpoints, secret = self.checkpoints, self.world.fresh("a secret that was only looked at ")
        self.player.by_hand()
        write(self.world.root, {"glimpsed": secret})
        objects = object_names(self.player.store)
        self._look(checkpoints, self.random.choice(turns))
        assert object_names(self.player.store) <= objects, "looking stored an object"
        write(self.world.root, {"glimpsed": None})
        self.save()
        assert not holds(self.player.store, secret.encode()), "a file that was only looked at is in the store"

    def forget(self):
        """Forget a file that never moved, since the versions under another name would rightly stay."""
        files = [f for f in self.world.now if f.kind == "unique" and len(f.paths) == 1 and not f.forgotten]
        turns, checkpoints = self._kept_turns(), self.checkpoints
        self.save()
        files = [file for file in files if self.world.now[file].path]
        if not files or not turns:
            return
        file = self.random.choice(files)
        [path] = file.paths
        self.note("forget", path)

        def views():
            found = [checkpoints.turn_changes(turn.row.id) for turn in turns] + [checkpoints.changes(turns[0].row.id)]
            return [summary(changes, without=[path]) for changes in found]

        before = views()
        checkpoints.forget(path)
        file.forgotten = True
        assert not holds(self.player.store, file.frame[0].encode()), f"the store still holds {path}"
        assert views() == before
        self.files_are_as_modelled()
