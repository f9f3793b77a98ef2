"""A restore destroys nothing that the store does not hold."""

import os
import shutil

import pytest

from tests.support import refused, restoring, state, store_of, write


class TestNothingUnsavedIsDestroyed:
    def test_a_file_that_the_turn_ignores(self, checkpoints, project):
        with restoring(checkpoints) as restore:
            write(project, {"sub/.gitignore": "data", "sub/data": "precious"})
            restore()
            assert (project / "sub/data").read_text() == "precious"

    def test_a_file_that_the_turn_stops_ignoring(self, checkpoints, project):
        write(project, {".gitignore": ".env\nbuild/\n", ".env": "secret", "build/out": "o"})
        with restoring(checkpoints) as restore:
            write(project, {".gitignore": ""})
            assert set(restore().skipped) == {".env", "build"}
            assert (project / ".env").read_text() == "secret"
            assert (project / "build/out").exists()

    def test_an_ignored_file_in_a_folder_that_replaced_a_file(self, checkpoints, project):
        write(project, {".gitignore": "*.db", "p": "file"})
        with restoring(checkpoints) as restore:
            write(project, {"p": None, "p/x.db": "rows", "p/other": "o"})
            assert restore().skipped == {"p": "blocked"}
            assert os.listdir(project / "p") == ["x.db"]

    def test_a_file_over_the_limit(self, opened, watch, project):
        checkpoints = opened(watch=watch, max_file_bytes=10)
        write(project, {"big": "x" * 11, "same": "y" * 11, "grows": "x", "shrinks": "x" * 11})
        row = checkpoints.save()
        write(project, {"big": "x" * 12, "grows": "x" * 12, "shrinks": "x", "new": "x" * 12})
        before = state(project)
        assert checkpoints.restore(row.id).skipped == dict.fromkeys(["big", "grows", "shrinks", "new"], "too-large")
        assert state(project) == before

    @pytest.mark.needs("symlinks")
    def test_a_folder_replaced_by_a_link_to_outside(self, checkpoints, project, tmp_path):
        write(tmp_path, {"outside/f": "theirs", "project/d/f": "ours", "project/d/e/g": "deep"})
        wanted, outside = state(project), state(tmp_path / "outside")
        with restoring(checkpoints) as restore:
            shutil.rmtree(project / "d")
            (project / "d").symlink_to(tmp_path / "outside")
            restore()
            assert state(project) == wanted
        assert state(tmp_path / "outside") == outside

    @pytest.mark.parametrize("harm", ["delete", "empty", "cut", "flip", "lose index"])
    @pytest.mark.parametrize("try_first", [True, False])
    def test_damaged_objects(self, checkpoints, project, harm, try_first):
        write(project, {"a": os.urandom(5000), "d/b": "kept"})
        row = checkpoints.save()
        for pack in store_of(checkpoints).glob("objects/pack/*.pack"):
            data = pack.read_bytes()
            if harm in ("delete", "lose index"):
                pack.with_suffix(".pack" if harm == "delete" else ".idx").unlink()
            else:
                pack.write_bytes({"empty": b"", "cut": data[:2000], "flip": data[:2000] + b"?" * 9 + data[2009:]}[harm])
        if try_first:
            write(project, {"a": "two"})
            with refused("damaged", "doctor"):
                checkpoints.restore(row.id)
            assert (project / "a").read_text() == "two"
        wanted, whole = state(project), checkpoints.save()
        write(project, {"a": "three", "d/b": None})
        checkpoints.restore(whole.id)
        assert state(project) == wanted

    def test_silent_damage_to_what_is_about_to_be_replaced(self, checkpoints, project):
        write(project, {"a": "one"})
        first = checkpoints.save()
        write(project, {"a": (present := os.urandom(5000))})
        checkpoints.save()
        pack = max(store_of(checkpoints).glob("objects/pack/*.pack"), key=os.path.getsize)
        times = pack.stat()
        pack.write_bytes(pack.read_bytes().replace(present[100:120], bytes(20)))
        os.utime(pack, ns=(times.st_atime_ns, times.st_mtime_ns))
        with refused("damaged"):
            checkpoints.restore(first.id)
        assert (project / "a").read_bytes() == present
        checkpoints.restore(first.id)
        checkpoints.undo()
        assert (project / "a").read_bytes() == present

    @pytest.mark.parametrize("meddle", [{"a": "own"}, {"a": None}, {"gone": "back"}])
    def test_a_planned_file_that_changes(self, checkpoints, project, meddle):
        write(project, {"a": "one", "b": "one", "gone": "x"})
        row = checkpoints.save()
        write(project, {"a": "two", "b": "two", "gone": None})
        plan = checkpoints.plan(row.id)
        write(project, meddle)
        before = state(project)
        with refused("stale-plan", *meddle):
            checkpoints.apply(plan)
        assert state(project) == before

    @pytest.mark.needs("symlinks")
    def test_a_parent_that_turns_into_a_link_after_the_preview(self, checkpoints, project, tmp_path):
        write(project, {"d/f": "one", "d/g": ""})
        row = checkpoints.save()
        write(project, {"d/f": None})
        plan = checkpoints.plan(row.id)
        (project / "d").rename(tmp_path / "outside")
        (project / "d").symlink_to(tmp_path / "outside")
        with refused("stale-plan"):
            checkpoints.apply(plan)
        assert os.listdir(tmp_path / "outside") == ["g"]

    def test_a_file_that_appears_in_a_folder_planned_for_removal(self, checkpoints, project):
        row = checkpoints.save()
        write(project, {"d/f": "planned"})
        plan = checkpoints.plan(row.id)
        write(project, {"d/late": "unplanned"})
        assert checkpoints.apply(plan).skipped == {"d": "blocked"}
        assert os.listdir(project / "d") == ["late"]

    @pytest.mark.needs("pipes")
    def test_pipes_are_neither_read_nor_removed(self, checkpoints, project):
        write(project, {"a": "file"})
        row = checkpoints.save()
        (project / "a").unlink()
        os.mkfifo(project / "a")
        os.mkfifo(project / ".gitignore")
        assert checkpoints.restore(row.id).skipped == {"a": "special"}
        assert (project / "a").is_fifo()
