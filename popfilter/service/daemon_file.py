"""Tells other processes that a daemon has this data folder, and where it listens."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from popfilter.config import Settings
from popfilter.files import make_private_folder, write_private
from popfilter.invocation import command_line
from popfilter.models import PopfilterError

log = logging.getLogger(__name__)


class Running(msgspec.Struct, frozen=True):
    pop3_port: int | None  # None while the proxy is turned off
    web_url: str
    local_url: str = ""  # the same UI, with no reverse proxy between
    options: tuple[str, ...] = ()  # the ports that its command line chose


def _lock(data_dir: Path) -> FileLock:
    """The system releases it when the process ends, however it ends."""
    return FileLock(data_dir / "daemon.lock", mode=0o600)


@contextmanager
def claimed(settings: Settings) -> Iterator[None]:
    data_dir = settings.data_dir
    make_private_folder(data_dir)
    lock = _lock(data_dir)
    try:
        lock.acquire(timeout=0.2)  # `running` may hold it for a moment
        (data_dir / "daemon.json").unlink(missing_ok=True)
    except Timeout:
        raise PopfilterError(
            f"popfilter is already running on {data_dir}; stop it first, or use "
            f"`{command_line('open', settings)}`."
        ) from None
    except OSError as error:
        raise PopfilterError(
            f"Cannot write in {data_dir} ({error.strerror}); check its permissions and the disk."
        ) from None
    try:
        yield
    finally:
        lock.release()


def announce(data_dir: Path, where: Running) -> None:
    try:
        write_private(data_dir / "daemon.json", msgspec.json.encode(where))
    except PopfilterError as error:
        log.warning("%s", error)  # mail does not need it


def running(data_dir: Path) -> Running | None:
    try:
        where = msgspec.json.decode((data_dir / "daemon.json").read_bytes(), type=Running)
        with _lock(data_dir).acquire(timeout=0):
            return None
    except Timeout:
        return where
    except (OSError, msgspec.DecodeError):
        return None
