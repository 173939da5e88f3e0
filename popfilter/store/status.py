"""What the user is told: each account's last fetch and error, and notices."""

import time
from collections.abc import Mapping

from msgspec import Struct

from popfilter.store.sql import Sql, rows, values, with_table

_MAX_FAILED_LOGINS = 20  # any local program can make these up


class Notice(Struct, frozen=True):
    id: int
    at: float
    text: str


async def note_fetches(sql: Sql, fetches: Mapping[str, tuple[float, int]]) -> None:
    """When each mailbox was fetched, and how many messages came."""
    await with_table(
        sql,
        """INSERT INTO accounts (mailbox, fetched_at, fetched) {table}
        ON CONFLICT DO UPDATE SET fetched_at = excluded.fetched_at, fetched = excluded.fetched""",
        [(mailbox, *fetch) for mailbox, fetch in fetches.items()],
    )


async def note_error(sql: Sql, mailbox: str, at: float, error: str) -> None:
    await rows(
        sql,
        """INSERT INTO accounts (mailbox, error_at, error) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET error_at = excluded.error_at, error = excluded.error""",
        [mailbox, at, error],
    )
    await rows(
        sql,
        """DELETE FROM accounts WHERE mailbox IN (
            SELECT mailbox FROM accounts WHERE fetched_at IS NULL AND NOT (known OR delivered)
            ORDER BY error_at DESC LIMIT -1 OFFSET ?)""",
        [_MAX_FAILED_LOGINS],
    )


async def notices(sql: Sql) -> list[Notice]:
    return await values(sql, Notice, "SELECT id, at, text FROM notices ORDER BY id DESC")


async def add_notice(sql: Sql, text: str) -> None:
    await rows(sql, "INSERT INTO notices (at, text) VALUES (?, ?)", [time.time(), text])


async def dismiss(sql: Sql, notice_id: int) -> None:
    await rows(sql, "DELETE FROM notices WHERE id = ?", [notice_id])


async def add_unsafe_server(sql: Sql, host: str) -> None:
    await rows(sql, "INSERT OR IGNORE INTO unsafe_servers VALUES (?)", [host])
