"""Python and JavaScript cannot drift apart unseen."""

import shutil
import subprocess

import pytest

from dsh_tui_checkpoints.host.install import SOURCE
from tests.host import declarations
from tests.support import ROOT


def test_the_declarations_are_up_to_date():
    stale = declarations.FILE.read_text(encoding="utf-8") != declarations.generate()
    assert not stale, f"{declarations.FILE.name} is stale. Run `{declarations.REGENERATE}`, then `npm run lint`."


@pytest.mark.parametrize(
    ("file", "name", "new_name"),
    [
        ("protocol.d.ts", "timeoutMs", "timeout"),
        ("protocol.d.ts", "directory?", "folder?"),
        ("protocol.d.ts", "lastOperation", "newest"),
        ("protocol.d.ts", '"scene.frame"', '"scene.draw"'),
        ("page-plan.js", "file.inConflict", "file.conflicts"),
        ("page-plan.js", "path, conflicts }", "path, markers: conflicts }"),
        ("scene.js", "frame.height", "frame.rows"),
        ("calls.js", "'tool.start'", "'tool.begin'"),
    ],
)
def test_a_name_changed_on_one_side_fails_the_type_check(tmp_path, file, name, new_name):
    if not (ROOT / "node_modules/.bin/tsc").exists():
        pytest.skip("needs `npm install`")
    plugin = shutil.copytree(SOURCE, tmp_path / "dsh_tui_checkpoints/host/plugin")
    shutil.copy(ROOT / "tsconfig.json", tmp_path)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")

    def complaints():
        return subprocess.run(["node_modules/.bin/tsc"], cwd=tmp_path, capture_output=True, text=True).stdout

    assert complaints() == ""
    (plugin / file).write_text((plugin / file).read_text().replace(name, new_name))
    assert "error TS" in complaints()
