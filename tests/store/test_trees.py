"""Large folders are compared and cached without holding, or parsing, more of them than is needed."""

from hypothesis import given
from hypothesis import strategies as st

from dsh_tui_checkpoints.store.recent import Recent
from dsh_tui_checkpoints.store.snapshot import _without_common_ends

# Names and ids are made of the pieces of an entry, so that a wrong guess at where one starts would find a false one.
PIECES = st.lists(st.sampled_from([b"100644 ", b"a", b"\0"]), max_size=8).map(b"".join)
NAMES = PIECES.map(lambda name: b"100644 a" + name.replace(b"\0", b""))
FOLDERS = st.dictionaries(NAMES, PIECES.map(lambda oid: oid.ljust(20, b"\0")[:20]), max_size=4)


def entries(folder):
    return [b"%b\0%b" % each for each in sorted(folder.items())]


@given(FOLDERS, FOLDERS, FOLDERS, st.sampled_from([b"100644 0%d", b"100644 a%d", b"100644 z%d"]))
def test_only_entries_that_both_trees_have_are_passed_over(shared, old, new, filler):
    shared |= {filler % number: bytes(20) for number in range(100)}
    old, new = entries(shared | old), entries(shared | new)
    before, after = map(set, _without_common_ends(b"".join(old), b"".join(new)))
    assert (before - after, after - before) == (set(old) - set(new), set(new) - set(old))


def test_one_edit_leaves_one_entry_on_each_side():
    folder = {b"100644 %d" % number: bytes(20) for number in range(1000)}
    old, new = (b"".join(entries(folder | {b"100644 500": oid * 20})) for oid in (b"a", b"b"))
    assert [len(side) for side in _without_common_ends(old, new)] in ([1, 1], [2, 2])


def test_the_cache_holds_many_small_values_or_few_large_ones():
    for length, kept in ((1, 100), (50, 20), (5000, 8)):
        cache = Recent(lambda _oid, length=length: bytes(length), 1000)
        assert all(len(cache[number]) == length for number in range(100))
        assert list(cache) == list(range(100 - kept, 100))
