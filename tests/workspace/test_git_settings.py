"""`core.excludesFile` and `core.ignoreCase` are found wherever git finds them."""

import os
import subprocess
import sys

import pytest

from tests.support import captured, cli, commit_all, git, write

ALL = set("abc")


def excluding(name):
    return f"[core]\n\texcludesFile = ~/without-{name}\n"


def including(path, condition=None):
    return (f'[includeIf "{condition}"]' if condition else "[include]") + f"\n\tpath = {path}\n"


def agreed(checkpoints):
    """What a checkpoint holds, having checked that git leaves out the same."""
    by_git = git(checkpoints.path, "ls-files", "--others", "--exclude-standard").decode().split()
    assert captured(checkpoints) == set(by_git)
    return set(by_git)


@pytest.fixture
def project(home):
    """A repository at ~/Work/app with the files a, b and c. The config file ~/a.inc excludes a, and so on."""
    folder = home / "Work/app"
    folder.mkdir(parents=True)
    commit_all(folder)
    for name in ALL:
        write(home, {f"Work/app/{name}": "", f"without-{name}": name, f"{name}.inc": excluding(name)})
    return folder


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("gitdir:~/Work/", True),
        ("gitdir:~/Work", False),
        ("gitdir:~/Work/app/.git", True),
        ("gitdir:~/Work/app/.git/", False),
        ("gitdir:~/work/", False),
        ("gitdir/i:~/wORK/", True),
        ("gitdir:./Work/", True),
        ("gitdir:./app/", False),
        ("gitdir:app/", True),
        ("gitdir:pp/", False),
        ("gitdir:~/*/.git", False),
        ("gitdir:~/W[a-z]r?/*/.git", True),
        pytest.param("gitdir:/**/app/.git", True, marks=pytest.mark.needs("one root")),
        pytest.param("gitdir:/", True, marks=pytest.mark.needs("one root")),
        ("gitdir:~/Work/../Work/", False),
        ("GitDir:~/Work/", False),
        ("onbranch:main", True),
        ("onbranch:m*", True),
        ("onbranch:main/", False),
        ("hasconfig:remote.*.url:https://example.invalid/**", True),
        ("hasconfig:remote.*.url:https://example.invalid/*", False),
        ("unknown:main", False),
    ],
)
def test_conditions(opened, project, home, condition, holds):
    git(project, "remote", "add", "origin", "https://example.invalid/team/app")
    write(home, {".gitconfig": including("a.inc", condition)})
    assert agreed(opened()) == (ALL - {"a"} if holds else ALL)


def test_what_only_newer_versions_of_git_understand(checkpoints, home):
    write(home, {".gitconfig": including("a.inc", "worktree:~/Work/app") + including("b.inc", "worktree:~/work/app")})
    assert captured(checkpoints) == set("bc")
    write(home, {".gitconfig": including("b.inc", "worktree/i:~/work/")})
    assert captured(checkpoints) == set("ac")
    write(home, {".gitconfig": excluding("b") + "excludesFile = :(optional)~/late", ".config/git/ignore": "a"})
    assert captured(checkpoints) == set("bc")
    write(home, {"late": "c"})
    assert captured(checkpoints) == set("ab")


@pytest.mark.needs("symlinks")
def test_a_condition_that_names_the_repository_through_a_symlink(opened, home, monkeypatch):
    (home / "link").symlink_to("Work")
    monkeypatch.setenv("PWD", str(home / "link/app"))
    write(home, {".gitconfig": including("a.inc", "gitdir:~/link/")})
    assert captured(opened(home / "link/app")) == agreed(opened()) == set("bc")


def test_the_last_value_wins_wherever_it_is(checkpoints, project, home):
    write(home, {".config/git/ignore": "c", ".config/git/config": including("~/a.inc", "gitdir:app/")})
    assert agreed(checkpoints) == set("bc")
    write(home, {".gitconfig": including("a.inc", "gitdir:app/") + excluding("b")})
    assert agreed(checkpoints) == set("ac")
    write(home, {".gitconfig": excluding("b") + including("a.inc", "gitdir:app/")})
    assert agreed(checkpoints) == set("bc")
    git(project, "config", "core.excludesFile", "../../without-b")
    assert agreed(checkpoints) == set("ac")
    git(project, "config", "core.excludesFile", "")
    assert agreed(checkpoints) == ALL


def test_included_files_are_followed_as_they_change(checkpoints, home):
    write(home, {".gitconfig": including("dotfiles/first"), "dotfiles/first": including("second")})
    assert agreed(checkpoints) == ALL
    write(home, {"dotfiles/second": including("../a.inc")})
    assert agreed(checkpoints) == set("bc")
    write(home, {"a.inc": excluding("b") + "ignoreCase\n", "without-b": "B"})
    assert agreed(checkpoints) == set("ac")
    write(home, {"dotfiles/second": None})
    assert agreed(checkpoints) == ALL


def test_a_new_process_sees_that_an_included_file_changed(project, home):
    write(home, {".gitconfig": including("a.inc")})
    cli(project, "save")
    write(home, {"a.inc": "# nothing"})
    write(project, {"a": "precious"})
    cli(project, "save")
    write(project, {"a": None})
    cli(project, "restore", "cp2", "--yes")
    assert (project / "a").read_text() == "precious"


def test_onbranch_follows_the_branch(checkpoints, project, home):
    write(home, {".gitconfig": including("a.inc", "onbranch:topic/")})
    assert agreed(checkpoints) == ALL
    git(project, "switch", "-c", "topic/deep/one")
    assert agreed(checkpoints) == set("bc")
    git(project, "switch", "--detach")
    assert agreed(checkpoints) == ALL


def test_each_worktree_has_its_own_config(opened, watch, project, home):
    git(project, "worktree", "add", home / "linked")
    write(home / "linked", dict.fromkeys(ALL, ""))
    main, linked = opened(watch=watch), opened(home / "linked", watch=watch)
    write(project, {".git/config.worktree": excluding("a")})
    assert agreed(main) == agreed(linked) == ALL
    git(project, "config", "extensions.worktreeConfig", "true")
    assert (agreed(main), agreed(linked)) == (set("bc"), ALL)
    git(home / "linked", "config", "--worktree", "core.excludesFile", "~/without-b")
    assert (agreed(main), agreed(linked)) == (set("bc"), set("ac"))


def test_gitdir_of_a_linked_worktree_is_inside_the_main_one(opened, project, home):
    git(project, "worktree", "add", home / "linked")
    write(home / "linked", dict.fromkeys(ALL, ""))
    write(home, {".gitconfig": including("a.inc", "gitdir:~/Work/") + including("b.inc", "gitdir:~/linked/")})
    assert agreed(opened(home / "linked")) == set("bc")


def test_files_as_windows_editors_save_them(opened, home):
    files = {".gitconfig": including('"my files/é" ; why', "gitdir:app/"), "my files/é": excluding("a")}
    write(home, {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in files.items()})
    assert agreed(opened()) == set("bc")


def test_git_variables_do_not_apply(opened, home, monkeypatch):
    write(home, {".gitconfig": excluding("a")})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "b.inc"))
    assert captured(opened()) == set("bc")


@pytest.mark.needs("pipes")
def test_includes_that_lead_in_a_circle_or_to_no_file(project, home):
    os.mkfifo(home / "pipe")
    write(home, {".gitconfig": "".join(map(including, [".gitconfig", "pipe", "Work", "nothing", "a.inc"]))})
    cli(project, "save", timeout=30)
    write(project, dict.fromkeys(ALL))
    cli(project, "restore", "cp1", "--yes", status=3, timeout=30)
    assert set(os.listdir(project)) == {".git", "b", "c"}


def test_settings_and_index_are_read_without_loading_libgit2(project, home):
    """Importing it is a large part of a short command's time."""
    write(home, {".gitconfig": including("a.inc", "onbranch:main")})
    git(project, "add", "b")
    program = """
import os, sys
from dsh_tui_checkpoints.workspace.rules import Rules
root = os.getcwdb() + b"/"
print(Rules(root, [], b"").inside(root, {b".git"}).judge(b"a", False)[1], "pygit2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=project, text=True) == "True False\n"
