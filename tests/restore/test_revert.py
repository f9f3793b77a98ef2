"""Taking one turn out."""

import random
import subprocess

import pytest

from dsh_tui_checkpoints.history.merge import merge
from tests.support import TEXT, edited, refused, state, write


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

    @pytest.mark.needs("many gits")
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
            assert bool(ours.conflicts) == (by_git.returncode != 0)
            assert ours.conflicts or ours.data == by_git.stdout
            clean += not ours.conflicts
        assert 50 < clean < 200
