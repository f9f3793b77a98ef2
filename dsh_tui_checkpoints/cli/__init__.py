"""The `dsh-checkpoints` command."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SHORT_COMMANDS = ("list", "log", "status", "save")
"""Importing is most of their time. Others may outlast the installation, as `run -- rm -r .venv` does."""


def main() -> None:
    # Imports make many objects and no garbage. Searching them, as they load and at the end, is a tenth of a command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if sys.argv[1:] and sys.argv[1] in _SHORT_COMMANDS:
        sys.set_lazy_imports("all")
    # The imports are in here so that Ctrl+C while they load ends as quietly as it does later.
    with suppress(KeyboardInterrupt):
        from dsh_tui_checkpoints.base.language import preferred_language, speaking

        _prepare_streams()
        with speaking(preferred_language(in_host=False)):
            try:
                from dsh_tui_checkpoints.cli.commands import cli

                # On Windows, click would expand patterns and variables in every argument, even in a name or a command.
                cli(prog_name="dsh-checkpoints", windows_expand_args=False)
            except ImportError as error:
                sys.exit(_damage(error))
    sys.exit(1)


def _damage(error: ImportError) -> str:
    """Uses only the standard library, since any other may be the one that is missing."""
    from dsh_tui_checkpoints.base.installation import private_root
    from dsh_tui_checkpoints.base.language import _

    if private_root():
        text = _("The plugin's Python environment is damaged ({cause}). Restart dsh, which builds it again.")
    else:
        text = _("This installation is damaged ({cause}). Install the package dsh-tui-checkpoints again.")
    return text.format(cause=error)


def _prepare_streams() -> None:
    """Python gives None for a stream that the caller has closed. Such a stream is treated as an empty one."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe the code page of the system's language, which lacks most characters.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
