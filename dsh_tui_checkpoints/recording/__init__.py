"""Turns what happens in a workspace into rows, and says whose change each one is."""
