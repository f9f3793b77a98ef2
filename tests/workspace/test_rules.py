"""Which paths a checkpoint holds."""

import random

import pytest

from dsh_tui_checkpoints.workspace.patterns import Patterns
from tests.support import captured, git, write


def test_the_defaults(checkpoints, project):
    generated = [
        "node_modules/a",
        "x/__pycache__/a",
        "env/pyvenv.cfg",
        "target/CACHEDIR.TAG",
        ".hg/a",
        ".svn/a",
        ".jj/a",
    ]
    write(project, dict.fromkeys([*generated, "kept", ".hidden", "env/lib"], ""))
    assert captured(checkpoints) == {"kept", ".hidden"}
    assert set(checkpoints.left_out()) == {"node_modules", "x/__pycache__", "env", "target", ".hg", ".svn", ".jj"}
    write(project, {"env/pyvenv.cfg": None})
    assert "env/lib" in captured(checkpoints)


def test_a_store_inside_the_workspace_is_left_out(opened, watch, project, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(project / "dsh"))
    write(project, {"a": "", "dsh/credentials": "", ".checkpointignore": "!*"})
    checkpoints = opened(watch=watch, store_dir=str(project / "store"))
    assert captured(checkpoints) == captured(checkpoints) == {"a", ".checkpointignore"}


@pytest.mark.parametrize("saved_as", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_checkpointignore_overrides_either_way(checkpoints, project, saved_as):
    write(project, dict.fromkeys([".env", "notes", "build/keep", "build/junk", "node_modules/a", "a.log"], ""))
    write(project, {".gitignore": saved_as(".env\nbuild/\n*.log\n")})
    write(project, {".checkpointignore": saved_as("!.env\nnotes\n!build/keep\n!node_modules\n")})
    assert captured(checkpoints) == {".env", "build/keep", "node_modules/a", ".gitignore", ".checkpointignore"}


def test_rules_from_outside_the_workspace_are_followed_as_they_change(opened, watch, project, home):
    git(project, "init")
    write(project / "sub", dict.fromkeys("abcd", ""))
    checkpoints = opened(project / "sub", watch=watch)
    assert captured(checkpoints) == set("abcd")
    write(project, {".gitignore": "sub/a"})
    assert captured(checkpoints) == set("bcd")
    write(project, {".git/info/exclude": "b"})
    assert captured(checkpoints) == set("cd")
    write(home, {".config/git/ignore": "c"})
    assert captured(checkpoints) == set("d")
    write(home, {".gitconfig": "[core]\nexcludesFile = ~/mine", "mine": "d"})
    assert captured(checkpoints) == set("c")


def test_tracked_files_are_captured_though_ignored(checkpoints, project):
    git(project, "init")
    write(
        project, {".gitignore": "*.lock\ndist/", "d/a.lock": "", "d/b.lock": "", "dist/x/keep": "", "dist/x/junk": ""}
    )
    assert captured(checkpoints) == {".gitignore"}
    git(project, "add", "-f", "d/a.lock", "dist/x/keep")
    assert captured(checkpoints) == {".gitignore", "d/a.lock", "dist/x/keep"}
    git(project, "rm", "--cached", "dist/x/keep")
    assert captured(checkpoints) == {".gitignore", "d/a.lock"}


def test_a_workspace_that_its_parent_ignores_is_still_captured(opened, project):
    git(project, "init")
    write(project, {".gitignore": "*", "scratch/a": ""})
    assert captured(opened(project / "scratch")) == {"a"}


def test_an_ignore_file_that_ignores_itself_is_followed(checkpoints, project):
    write(project, {"d/.gitignore": "*", "d/a": ""})
    assert captured(checkpoints) == set()
    write(project, {"d/.gitignore": ".gitignore"})
    assert captured(checkpoints) == {"d/a"}


PIECES = [
    "a",
    "b",
    "ab",
    ".c",
    "*",
    "*",
    "**",
    "?",
    "/",
    "/",
    "[ab]",
    "[!a]",
    "[a-c]",
    "[[:alpha:]]",
    "\\*",
    "\\ ",
    " ",
    "[",
    "#",
]


NAMES = ["a", "b", "ab", "a.c", "*", "a ", "#", "[", "é"]


CASED_PIECES = [
    *("a", "A", "b", "B", "É", "*", "*", "*", "**", "?", "/", "\\A", "\\a", "[A]", "[!A]", "[aB]", "[\\B]"),
    *("[A-C]", "[!A-C]", "[a-c]", "[Z-a]", "[A-z]", "[B-A]", "[b-a]", "[0-A]", "[]-a]", "[a-]", "[_-[:upper:]]"),
    *("[[:upper:]]", "[![:upper:]]", "[[:lower:]]", "[[:UPPER:]]", "[[:xdigit:]]", "[[:digit:]-B]", "[[:a-b:]]"),
]
CASED_NAMES = ["a", "A", "b", "B", "Z", "aB", "Ab", "AB", "_", "-", "1", "]", "_]", "é", "É"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("pieces", "names", "ignore_case"),
    [(PIECES, NAMES, "false"), (CASED_PIECES, CASED_NAMES, "false"), (CASED_PIECES, CASED_NAMES, "true")],
    ids=["wildcards", "brackets", "ignoring-case"],
)
@pytest.mark.needs("many gits")
def test_ignore_rules_agree_with_git(opened, project, seed, pieces, names, ignore_case):
    generator = random.Random(seed)
    git(project, "init")
    git(project, "config", "core.ignoreCase", ignore_case)
    for case in range(150):
        files = ["/".join(generator.choices(names, k=generator.randint(1, 3))) for _ in range(14)]
        files = [file for file in files if not any(other.startswith(file + "/") for other in files)]
        write(project / str(case), dict.fromkeys(files, ""))
        for folder in ("", generator.choice(files).rpartition("/")[0]):
            lines = [
                generator.choice(["", "", "!"]) + "".join(generator.choices(pieces, k=generator.randint(1, 4)))
                for _ in "1234"
            ]
            write(project / str(case) / folder, {".gitignore": "\n".join(lines)})
    by_git = git(project, "ls-files", "-z", "--others", "--exclude-standard").decode().split("\0")[:-1]
    differing = captured(opened()) ^ set(by_git)
    assert not differing, [(path, (project / path.split("/")[0] / ".gitignore").read_text()) for path in differing]


def test_checkpointignore_reaches_into_an_ignored_folder_when_case_is_ignored(opened, project):
    git(project, "init")
    git(project, "config", "core.ignoreCase", "true")
    write(project, {".gitignore": "build/", ".checkpointignore": "!Build/keep", "Build/keep": "", "Build/junk": ""})
    assert captured(opened()) == {".gitignore", ".checkpointignore", "Build/keep"}


def test_a_pattern_cannot_take_exponential_time():
    patterns = Patterns(b"*a" * 40 + b"*b\n" + b"**/a/" * 40 + b"b", fold_case=False)
    assert patterns.ignores(b"a/" * 200, b"a" * 250, False) is None
