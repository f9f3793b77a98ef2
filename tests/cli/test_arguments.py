"""What users really type: the habits of git, labels that are IDs, and parts of a session's id."""

import json
import os

import pytest

from tests.cli.test_places import inside
from tests.support import COMMAND, cli, texts, turn, write
from tests.testbed.terminal import Terminal


@pytest.fixture
def recorded(opened, project):
    write(project, {"app.py": "0\n", "src/lib.py": "0\n", "src/gone.py": "0\n"})
    checkpoints = opened()
    turn(checkpoints, {"app.py": "1\n", "src/gone.py": None}, session="session-1")
    turn(checkpoints, {"app.py": "2\n"}, session="session-1")
    turn(checkpoints, {"app.py": "3\n", "src/lib.py": "3\n"}, session="session-1")
    return checkpoints


def listed(folder, line):
    return [file["path"] for file in json.loads(inside(folder, *line.split(), "--json").stdout)]


def test_a_path_needs_no_separator_where_it_cannot_be_an_id(recorded, project):
    for line in ("diff app.py", "diff t1 app.py", "diff t1 t3 app.py", "diff t1..t3 app.py", "review app.py"):
        assert listed(project, line) == ["app.py"], line
    assert listed(project, "diff .") == listed(project / "src", "diff ../app.py lib.py") == ["app.py", "src/lib.py"]
    assert "lib.py" not in cli(project, "show", "app.py").stdout
    cli(project, "keep", "app.py")
    cli(project, "reject", "src/gone.py", "--yes")
    cli(project, "restore", "t1", "app.py", "--yes")
    assert texts(project) == {"app.py": "1\n", "src/gone.py": "0\n", "src/lib.py": "3\n"}


def test_an_id_wins_over_a_file_of_that_name(recorded, project):
    write(project, {"t2": ""})
    assert listed(project, "diff t2") == ["app.py", "src/lib.py", "t2"]


def test_a_slip_is_told_its_true_cause(recorded, project):
    for line, status, words in (
        ("diff gone.py", 1, "Paths go after --"),
        ("diff *.py", 1, "Paths go after --"),
        ("diff -- *.py", 1, "patterns are not supported"),
        ("restore t1 -- *.py", 1, "patterns are not supported"),
        ("revert t3 -- *.py", 1, "patterns are not supported"),
        ("restore t1 -- src/lib.py", 1, "Did you mean lib.py?"),
        ("restore t1^ -- src/gone.py", 1, "Did you mean gone.py?"),
        ("blame app.py", 1, "Did you mean ../app.py?"),
        ("restore lib.py", 2, "an ID must come first"),
        ("revert t3 t2 --yes", 1, "t2 is an ID"),
        ("reject t2 --yes", 1, "t2 is an ID"),
        ("diff t1 t2 t3 -- lib.py", 2, "extra argument"),
        ("diff t1...t3", 1, "as in t1..t3"),
        ("diff ..t3", 1, "as in t1..t3"),
        ("diff HEAD", 1, "last^ or t3^"),
        ("show last~1", 1, "last^ or t3^"),
        ("blame .", 1, "src is a folder"),
        ("list --session nosuch", 1, "These have checkpoints: session-1."),
        ("forget nosuch", 1, "No checkpoint holds src/nosuch"),
        ("forget ..", 1, "the whole workspace"),
    ):
        assert words in inside(project / "src", *line.split(), status=status).stderr, line
    assert "not a path inside" in cli(project, "forget", "", status=1).stderr


def test_a_range_of_turns_is_taken_out_with_both_its_ends(recorded, project):
    cli(project, "revert", "t2..t3", "--session", "sess", "--yes")
    assert texts(project) == {"app.py": "1\n", "src/lib.py": "0\n"}


def test_the_beginning_of_a_session_lists_it(recorded, project):
    assert cli(project, "list", "--session", "sess").stdout == cli(project, "list").stdout


def test_a_label_that_cannot_name_its_row_says_so_and_breaks_nothing(recorded, project):
    assert cli(project, "save", "-m", "twice").stderr == ""
    for label in ("last", "t9", "t2..t3", "twice"):
        said = cli(project, "save", "-m", label).stderr
        assert f"only {recorded.history()[0].id} reaches" in said
    assert listed(project, "diff") == listed(project, "diff last^") == listed(project, "diff t2..t3") != []


@pytest.mark.parametrize("later", [None, "\0binary"], ids=["deleted", "binary"])
def test_markers_are_not_advised_where_they_cannot_go(recorded, project, later):
    write(project, {"app.py": later})
    for options in ([], ["--markers"]):
        said = cli(project, "revert", "t3", "--yes", *options, status=1).stderr
        assert "--markers" not in said and "binary or too large, or was added or deleted" in said


def test_forget_names_the_real_path_and_what_follows(recorded, project):
    terminal = Terminal([*COMMAND, "forget", "."], project / "src", os.environ)
    terminal.wait_for("[y/N]")
    assert "Remove src from" in terminal.text and "notprotectedafterwards" in "".join(terminal.text.split())
    terminal.press("\r")
    assert terminal.exit_status() == 1 and recorded.read("t1", "src") == ["lib.py"]
