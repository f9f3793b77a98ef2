"""The store is plain git."""

import re

from tests.platforms.limits import has
from tests.support import Agent, git, store_of, write


def test_it_is_private_and_plain_git(opened, project, home):
    write(project, {"a": "1"})
    checkpoints = opened()
    checkpoints.save("first")
    write(project, {"a": "2"})
    checkpoints.save()
    folder = store_of(checkpoints)
    assert folder.parent == home / ".dsh/checkpoints/repos" and re.fullmatch(r"[0-9a-f]{24}\.git", folder.name)
    assert folder.stat().st_mode & 0o777 == 0o700 or not has("modes")
    for _before_and_after_gc in range(2):
        assert git(folder, "show", "HEAD:a") == b"2"
        assert b"cp1 manual first" in git(folder, "log", "--all", "--oneline")
        checkpoints.gc()


def test_git_may_repack_it(checkpoints, project):
    write(project, {"a": "1", ".gitignore": "x", "x": ""})
    row = Agent(checkpoints).turn({"a": "2"})
    git(store_of(checkpoints), "gc", "--prune=now")
    checkpoints.revert(row.id)
    assert (project / "a").read_text() == "1"
