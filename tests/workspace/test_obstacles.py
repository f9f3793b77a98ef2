"""A checkpoint is taken whatever is in its way, and names what it could not read."""

import pytest

from dsh_tui_checkpoints.workspace import contents
from tests.support import cli, git, shown, store_of, stored, write


class TestCaptureNeverFailsSilently:
    def test_a_nested_repository_with_no_commit(self, checkpoints, project):
        write(project, {"a": "", "inner/b": ""})
        git(project / "inner", "init")
        assert stored(checkpoints, checkpoints.save()) == {"a", "inner/b"}

    @pytest.mark.needs("modes")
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
            store_of(checkpoints),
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

    @pytest.mark.needs("case")
    def test_names_that_differ_in_case_have_separate_histories(self, opened, tmp_path):
        write(tmp_path, {"App/a": "", "app/b": ""})
        opened(tmp_path / "App").save()
        assert opened(tmp_path / "app").history() == []

    @pytest.mark.needs("symlinks")
    def test_a_symlink_to_the_workspace_has_the_same_history(self, opened, project, tmp_path):
        (tmp_path / "link").symlink_to(project)
        row = opened().save()
        assert opened(tmp_path / "link").history() == [row]
