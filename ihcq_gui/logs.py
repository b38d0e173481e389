"""The log file, where the details of unexpected errors go."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path


def log_path() -> Path:
    return user_log_path("ihcq", appauthor=False) / "ihcq.log"


def start_logging() -> None:
    """Send warnings and errors to the log file, and none to the console."""
    handler: logging.Handler = logging.NullHandler()
    with suppress(OSError):  # A read-only home folder must not stop the work.
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(name)s: %(message)s")
    logging.captureWarnings(True)
