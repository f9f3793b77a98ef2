"""Undo for coding agents: checkpoints of a workspace, kept in a shadow git repository."""

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.checkpoints import Change, Checkpoint, Checkpoints, Plan, Restored

__all__ = ["Change", "Checkpoint", "CheckpointError", "Checkpoints", "Plan", "Restored", "Settings"]
