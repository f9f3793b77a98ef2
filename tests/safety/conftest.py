import pytest

from dsh_tui_checkpoints.workspace import trees


@pytest.fixture(autouse=True)
def small_trees_are_patched_too(monkeypatch):
    """The workspaces here are small, and would otherwise never take the path that large folders do."""
    monkeypatch.setattr(trees, "_FEWEST_NAMES_TO_PATCH", 0)
