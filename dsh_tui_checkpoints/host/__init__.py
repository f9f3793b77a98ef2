"""The resident process that serves a dsh host, and the plugin that starts it."""
