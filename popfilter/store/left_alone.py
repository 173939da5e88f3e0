"""What the history knows of the mail that the user left alone."""

from collections.abc import Sequence

from popfilter.store import labels
from popfilter.store.sql import Sql, with_table


async def note_read(sql: Sql, message_ids: Sequence[int]) -> None:
    """These were read, and left where they were filed."""
    newest = await labels.last_position(sql)
    await with_table(
        sql,
        "INSERT OR IGNORE INTO read_in_place (message_id, after_position) {table}",
        [(message_id, newest) for message_id in message_ids],
    )


async def note_unusable(sql: Sql, message_ids: Sequence[int]) -> None:
    """These do not lie where their verdicts say, so leaving them alone shows nothing."""
    await with_table(
        sql,
        "UPDATE messages SET learnable = 0 WHERE learnable AND id IN ({table})",
        [(message_id,) for message_id in message_ids],
    )
