"""Usage: python -m benchmarks [PART…], where a part is a name below or a number of files."""

import compileall
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import export, growth, interfaces, operations, panel, rescue, sizes, turns, web
from tests.support import ROOT

PARTS = {
    **{str(count): partial(operations.against_git, count=count) for count in (600, 8000, 80_000)},
    **{f"turn-{count}": partial(turns.whole_turn, count=count) for count in (8000, 80_000)},
    "file-tool": turns.file_tool_wait,
    "history": operations.long_history,
    "growth": growth.growth,
    "sizes": sizes.sizes,
    "cli": interfaces.command_line,
    "panel": panel.browsing,
    "review": panel.review,
    "host": interfaces.host_wait,
    "resident": interfaces.resident,
    "rescue": rescue.rescue,
    "web": web.dialogs,
    "export": export.export,
    "scaling": operations.scaling,
}

# An installed package is compiled. Without this, each cold command may compile ours again.
compileall.compile_dir(ROOT / "dsh_tui_checkpoints", quiet=1)
print(f"{'':<58} {'ours, ms':>10} {'other, ms':>10} {'ratio':>8}  target")
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory(prefix="checkpoints-bench-") as scratch:
        os.environ["DSH_HOME"] = f"{scratch}/dsh"
        (PARTS.get(name) or partial(operations.against_git, count=int(name)))(Path(scratch))
