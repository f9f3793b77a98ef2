"""A program on a real pseudo-terminal, with an emulator that keeps what a user would see."""

import re
import threading
import time
from contextlib import suppress

import pexpect
import pyte

from tests.platforms.limits import require
from tests.support import eventually

_UNKNOWN_TO_PYTE = re.compile(r"\x1b\[[<>=][0-9;]*[a-z]|\x1b\[\?[0-9;]*(?:\$p|[un])|\x1b[_P].*?\x1b\\", re.DOTALL)


class _Screen(pyte.Screen):
    def select_graphic_rendition(self, *codes, **_private):
        """pyte knows no dim text, so it is kept as blinking text."""
        codes, position = list(codes), 0
        while position < len(codes):
            code = codes[position]
            if code in (2, 22):
                codes[position : position + 1] = [5] if code == 2 else [25, 22]
            position += (5 if codes[position + 1] == 2 else 3) if code in (38, 48) else 2 if code == 22 else 1
        super().select_graphic_rendition(*codes)


class Terminal:
    def __init__(self, command, folder, env, size=(100, 30)):
        require("posix")
        self.screen = _Screen(*size)
        self._stream = pyte.Stream(self.screen)
        self._mutex = threading.Lock()
        env = {"TERM": "xterm-256color", "COLORTERM": "truecolor", **env}
        program, *arguments = map(str, command)
        self._child = pexpect.spawn(
            program, arguments, cwd=folder, env=env, dimensions=size[::-1], encoding="utf-8", codec_errors="replace"
        )
        self._child.delaybeforesend = None
        self.pid = self._child.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(pexpect.ExceptionPexpect, OSError, ValueError):
            while True:
                data = self._child.read_nonblocking(1 << 16, timeout=None)
                if "\x1b[c" in data:
                    self._child.send("\x1b[?62;22c" * data.count("\x1b[c"))
                with self._mutex:
                    self._stream.feed(_UNKNOWN_TO_PYTE.sub("", data))

    @property
    def text(self):
        with self._mutex:
            rows = (self.screen.buffer[y] for y in range(self.screen.lines))
            return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows)

    def press(self, *keys):
        for key in keys:
            self._child.send(key)
            time.sleep(0.12)

    def wait_for(self, text, seconds=30):
        eventually(lambda: text in self.text, seconds, lambda: f"no {text!r} in:\n{self.text}")

    def wait_until_gone(self, text):
        eventually(lambda: text not in self.text, explain=lambda: f"still {text!r} in:\n{self.text}")

    def settle(self):
        time.sleep(0.3)

    def resize(self, columns, lines):
        with self._mutex:
            self.screen.resize(lines, columns)
        self._child.setwinsize(lines, columns)

    def exit_status(self):
        self._reader.join(20)
        self._child.close()
        return self._child.exitstatus

    def close(self):
        with suppress(pexpect.ExceptionPexpect):
            self._child.close(force=True)
