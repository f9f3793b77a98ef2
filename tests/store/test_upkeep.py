"""The automatic `gc` costs what is new, and still keeps the store small."""

import os
import random

import pytest

from dsh_tui_checkpoints.base.files import tree_size
from dsh_tui_checkpoints.store import repacking
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.objects import Objects
from dsh_tui_checkpoints.store.reader import Reader
from tests.support import counted_calls, fsck, git, refused, shown, store_of, stored_bytes, turn, upkeep, write


def packs(checkpoints):
    return {path.name: path.stat().st_size for path in store_of(checkpoints).glob("objects/pack/*.pack")}


def kinds(checkpoints):
    return sorted(name.split("-")[1] if name.count("-") == 2 else "plain" for name in packs(checkpoints))


def saved(checkpoints, files):
    write(checkpoints.path, files)
    return checkpoints.save()


@pytest.fixture
def checkpoints(opened):
    """A store that has had its first run, and is large beside what the tests add."""
    checkpoints = opened()
    saved(checkpoints, {"large": os.urandom(1_000_000)})
    upkeep(checkpoints)
    assert kinds(checkpoints) == ["base"]
    return checkpoints


def test_its_work_does_not_grow_with_the_history(checkpoints):
    work = []
    for length in (3, 30):
        for number in range(length):
            saved(checkpoints, {"d/a": f"{length} {number}"})
        checkpoints.gc()
        base, epoch = packs(checkpoints), checkpoints._store.epoch
        rows = [saved(checkpoints, {"d/a": f"new {length} {number}"}) for number in range(15)]
        checkpoints.review()
        with counted_calls(Objects, "fetch") as reads, counted_calls(Catalog, "rows") as loads:
            upkeep(checkpoints)
        work.append(len(reads))
        assert min(since for _catalog, since, *_until in loads) >= rows[0].number - 1
        assert kinds(checkpoints) == ["base", "layer"] and base.items() < packs(checkpoints).items()
        assert checkpoints._store.epoch == epoch
        assert not list(store_of(checkpoints).glob("refs/*/*"))
        assert len(git(store_of(checkpoints), "rev-list", "--all").split()) == len(checkpoints.history())
        assert git(store_of(checkpoints), "rev-parse", "HEAD").decode().strip() == rows[-1].hash
        fsck(checkpoints)
    assert work[0] == work[1]


def test_the_versions_of_a_file_are_stored_as_deltas_among_others_of_their_size(checkpoints):
    texts = {f"f{number}": random.Random(number).randbytes(2000) for number in range(40)}
    for version in range(8):
        saved(checkpoints, {name: b"%d" % version + text for name, text in texts.items()})
    for run in (upkeep, type(checkpoints).gc):
        run(checkpoints)
        assert sum(packs(checkpoints).values()) < 1_000_000 + 40 * 2000 * 2


def test_the_packs_stay_few(checkpoints):
    rows = []
    for number in range(15):
        rows.append(saved(checkpoints, {"a": str(number)}))
        upkeep(checkpoints)
        assert 2 <= len(packs(checkpoints)) <= 7
    assert [shown(checkpoints, row, "a") for row in rows] == [b"%d" % number for number in range(15)]
    fsck(checkpoints)


def test_everything_is_repacked_once_the_store_has_grown_by_half(checkpoints):
    text = os.urandom(300_000)
    for number, expected in enumerate([["base", "layer"], ["base", "layer", "layer"], ["base"]]):
        saved(checkpoints, {"a": text + b"%d" % number})
        upkeep(checkpoints)
        assert kinds(checkpoints) == expected
    assert sum(packs(checkpoints).values()) < 1_400_000


def test_pruned_turns_lose_their_refs_at_once_and_their_content_soon(checkpoints, opened):
    rows = [turn(checkpoints, {"a": f"version {number}"}) for number in range(8)]
    strict = opened(max_turns_per_session=1)
    assert upkeep(strict).pruned
    assert rows[0].hash.encode() not in git(store_of(checkpoints), "rev-list", "--all")
    fsck(checkpoints)
    upkeep(strict)
    assert b"version 0" not in stored_bytes(checkpoints)


def test_the_budget_is_kept(checkpoints, opened):
    tight = opened(max_store_bytes=1_400_000)
    write(tight.path, {"large": None})
    for _number in range(16):
        turn(tight, {"a": os.urandom(100_000)})
        tight.keep()
        upkeep(tight)
        assert tree_size(store_of(tight)) < 1.25 * 1_400_000  # The present files do not count.


def test_a_budget_that_cannot_be_kept_does_not_make_every_run_a_full_one(checkpoints, opened):
    tight = opened(max_store_bytes=500_000)
    upkeep(tight)
    saved(tight, {"a": "1"})
    upkeep(tight)
    assert kinds(tight) == ["base", "layer"]


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_forget_reaches_the_layers(checkpoints, monkeypatch, is_cut_short):
    saved(checkpoints, {"secret": "a password"})
    upkeep(checkpoints)
    with monkeypatch.context() as patch:
        if is_cut_short:
            patch.setattr(repacking, "repack_all", lambda _store: [])
        checkpoints.forget("secret")
    if is_cut_short:
        assert b"a password" in stored_bytes(checkpoints)
        upkeep(checkpoints)
    assert b"a password" not in stored_bytes(checkpoints)


def test_checkpoints_that_join_its_packs_meanwhile_are_kept(checkpoints, opened, monkeypatch):
    other, build = opened(), repacking._build
    rows = [saved(other, {"a": str(number)}) for number in range(5)]

    def build_then_save(*arguments):
        built = build(*arguments)
        rows.extend(saved(other, {"a": str(number)}) for number in range(5, 20))
        return built

    monkeypatch.setattr(repacking, "_build", build_then_save)
    upkeep(checkpoints)
    assert [other.read(row.id, "a") for row in rows] == [b"%d" % number for number in range(20)]
    fsck(checkpoints)


def test_it_stops_rather_than_drop_what_it_cannot_read(checkpoints, monkeypatch):
    row = saved(checkpoints, {"d/a": "1"})
    with monkeypatch.context() as patch, refused("damaged"):
        patch.setattr(Reader, "read", lambda *_arguments: None)
        upkeep(checkpoints)
    assert shown(checkpoints, row, "d/a") == b"1"
