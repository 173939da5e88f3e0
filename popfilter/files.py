"""Files and folders that only their owner can read, and that a crash never leaves half written."""

import contextlib
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from popfilter.models import PopfilterError

CRASH_LOG = "crash.log"  # in the data folder: standard error, where launchd starts the daemon

_DRAFT = ".popfilter-draft-"
_ABANDONED_AFTER = 600  # seconds
_HELD_SECONDS = 3.0


def make_private_folder(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = path.stat().st_mode
        if mode & stat.S_ISVTX:
            raise PopfilterError(f"{path} is shared by all users; choose a folder of your own.")
        if mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise PopfilterError(
            f"Cannot use {path} as a private folder ({error.strerror}); choose one that you own."
        ) from None


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """An empty private file beside `path`, which is gone after the block."""
    draft = None
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=_DRAFT)
        os.close(handle)
        draft = Path(name)
        yield draft
    except OSError as error:
        raise PopfilterError(
            f"Cannot write {path} ({error.strerror}); check the path, its permissions and the disk."
        ) from None
    finally:
        if draft:
            with contextlib.suppress(OSError):  # remove_abandoned_drafts tries again
                draft.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` when the block succeeds."""
    path = path.resolve()
    with drafting(path) as draft:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        replace(draft, path)


def replace(source: Path, target: Path) -> None:
    """Renames over the target. Windows refuses while a virus scanner has either file open."""
    deadline = time.monotonic() + (_HELD_SECONDS if sys.platform == "win32" else 0)
    while True:
        try:
            source.replace(target)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)
        else:
            return


def remove_abandoned_drafts(folder: Path) -> None:
    """A crash can leave one behind, with mail in it."""
    for draft in [*folder.glob(f"{_DRAFT}*"), *folder.glob(f"*/{_DRAFT}*")]:
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                draft.unlink()


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
