"""Finds the rows of a store that has lost its records, from what its commits say of themselves."""

import re
import struct
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store.packs import Pack
from dsh_tui_checkpoints.store.reader import Reader
from dsh_tui_checkpoints.store.records import ID_PREFIX, Checkpoint
from dsh_tui_checkpoints.store.snapshot import Snapshot

_COMMIT = re.compile(
    rf"tree (?P<tree>\w{{40}})\nauthor .* (?P<time>\d+) \+0000\n.*\n\n{ID_PREFIX}(?P<number>\d+) (?P<subject>.*)\n\n"
    r"Attributes: (?P<attributes>\w{40})\n"
)


def _refs(folder: Path) -> dict[str, str]:
    found = {}
    with suppress(FileNotFoundError):
        lines = (folder / "packed-refs").read_text("ascii", "replace").splitlines()
        found = {name: target for target, _space, name in (line.partition(" ") for line in lines)}
    for loose in (*folder.glob("refs/checkpoints/*"), *folder.glob("refs/heads/safety-*")):
        found[loose.relative_to(folder).as_posix()] = loose.read_text("ascii", "replace").strip()
    return {name: target for name, target in found.items() if re.fullmatch("[0-9a-f]{40}", target)}


def rows_from_commits(folder: Path) -> list[Checkpoint]:
    """Each state keeps its first id, and each safety branch its own. Turns cannot be told any more.

    They all become named checkpoints, since nothing says which of them may be pruned.
    """
    packs, reader = [], Reader(folder / "objects")
    for path in folder.glob("objects/pack/*.pack"):
        with suppress(FileNotFoundError, struct.error):
            packs.append(Pack(path))
    rows = {}
    for name, commit in sorted(_refs(folder).items()):
        found = reader.read(Oid(bytes.fromhex(commit)), packs)
        if match := found and _COMMIT.fullmatch(found[1].decode(errors="replace")):
            safety = re.fullmatch(r"refs/heads/(safety-\w+-(\d+))", name)
            number, branch = (int(safety[2]), safety[1]) if safety else (int(match["number"]), None)
            snapshot = Snapshot(Oid(bytes.fromhex(match["tree"])), Oid(bytes.fromhex(match["attributes"])))
            label = branch or match["subject"]
            rows[number] = Checkpoint(number, "manual", commit, snapshot, int(match["time"]), label, branch=branch)
    return list(rows.values())
