"""Random histories of turns, hand edits and reverts, checked against an oracle that knows who changed each line.

A failure names its seed and prints the history. `SEED=7 pytest tests/safety/test_model_turns.py` plays that one alone,
and `-s` shows how often each kind of event and each verdict occurred.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.safety.checks import Checks
from tests.safety.player import Player
from tests.safety.sequences import shard_name, shards
from tests.safety.stores import fsck

SHARDS = [[int(os.environ["SEED"])]] if "SEED" in os.environ else shards(0.65)
HISTORY = {"one_turn": 24, "two_turns": 6, "by_hand": 22, "restart": 2}
CHECKS = {"revert": 18, "undo": 9, "restore": 3, "save": 2, "gc": 4, "blame": 4, "look": 1, "forget": 1.5, "bisect": 1}

# A shard of the default size in which one of these never occurs has stopped testing it.
EXPECTED = [
    *("turn without steps", "file tool", "command", "overlapping call", "turn: take_back", "turn: stash"),
    *("hand edit between steps", "hand edit during a file tool", "user: redo", "user: move_folder"),
    *("revert of one path", "nothing to write", "undo", "undo by id", "restore", "restart", "gc that prunes"),
    *("blamed line", "conflict that names a turn", "case: overlap", "case: passed through", "case: same lines"),
    *("case: created", "case: deleted", "case: moved", "case: edited, moved later", "case: created, moved later"),
]


def play(seed, tally):
    with tempfile.TemporaryDirectory() as scratch:
        player = Player(seed, Path(scratch))
        checks = Checks(player)
        try:
            player.one_turn()
            for _ in range(player.random.randint(4, 12)):
                name = player.choose(HISTORY | CHECKS)
                getattr(player if name in HISTORY else checks, name)()
            checks.revert()
            checks.revert()
            fsck(player.store)
        except Exception as error:
            error.add_note("\n".join([f"\nThe history of SEED={seed}:", *player.trace]))
            raise
        finally:
            player.close()
            tally.update(player.tally)


@pytest.mark.parametrize("seeds", SHARDS, ids=shard_name)
def test_random_turns(seeds):
    tally = Counter()
    for seed in seeds:
        play(seed, tally)
    print("", *(f"{count:6} {name}" for name, count in sorted(tally.items())), sep="\n")
    if len(seeds) > 90:
        assert [name for name in EXPECTED if not tally[name]] == []
        certain = tally["verdict: exact"] + tally["verdict: conflict"]
        assert tally["verdict: either"] + tally["verdict: open"] < 0.2 * certain
