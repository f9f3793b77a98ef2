"""Drives a version of the program from outside, by its command line and by the protocol of `serve`.

`tests/fixtures/program-1.tar.xz` is the last version that wrote store format 1. It is made with

    git archive cff5bb6 dsh_tui_checkpoints | xz -9
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT, write

_MAIN = "from dsh_tui_checkpoints.cli import main; main()"
_SIGNAL_AT = """
import os, sys
def hook(event, arguments):
    if event == {event!r} and any(isinstance(each, str | bytes | os.PathLike)
                                  and os.path.basename(os.fsdecode(each)) == {name!r} for each in arguments):
        os.kill(os.getpid(), {signal:d})
sys.addaudithook(hook)
"""


class Done(NamedTuple):
    """How a command ended."""

    status: int
    stdout: str
    stderr: str


class Program:
    """The package in the folder `source`, run by this interpreter."""

    def __init__(self, source):
        self._source = source
        self._server = self._python(Path(__file__).with_name("command_server.py"), stderr=None)

    def _environment(self):
        environment = os.environ | {"PYTHONPATH": str(self._source)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return environment

    def _python(self, *arguments, stderr=subprocess.STDOUT):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        return subprocess.Popen([sys.executable, "-P", *arguments], env=self._environment(), text=True, **pipes)

    def close(self):
        self._server.communicate()

    def run(self, folder, *arguments, status=0):
        """Run a command to its end. With a `status` of None, any will do."""
        request = [list(map(str, ["-C", folder, *arguments])), self._environment()]
        print(json.dumps(request), file=self._server.stdin, flush=True)
        done = Done(*json.loads(self._server.stdout.readline()))
        assert status in (None, done.status) and "Traceback" not in done.stderr, (arguments, done)
        return done

    def json(self, folder, *arguments):
        return json.loads(self.run(folder, *arguments, "--json").stdout)

    @contextmanager
    def script(self, code, *arguments, **options):
        """Start Python code that can import this version. It is killed if it outlasts the block."""
        with self._python("-c", code, *arguments, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def start(self, folder, *arguments, prelude="", **options):
        return self.script(prelude + _MAIN, "-C", folder, *arguments, **options)

    @contextmanager
    def stopped_at(self, event, name, folder, *arguments):
        """Start a command, and hold it just before its audit `event` on a file called `name`. SIGCONT lets it go on."""
        prelude = _SIGNAL_AT.format(event=event, name=name, signal=signal.SIGSTOP)
        with self.start(folder, *arguments, prelude=prelude) as process:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), process.stdout.read()
            yield process

    def kill_at(self, event, name, folder, *arguments):
        with self.stopped_at(event, name, folder, *arguments):
            pass

    @contextmanager
    def host(self, folder, pid=None, **config):
        with self.start(folder, "serve", stderr=None) as process:
            host = Host(process, folder)
            host.ask("hello", config=config, host=pid or os.getpid())
            yield host
            host.leave()


def unpack_format_1_program(folder):
    with tarfile.open(ROOT / "tests/fixtures/program-1.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return folder


class Host:
    """Speaks to a `serve` process as the plugin does. `problems` has what the user would have been told."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.problems = []

    def ask(self, method, **params):
        print(json.dumps({"id": 1, "method": method, "params": params}), file=self.process.stdin, flush=True)
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            if message["method"] == "problem":
                self.problems.append(message["params"]["text"])
        return message.get("result", message.get("error"))

    def leave(self):
        if self.process.poll() is None:
            self.process.communicate(timeout=30)

    def session(self, id="s1", **fields):
        return Session(self, {"id": id, "cwd": str(self.folder), **fields})


class Session:
    """An agent's conversation, which really edits the files."""

    def __init__(self, host, info):
        self._host, self._info = host, info
        self._turns, self._calls = itertools.count(1), itertools.count()
        self.ask("session.created")

    def ask(self, method, **params):
        return self._host.ask(method, session=self._info, **params)

    def begin(self, prompt):
        turn = next(self._turns)
        self.ask("turn.start", turn=turn, seq=10 * turn)
        self.ask("turn.prompt", text=prompt)

    def end(self):
        self.ask("turn.end")

    def start_call(self, name="bash", **arguments):
        call = {"id": f"{self._info['id']}.{next(self._calls)}", "name": name, "arguments": arguments}
        self.ask("tool.start", call=call)
        return call

    def call(self, files, name="bash", **arguments):
        call = self.start_call(name, **arguments)
        write(self._host.folder, files)
        self.ask("tool.end", call=call)

    def edit(self, path, text):
        self.call({path: text}, "edit", file_path=path)

    def turn(self, prompt, files):
        self.begin(prompt)
        self.call(files, command="make")
        self.end()
