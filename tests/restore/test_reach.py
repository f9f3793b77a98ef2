"""A restore writes what its plan lists, and nothing else."""

import os
import shutil
import time

import pytest

from tests.platforms.limits import require
from tests.support import commit_all, git, refused, restoring, store_of, stored, write


class TestARestoreReachesNoFurther:
    @pytest.mark.needs("change time")
    def test_times(self, checkpoints, project):
        write(project, {"same": "1", "other": "1"})
        for name in ("same", "other"):
            os.utime(project / name, (1000, 1000))
        row = checkpoints.save()
        write(project, {"other": "2"})
        assert checkpoints.restore(row.id).written == ["other"]
        assert (project / "same").stat().st_mtime == 1000
        assert (project / "other").stat().st_mtime > row.time - 1

    def test_undo_keeps_later_edits_and_can_be_undone(self, checkpoints, project):
        write(project, {"a": "1", "b": "1", "c": "1"})
        row = checkpoints.save()
        write(project, {"a": "2", "c": "2"})
        checkpoints.restore(row.id)
        write(project, {"b": "mine", "c": "mine"})
        assert checkpoints.undo().skipped == {"c": "changed"}
        assert [(project / name).read_text() for name in "abc"] == ["2", "mine", "mine"]
        checkpoints.undo()
        assert [(project / name).read_text() for name in "abc"] == ["1", "mine", "mine"]

    def test_undo_does_not_delete_what_is_ignored_by_now(self, checkpoints, project):
        write(project, {"a": "1", "b": "1"})
        row = checkpoints.save()
        write(project, {"a": None, "b": "2"})
        checkpoints.restore(row.id)
        write(project, {".gitignore": "a"})
        assert checkpoints.undo().skipped == {"a": "ignored"}
        assert (project / "a").exists()

    def test_undo_removes_what_its_restore_made_under_an_ignore_rule(self, checkpoints, project):
        write(project, {"d/a": "1"})
        with restoring(checkpoints) as restore:
            shutil.rmtree(project / "d")
            write(project, {".git/info/exclude": "d"})
            assert restore().written == ["d/a"]

    def test_a_subfolder_of_a_repository(self, opened, watch, project):
        write(project, {".gitignore": "*.log\n/frontend/dist", "top": "1"})
        write(project / "frontend", {"a": "1", "x.log": "", "dist/out": ""})
        commit_all(project)
        checkpoints = opened(project / "frontend", watch=watch)
        row = checkpoints.save()
        assert stored(checkpoints, row) == {"a"}
        write(project, {"top": "2", "frontend/a": "2"})
        checkpoints.restore(row.id)
        assert [(project / name).read_text() for name in ("top", "frontend/a")] == ["2", "1"]

    def test_hand_edits_are_marked_and_recoverable(self, checkpoints, project):
        with checkpoints.turn("edit") as before:
            write(project, {"agent": "1"})
        write(project, {"hand": "mine"})
        assert {change.path: change.outside for change in checkpoints.plan(before.id).changes} == {
            "agent": False,
            "hand": True,
        }
        safety = checkpoints.restore(before.id).safety
        assert git(store_of(checkpoints), "show", f"{safety.branch}:hand") == b"mine"
        assert not any(change.outside for change in checkpoints.plan("cp2").changes if change.path == "agent")

    @pytest.mark.parametrize(
        "path", ["/etc/passwd", "../x", "a/../../x", ".git/config", "d/.hg", "link/f", "", "a\0", "typo"]
    )
    def test_paths_that_lead_elsewhere(self, checkpoints, project, tmp_path, path):
        if path == "link/f":
            require("symlinks")
            (project / "link").symlink_to(tmp_path)
        row = checkpoints.save()
        with refused("bad-path"):
            checkpoints.restore(row.id, [path])

    @pytest.mark.needs("modes")
    def test_a_ticked_item_brings_no_unticked_file_with_it(self, checkpoints, project):
        write(project, {"d/a": "1", "was-file": "1", "was-folder/a": "1"})
        row = checkpoints.save()
        shutil.rmtree(project / "was-folder")
        write(project, {"d/a": "2", "was-file": None, "was-file/a": "2", "was-folder": "2"})
        (project / "d").chmod(0o700)
        restored = checkpoints.apply(checkpoints.plan(row.id).only(["d", "was-file", "was-folder/a"]))
        assert (restored.written, set(restored.skipped)) == ([], {"was-file", "was-folder/a"})
        assert (project / "d").stat().st_mode == (project / "was-file").stat().st_mode

    def test_a_plan_works_once_and_expires(self, opened, project):
        checkpoints = opened()
        plan = checkpoints.plan(checkpoints.save().id)
        checkpoints.apply(plan)
        with refused("unknown-plan"):
            checkpoints.apply(plan)
        hasty = opened(plan_ttl_ms=1)
        plan = hasty.plan("cp1")
        time.sleep(0.01)
        with refused("expired-plan"):
            hasty.apply(plan)
