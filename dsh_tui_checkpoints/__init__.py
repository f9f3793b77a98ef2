"""Undo for coding agents: checkpoints of a workspace, kept in a shadow git repository."""

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.checkpoints import Checkpoints
from dsh_tui_checkpoints.history.changes import Change
from dsh_tui_checkpoints.restore.apply import Restored
from dsh_tui_checkpoints.restore.plan import Plan
from dsh_tui_checkpoints.store.records import Checkpoint

__all__ = ["Change", "Checkpoint", "CheckpointError", "Checkpoints", "Plan", "Restored", "Settings"]
