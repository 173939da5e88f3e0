"""Where the log goes, and what keeps each record on one line."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from popfilter.files import CRASH_LOG
from popfilter.models import PopfilterError
from popfilter.text import printable


class _Escaping(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record).replace("\n", " | "))


def log_warnings() -> None:
    _add(logging.StreamHandler(), "%(message)s")


@contextlib.contextmanager
def daemon_log(data_dir: Path | None, *, debug: bool) -> Iterator[None]:
    """To standard error, and to a file for when nobody is watching that.

    A failure that ends the block goes to the file too, or a service would restart with no trace.
    """
    from logging.handlers import RotatingFileHandler

    logging.raiseExceptions = False  # a full disk must not add a traceback to every line
    root, log = logging.getLogger(), logging.getLogger("popfilter")
    root.handlers[:] = [logging.NullHandler()]
    log.setLevel(logging.DEBUG if debug else logging.INFO)
    layout, console = "%(asctime)s %(message)s", logging.StreamHandler()
    if sys.stderr and not (data_dir and _is_standard_error(data_dir / CRASH_LOG)):
        _add(console, layout)
    if data_dir:
        with contextlib.suppress(OSError):
            path = data_dir / "popfilter.log"
            _add(RotatingFileHandler(path, "a", 1 << 20, 1, "utf-8", errors="replace"), layout)
    try:
        yield
    except Exception as error:
        root.removeHandler(console)  # the command prints it there
        log.error("popfilter stopped. %s", error, exc_info=not isinstance(error, PopfilterError))
        raise


def _is_standard_error(path: Path) -> bool:
    """Nothing rotates that file, so it gets only what could not be logged."""
    try:
        return os.path.samestat(os.fstat(2), path.stat())
    except OSError:
        return False


def _add(handler: logging.Handler, layout: str) -> None:
    handler.setFormatter(_Escaping(layout, "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().addHandler(handler)
