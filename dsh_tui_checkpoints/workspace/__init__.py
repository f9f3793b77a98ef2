"""The user's files: which are captured, what changed, and how they are written."""
