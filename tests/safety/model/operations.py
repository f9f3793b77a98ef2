"""Saves, restores and undoes in a played history, and keeps the model in step with what they write."""

from typing import NamedTuple


class Operation(NamedTuple):
    """A restore, revert or undo that wrote something: its safety row's id, and its files before and after."""

    id: str
    before: dict
    after: dict


class Operations:
    """Remembers the saved states and the operations, since they say what a restore or an undo must bring back."""

    def __init__(self, player):
        self.player, self.world, self.random = player, player.world, player.random
        self.saved = []
        self.done = []  # None stands for an operation whose result the model cannot describe.

    def write(self, action):
        """Run a restore, revert or undo. It must make a row if it writes, and only then."""
        checkpoints = self.player.either()
        before, rows = self.world.read(), checkpoints.history(steps=True)
        restored = action(checkpoints)
        after = self.world.read()
        if before == after:
            self.player.tally["nothing to write"] += 1
            assert (restored.safety, restored.written) == (None, [])
            assert len(checkpoints.history(steps=True)) == len(rows)
        else:
            differing = {path for path in before[0] | after[0] if before[0].get(path) != after[0].get(path)}
            assert restored.safety is not None
            assert set(restored.written) == differing
        return restored, before, after

    def accept(self, restored, versions):
        now = self.world.now
        changed = {file: new for file, new in versions.items() if file.on_disk(new) != file.on_disk(now[file])}
        changed = {file: new for file, new in changed.items() if not file.forgotten}
        if restored.safety:
            self.done.append(Operation(restored.safety.id, {file: now[file] for file in changed}, changed))
        self.world.accept(changed)
        self.world.check_disk()

    def save(self):
        self.world.settle()
        self.saved.append((row := self.player.either().save(), dict(self.world.now)))
        self.player.note("save", row.id)

    def restore(self):
        if not self.saved:
            return self.save()
        row, versions = self.random.choice(self.saved)
        self.player.note("restore", row.id)
        self.world.settle()
        restored, _before, _after = self.write(lambda checkpoints: checkpoints.restore(row.id))
        return self.accept(restored, {file: versions.get(file, now.at(None)) for file, now in self.world.now.items()})

    def undo(self):
        """Take back the last operation, or an earlier one by its id, if its files are as it left them."""
        now = self.world.now
        self.world.settle()
        intact = [
            operation
            for operation in filter(None, self.done)
            if operation.after
            and all(f.on_disk(now[f]) == f.on_disk(left) and not f.forgotten for f, left in operation.after.items())
        ]
        if not intact:
            return
        operation = self.random.choice(intact)
        chosen = None if operation is self.done[-1] and self.player.chance(0.7) else operation.id
        self.player.note("undo by id" if chosen else "undo", operation.id)
        restored, _before, _after = self.write(lambda checkpoints: checkpoints.undo(chosen))
        self.accept(restored, operation.before)
