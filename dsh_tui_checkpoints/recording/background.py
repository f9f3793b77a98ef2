"""`gc` as a process of its own, since libgit2's packing takes much memory and cannot be stopped."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import msgspec

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.logs import log, start_logging
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.recording.ownership import is_solitary
from dsh_tui_checkpoints.store import gc
from dsh_tui_checkpoints.store.store import Store
from dsh_tui_checkpoints.store.stores import Stores

_ENTRY = f"import sys, {__name__} as background; background.run(*sys.argv[1:])"


def collect(store: Store, settings: Settings) -> gc.Collected:
    """A full `gc`, in this process."""
    return gc.collect(store, settings, partial(is_solitary, store.snapshots))


def keep_up(store: Store, settings: Settings) -> gc.Collected:
    """What the process of `start` does."""
    return gc.keep_up(store, settings, partial(is_solitary, store.snapshots))


def start(store: Store, settings: Settings) -> subprocess.Popen[bytes]:
    located = msgspec.structs.replace(settings, store_dir=str(store.root))
    return system.start_in_background(_ENTRY, str(store.workspace), msgspec.json.encode(located).decode())


def run(workspace: str, settings_json: str) -> None:
    start_logging()
    settings = msgspec.json.decode(settings_json, type=Settings)
    store = Store(settings.store_root, Path(workspace))
    try:
        Stores(settings).expire_rescued()
        log.info("gc of %s: %s", store.folder, keep_up(store, settings))
    except CheckpointError as error:
        log.warning("gc of %s did not finish: %s", store.folder, error)
        sys.exit(1)
    finally:
        store.close()
