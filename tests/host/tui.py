"""What a user does in the real dsh-TUI, for the tests of our side of it."""

import json
import re

from tests.support import eventually

ESCAPE, ENTER, UP, DOWN, ALT_K, CLEAR_PROMPT = "\x1b", "\r", "\x1b[A", "\x1b[B", "\x1bk", "\x15"


def rewind(screen, back=1):
    """Esc Esc, to before the prompt that is `back` from the end."""
    screen.press(ESCAPE, ESCAPE)
    screen.wait_for("Pick a message")
    screen.press(*[DOWN] * (back - 1), ENTER)
    screen.wait_for("Rewind conversation to this message?")
    screen.press(ENTER)


def choose(screen, answer):
    """Answer the question after a rewind, and empty the prompt that the host has put back."""
    answers = ["Keep files", "Restore files", "Take out only"]
    screen.wait_for(answer)
    screen.press(*[DOWN] * answers.index(answer), ENTER)
    screen.wait_until_gone(answer)
    screen.settle()  # The host puts the prompt back only after the question has gone.
    screen.press(CLEAR_PROMPT)


def rewind_in_panel(screen, turn):
    """`w w` on a turn's row."""
    screen.open_panel()
    screen.wait_for(f"● turn {turn}")
    screen.press("g")
    for _row in range(12):
        screen.settle()
        if re.search(f"›.*● turn {turn}", screen.text):
            break
        screen.press("j")
    screen.press("w")
    screen.wait_for(f"Rewind to before turn {turn}")
    screen.press("w")
    screen.wait_for(f"back before turn {turn}")


def last_request(tmp_path):
    """The messages that the scripted model was last sent, as JSON text."""
    requests = map(json.loads, (tmp_path / "requests.jsonl").read_text().splitlines())
    return json.dumps([request for request in requests if request.get("tools")][-1]["messages"], ensure_ascii=False)


def wait_for_files(folder, expected, screen):
    def texts():
        return {path.name: path.read_text() for path in folder.iterdir()}

    eventually(lambda: texts() == expected, explain=lambda: f"{texts()}\n{screen.text}")
