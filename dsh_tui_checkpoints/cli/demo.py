"""A small project, and four turns of an agent's work on it, recorded as a host would record them."""

import os
from pathlib import Path

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.system import Process
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.host.recorder import Recorder, SessionInfo, ToolCall

FILES = {
    "README.md": "# todo\n\nA to-do list for the terminal.\n",
    ".gitignore": "todo.json\n",
    "todo/cli.py": '''"""The command line."""

import sys

from todo import storage


def main() -> None:
    tasks = storage.load()
    if sys.argv[1:]:
        tasks.append({"title": " ".join(sys.argv[1:])})
        storage.save(tasks)
    for number, task in enumerate(tasks, 1):
        print(number, task["title"])
''',
    "todo/storage.py": '''"""Where the tasks are kept."""

import json
from pathlib import Path

FILE = Path("todo.json")


def load() -> list[dict]:
    if not FILE.exists():
        return []
    return json.loads(FILE.read_text())


def save(tasks: list[dict]) -> None:
    draft = FILE.with_suffix(".tmp")
    draft.write_text(json.dumps(tasks, indent=2))
    draft.replace(FILE)
''',
    "tests/test_storage.py": "from todo import storage\n\n\ndef test_empty():\n    assert storage.load() == []\n",
}
_DUE = """from datetime import date


def is_overdue(task: dict) -> bool:
    return "due" in task and date.fromisoformat(task["due"]) < date.today()
"""

Edit = tuple[str, str | None, str | None]
"""A path, the text to replace (None for a new file), and its replacement (None to delete the file)."""


def turns() -> dict[str, list[Edit]]:
    return {
        _("Add due dates, and flag overdue tasks"): [
            ("todo/due.py", None, _DUE),
            ("todo/cli.py", "import storage", "import due, storage"),
            ("todo/cli.py", 'task["title"])', 'task["title"], "!" if due.is_overdue(task) else "")'),
        ],
        _("Explain the usage in the README"): [
            ("README.md", "terminal.\n", "terminal.\n\n    todo buy milk  # add\n    todo           # list\n"),
        ],
        _("Why is the list numbered from 1?"): [],
        _("Simplify the storage code"): [
            ("todo/storage.py", "    if not FILE.exists():\n        return []\n", ""),
            ("todo/storage.py", '    draft = FILE.with_suffix(".tmp")\n    draft.write', "    FILE.write"),
            ("todo/storage.py", ", indent=2))\n    draft.replace(FILE)", "))"),
            ("todo/cli.py", "tasks = storage.load()", "tasks = storage.load() or []"),
            ("tests/test_storage.py", None, None),
        ],
    }


def make(root: Path, edit: Edit) -> None:
    name, old, new = edit
    path = root / name
    path.parent.mkdir(exist_ok=True)
    if new is None:
        path.unlink()
    else:
        path.write_text(new if old is None else path.read_text().replace(old, new))


def record_demo(checkpoints: Checkpoints) -> None:
    for name, text in FILES.items():
        make(checkpoints.path, (name, None, text))
    recorder = Recorder(checkpoints, Process.of(os.getpid()))
    session = SessionInfo("demo", str(checkpoints.path))
    recorder.session_created(session)
    for turn, (prompt, edits) in enumerate(turns().items(), 1):
        recorder.turn_started(session, turn, seq=turn)
        recorder.prompt(session, prompt)
        for number, edit in enumerate(edits):
            path, old, new = edit
            if new is None:
                call = ToolCall(f"{turn}.{number}", "bash", {"command": f"rm {path}"})
            else:
                call = ToolCall(f"{turn}.{number}", "write" if old is None else "edit", {"file_path": path})
            recorder.tool_started(session, call)
            make(checkpoints.path, edit)
            recorder.tool_ended(session, call.id)
        recorder.turn_ended(session)
    make(checkpoints.path, ("README.md", "# todo", "# todo ✓"))
