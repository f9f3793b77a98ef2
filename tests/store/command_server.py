"""Runs command lines of whichever version is on the path, each in a forked process, which saves the imports' time.

It reads one request a line, `[arguments, environment]`, and answers each with `[status, stdout, stderr]`.
"""

import json
import os
import sys
import tempfile
import traceback
from contextlib import suppress

import pygit2  # noqa: F401 (the commands would import it late)

from dsh_tui_checkpoints.cli import main

with suppress(ImportError):  # Only the released program needs this.
    import filelock  # noqa: F401

with suppress(ImportError):  # Only the newer program imports its commands late.
    from dsh_tui_checkpoints.cli.commands import cli

    list(cli.commands.values())


def run_command(arguments, environment, outputs):
    status = 70
    try:
        for number, file in enumerate(outputs, 1):
            os.dup2(file.fileno(), number)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.environ.clear()
        os.environ.update(environment)
        sys.argv[1:] = arguments
        main()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def serve():
    for request in sys.stdin:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            if (pid := os.fork()) == 0:
                run_command(*json.loads(request), (stdout, stderr))
            answer = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])]
            for file in (stdout, stderr):
                file.seek(0)
                answer.append(os.fsdecode(file.read()))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
