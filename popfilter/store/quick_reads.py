"""What a fetch asks of the database. Each answers at once, and with None when it cannot."""

from typing import Any

from popfilter.store.database import Database
from popfilter.store.sql import StoreError


def _row(database: Database, query: str, *parameters: object) -> Any:
    try:
        return database.glance(query, *parameters)
    except StoreError:
        return None


def earlier(database: Database, message_id: int) -> tuple[int | None, float] | None:
    """The bucket that a message has now and its score, if it was delivered before."""
    query = "SELECT ifnull(label_id, verdict_id), score FROM messages WHERE id = ?"
    found: tuple[int | None, float] | None = _row(database, query, message_id)
    return found


def revision(database: Database) -> int | None:
    found = _row(database, "SELECT revision FROM state")
    return int(found[0]) if found else None


def is_safe_server(database: Database, host: str) -> bool | None:
    found = _row(database, "SELECT count(*) FROM unsafe_servers WHERE host = ?", host)
    return not found[0] if found else None
