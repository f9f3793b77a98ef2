"""Plays random turns, of one session or of two at once, through the public API and into a `World`."""

import contextvars
from collections import Counter
from posixpath import dirname
from random import Random

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.safety.model.edits import Edits
from tests.safety.model.world import Call, Turn, World
from tests.safety.stores import place_for_stores, store_folder

SESSIONS = ("a", "b")
BY_TURNS = {"edit": 12, "create": 3, "delete": 2, "move": 1, "rename": 1, "move_folder": 1, "create_empty": 1}
BY_HAND = BY_TURNS | {"edit": 10, "create": 1, "delete": 1, "move_folder": 3, "replace_empty": 2, "redo": 5}


class Player:
    """Makes a history. `trace` tells it in words, and `tally` counts each kind of event in it."""

    def __init__(self, seed, scratch):
        self.random = Random(seed)
        self.world = World(scratch / "project")
        self.edits = Edits(self.world, self.random)
        self.trace, self.tally, self.turns = [], Counter(), []
        self.store_dir = place_for_stores(scratch) / "store"
        self.watch = self.chance(0.1)
        self.is_large = self.chance(0.03)
        self.world.change(self.edits.starting_files(alike=300 if self.is_large else self.choose({4: 9, 20: 1})))
        self.world.settle()
        self.store = store_folder(self.store_dir, self.world.root)
        self.sessions = {name: self.open(self.watch) for name in SESSIONS}

    def open(self, watch=False, **limits):
        return Checkpoints(self.world.root, watch=watch, settings=Settings(store_dir=str(self.store_dir), **limits))

    def close(self):
        for checkpoints in self.sessions.values():
            checkpoints.close()

    def restart(self):
        self.note("restart")
        self.close()
        self.sessions = {name: self.open(self.watch) for name in SESSIONS}

    def either(self):
        """One of the two open `Checkpoints`, since each must see what the other did."""
        return self.sessions[self.random.choice(SESSIONS)]

    def kept_turns(self):
        return [turn for turn in self.turns if not turn.pruned]

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def note(self, what, detail=""):
        self.tally[what] += 1
        self.trace.append(f"{self.world.interval:3} {what} {detail}")

    def _write(self, who, kind, versions):
        if done := self.world.change(versions):
            self.note(f"{who}: {kind}", "; ".join(done[:6]) + (f"; and {len(done) - 6} more" if done[6:] else ""))
        return bool(done)

    def by_hand(self, when="after", kind=None):
        kind = kind or self.choose(BY_HAND)
        if self._write("user", kind, getattr(self.edits, kind)()):
            self.tally[f"hand edit {when}"] += 1

    def one_turn(self, kinds=None):
        session = self.random.choice(SESSIONS)
        self._interleave([self._turn(session, kinds or self._kinds_of_steps(), has_steps=self.chance(0.9))])

    def two_turns(self):
        self._interleave([self._turn(session, self._kinds_of_steps(), has_steps=True) for session in SESSIONS])

    def _interleave(self, turns):
        """Advance the turns in random order, each in a context of its own as a thread would be, with hand edits."""
        running = [(contextvars.copy_context(), turn) for turn in turns]
        try:
            while running:
                context, turn = each = self.random.choice(running)
                if context.run(next, turn, "ended") == "ended":
                    running.remove(each)
                elif all(call.paths is not None for call in self.world.calls) and self.chance(0.2):
                    self.by_hand("during a file tool" if self.world.calls else "between steps")
        finally:
            for context, turn in running:
                context.run(turn.close)

    def _turn(self, session, kinds, has_steps):
        world = self.world
        world.settle()
        with self.sessions[session].turn("prompt", session) as row:
            self.turns.append(turn := Turn(session, world.interval, row))
            self.note("turn" if has_steps else "turn without steps", f"{turn} begins at {row.id}")
            if has_steps:
                yield
                for kind in kinds:
                    yield from self._step(turn, kind)
            else:
                world.calls.append(Call(turn, None))
                for kind in kinds:
                    self._write("turn", kind, self._propose(turn, kind))
            world.settle()
            world.calls = [call for call in world.calls if call.turn is not turn]
        self.trace.append(f"{world.interval:3} {turn} has ended")

    def _kinds_of_steps(self):
        kinds = [self.choose(BY_TURNS) for _ in range(self.random.choice([1, 1, 2, 2, 3]))]
        index = self.random.randint(1, len(kinds))
        kinds[index:index] = self.choose({(): 6, ("take_back",): 3, ("stash", "take_back"): 1})
        return kinds

    def _propose(self, turn, kind):
        return self.edits.take_back(turn) if kind == "take_back" else getattr(self.edits, kind)()

    def _step(self, turn, kind):
        world = self.world
        world.settle()
        versions = self._propose(turn, kind)
        before = {file: world.now[file] for file in versions}
        paths = sorted({version.path for version in (*before.values(), *versions.values()) if version.path})
        if not 0 < len(paths) < 3 or self.chance(0.5):
            paths = None
        elif self.chance(0.15):
            paths = [dirname(path) or path for path in paths]
        with self.sessions[turn.session].step("edit" if paths else "bash", kind, paths=paths):
            self.note("file tool" if paths else "command", f"of {turn} starts {paths or ''}")
            self.tally["overlapping call"] += bool(world.calls)
            world.calls.append(call := Call(turn, paths))
            yield
            for file, version in before.items():
                if world.now[file] != version:  # Somebody else got to it first.
                    del versions[file]
            self._write("turn", kind, versions)
            yield
            world.settle()
            world.calls.remove(call)
        self.trace.append(f"{world.interval:3} the call of {turn} has ended")
        yield
