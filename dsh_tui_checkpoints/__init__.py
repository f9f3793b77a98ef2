"""Undo for coding agents: checkpoints of a workspace, kept in a shadow git repository."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dsh_tui_checkpoints.base.errors import CheckpointError
    from dsh_tui_checkpoints.base.settings import Settings
    from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Plan, Restored

__all__ = ["Change", "Checkpoint", "CheckpointError", "Checkpoints", "Plan", "Restored", "Settings"]
_MODULES = {"CheckpointError": "base.errors", "Settings": "base.settings"}


def __getattr__(name: str) -> object:
    """The core is loaded on first use, so that the command line can catch a Ctrl-C that comes while it loads."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'checkpoints')}"), name)
