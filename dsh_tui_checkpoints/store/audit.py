"""Finds packs that a crash or a cleaner has hurt, saves what it can, and sets the rest aside."""

import struct
import tempfile
from contextlib import suppress
from pathlib import Path

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.logs import log
from dsh_tui_checkpoints.store import packs
from dsh_tui_checkpoints.store.objects import Inventory, Objects
from dsh_tui_checkpoints.store.packs import Pack, copy_objects
from dsh_tui_checkpoints.store.reader import Reader

QUARANTINE = "damaged"


def audit(objects: Objects, trusted: Inventory) -> bool:
    """Check each pack that `trusted` does not vouch for. True if objects may have gone since it was taken."""
    objects.pack_folder.mkdir(parents=True, exist_ok=True)
    found = objects.look()
    lost = any(found.get(name) != facts for name, facts in trusted.items())
    for name in found:
        path = objects.pack_folder / name
        if name.startswith("tmp_") or (path.suffix == ".idx" and f"{path.stem}.pack" not in found):
            system.unlink(path)
    for name in found:
        path = objects.pack_folder / name
        if path.suffix != ".pack":
            continue
        vouched = all(part in trusted and found.get(part) == trusted[part] for part in (name, f"{path.stem}.idx"))
        if not vouched and not packs.is_whole(path):
            objects.discard()
            _salvage(path, objects)
            lost = True
    objects.adopt(objects.look())
    return lost


def _salvage(damaged: Path, objects: Objects) -> None:
    log.warning("setting aside damaged pack %s", damaged)
    quarantine = objects.folder.with_name(QUARANTINE)
    quarantine.mkdir(exist_ok=True)
    aside = Path(tempfile.mkdtemp(dir=quarantine), "pack", damaged.name)
    aside.parent.mkdir()
    for suffix in (".pack", ".idx"):
        with suppress(FileNotFoundError):
            system.replace(damaged.with_suffix(suffix), aside.with_suffix(suffix))
    try:
        pack = Pack(aside)
        ids = [oid for oid, _crc, _offset in pack.entries()]
    except FileNotFoundError, struct.error:
        return
    reader = Reader(objects.folder)
    copy_objects(objects.pack_folder, lambda oid: reader.read(oid, [pack]), ids)
