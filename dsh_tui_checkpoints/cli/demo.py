"""A small project, and four turns of an agent's work on it, recorded as a host would record them."""

from collections.abc import Iterator
from pathlib import Path

from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.checkpoints import Checkpoints, Conversation
from dsh_tui_checkpoints.cli import output
from dsh_tui_checkpoints.presenting import messages, review_words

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
        path.write_bytes((new if old is None else path.read_bytes().decode().replace(old, new)).encode())


def record_demo(checkpoints: Checkpoints) -> None:
    for name, text in FILES.items():
        make(checkpoints.path, (name, None, text))
    checkpoints.recorder(Conversation("demo")).open()
    for prompt, edits in turns().items():
        with checkpoints.turn(prompt, session="demo"):
            for edit in edits:
                path, old, new = edit
                tool = "write" if old is None else "edit"
                with checkpoints.step("bash", f"rm {path}") if new is None else checkpoints.step(tool, path, [path]):
                    make(checkpoints.path, edit)
    make(checkpoints.path, ("README.md", "# todo", "# todo ✓"))


def demo_in_text(checkpoints: Checkpoints) -> Iterator[str]:
    """For where there is no terminal: the commands that reject the last turn's damage and keep the rest."""

    def review() -> list[str]:
        files = checkpoints.review().files
        return [
            "\n$ dsh-checkpoints review --stat",
            *output.change_lines(files, planned=False),
            review_words.to_review(files),
        ]

    yield from ["$ dsh-checkpoints list", *output.row_lines(checkpoints, checkpoints.history()), *review()]
    plan = checkpoints.plan_reject(paths := ["todo/storage.py", "tests"])
    yield from [f"\n$ dsh-checkpoints reject --yes -- {' '.join(paths)}", *output.plan_lines(checkpoints, plan)]
    yield messages.outcome(checkpoints.apply(plan), plan)
    yield from ["\n$ dsh-checkpoints keep", review_words.kept(checkpoints.keep()), *review()]
