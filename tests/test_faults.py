"""What goes wrong in other checkpoint tools. Each case runs with and without the watcher."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from dsh_tui_checkpoints.workspace import contents, disk
from tests.support import cli, fsck, git, refused, shown, state, stored, write


def version_control(project):
    return {path: found for path, found in state(project).items() if ".git" in path.split("/")}


@contextmanager
def restoring(checkpoints):
    """Save; run the block's first part; restore; run its checks; and see that undo and every `.git` are right."""
    project, row = checkpoints.path, checkpoints.save()
    seen = {}

    def restore():
        seen["before"], seen["git"] = state(project), version_control(project)
        return checkpoints.restore(row.id)

    yield restore
    assert version_control(project) == seen["git"]
    checkpoints.undo()
    assert state(project) == seen["before"]
    fsck(checkpoints)


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "all", "--allow-empty")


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
        with restoring(checkpoints) as restore:
            write(project, {"big": "x" * 12, "grows": "x" * 12, "shrinks": "x", "new": "x" * 12})
            before = state(project)
            assert restore().skipped == dict.fromkeys(["big", "grows", "shrinks", "new"], "too-large")
            assert state(project) == before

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
        for pack in checkpoints.store.folder.glob("objects/pack/*.pack"):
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
        pack = max(checkpoints.store.folder.glob("objects/pack/*.pack"), key=os.path.getsize)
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

    def test_pipes_are_neither_read_nor_removed(self, checkpoints, project):
        write(project, {"a": "file"})
        row = checkpoints.save()
        (project / "a").unlink()
        os.mkfifo(project / "a")
        os.mkfifo(project / ".gitignore")
        assert checkpoints.restore(row.id).skipped == {"a": "special"}
        assert (project / "a").is_fifo()


class TestCaptureNeverFailsSilently:
    def test_a_nested_repository_with_no_commit(self, checkpoints, project):
        write(project, {"a": "", "inner/b": ""})
        git(project / "inner", "init")
        assert stored(checkpoints, checkpoints.save()) == {"a", "inner/b"}

    def test_unreadable_paths_are_named_and_kept(self, checkpoints, project, unprivileged):
        write(project, {"a": "1", "shut": "2", "dark/c": "3", "dim/d": "4"})
        for name, mode in (("shut", 0), ("dark", 0), ("dim", 0o400)):
            (project / name).chmod(mode)
        row = checkpoints.save()
        assert stored(checkpoints, row) == {"a"}
        assert checkpoints.left_out(row.id) == dict.fromkeys(["shut", "dark", "dim"], "unreadable")
        for name in ("shut", "dark", "dim"):
            (project / name).chmod(0o700)
        assert stored(checkpoints, checkpoints.save()) == {"a", "shut", "dark/c", "dim/d"}
        assert set(checkpoints.restore(row.id).skipped) == {"shut", "dark", "dim"}
        assert (project / "dark/c").exists()

    def test_a_file_that_vanishes_or_grows_between_listing_and_reading(self, checkpoints, project, monkeypatch):
        write(project, {"a": "1", "b": "2", "c": "3"})
        real = contents._store

        def meddle(objects, path, *rest):
            write(project, {b"b": {"b": None}, b"c": {"c": "longer"}}.get(path[-1:], {}))
            return real(objects, path, *rest)

        monkeypatch.setattr(contents, "_store", meddle)
        row = checkpoints.save()
        assert stored(checkpoints, row) == {"a", "c"}
        assert shown(checkpoints, row, "c") == b"longer"

    def test_locks_left_by_a_killed_process(self, checkpoints, project):
        checkpoints.save()
        write(
            checkpoints.store.folder,
            dict.fromkeys(["refs/heads/latest.lock", "index.lock", "objects/pack/tmp_pack"], ""),
        )
        write(project, {"a": "1"})
        assert stored(checkpoints, checkpoints.save()) == {"a"}

    def test_global_git_settings(self, project, home):
        write(
            home,
            {".gitconfig": "[commit]\ngpgsign=true\n[core]\nautocrlf=true\nhooksPath=~/h\n[init]\ntemplateDir=~/t"},
        )
        write(home, {"h/pre-commit": "exit 1", "t/planted": ""})
        write(project, {"a": "x\r\ny\n"})
        cli(project, "save")
        write(project, {"a": ""})
        cli(project, "restore", "cp1", "--yes")
        assert (project / "a").read_bytes() == b"x\r\ny\n"
        assert not list(home.glob(".dsh/**/planted"))

    def test_names_that_differ_in_case_have_separate_histories(self, opened, tmp_path):
        write(tmp_path, {"App/a": "", "app/b": ""})
        opened(tmp_path / "App").save()
        assert opened(tmp_path / "app").history() == []

    def test_a_symlink_to_the_workspace_has_the_same_history(self, opened, project, tmp_path):
        (tmp_path / "link").symlink_to(project)
        row = opened().save()
        assert opened(tmp_path / "link").history() == [row]


class TestTheUsersGitIsTheirs:
    def test_inherited_git_variables(self, project):
        write(project, {"a": "1"})
        commit_all(project)
        before = version_control(project)
        variables = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_OBJECT_DIRECTORY": ".git/objects"}
        env = os.environ | {name: str(project / path) for name, path in variables.items()}
        cli(project, "run", "--", "sh", "-c", "echo 2 > a; echo 3 > b", env=env)
        cli(project, "restore", "cp1", "--yes", env=env)
        cli(project, "gc", env=env)
        assert (project / "a").read_text() == "1"
        assert version_control(project) == before

    def test_a_moved_head_is_warned_of(self, checkpoints, project):
        write(project, {"a": "1"})
        commit_all(project)
        with restoring(checkpoints) as restore:
            git(project, "pack-refs", "--all")
            assert checkpoints.plan("cp1").warnings == []
            write(project, {"a": "2"})
            git(project, "switch", "-c", "other")
            git(project, "commit", "-am", "two")
            assert "HEAD has moved" in checkpoints.plan("cp1").warnings[0]
            restore()
            assert (project / "a").read_text() == "1"

    def test_checkpoints_outlive_the_projects_repository(self, checkpoints, project):
        write(project, {"a": "1"})
        commit_all(project)
        with restoring(checkpoints) as restore:
            shutil.rmtree(project / ".git")
            write(project, {"a": None})
            restore()
            assert os.listdir(project) == ["a"]

    def test_a_linked_worktree(self, opened, project, tmp_path):
        write(project, {"a": "1", ".gitignore": "*.lock", "x.lock": "l"})
        commit_all(project)
        git(project, "add", "-f", "x.lock")
        git(project, "commit", "-m", "lock")
        git(project, "worktree", "add", tmp_path / "tree")
        write(tmp_path, {"project/.git/info/exclude": "private", "tree/private": ""})
        checkpoints = opened(tmp_path / "tree")
        with restoring(checkpoints) as restore:
            assert stored(checkpoints, checkpoints.get("cp1")) == {"a", ".gitignore", "x.lock"}
            write(checkpoints.path, {"a": "2"})
            restore()

    def test_edits_inside_a_submodule(self, checkpoints, project, tmp_path):
        write(tmp_path, {"library/code": "1", "library/x.log": "kept", "project/.gitignore": "*.log"})
        commit_all(tmp_path / "library")
        commit_all(project)
        git(project, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
        wanted = state(project)
        with restoring(checkpoints) as restore:
            write(project, {"lib/code": "2", "lib/x.log": None, "lib/new.log": ""})
            restore()
            assert state(project) == wanted


class TestExactness:
    def test_attributes_do_not_apply(self, checkpoints, project):
        write(project, {".gitattributes": "* text=auto ident eol=lf", "a": "$Id$\r\nmixed\n"})
        with restoring(checkpoints) as restore:
            write(project, {"a": None})
            restore()
            assert (project / "a").read_bytes() == b"$Id$\r\nmixed\n"

    def test_a_private_file_is_never_more_open(self, checkpoints, project, monkeypatch):
        write(project, {"keys/id": "secret"})
        (project / "keys/id").chmod(0o600)
        (project / "keys").chmod(0o700)
        wanted, row, modes, replace = state(project), checkpoints.save(), set(), os.replace
        shutil.rmtree(project / "keys")

        def spy(source, target):
            modes.update(mode & 0o777 for mode, _data in state(project).values())
            replace(source, target)

        monkeypatch.setattr(os, "replace", spy)
        checkpoints.restore(row.id)
        assert state(project) == wanted
        assert modes == {0o600, 0o700}

    def test_awkward_names_kinds_and_modes(self, checkpoints, project):
        names = [
            "说明.md",
            " x.txt",
            "a\nb",
            "-rf",
            "git~1",
            ".GIT/x",
            "caf\udce9",
            "tab\t",
            "x" * 255,
            "a.b",
            "a/b",
            "a0",
        ]
        write(project, {name: name.encode(errors="replace") for name in [*names, "Case", "swap1", "swap2/f"]})
        (project / "empty/too").mkdir(parents=True)
        (project / ".gitmodules").symlink_to("nowhere\udcff")
        (project / "a0").chmod(0o4751)
        (project / "a").chmod(0o2770)
        wanted = state(project)
        with restoring(checkpoints) as restore:
            write(project, dict.fromkeys([*names, ".gitmodules", "swap2/f"]))
            shutil.rmtree(project / "empty")
            (project / "Case").rename(project / "case")
            (project / "swap2").rmdir()
            (project / "swap1").rename(project / "swap2")
            write(project, {"swap1/g": ""})
            restore()
            assert state(project) == wanted

    def test_read_only_folders(self, checkpoints, project, unprivileged):
        write(project, {"d/a": "1", "e/b": "1"})
        (project / "d").chmod(0o555)
        wanted = state(project)
        with restoring(checkpoints) as restore:
            write(project, {"d/a": "2", "new/c": "3", "e/b": "2"})
            (project / "new").chmod(0o500)
            (project / "e").chmod(0o500)
            assert restore().skipped == {}
            assert state(project) == wanted

    def test_hard_links_and_large_files(self, checkpoints, project):
        write(project, {"a": "1", "large": os.urandom(3_000_000)})
        os.link(project / "a", project / "b")
        wanted = state(project)
        with restoring(checkpoints) as restore:
            write(project, {"a": "2", "large": os.urandom(2_500_000)})
            assert restore().skipped == {}
            assert state(project) == wanted

    def test_folders_a_thousand_deep(self, checkpoints, project):
        empty, deep = checkpoints.save(), project
        for _ in range(1100):
            (deep := deep / "d").mkdir()
        (deep / "f").write_text("bottom")
        row = checkpoints.save()
        (deep / "f").rename(deep / "g")
        assert len(checkpoints.changes(row.id)) in (1, 2)
        checkpoints.restore(empty.id)
        checkpoints.gc()
        checkpoints.restore(row.id)
        assert (deep / "f").read_text() == "bottom"
        assert checkpoints.doctor().damaged == []
        checkpoints.restore(empty.id)
        assert os.listdir(project) == []

    def test_a_path_too_long_for_the_system_is_left_out(self, checkpoints, project):
        subprocess.run(["bash", "-c", f"for n in $(seq 30); do mkdir {'x' * 200}; cd {'x' * 200}; done"], cwd=project)
        assert list(checkpoints.left_out(checkpoints.save().id).values()) == ["unreadable"]


class TestARestoreReachesNoFurther:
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
        assert git(checkpoints.store.folder, "show", f"{safety.branch}:hand") == b"mine"
        assert not any(change.outside for change in checkpoints.plan("cp2").changes if change.path == "agent")

    @pytest.mark.parametrize(
        "path", ["/etc/passwd", "../x", "a/../../x", ".git/config", "d/.hg", "link/f", "", "a\0", "typo"]
    )
    def test_paths_that_lead_elsewhere(self, checkpoints, project, tmp_path, path):
        (project / "link").symlink_to(tmp_path)
        row = checkpoints.save()
        with refused("bad-path"):
            checkpoints.restore(row.id, [path])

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
        plan.made -= 1
        with refused("expired-plan"):
            hasty.apply(plan)


class TestLimits:
    def test_the_home_folder_and_the_root(self, opened, home):
        for folder in (home, home.parent, Path("/")):
            with refused("bad-workspace", "too wide"):
                opened(folder)

    @pytest.mark.parametrize(("key", "name"), [("max_workspace_files", "Files"), ("max_workspace_bytes", "Bytes")])
    def test_a_workspace_past_a_limit_is_refused_before_it_is_read(self, opened, watch, project, key, name):
        write(project, {f"bulk/{n}": "data" for n in range(20)})
        checkpoints = opened(watch=watch, **{key: 10})
        with refused("too-large", f"maxWorkspace{name}", ".checkpointignore"):
            checkpoints.save()
        assert not list(checkpoints.store.folder.glob("objects/pack/*"))
        write(project, {".checkpointignore": "bulk"})
        assert stored(checkpoints, checkpoints.save()) == {".checkpointignore"}

    def test_a_large_file_is_read_once_and_an_ignored_folder_never_entered(self, opened, watch, project, monkeypatch):
        write(project, {"large": os.urandom(2_000_000), "node_modules/x/y": ""})
        touched = []
        for owner, name in ((disk, "chunks"), (os, "listdir")):
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda path, *rest, real=real: touched.append(path) or real(path, *rest))
        first = opened(watch=watch)
        first.save()
        assert not any(b"node_modules" in os.fsencode(path) for path in touched)
        touched.clear()
        first.save()
        first.close()
        opened(watch=watch).save()
        assert not any(os.fsencode(path).endswith(b"large") for path in touched)
