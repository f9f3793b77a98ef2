"""The log of records: one JSON object a line, whose only key names the record's kind."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dsh_tui_checkpoints.base.files import write_atomically
from dsh_tui_checkpoints.store.records import Checkpoint, Operation, Session
from dsh_tui_checkpoints.store.rescue_records import Rescue
from dsh_tui_checkpoints.store.review_records import Comment, ReviewUpdate

Record = Checkpoint | Operation | Rescue | Session | ReviewUpdate | Comment
_KINDS: dict[str, type[Record]] = {
    "checkpoint": Checkpoint,
    "operation": Operation,
    "rescue": Rescue,
    "session": Session,
    "review": ReviewUpdate,
    "comment": Comment,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def line(name: str, json: bytes) -> bytes:
    """A line starts with its newline, so that it never joins one that a full disk cut short."""
    return b"\n{%b:%b}" % (msgspec.json.encode(name), json)


def encode(records: Iterable[Record]) -> bytes:
    return b"".join(line(_NAMES[type(record)], msgspec.json.encode(record)) for record in records)


def _lines(file: Path) -> Iterator[tuple[str, bytes]]:
    """The kind and the JSON of each line that is whole."""
    with suppress(FileNotFoundError), file.open("rb") as lines:
        for text in lines:
            with suppress(msgspec.DecodeError, UnicodeError):
                for name, json in msgspec.json.decode(text, type=dict[str, msgspec.Raw]).items():
                    yield name, bytes(json)


def read(file: Path, kinds: Mapping[str, type[Any]] = _KINDS) -> Iterator[Any]:
    """The records in the order of their writing. A later one replaces an earlier one with its number or id."""
    for name, json in _lines(file):
        if name in kinds:
            with suppress(msgspec.DecodeError, UnicodeError):
                yield msgspec.json.decode(json, type=kinds[name])


def append(file: Path, records: Iterable[Record]) -> None:
    with open(file, "ab") as log:
        log.write(encode(records))


def rewrite(file: Path, records: Iterable[Record]) -> None:
    """Replace the log. Records of a kind that only a later version knows are carried over, in their order.

    They are not looked into, so a kind that needs objects kept, or holds what `forget` must remove, needs a new format.
    """
    unknown = b"".join(line(name, json) for name, json in _lines(file) if name not in _KINDS)
    write_atomically(file, encode(records) + unknown, durable=True)
