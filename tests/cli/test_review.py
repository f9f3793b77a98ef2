"""review, keep and reject."""

import json
import shlex
import shutil

import pytest

from tests.cli.test_places import inside
from tests.support import TEXT, cli, edited, git, state, texts, turn, write


@pytest.fixture
def recorded(opened, project):
    write(project, {"src/f": TEXT, "gone": "old\n"})
    checkpoints = opened()
    turn(checkpoints, {"earlier": "e\n"}, session="an old one")
    turn(checkpoints, {"src/f": edited(1), "gone": None}, session="new")
    turn(checkpoints, {"src/f": edited(1, 2), "src/bin": "\0"}, session="new")
    write(project, {"src/f": edited(1, 2, 25)})
    return checkpoints


def unreviewed(project, *options):
    return [file["path"] for file in json.loads(cli(project, "review", "--json", *options).stdout)]


def test_review_is_a_forward_patch_of_the_turns_work_alone(recorded, project, tmp_path):
    assert cli(project, "review", "--stat").stdout.endswith("To review: 3 files +2 −3\n")
    shutil.copytree(project, tmp_path / "copy")
    git(tmp_path / "copy", "apply", "--reverse", input=cli(project, "review", text=False).stdout)
    assert texts(tmp_path / "copy") == {"earlier": "e\n", "gone": "old\n", "src/f": edited(25)}


def test_keep_writes_no_file_and_can_be_taken_back(recorded, project):
    before = state(project)
    assert "Kept the changes to src/f." in inside(project / "src", "keep", "--", "f").stdout
    assert unreviewed(project) == ["gone", "src/bin"]
    cli(project, "keep")
    assert cli(project, "review").stderr.endswith("\nNothing to review\n")
    assert cli(project, "keep").stdout == "Nothing to review\n"
    assert cli(project, "keep", "--undo").stdout == "To review again: gone, src/bin.\n"
    assert unreviewed(project) == ["gone", "src/bin"] and state(project) == before


@pytest.mark.parametrize("options", [[], ["--all"], ["--session", "an old one"]], ids=str)
def test_the_command_that_keep_names_takes_it_back(recorded, project, options):
    before = unreviewed(project, *options)
    _program, *arguments = shlex.split(cli(project, "keep", *options).stdout.split("`")[1])
    assert before and not unreviewed(project, *options)
    cli(project, *arguments)
    assert unreviewed(project, *options) == before


def test_reject_asks_keeps_hand_edits_and_what_was_kept_and_is_undone(recorded, project):
    before = state(project)
    cli(project, "keep", "--", "gone")
    assert "will be deleted" in cli(project, "reject", "--dry-run").stdout
    assert "--yes" in cli(project, "reject", status=1).stderr and state(project) == before
    assert "Put back 1 file (src/f). Deleted 1 file (src/bin)." in cli(project, "reject", "--yes").stdout
    assert texts(project) == {"earlier": "e\n", "src/f": edited(25)} and unreviewed(project) == []
    cli(project, "undo", "--yes")
    assert state(project) == before and unreviewed(project) == ["src/bin", "src/f"]


def test_an_edit_inside_a_change_is_named_before_it_goes(recorded, project):
    write(project, {"src/f": edited(1, 2).replace("edit 1", "mine")})
    assert "src/f  edited outside a turn" in cli(project, "review").stderr
    assert "also takes out what you" in cli(project, "reject", "--yes", "--", project / "src/f").stdout
    assert (project / "src/f").read_text() == TEXT and unreviewed(project) == ["gone", "src/bin"]


def test_another_session_or_all(recorded, project):
    assert unreviewed(project, "--all") == ["earlier", "gone", "src/bin", "src/f"]
    cli(project, "reject", "--yes", "--session", "an old one")
    assert not (project / "earlier").exists() and unreviewed(project, "--all") == ["gone", "src/bin", "src/f"]


@pytest.mark.parametrize("command", [["review"], ["keep"], ["reject", "--yes"]], ids=str)
def test_a_typo_does_not_read_as_nothing_to_review(recorded, project, command):
    assert "new, an old one" in cli(project, *command, "--session", "typo", status=1).stderr
    assert "typo" in cli(project, *command, "--", "typo", status=1).stderr
    assert "not for both" in cli(project, *command, "--session", "new", "--all", status=1).stderr


def test_with_no_turn_there_is_nothing_to_do_and_no_store_is_made(project, home):
    assert cli(project, "review", "--json").stdout == "[]\n"
    assert cli(project, "keep").stdout == "Nothing to review\n"
    assert "no keep" in cli(project, "keep", "--undo", status=1).stderr
    assert "nothing to reject" in cli(project, "reject", "--yes", status=1).stderr
    assert not (home / ".dsh").exists()


@pytest.mark.parametrize("command", [["review"], ["keep"], ["reject", "--yes"]], ids=str)
def test_what_other_sessions_have_unreviewed_is_pointed_to(recorded, project, command):
    assert "use --all, or --session 'an old one'" in cli(project, *command).stderr
    turn(recorded, {"more": ""}, session="new")
    cli(project, "run", "--", "true")
    assert "session run. Others have unreviewed changes: add --all" in cli(project, *command).stderr
    assert "unreviewed" not in cli(project, "keep", "--all").stderr + cli(project, *command).stderr
