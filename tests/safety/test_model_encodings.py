"""Random edits to files in several encodings and line endings: a revert equals a replay without that turn."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from dsh_tui_checkpoints import Checkpoints, Settings
from tests.safety.sequences import examples, shard_name, shards
from tests.safety.stores import place_for_stores
from tests.support import state, write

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


def record(checkpoints, files):
    with checkpoints.turn("prompt") as row, checkpoints.step("bash"):
        write(checkpoints.path, files)
    return row


def check_revert(edits, pick, by_hand, rename):
    taken, names = pick % len(edits), ["f0", "f1", "f2"]
    with tempfile.TemporaryDirectory() as scratch:
        write(root := Path(scratch, "project"), replay([], names))
        with Checkpoints(root, settings=Settings(store_dir=f"{place_for_stores(scratch)}/store")) as checkpoints:
            rows = {}
            for number in range(len(edits)):
                files = replay(edits[: number + 1], names)
                if number in by_hand and number != taken:
                    write(root, files)
                else:
                    rows[number] = record(checkpoints, files)
            if rename:
                record(checkpoints, {"f0": None, "moved/f0": (root / "f0").read_bytes()})
                names[0] = "moved/f0"
            checkpoints.revert(rows[taken].id)
        found = {path: data for path, (_mode, data) in state(root).items() if data is not None}
        assert found == replay(edits[:taken] + edits[taken + 1 :], names)


@pytest.mark.parametrize("seeds", shards(0.15), ids=shard_name)
def test_reverting_a_turn_equals_replaying_without_it(seeds):
    @seed(seeds[0])
    @examples(len(seeds))
    @given(edits=EDITS, pick=st.integers(0, 1000), by_hand=st.sets(st.integers(0, 7)), rename=st.booleans())
    def check(edits, pick, by_hand, rename):
        check_revert(edits, pick, by_hand, rename)

    check()
