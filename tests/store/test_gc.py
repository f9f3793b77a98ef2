"""Repacking drops nothing that is needed."""

import shutil

from dsh_tui_checkpoints.store import repacking
from dsh_tui_checkpoints.store.reader import Reader
from tests.support import Agent, fsck, refused, store_of, stored, write


class TestPacking:
    def test_a_checkpoint_taken_while_packing_is_kept(self, opened, project, monkeypatch):
        checkpoints, rows, build = opened(max_turns_per_session=1), [], repacking._build
        agent = Agent(checkpoints)
        for text in ("comes back", "two", "three"):
            agent.turn({"a": text})

        def build_then_save(*arguments):
            built = build(*arguments)
            write(project, {"a": "comes back", "b": "new"})
            rows.append(opened().save())
            return built

        monkeypatch.setattr(repacking, "_build", build_then_save)
        checkpoints.gc()
        assert stored(checkpoints, rows[0]) == {"a", "b"}
        fsck(checkpoints)

    def test_it_stops_rather_than_drop_what_it_cannot_read(self, opened, project, monkeypatch):
        checkpoints = opened()
        write(project, {"d/a": "1"})
        row = checkpoints.save()
        with monkeypatch.context() as patch, refused("damaged"):
            patch.setattr(Reader, "read", lambda *_arguments: None)
            checkpoints.gc()
        assert stored(checkpoints, row) == {"d/a"}

    def test_leftovers_are_removed_and_free_space_is_checked(self, opened, project, monkeypatch):
        checkpoints = opened()
        checkpoints.save()
        leftovers = ["repacking/pack_git2_x", "objects/pack/tmp_pack", "objects/pack/pack-1.idx"]
        write(store_of(checkpoints), dict.fromkeys(leftovers, "x"))
        monkeypatch.setattr(shutil, "disk_usage", lambda _path: shutil._ntuple_diskusage(1, 1, 0))
        with refused("io", "Free some space"):
            checkpoints.gc()
        assert not any((store_of(checkpoints) / name).exists() for name in leftovers)
