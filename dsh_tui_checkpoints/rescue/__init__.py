"""Guards what checkpoints leave out while a tool runs, and keeps what the tool destroys. See docs/rescue.md."""
