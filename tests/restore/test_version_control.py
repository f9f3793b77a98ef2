"""The user's own repository is read, and never written."""

import os

from dsh_tui_checkpoints.base.files import remove_tree
from tests.support import cli, commit_all, git, restoring, state, stored, version_control, write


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
            remove_tree(project / ".git")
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
