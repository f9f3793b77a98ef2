"""Bytes, names, modes, links and empty folders come back as they were."""

import os
import shutil
import subprocess

import pytest

from tests.support import restoring, state, write


class TestExactness:
    def test_attributes_do_not_apply(self, checkpoints, project):
        write(project, {".gitattributes": "* text=auto ident eol=lf", "a": "$Id$\r\nmixed\n"})
        with restoring(checkpoints) as restore:
            write(project, {"a": None})
            restore()
            assert (project / "a").read_bytes() == b"$Id$\r\nmixed\n"

    @pytest.mark.needs("modes")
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

    @pytest.mark.needs("any name", "case", "symlinks", "modes")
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

    @pytest.mark.needs("hard links")
    def test_hard_links_and_large_files(self, checkpoints, project):
        write(project, {"a": "1", "large": os.urandom(3_000_000)})
        os.link(project / "a", project / "b")
        wanted = state(project)
        with restoring(checkpoints) as restore:
            write(project, {"a": "2", "large": os.urandom(2_500_000)})
            assert restore().skipped == {}
            assert state(project) == wanted

    @pytest.mark.needs("long paths")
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

    @pytest.mark.needs("long paths")
    def test_a_path_too_long_for_the_system_is_left_out(self, checkpoints, project):
        subprocess.run(["bash", "-c", f"for n in $(seq 30); do mkdir {'x' * 200}; cd {'x' * 200}; done"], cwd=project)
        assert list(checkpoints.left_out(checkpoints.save().id).values()) == ["unreadable"]
