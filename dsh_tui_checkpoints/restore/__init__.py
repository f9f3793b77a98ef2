"""Every write to a workspace: a planner makes a `Plan`, and `apply` carries it out."""
