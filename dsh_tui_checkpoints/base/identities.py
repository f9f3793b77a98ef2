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
    from typing import IO, Any

identity = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
"""Its hash is a file's stamp. Python hashes numbers in the same way in every process."""

ITSELF = b"."
Question = tuple[bytes, list[bytes], list[int]]
"""A folder's absolute path with a final slash, some names in it, and the stamp that each had."""
Answer = list[bytes]
"""The names whose stamps are different now. If one is gone or out of reach, the folder `ITSELF` has changed."""


def _answer(folder: bytes, names: list[bytes], stamps: list[int]) -> Answer:
    try:
        found = _stamps(folder, names)
    except OSError:
        return [ITSELF]
    return [] if found == stamps else [name for name, old, new in zip(names, stamps, found, strict=True) if old != new]


def _stamps(folder: bytes, names: list[bytes]) -> list[int]:
    lstat = os.lstat
    if sys.platform == "win32":
        # A listing has sizes and times too, but NTFS renews those only when a writer closes the file.
        return [hash(identity(lstat(folder + name))) for name in names]
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return [hash(identity(lstat(name, dir_fd=descriptor))) for name in names]
    finally:
        os.close(descriptor)


def answers(questions: list[Question]) -> list[Answer]:
    return [_answer(*question) for question in questions]


def send(pipe: "IO[bytes]", message: list[Question] | list[Answer]) -> None:
    """The message is wrapped in one string of bytes, or its reader would fetch it from the pipe item by item."""
    marshal.dump(marshal.dumps(message), pipe)
    pipe.flush()


def receive(pipe: "IO[bytes]") -> "Any":
    return marshal.loads(marshal.load(pipe))


if __name__ == "__main__":
    while True:  # The end of the input raises, which ends the process.
        send(sys.stdout.buffer, answers(receive(sys.stdin.buffer)))
