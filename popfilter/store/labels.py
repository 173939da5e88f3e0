"""The user's labels: giving them and taking them back."""

import time
from collections.abc import Iterable, Sequence

from msgspec import Struct

from popfilter.models import Extract, LabelSource
from popfilter.store import examples
from popfilter.store.sql import Parameters, Sql, rows, value, with_table


class Label(Struct, frozen=True):
    bucket_id: int
    extract: Extract | None  # None when the text is gone: the label counts, but cannot train
    source: LabelSource
    message_id: int | None = None

    @property
    def key(self) -> bytes | None:
        return self.extract.key if self.extract else None


async def last_position(sql: Sql) -> int:
    return await value(sql, "SELECT seq FROM sqlite_sequence WHERE name = 'labels'") or 0


async def give(sql: Sql, labels: Sequence[Label]) -> range:
    """Returns their positions."""
    last = await last_position(sql)
    positions = range(last + 1, last + 1 + len(labels))
    numbered = list(zip(positions, labels, strict=True))
    now = time.time()
    await with_table(
        sql,
        "INSERT INTO labels (position, at, message_id, bucket_id, source, key) {table}",
        [(n, now, it.message_id, it.bucket_id, it.source.value, it.key) for n, it in numbered],
    )
    await examples.add(sql, [(n, it.extract) for n, it in numbered if it.extract])
    await _settle(sql, [(it.message_id, it.key) for it in labels])
    return positions


async def undo(sql: Sql, positions: range) -> list[int]:
    """Uncovers whatever those labels hid. Returns the messages whose labels went."""
    return await _remove(sql, "position >= ? AND position < ?", [positions.start, positions.stop])


async def undo_latest(sql: Sql, message_id: int) -> list[int]:
    latest = "position = (SELECT max(position) FROM labels WHERE message_id = ?)"
    return await _remove(sql, latest, [message_id])


async def withdraw(sql: Sql, message_id: int) -> None:
    await _remove(sql, "message_id = ?", [message_id])


async def _remove(sql: Sql, condition: str, parameters: Parameters) -> list[int]:
    query = f"DELETE FROM labels WHERE {condition} RETURNING message_id, key"
    removed = await rows(sql, query, parameters)
    await _settle(sql, removed)
    return [message_id for message_id, _ in removed if message_id is not None]


async def settle_all(sql: Sql) -> None:
    query = """SELECT message_id, key FROM labels
        UNION SELECT id, NULL FROM messages WHERE label_id IS NOT NULL"""
    await _settle(sql, await rows(sql, query))


async def _settle(sql: Sql, touched: Iterable[tuple[int | None, bytes | None]]) -> None:
    """Bring what is derived from the labels into line with them."""
    touched = list(touched)
    await with_table(
        sql,
        """UPDATE messages SET (label_id, corrected) = (
            SELECT bucket_id, source IS 'correction' FROM (SELECT 1) LEFT JOIN labels
            ON position = (SELECT max(position) FROM labels WHERE message_id = messages.id))
        WHERE id IN ({table})""",
        [(message_id,) for message_id, _ in touched if message_id is not None],
    )
    await examples.choose(sql, [key for _, key in touched if key is not None])
