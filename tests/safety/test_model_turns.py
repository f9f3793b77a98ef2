"""Random histories of turns, hand edits and reverts, checked against an oracle that knows who changed each line.

A failure names its seed and prints the history. `SEED=7 pytest tests/safety/test_model_turns.py` plays that one alone,
and `-s` shows how often each kind of event and each verdict occurred.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.safety.model.operations import Operations
from tests.safety.model.player import Player
from tests.safety.model.reverts import Reverts
from tests.safety.model.views import Views
from tests.safety.sequences import shard_name, shards
from tests.safety.stores import fsck

SHARDS = [[int(os.environ["SEED"])]] if "SEED" in os.environ else shards(0.65)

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
        operations = Operations(player)
        reverts, views = Reverts(player, operations), Views(player, operations)
        actions = {player.one_turn: 22, player.two_turns: 8, player.by_hand: 22, player.restart: 2}
        actions |= {reverts.revert: 18, reverts.revert_after_a_move: 3, reverts.revert_after_a_detour: 5}
        actions |= {operations.undo: 12, operations.restore: 4, operations.save: 2}
        actions |= {views.gc: 4, views.blame: 4, views.forget: 1.5, views.look: 1, views.bisect: 1}
        try:
            (reverts.revert_after_a_move if player.is_large else player.one_turn)()
            for _ in range(player.random.randint(4, 12)):
                player.choose(actions)()
            reverts.revert()
            reverts.revert()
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
    # The first shard, which every run plays, shows that the sequences reach each case that matters.
    if seeds[0] == 0 and len(seeds) > 90:
        assert [name for name in EXPECTED if not tally[name]] == []
        certain = tally["verdict: exact"] + tally["verdict: conflict"]
        assert tally["verdict: either"] + tally["verdict: open"] < 0.2 * certain
