"""Who changed what; taking one turn out; log, blame and bisect."""

import random
import subprocess

import pytest

from dsh_tui_checkpoints.restore.merge import merge
from tests.support import Agent, git, refused, state, write

TEXT = "".join(f"this is line {number}\n" for number in range(30))


def edited(*numbers, text=TEXT):
    for number in numbers:
        text = text.replace(f"line {number}\n", f"edit {number}\n")
    return text


@pytest.fixture
def agent(opened, project):
    write(project, {"f": TEXT})
    return Agent(opened(watch=True))


def doubts(agent, row):
    return {change.path: [each.doubt for each in change.origins] for change in agent.checkpoints.turn_changes(row.id)}


class TestAttribution:
    def test_only_what_a_file_tool_names_is_certain(self, agent, project):
        agent.begin()
        with agent.tool("write", file_path=str(project / "named")):
            write(project, {"named": "", "other": ""})
        write(project, {"between": ""})
        with agent.tool("ask_user_question", question="?"):
            write(project, {"while asking": ""})
        with agent.tool():
            write(project, {"built": ""})
        row = agent.end()
        assert doubts(agent, row) == {"named": [""], "other": ["unnamed"], "built": ["command"]}
        kept = [change.path for change in agent.checkpoints.plan_revert(row.id).changes if change.status == "kept"]
        agent.checkpoints.revert(row.id)
        assert set(kept) == set(state(project)) - {"f"} == {"between", "while asking"}

    def test_a_session_that_only_chats_owns_nothing(self, agent, project, opened):
        chatter = Agent(opened(), "s2")
        chatter.begin()
        agent.turn({"f": "by the other session"})
        assert chatter.checkpoints.revert(chatter.end().id).written == []

    def test_overlapping_tools(self, agent, project, opened):
        other = Agent(opened(), "s2")
        agent.begin()
        other.begin()
        with agent.tool():
            with other.tool("edit", file_path="theirs"):
                write(project, {"theirs": ""})
            with other.tool():
                write(project, {"either": ""})
        assert doubts(other, other.end()) == {"theirs": [""], "either": ["overlap"]}
        assert doubts(agent, agent.end()) == {"either": ["overlap"]}

    def test_a_subagent_that_outlives_its_turn(self, agent, project):
        agent.begin()
        helper = Agent(agent.checkpoints, "sub", parent="s1", subagent=True)
        helper.begin("not the user's prompt")
        first = agent.end()
        with helper.tool():
            write(project, {"late": ""})
        with refused("turn-running", "sub"):
            agent.checkpoints.revert(first.id)
        assert helper.end() is None
        agent.turn({"second": ""})
        assert agent.checkpoints.revert(first.id).written == ["late"]
        assert {row.session for row in agent.checkpoints.history()} == {"s1", None}

    def test_going_back_to_a_step(self, agent, project):
        agent.begin()
        for number in range(5):
            with agent.tool(command=f"step {number}"):
                write(project, {"f": str(number)})
            with agent.tool(command="changes nothing"):
                pass
        agent.end()
        steps = [row for row in agent.checkpoints.history(steps=True) if row.kind == "step"]
        assert [row.label for row in steps] == [f"step {number}" for number in range(4, -1, -1)]
        agent.checkpoints.restore(steps[1].id)
        assert (project / "f").read_text() == "3"

    def test_a_rewind_is_told_from_other_forks(self, agent):
        checkpoints, rows = agent.checkpoints, [agent.turn({"f": text}) for text in "123"]
        assert Agent(checkpoints, "switched", parent="s1", inherited=99).cut is None
        assert Agent(checkpoints, "child", parent="s1", inherited=30).cut.number == rows[2].start
        assert Agent(checkpoints, "child", parent="s1", inherited=30).cut is None
        assert Agent(checkpoints, "grandchild", parent="child", inherited=10).cut.number == rows[0].start
        Agent(checkpoints, "stranger").turn({})
        assert {row.session for row in checkpoints.history("grandchild")} == {"s1"}


class TestRevert:
    def test_later_edits_to_the_same_file_stay(self, agent, project):
        row = agent.turn({"f": edited(3)})
        agent.turn({"f": edited(3, 10)})
        write(project, {"f": edited(3, 10, 20)})
        agent.checkpoints.revert(row.id)
        assert (project / "f").read_text() == edited(10, 20)
        agent.checkpoints.undo()
        assert (project / "f").read_text() == edited(3, 10, 20)

    def test_a_hand_edit_between_two_steps_stays(self, agent, project):
        agent.begin()
        with agent.tool():
            write(project, {"f": edited(3)})
        write(project, {"f": edited(3, 10)})
        with agent.tool():
            write(project, {"f": edited(3, 10, 20)})
        agent.checkpoints.revert(agent.end().id)
        assert (project / "f").read_text() == edited(10)

    def test_every_kind_of_change(self, agent, project):
        write(project, {"gone/x": "x", "binary": b"\0a", "script": TEXT + "!", "swap": "file"})
        (project / "gone").chmod(0o700)
        wanted = state(project)
        agent.begin()
        with agent.tool():
            write(project, {"gone/x": None, "binary": b"\0b", "new/y": "y", "swap": None, "swap/z": "z"})
            (project / "gone").rmdir()
            (project / "script").chmod(0o755)
            (project / "f").rename(project / "new/g")
        row = agent.end()
        agent.turn({"script": "rewritten", "new/g": edited(5)})
        assert agent.checkpoints.revert(row.id).skipped == {}
        mode = wanted["f"][0]
        assert state(project) == wanted | {"script": (mode, b"rewritten"), "f": (mode, edited(5).encode())}

    def test_a_rename_is_followed_though_the_file_was_then_rewritten(self, agent, project):
        row = agent.turn({"f": edited(0)})
        agent.turn({"f": None, "g": edited(0)})
        agent.turn({"g": edited(0, *range(4, 30))})
        agent.checkpoints.revert(row.id)
        assert state(project).keys() == {"g"}
        assert (project / "g").read_text() == edited(*range(4, 30))

    @pytest.mark.parametrize("later", [{"f": edited(3, 4)}, {"f": None}, {"new": "changed"}, {"binary": b"\0c"}])
    def test_a_conflict_writes_nothing_and_names_the_turn(self, agent, project, later):
        write(project, {"binary": b"\0a"})
        row = agent.turn({"f": edited(3), "new": "1", "binary": b"\0b", "fine": ""})
        agent.turn({"unrelated": ""})
        agent.turn(later)
        before = state(project)
        with refused("conflict", *later, "(3)"):
            agent.checkpoints.revert(row.id)
        assert state(project) == before
        restored = agent.checkpoints.apply(agent.checkpoints.plan_revert(row.id).without_conflicts())
        assert restored.skipped == dict.fromkeys(later, "conflict") and "fine" in restored.written

    def test_conflict_markers(self, agent, project):
        write(project, {"f": b"caf\xe9\r\nold\r\n"})
        row = agent.turn({"f": b"caf\xe9\r\nturn\r\n"})
        write(project, {"f": b"caf\xe9\r\nmine"})
        agent.checkpoints.revert(row.id, markers=True)
        wanted = b"caf\xe9\r\n<<<<<<< now\r\nmine\r\n=======\r\nold\r\n>>>>>>> before the turn\r\n"
        assert (project / "f").read_bytes() == wanted

    def test_a_file_that_is_ignored_by_now_is_not_deleted(self, agent, project):
        row = agent.turn({"data": "1"})
        write(project, {".gitignore": "data"})
        assert agent.checkpoints.revert(row.id).skipped == {"data": "ignored"}

    def test_clean_merges_equal_gits(self, tmp_path):
        generator, clean = random.Random(1), 0

        def variant(side):
            choices = [[f"{n}\n", "", f"{side}{n}\n", f"{n}\n{side}+{n}\n", f"both{n}\n"] for n in range(12)]
            return "".join(generator.choices(each, [25, 1, 1, 1, 1])[0] for each in choices).encode()

        for _ in range(200):
            texts = {
                "base": "".join(f"{n}\n" for n in range(12)).encode(),
                "ours": variant("o"),
                "theirs": variant("t"),
            }
            write(tmp_path, texts)
            by_git = subprocess.run(
                ["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=tmp_path, capture_output=True
            )
            ours = merge(*texts.values())
            assert ours.clean == (by_git.returncode == 0)
            assert not ours.clean or ours.data == by_git.stdout
            clean += ours.clean
        assert 50 < clean < 200


def test_log_and_blame_follow_a_rename(agent, project):
    agent.turn({"f": edited(1)}, "first")
    agent.turn({"other": ""})
    write(project, {"f": edited(1, 2)})
    agent.turn({"f": None, "g": edited(1, 2, 3)}, "third")
    write(project, {"g": edited(1, 2, 3, 4)})
    log = [(touch.turn and touch.turn.label, touch.change.status) for touch in agent.checkpoints.log("g")]
    assert log == [(None, "modified"), ("third", "renamed"), (None, "modified"), ("first", "modified")]
    blamed = [line.turn and line.turn.label for line in agent.checkpoints.blame("g")]
    assert blamed == [None, "first", None, "third", *[None] * 26]


def test_blame_survives_a_restore(agent):
    row = agent.turn({"f": edited(0)}, "wrote it")
    agent.turn({"f": None})
    agent.checkpoints.restore(row.id)
    assert agent.checkpoints.blame("f")[0].turn.label == "wrote it"


def test_a_diff_applies_with_git(checkpoints, project, tmp_path):
    old = {
        "a b": "1\n",
        "gone": "x",
        "moved": TEXT,
        "bin": b"\0a",
        "latin": b"\xe9\r\n",
        "link": "f",
        "run": "r",
        "void": "",
    }
    for folder in (project, tmp_path / "copy"):
        write(folder, old)
    row = checkpoints.save()
    write(
        project, {"a b": "2", "gone": None, "moved": None, "to/说 明": edited(2), "bin": b"\0b", "latin": b"\xe8\r\n"}
    )
    write(project, {"link": None, "void": None, "empty": "", 'q"\n\udcff': "odd\n", "new.bin": b"\0"})
    (project / "link").symlink_to("target")
    (project / "run").chmod(0o755)
    git(tmp_path / "copy", "apply", input=checkpoints.diff(row.id))
    assert state(tmp_path / "copy") == state(project)


class TestBisect:
    def test_it_finds_the_turn_and_puts_everything_back(self, agent, project):
        write(project, {".gitignore": "deps", "deps": "needed"})
        rows = [agent.turn({"f": str(number), f"made{number}": ""}) for number in range(9)]
        write(project, {"unsaved": "by hand"})
        before = state(project)

        def test(_row):
            write(project, {"litter": (project / "deps").read_text()})
            return "bad" if (project / "made6").exists() else "good"

        assert agent.checkpoints.bisect(test).suspects == [rows[6]]
        assert state(project) == before
        assert agent.checkpoints.interrupted() is None
        with refused("nothing-to-undo"):
            agent.checkpoints.undo()

    def test_skipped_checkpoints_stay_suspects(self, agent, project):
        rows = [agent.turn({"f": verdict}) for verdict in ("good", "skip", "bad")]
        found = agent.checkpoints.bisect(lambda _row: (project / "f").read_text(), since=rows[0].id)
        assert found == (rows[0], rows[1:])

    def test_a_file_that_old_rules_did_not_ignore_survives(self, agent, project):
        for number in range(3):
            agent.turn({"f": str(number)})
        agent.turn({".gitignore": ".env", ".env": "secret"})
        before = state(project)
        agent.checkpoints.bisect(lambda _row: "bad")
        assert state(project) == before


def test_a_turn_names_the_oversized_file_that_it_changed(opened):
    agent = Agent(opened(max_file_bytes=3))
    row = agent.turn({"big": "1234", "node_modules/x": ""})
    assert [(change.path, change.reason) for change in agent.checkpoints.turn_changes(row.id)] == [("big", "too-large")]
    assert agent.checkpoints.changes("cp1") == []
