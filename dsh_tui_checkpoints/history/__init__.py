"""Questions that the checkpoints answer: what changed, and who changed it."""
