"""What the history knows of the mail that the user left alone."""

from collections.abc import Sequence

from msgspec import Struct

from popfilter.models import Extract
from popfilter.store import labels
from popfilter.store.sql import Sql, many, rows, value, with_table

# Mail counts this far back. The limit moves a chunk at a time, since each move is a rebuild.
_REACH = 4000
_CHUNK = 1000
# A label on another copy of it speaks for it. A label with no example means that it was erased.
_KEPT = """seq, at, account, hex(key), verdict_id, junk, label_id IS NOT NULL,
    learnable AND method = 'engine' AND ifnull(
        (SELECT min(message_id IS messages.id) FROM labels WHERE labels.key = messages.key),
        label_id IS NULL)"""


class Kept(Struct, frozen=True, array_like=True, gc=False):
    """A delivered message that still has its text."""

    seq: int
    at: float
    account: str
    key: str
    verdict_id: int | None
    junk: int
    labelled: int
    learnable: int


class _Read(Kept, frozen=True):
    after_position: int


async def note_read(sql: Sql, message_ids: Sequence[int]) -> None:
    """These were read, and left where they were filed."""
    newest = await labels.last_position(sql)
    await with_table(
        sql,
        """INSERT OR IGNORE INTO read_in_place (message_id, after_position) SELECT id, column2
        FROM ({table}) CROSS JOIN messages ON id = column1 WHERE label_id IS NULL""",
        [(message_id, newest) for message_id in message_ids],
    )


async def note_unusable(sql: Sql, message_ids: Sequence[int]) -> None:
    """These do not lie where their verdicts say, so leaving them alone shows nothing."""
    await with_table(
        sql,
        "UPDATE messages SET learnable = 0 WHERE learnable AND id IN ({table})",
        [(message_id,) for message_id in message_ids],
    )


async def forget(sql: Sql, bucket_id: int, *, unsure_too: bool) -> None:
    """No mail that lies in this bucket now will ever be learned."""
    await rows(
        sql,
        """UPDATE messages SET learnable = 0
        WHERE learnable AND subject IS NOT NULL AND (verdict_id = ? OR verdict_id IS NULL AND ?)""",
        [bucket_id, unsure_too],
    )


async def kept(sql: Sql) -> list[Kept]:
    """The mail near the latest corrections that still has its text. None, if there are none."""
    newest = await value(sql, "SELECT seq FROM messages WHERE corrected ORDER BY seq DESC LIMIT 1")
    query = f"""SELECT {_KEPT} FROM messages WHERE subject IS NOT NULL AND seq > ?
        ORDER BY seq LIMIT {_REACH + 2 * _CHUNK}"""
    return await many(sql, Kept, query, [_horizon(newest)]) if newest else []


async def labels_on(sql: Sql, first: int, last: int) -> list[tuple[int, float, int, int]]:
    """Position, time, message and whether it is a correction, for this stretch of the history."""
    query = """SELECT position, labels.at, seq, source = 'correction'
        FROM messages JOIN labels ON message_id = id WHERE seq BETWEEN ? AND ? ORDER BY position"""
    return await rows(sql, query, [first, last])


async def purged_corrections(sql: Sql) -> list[tuple[int, float, str]]:
    """The position, time and account of the latest corrections to mail that is purged by now."""
    query = """SELECT position, labels.at, account
        FROM labels CROSS JOIN messages ON id = message_id
        WHERE source = 'correction' AND trains AND subject IS NULL
        ORDER BY position DESC LIMIT ?"""
    return (await rows(sql, query, [_CHUNK]))[::-1]


async def count_purged(sql: Sql, until: float, limit: int) -> int:
    query = """SELECT count(*) FROM (
        SELECT 1 FROM messages WHERE subject IS NULL AND at <= ? LIMIT ?)"""
    return int(await value(sql, query, [until, limit]))


async def read_in_place(sql: Sql) -> list[tuple[int, Kept]]:
    """Each with the position of the label that it follows."""
    newest = await value(sql, "SELECT max(number) FROM read_in_place")
    query = f"""SELECT {_KEPT}, after_position FROM read_in_place JOIN messages ON id = message_id
        WHERE subject IS NOT NULL AND number > ? ORDER BY number"""
    found = await many(sql, _Read, query, [_horizon(newest)]) if newest else []
    return [(it.after_position, it) for it in found]


def _horizon(newest: int) -> int:
    return newest // _CHUNK * _CHUNK - _REACH


async def extracts(sql: Sql, seqs: Sequence[int]) -> dict[int, Extract]:
    query = """SELECT seq, key, header, sender, subject, text, markup
        FROM messages JOIN texts USING (seq) WHERE seq IN ({table})"""
    return {row[0]: Extract(*row[1:]) for row in await with_table(sql, query, [(n,) for n in seqs])}
