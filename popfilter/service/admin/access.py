"""Who may use the web UI: links that work once, and the browsers that have followed one.

Each is an empty file named by the hash of its token. So any process can make a link, nothing on
the disk lets anyone in, and signing in needs neither the database nor free space.
"""

import contextlib
import hashlib
import os
import secrets
import sys
import time
from pathlib import Path

from popfilter.files import replace, write_private
from popfilter.models import PopfilterError

LINK_SECONDS = 15 * 60
BROWSER_SECONDS = 400 * 24 * 3600  # the longest that browsers keep a cookie
ANOTHER_USER = "another"  # where the system does not say which

_FOLDER = "access"
_LIFETIME = {".link": LINK_SECONDS, ".browser": BROWSER_SECONDS}


def this_user() -> str:
    return "owner" if sys.platform == "win32" else str(os.geteuid())


def new_link(data_dir: Path, web_url: str, *, only_mine: bool = False) -> str:
    """With `only_mine`, it is useless to every other user of this computer."""
    with contextlib.suppress(OSError):
        for path in (data_dir / _FOLDER).iterdir():
            if path.suffix in _LIFETIME and not _is_fresh(path):
                path.unlink()
    token = secrets.token_urlsafe(24)
    write_private(_path(data_dir, (this_user(), token) if only_mine else token, ".link"), b"")
    return f"{web_url}/sign-in?{'local' if only_mine else 'token'}={token}"


def redeem(data_dir: Path, link_token: str | tuple[str, str], browser: str) -> bool:
    """Use up a link, and let in whoever shows `browser` from now on.

    The token of a link for one user comes after the user who has shown it.
    """
    link = _path(data_dir, link_token, ".link")
    if not _is_fresh(link):
        return False
    try:
        replace(link, _path(data_dir, browser, ".browser"))
    except OSError as error:
        raise _unwritable(data_dir, error) from None
    return True


def is_signed_in(data_dir: Path, browser: str) -> bool:
    return _is_fresh(_path(data_dir, browser, ".browser"))


def sign_out_everywhere(data_dir: Path) -> None:
    try:
        for path in (data_dir / _FOLDER).iterdir():
            if path.suffix in _LIFETIME:
                path.unlink()
    except OSError as error:
        raise _unwritable(data_dir, error) from None


def _path(data_dir: Path, token: object, kind: str) -> Path:
    return data_dir / _FOLDER / (hashlib.sha256(ascii(token).encode()).hexdigest() + kind)


def _is_fresh(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime < _LIFETIME[path.suffix]
    except OSError:
        return False


def _unwritable(data_dir: Path, error: OSError) -> PopfilterError:
    return PopfilterError(
        f"Cannot write in {data_dir / _FOLDER} ({error.strerror}); check its permissions."
    )
