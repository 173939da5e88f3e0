"""Who may use the API. Each token is a file named by its hash, so the disk holds no secret."""

import contextlib
import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from popfilter.files import make_private_folder, write_private
from popfilter.models import PopfilterError
from popfilter.service.admin.listings import iso_time

_FOLDER = "api-tokens"
_LASTING, _BRIEF = ".token", ".brief"
_ID_LENGTH = 8
_LONGEST_NAME = 100


class ApiToken(Struct, frozen=True):
    id: str  # the start of its hash
    name: str
    created: str


def create(data_dir: Path, name: str = "") -> str:
    if len(name) > _LONGEST_NAME or not name.isprintable():
        raise PopfilterError(f"Name the token with one line of up to {_LONGEST_NAME} characters.")
    return _create(data_dir, name, _LASTING)


@contextlib.contextmanager
def brief(data_dir: Path) -> Iterator[str]:
    """A token with which a command asks the daemon one thing."""
    token = _create(data_dir, "", _BRIEF)
    try:
        yield token
    finally:
        _path(data_dir, token, _BRIEF).unlink(missing_ok=True)


def is_valid(data_dir: Path, token: str) -> bool:
    return any(_path(data_dir, token, kind).is_file() for kind in (_LASTING, _BRIEF))


def current(data_dir: Path) -> list[ApiToken]:
    """Oldest first."""
    made = sorted((path.stat().st_mtime, path) for path in _lasting(data_dir))
    return [
        ApiToken(
            path.name[:_ID_LENGTH],
            path.read_text("utf-8", "replace"),
            iso_time(at),
        )
        for at, path in made
    ]


def revoke(data_dir: Path, which: str) -> int:
    """`which` is an ID, a name or the token itself. Returns how many that was."""
    found = [
        path
        for path in _lasting(data_dir)
        if path == _path(data_dir, which, _LASTING)
        or (which and which in (path.name[:_ID_LENGTH], path.read_text("utf-8", "replace")))
    ]
    if not found:
        raise PopfilterError("There is no such token; `token list` shows their IDs.")
    for path in found:
        path.unlink()
    return len(found)


def _create(data_dir: Path, name: str, kind: str) -> str:
    token = f"pf_{secrets.token_hex(24)}"
    make_private_folder(data_dir)
    write_private(_path(data_dir, token, kind), name.encode())
    return token


def _lasting(data_dir: Path) -> list[Path]:
    return list((data_dir / _FOLDER).glob(f"*{_LASTING}"))


def _path(data_dir: Path, token: str, kind: str) -> Path:
    return data_dir / _FOLDER / (hashlib.sha256(ascii(token).encode()).hexdigest() + kind)
