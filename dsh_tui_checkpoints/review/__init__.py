"""What the turns changed and the user has yet to keep or reject, and the comments on it."""
