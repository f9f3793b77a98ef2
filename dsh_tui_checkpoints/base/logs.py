"""A bounded log. It holds paths and errors, never file content or prompts."""

import logging
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("dsh_tui_checkpoints")
log.addHandler(logging.NullHandler())


def log_file() -> Path:
    import platformdirs

    return platformdirs.user_log_path("dsh-tui-checkpoints", appauthor=False) / "checkpoints.log"


def start_logging() -> None:
    """Log to `log_file()`. A log that cannot be written stops nothing."""
    from logging.handlers import RotatingFileHandler

    logging.raiseExceptions = False
    with suppress(OSError):
        log_file().parent.mkdir(0o700, parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_file(), maxBytes=1 << 20, backupCount=2, encoding="utf-8", delay=True)
        handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
