"""`Checkpoints.turn` and `step`: recording tool calls with no host."""

import threading

import pytest

from tests.support import refused, texts, write


def changed(checkpoints, row):
    """Each file of a turn, and whether a command wrote it, rather than a tool that named it."""
    return {change.path: change.origins[0].doubt == "command" for change in checkpoints.turn_changes(row.id)}


def test_a_turn_with_no_step_owns_its_whole_block(checkpoints, project):
    with checkpoints.turn("prompt") as first:
        write(project, {"a": ""})
        checkpoints.save()
        write(project, {"b": ""})
    assert changed(checkpoints, first) == {"a": True, "b": True}


def test_a_turn_with_steps_owns_only_what_they_change(checkpoints, project, watch):
    with checkpoints.turn("prompt", session="s") as first:
        write(project, {"before a save": ""})
        checkpoints.save()
        write(project, {"before": ""})
        with checkpoints.step("bash", "make fmt"):
            write(project, {"built": ""})
        write(project, {"between": ""})
        with checkpoints.step("edit", paths=["src/a.py"]):
            write(project, {"src/a.py": "", "src/b.py": ""})
        with checkpoints.step("think", paths=[]):
            write(project, {"meanwhile": ""})
        write(project, {"after": ""})
    assert changed(checkpoints, first) == {"built": True, "src/a.py": False}
    steps = [row.label for row in checkpoints.history(steps=True) if row.kind == "step"]
    # Without a watcher, a tool that names no path looks at no file, so it gets no row.
    assert steps == (["think", "edit", "make fmt"] if watch else ["edit", "make fmt"])


@pytest.mark.parametrize("named", ["real/f", "./real//f", "{project}/real/f", "link", "linked/f", "real", "."])
@pytest.mark.needs("symlinks")
def test_the_ways_to_name_a_path(checkpoints, project, named):
    write(project, {"real/f": "1"})
    (project / "link").symlink_to("real/f")
    (project / "linked").symlink_to("real")
    with (
        checkpoints.turn("p") as first,
        checkpoints.step("edit", paths=[named.format(project=project), "/no\0", "../x"]),
    ):
        write(project, {"real/f": "2"})
    assert changed(checkpoints, first) == {"real/f": False}


def test_a_step_that_raises_is_recorded(checkpoints, project):
    with pytest.raises(ZeroDivisionError), checkpoints.turn("prompt") as first, checkpoints.step("bash"):
        write(project, {"half": "done"})
        raise ZeroDivisionError
    assert checkpoints.revert(first.id).written == ["half"]


def test_a_step_needs_a_turn(checkpoints):
    with refused("bad-request", "turn"), checkpoints.step("bash"):
        pytest.fail("the block ran")


def test_steps_in_worker_threads(checkpoints, project):
    def work(name):
        with checkpoints.step("write", paths=[name]):
            write(project, {name: name})

    with checkpoints.turn("prompt") as first:
        threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
        for start_or_join in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                start_or_join(thread)
    assert changed(checkpoints, first) == dict.fromkeys("abcd", False)


def test_turns_in_several_threads_keep_their_own_steps(checkpoints, project):
    firsts, together = {}, threading.Barrier(2)

    def work(name):
        with checkpoints.turn(name) as firsts[name], checkpoints.step("write", paths=[name]):
            together.wait()
            write(project, {name: name})
            together.wait()

    threads = [threading.Thread(target=work, args=[name]) for name in "ab"]
    for start_or_join in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            start_or_join(thread)
    checkpoints.revert(firsts["a"].id)
    assert texts(project) == {"b": "b"}


def test_rows_with_the_same_state_share_a_hash_wherever_they_are(checkpoints, project):
    hashes = []
    for text in "1212":
        write(project, {"a": text})
        hashes.append(checkpoints.save().hash)
    assert hashes[:2] == hashes[2:] and hashes[0] != hashes[1]
