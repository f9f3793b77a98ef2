"""Tells from a file's status whether it has changed. This loop is most of a scan.

Run as a script, this module answers a scan's questions from another process. It has to start in milliseconds then, so
it imports nothing of the package.
"""

import marshal
import os
import sys
from operator import attrgetter

TYPE_CHECKING = False  # Importing `typing` would double the time that the script takes to start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any

identity = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
"""Its hash is a file's stamp. Python hashes numbers in the same way in every process."""

ITSELF = b"."
Question = tuple[bytes, bytes, int]
"""A folder's absolute path with a final slash, some names in it, and the hash of the stamps that they had."""
Answer = tuple[int, ...] | None
"""None if the stamps are the same. Otherwise the present ones, or none at all if a name is gone or out of reach."""


def question(folder: bytes, names: list[bytes], stamps: tuple[int, ...]) -> Question:
    """It has three parts however many names there are, which makes it cheap to keep and to send."""
    return folder, b"/".join(names), hash(stamps)


def _answer(folder: bytes, names: bytes, expected: int) -> Answer:
    try:
        found = tuple(map(hash, map(identity, _statuses(folder, names.split(b"/")))))
    except OSError:
        return ()
    return None if hash(found) == expected else found


def _statuses(folder: bytes, names: list[bytes]) -> list[os.stat_result]:
    lstat = os.lstat
    if sys.platform == "win32":
        # A listing has sizes and times too, but NTFS renews those only when a writer closes the file.
        return [lstat(folder + name) for name in names]
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return [lstat(name, dir_fd=descriptor) for name in names]
    finally:
        os.close(descriptor)


def answers(questions: list[Question]) -> list[Answer]:
    return [_answer(*question) for question in questions]


def send(pipe: IO[bytes], message: list[Any]) -> None:
    """The message is wrapped in one string of bytes, or its reader would fetch it from the pipe item by item."""
    marshal.dump(marshal.dumps(message), pipe)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    return marshal.loads(marshal.load(pipe))


def serve(answer_all: Callable[[list[Any]], list[Any]]) -> None:
    """Be a helper of the process that started this one."""
    while True:  # The end of the input raises, which ends the process.
        send(sys.stdout.buffer, answer_all(receive(sys.stdin.buffer)))


if __name__ == "__main__":
    serve(answers)
