"""The Textual screen, on its own or inside a dsh-TUI scene."""
