"""Changes as patches."""

import pytest

from tests.support import TEXT, edited, git, state, write


@pytest.mark.needs("symlinks", "modes", "any name")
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
