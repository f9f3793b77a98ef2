"""A session that leaves the folder it started in. The real server gets the events that dsh 0.2 sends."""

import shutil

import pytest

from dsh_tui_checkpoints.host import places
from tests.support import commit_all, git, write


@pytest.fixture
def worktree(project):
    """As dsh makes one: inside the project, in a folder that git ignores."""
    write(project, {"f": "committed\n"})
    commit_all(project)
    write(project, {".agents/worktrees/.gitignore": "*\n"})
    git(project, "worktree", "add", "-b", "side", ".agents/worktrees/side")
    return project / ".agents/worktrees/side"


def move(client, folder):
    client.session, client.folder = client.session | {"directory": str(folder)}, folder


def changes(checkpoints, session="s1"):
    return {turn.first.turn: [each.path for each in turn.changes().files] for turn in checkpoints.turns(session)}


class TestWhichWorkspace:
    def found(self, directory, origin, stores=()):
        directory.mkdir(parents=True, exist_ok=True)
        return places.workspace_for(directory, origin, lambda folder: folder in stores)

    def test_a_checkout_is_a_workspace_but_a_subfolder_or_submodule_is_not(self, project, worktree, tmp_path):
        write(tmp_path, {"library/f": ""})
        commit_all(tmp_path / "library")
        git(project, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "vendored")
        assert self.found(project / "src/deep", project) == project
        assert self.found(project / "vendored", project) == project
        assert self.found(worktree / "src", project) == worktree
        assert self.found(tmp_path / "library/src", project) == tmp_path / "library"

    def test_a_plain_folder_is_one_unless_it_is_shared_or_too_wide(self, project, tmp_path, home):
        git(home, "init")
        notes, shared = home / "notes", tmp_path / "shared"
        shared.mkdir(mode=0o1777)
        assert self.found(notes, project) == notes
        assert self.found(notes / "deep", project, stores=[notes]) == notes
        assert [self.found(folder, project) for folder in (shared, home, tmp_path)] == [project] * 3


def test_a_turn_is_recorded_where_each_of_its_calls_ran(connect, opened, project, worktree):
    client = connect()
    client.begin()
    client.event("turn.prompt", text="in both")
    client.step({"before": "1\n"})
    move(client, worktree)
    client.step({"f": None})
    assert client.event("turn.end")["result"]["complete"]
    assert "in side" in client.told[-1] and not any(client.notices)
    client.turn({"second": "2\n"})
    move(client, project)
    client.turn({"back": "3\n"})

    assert changes(opened()) == {1: ["before"], 3: ["back"]}
    assert changes(opened(worktree)) == {1: ["f"], 2: ["second"]}
    first = opened(worktree).turns("s1")[0]
    assert first.first.label == "in both"
    opened(worktree).revert(first.last.id)
    assert (worktree / "f").read_text() == "committed\n"
    listed = "\n".join(client.event("command", input="list")["result"]["lines"])
    assert f"{worktree}:" in listed and "● turn 2" in listed and "● turn 3" in listed
    assert client.event("command", input="open side", scenes=True)["result"]["open"] == places.tag(worktree)
    assert str(worktree) in client.event("command", input="open other", scenes=True)["error"]["message"]


def test_writes_to_the_first_folder_are_still_recorded(connect, opened, project, worktree, tmp_path):
    client, elsewhere = connect(), tmp_path / "elsewhere"
    elsewhere.mkdir()
    move(client, worktree)
    client.begin()
    call = {"id": "c", "name": "write", "arguments": {"file_path": "../../../named"}}
    client.event("tool.start", call=call)
    write(project, {"named": "1\n"})
    client.event("tool.end", call=call)
    move(client, elsewhere)
    client.run(f"touch here {project}/there")
    client.event("turn.end")
    assert [changes(opened(each)) for each in (project, elsewhere)] == [{1: ["named", "there"]}, {1: ["here"]}]


def test_a_new_server_goes_on_with_a_turn_in_all_its_workspaces(connect, opened, project, worktree):
    killed = connect()
    killed.begin()
    killed.event("turn.prompt", text="survives")
    killed.step({"before": "1\n"})
    killed.kill()

    client = connect()
    move(client, worktree)
    client.step({"after": "2\n"})
    assert client.event("turn.end")["result"]["complete"]
    assert [changes(opened(each)) for each in (project, worktree)] == [{1: ["before"]}, {1: ["after"]}]
    assert [opened(each).history()[0].label for each in (project, worktree)] == ["survives"] * 2


@pytest.mark.parametrize("parent_has_ended", [False, True])
def test_a_subagent_that_moves_alone_works_for_its_parents_turn(connect, opened, project, worktree, parent_has_ended):
    client = connect()
    parent = client.session
    child = {"id": "child", "cwd": str(project), "parent": "s1", "subagent": True}
    client.begin()
    client.call("session.created", session=child)
    client.call("turn.start", session=child, turn=1, seq=1)
    if parent_has_ended:
        client.event("turn.end")
    client.session = child
    move(client, worktree)
    client.step({"by the subagent": "1\n"})
    client.event("turn.end")
    client.call("turn.end", session=parent)
    assert changes(opened(worktree)) == {1: ["by the subagent"]}
    assert not opened(worktree).status().running and not opened().status().running


def test_a_rewind_asks_about_every_workspace_also_after_a_restart(connect, opened, project, worktree):
    earlier = connect()
    earlier.turn({"kept": "1\n"})
    earlier.turn({"here": "2\n"})
    move(earlier, worktree)
    earlier.turn({"there": "3\n"})
    earlier.leave()

    client = connect()
    client.call("terminal.found")
    client.call("session.created", session=earlier.session, reopened=True)
    fork = {"id": "fork", "cwd": str(project), "parent": "s1", "inherited": 2}
    questions = client.call("session.created", session=fork)["result"]
    assert [question["title"].partition("?")[0] for question in questions] == [
        "Also restore the files to before turn 2",
        "side: Also restore the files to before turn 3",
    ]
    for question in questions:
        client.call("rewind.apply", session=fork, plan=question["options"][1]["plan"])
    assert [path.exists() for path in (project / "kept", project / "here", worktree / "there")] == [True, False, False]


def test_a_worktree_that_a_call_removes_comes_back(connect, opened, project, worktree):
    client = connect()
    move(client, worktree)
    client.turn({"uncommitted": "1\n"})
    client.begin()
    client.start_step()
    shutil.rmtree(worktree)
    client.end_step()
    client.event("turn.end")
    client.folder = project  # The host still names the worktree, until its next step finds that gone.
    client.turn({"after": "2\n"})
    assert changes(opened()) == {3: ["after"]}
    gone = opened(worktree)
    gone.revert(gone.turns("s1")[-1].last.id)
    assert (worktree / "uncommitted").read_text() == "1\n"
