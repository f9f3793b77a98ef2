"""Turns as mails, which real `git am` applies."""

import os
import random
import shutil
import stat

import pytest

from dsh_tui_checkpoints.base import lines
from tests.support import TEXT, Agent, by_hand, cli, commit_all, edited, git, refused, state, turn, write

OTHERS = "Changes made outside the exported turns"


def as_git_sees(folder):
    """Git keeps no empty folder, and no permission but the one to execute."""
    found = state(folder, {".git"}).items()
    return {path: (stat.S_IFMT(mode), mode & 0o100, data) for path, (mode, data) in found if data is not None}


@pytest.fixture
def receiver(tmp_path):
    return tmp_path / "receiver"


@pytest.fixture
def applied(receiver):
    """Applies a range's mails to the files from before it, and gives each commit's subject and paths, oldest first."""

    def apply(checkpoints, first="t1", last="last"):
        checkpoints.export(f"{first}^", receiver)
        commit_all(receiver)
        git(receiver, "am", "--keep-cr", input=b"".join(checkpoints.export_patches(first, last).mails))
        log = git(receiver, "log", "--reverse", "--format=%x00%s", "--name-only", "--no-renames").decode()
        return [(each.split("\n")[0], each.partition("\n")[2].split()) for each in log.split("\0")[2:]]

    return apply


@pytest.mark.needs("symlinks", "modes", "any name")
def test_renames_binary_files_crlf_modes_links_and_odd_names(opened, project, receiver):
    late_nul = b"x\n" * 5000 + b"\0\n"
    write(
        project, {"moved": TEXT, "bin": b"\0a", "dos": "a\r\nb\r\n", "run me": "r", "link": "f", "d/x": "1", "f": "2"}
    )
    write(project, {"latin": b"\xe9\r\n", "late": late_nul, "old name": "same\n", "void": ""})
    shutil.copytree(project, receiver)
    commit_all(receiver)
    checkpoints = opened()
    turn(checkpoints, {"moved": None, "to/说 明": edited(2), "bin": b"\0b", "dos": "a\r\nc\r\nlone\r", "empty": ""})
    with checkpoints.turn("kinds", session="s1"):
        (project / "run me").chmod(0o755)
        write(project, {"link": None, "d/x": None, "f": None, "f/inside": "3", "void": None})
        (project / "link").symlink_to("nowhere")
        (project / "d").rmdir()
        (project / "d").symlink_to("to")
    odd = {'q"\n\udcff': "odd\n", "space ": "1\n", "-dash\t": "From 1 Mon Sep 17 00:00:00 2001\n-- \n", "cr\r": "\n"}
    turn(checkpoints, odd, {"latin": b"\xe8\r\n", "late": late_nul + b"\0y\n", "old name": None, "new name": "same\n"})
    turn(checkpoints, {"bin": None, "moved.bin": b"\0b", "dos": "a\nc\n", "new.bin": os.urandom(5000) + b"\0"})
    mailbox = cli(project, "export", "--patches", "t1..last", text=False).stdout
    git(receiver, "am", "--keep-cr", input=mailbox)
    assert as_git_sees(receiver) == as_git_sees(project)
    assert git(receiver, "rev-list", "--count", "HEAD") == b"5\n" and b"rename from moved\n" in mailbox


@pytest.mark.parametrize(
    "prompt",
    [
        "Fix it\n\nand say why",
        "Fix it\n---\nafter the dashes",
        "Apply\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-x\n+y\nIndex: f",
        "Quote\n\nFrom 1234 Mon Sep 17 00:00:00 2001\nFrom now on",
        "Mail\nFrom: Someone <else@example.invalid>\nSubject: other",
        "修复登录页面的错误，" * 6 + "\r\n\r\n第二行 é",
        "[urgent] Re: this",
        "=?utf-8?q?not_encoded?=",
        "---",
        "long " * 100,
    ],
    ids=lambda prompt: ascii(prompt[:12]),
)
def test_the_whole_prompt_is_the_commits_message(opened, receiver, applied, prompt):
    row = turn(checkpoints := opened(), {"f": "x\n"}, prompt=prompt)
    assert [paths for _subject, paths in applied(checkpoints)] == [["f"]]
    author, time, message = git(receiver, "log", "-1", "--format=%an%n%at%n%B").decode().split("\n", 2)
    assert (author, int(time)) == ("dsh", int(row.time))
    assert all(line.strip() in message for line in prompt.splitlines())


def test_a_prompt_that_is_empty_or_holds_control_characters(opened, applied):
    checkpoints = opened()
    turn(checkpoints, {"a": ""}, prompt=" ")
    turn(checkpoints, {"b": ""}, prompt="\x1b[2J\n\0")
    assert applied(checkpoints) == [("turn 1", ["a"]), (r"\x1b[2J", ["b"])]


def test_what_no_turn_did_gets_mails_of_its_own(opened, project, receiver, applied):
    write(project, {"f": TEXT})
    checkpoints = opened()
    turn(checkpoints, {"before": ""})
    turn(checkpoints, {"f": edited(1)}, prompt="one")
    write(project, {"f": edited(1, 2), "mine": ""})
    idle = turn(checkpoints, prompt="only talk")
    hand = by_hand({"f": edited(1, 2, 3, 20), "also": ""})
    turn(checkpoints, {"f": edited(1, 2, 3)}, hand, {"f": edited(1, 2, 3, 4, 20)}, prompt="two")
    expected = as_git_sees(project)
    turn(checkpoints, {"after": ""})
    assert applied(checkpoints, "t2", "t4") == [
        ("one", ["f"]),
        (OTHERS, ["f", "mine"]),
        (OTHERS, ["f"]),
        ("two", ["f"]),
        (OTHERS, ["also"]),
    ]
    assert as_git_sees(receiver) == expected and b"+this is edit 20" not in git(receiver, "show", "HEAD~")
    assert checkpoints.export_patches("t2", "t4").empty == [idle]
    with refused("bad-request", "older one first"):
        checkpoints.export_patches("t4", "t2")


def test_turns_that_ran_at_the_same_time(agent, project, receiver, applied):
    other = Agent(agent.checkpoints, "s2")
    agent.begin("slow")
    with agent.tool():
        write(project, {"a": "", "f": edited(1)})
    other.turn({"b": "", "f": edited(1, 20)}, "quick")
    last = agent.end()
    assert applied(agent.checkpoints, last.id, last.id) == [("quick", ["b", "f"]), ("slow", ["a"])]
    assert as_git_sees(receiver) == as_git_sees(project)


def test_a_turn_that_was_rewound_is_not_exported(agent, applied):
    kept = agent.turn({"a": ""}, "kept")
    agent.turn({"b": ""}, "cut off")
    agent.checkpoints.restore(kept.id)
    fork = Agent(agent.checkpoints, "fork", parent="s1", inherited=20)
    fork.turns = 1
    fork.turn({"c": ""}, "instead")
    assert applied(agent.checkpoints) == [("kept", ["a"]), ("instead", ["c"])]


@pytest.mark.parametrize("meanwhile", [[], [by_hand({"mine": ""})]], ids=["alone", "with a hand edit"])
def test_files_that_are_left_out_for_a_while(opened, project, receiver, applied, meanwhile):
    write(project, {"grows": "1\n", "d/a": "1\n", "d/b": "b\n", "large": "x" * 99})
    checkpoints = opened(max_file_bytes=50)
    turn(checkpoints, {"grows": "x" * 99, ".gitignore": "d/\n"})
    turn(checkpoints, {"grows": "2\n", "d/a": "2\n", "d/b": None, "d/c": "c\n", "large": "small"})
    turn(checkpoints, {".gitignore": None}, *meanwhile)
    applied(checkpoints)
    assert checkpoints.export_patches("t1", "t3").skipped == {"grows": "too-large", "large": "too-large"}
    write(project, {"large": None})
    assert as_git_sees(receiver) == as_git_sees(project)


def test_a_text_that_is_too_long_to_compare(opened, project, receiver, applied, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINES", 10)
    turn(checkpoints := opened(), {"f": TEXT})
    applied(checkpoints)
    assert as_git_sees(receiver) == as_git_sees(project)


def change_at_random(generator, project):
    """Few names, so that files, folders and links keep taking each other's places."""
    path = project.joinpath(*generator.choices(["a", "b", "c d"], k=generator.randint(1, 2)))
    files = sorted(each for each in project.glob("*") if each.is_file() and each != path.parent)
    kind = generator.choice(["edit", "edit", "edit", "binary", "link", "delete", "move", "mode"])
    if kind in ("edit", "mode") and path.is_file():
        path.write_bytes(edited(generator.randrange(30), text=path.read_bytes().decode()).encode())
        path.chmod(0o755 if kind == "mode" else 0o644)
        return
    if not path.parent.is_dir():
        path.parent.unlink(missing_ok=True)
        path.parent.mkdir()
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if kind == "link":
        path.symlink_to("nowhere")
    elif kind == "move" and (files := [each for each in files if each != path]):
        generator.choice(files).rename(path)
    elif kind != "delete":
        path.write_bytes((b"\0" if kind == "binary" else b"\r\n") + TEXT.encode())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.needs("symlinks", "modes")
def test_any_mix_of_two_sessions_and_hand_edits_gives_the_same_files(opened, project, receiver, applied, seed):
    generator, checkpoints = random.Random(seed), opened()
    agents, running = [Agent(checkpoints, name) for name in ("s1", "s2")], set()
    first = agents[0].turn({"a": TEXT})
    for _event in range(40):
        agent, chance = generator.choices(agents, [4, 1])[0], generator.random()
        if chance < 0.25:
            change_at_random(generator, project)
        elif agent not in running or chance < 0.5:
            agent.end() if agent in running else agent.begin()
            running ^= {agent}
        else:
            with agent.tool():
                change_at_random(generator, project)
                change_at_random(generator, project)
    for agent in agents:
        agent.end()
    applied(checkpoints, first.id, checkpoints.save().id)
    assert as_git_sees(receiver) == as_git_sees(project)
