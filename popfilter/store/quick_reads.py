"""What a fetch asks of the database. Each answers at once, and with nothing when it cannot."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from popfilter.store.database import Database
from popfilter.store.sql import StoreError

T = TypeVar("T")


class Earlier(NamedTuple):
    """A message in the history."""

    id: int
    bucket_id: int | None  # where it belongs now
    score: float


def _rows(database: Database, query: str, *parameters: object) -> list[Any]:
    try:
        return database.quick_rows(query, *parameters)
    except StoreError:
        return []


def earlier(database: Database, message_ids: Sequence[int]) -> dict[int, Earlier]:
    return _messages(database, "id", message_ids)


def sorted_on_server(database: Database, keys: Sequence[bytes]) -> dict[bytes, Earlier]:
    """The same messages, if they were first seen by IMAP."""
    return _messages(database, "key", keys, "AND account GLOB 'imap://*'")


def _messages(
    database: Database, column: str, wanted: Sequence[T], condition: str = ""
) -> dict[T, Earlier]:
    query = f"""SELECT {column}, id, ifnull(label_id, verdict_id), score FROM messages
        WHERE {column} IN ({",".join("?" * len(wanted))}) {condition}"""
    found = _rows(database, query, *wanted) if wanted else []
    return {name: Earlier(*rest) for name, *rest in reversed(found)}


def revision(database: Database) -> int | None:
    found = _rows(database, "SELECT revision FROM state")
    return int(found[0][0]) if found else None


def is_safe_server(database: Database, host: str) -> bool | None:
    found = _rows(database, "SELECT count(*) FROM unsafe_servers WHERE host = ?", host)
    return not found[0][0] if found else None
