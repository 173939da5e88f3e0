"""What a fetch asks of the database. Each answers at once, and with None when it cannot."""

from typing import Any, NamedTuple

from popfilter.store.database import Database
from popfilter.store.sql import StoreError

_EARLIER = "SELECT id, ifnull(label_id, verdict_id), score FROM messages WHERE"


class Earlier(NamedTuple):
    """A message in the history."""

    id: int
    bucket_id: int | None  # where it belongs now
    score: float


def _row(database: Database, query: str, *parameters: object) -> Any:
    try:
        return database.quick_row(query, *parameters)
    except StoreError:
        return None


def earlier(database: Database, message_id: int) -> Earlier | None:
    found = _row(database, f"{_EARLIER} id = ?", message_id)
    return Earlier(*found) if found else None


def sorted_on_server(database: Database, key: bytes) -> Earlier | None:
    """The same message, if it was first seen by IMAP."""
    found = _row(database, f"{_EARLIER} key = ? AND account GLOB 'imap://*'", key)
    return Earlier(*found) if found else None


def revision(database: Database) -> int | None:
    found = _row(database, "SELECT revision FROM state")
    return int(found[0]) if found else None


def is_safe_server(database: Database, host: str) -> bool | None:
    found = _row(database, "SELECT count(*) FROM unsafe_servers WHERE host = ?", host)
    return not found[0] if found else None
