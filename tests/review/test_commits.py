"""A change that the project's HEAD comes to hold counts as kept."""

import pytest

from tests.review.support import change_line, unreviewed
from tests.support import TEXT, commit_all, edited, git, texts, turn, write


@pytest.fixture
def checkpoints(opened, project):
    write(project, {"f": TEXT, "gone": "gone\n"})
    commit_all(project)
    turn(checkpoints := opened(), {"f": edited(2, 20)})
    return checkpoints


def commit_as(project, path, text):
    """Commit `text` for a path, and leave the file as it is, as `git add -p` does."""
    blob = git(project, "hash-object", "-w", "--stdin", input=text.encode()).decode().strip()
    git(project, "update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    git(project, "commit", "-m", "part")


def test_a_commit_of_everything(checkpoints, project):
    turn(checkpoints, {"gone": None, "new": "new\n", "binary": b"\0"})
    turn(checkpoints, {"f": None, "g": edited(2, 20)})
    commit_all(project)
    assert unreviewed(checkpoints) == {}


def test_a_commit_of_one_hunk(checkpoints, project):
    commit_as(project, "f", edited(2))
    assert unreviewed(checkpoints) == {"f": ["this is edit 20\n"]}


def test_a_commit_of_a_part_of_a_new_file(checkpoints, project):
    turn(checkpoints, {"new": "one\ntwo\n"})
    commit_as(project, "new", "one\n")
    assert unreviewed(checkpoints)["new"] == ["two\n"]


def test_a_commit_that_nobody_looked_at_before_the_next_turn(checkpoints, project):
    commit_all(project)
    turn(checkpoints, change_line(project, "edit 2\n", "again\n"))
    checkpoints.reject()
    assert texts(project)["f"] == edited(2, 20)


def test_a_commit_with_a_hand_edit_inside_the_hunk(checkpoints, project):
    write(project, change_line(project, "edit 2\n", "mine\n"))
    commit_all(project)
    assert unreviewed(checkpoints) == unreviewed(checkpoints) == {}


def test_a_turn_that_wipes_uncommitted_work_is_still_to_review(checkpoints, project):
    checkpoints.keep()
    commit_as(project, "f", edited(2))
    turn(checkpoints, {"f": edited(2)})
    commit_as(project, "gone", "other\n")
    assert unreviewed(checkpoints) == {"f": ["this is line 20\n"]}


def test_line_endings_that_git_converts(checkpoints, project):
    git(project, "config", "core.autocrlf", "true")
    turn(checkpoints, {"f": edited(2, 20).replace("\n", "\r\n")})
    commit_all(project)
    assert git(project, "show", "HEAD:f").decode() == edited(2, 20)
    assert unreviewed(checkpoints) == {}


def test_a_workspace_below_the_top_of_a_repository_with_no_commit_yet(opened, project):
    git(project, "init")
    write(project, {"app/f": TEXT})
    turn(checkpoints := opened(project / "app"), {"f": edited(2)})
    commit_all(project)
    assert unreviewed(checkpoints) == {}


def test_a_repository_that_cannot_be_read_leaves_the_change_to_review(opened, project):
    git(project, "init", "--object-format=sha256")
    turn(checkpoints := opened(), {"f": "new\n"})
    commit_all(project)
    assert unreviewed(checkpoints) == {"f": ["new\n"]}
