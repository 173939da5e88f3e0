"""Training examples: the labels that still have their message's text."""

from collections.abc import Sequence

from msgspec import Struct

from popfilter.models import Extract, LabelSource
from popfilter.store import state
from popfilter.store.sql import Parameters, Sql, many, rows, value, values, with_table

_EXTRACT = "key, header, sender, subject, text, markup"
CHECKSUM = "crc32(CAST(ifnull(sender || subject || header || text || markup, '') AS BLOB))"


class Step(Struct, frozen=True, array_like=True, gc=False):
    """One message for a model to learn."""

    number: int  # its label's position, or for mail left alone its place in the history
    key: str  # in upper-case hexadecimal
    bucket_id: int
    junk: int
    source: LabelSource


class Example(Struct, frozen=True):
    position: int
    at: float
    bucket_id: int
    correction: bool
    message_id: int | None
    sender: str
    subject: str


async def add(sql: Sql, extracts: Sequence[tuple[int, Extract]]) -> None:
    await with_table(
        sql,
        f"""WITH new (position, sender, subject, header, text, markup) AS ({{table}})
        INSERT INTO examples SELECT *, {CHECKSUM} FROM new""",
        [(n, e.sender, e.subject, e.header, e.text, e.markup) for n, e in extracts],
    )


async def choose(sql: Sql, keys: Sequence[bytes]) -> None:
    """A message trains once: at the first label after the last that named another bucket."""
    await with_table(
        sql,
        """UPDATE labels SET trains = position = (
            SELECT min(position) FROM labels AS run WHERE key = labels.key AND NOT EXISTS (
                SELECT 1 FROM labels AS later WHERE key = run.key AND position > run.position
                AND bucket_id != run.bucket_id))
        WHERE key IN ({table})""",
        [(key,) for key in keys],
    )


async def steps(sql: Sql) -> list[Step]:
    query = """SELECT position, hex(key), bucket_id, junk, source
        FROM labels CROSS JOIN buckets ON id = bucket_id WHERE trains ORDER BY position"""
    return await many(sql, Step, query)


async def extracts(sql: Sql, positions: Sequence[int]) -> dict[int, Extract]:
    query = f"""SELECT position, {_EXTRACT} FROM labels JOIN examples USING (position)
        WHERE position IN ({{table}})"""
    found = await with_table(sql, query, [(position,) for position in positions])
    return {row[0]: Extract(*row[1:]) for row in found}


async def of_message(sql: Sql, message_id: int) -> Extract | None:
    query = f"SELECT {_EXTRACT} FROM labels JOIN examples USING (position) WHERE message_id = ?"
    found = await rows(sql, f"{query} LIMIT 1", [message_id])
    return Extract(*found[0]) if found else None


async def buckets_of(sql: Sql, keys: Sequence[bytes]) -> dict[bytes, int]:
    query = "SELECT key, bucket_id FROM labels WHERE trains AND key IN ({table})"
    return dict(await with_table(sql, query, [(key,) for key in keys]))


async def counts(sql: Sql) -> dict[int, int]:
    return dict(await rows(sql, "SELECT bucket_id, count(*) FROM labels WHERE trains GROUP BY 1"))


async def page(sql: Sql, bucket_id: int | None, limit: int, offset: int) -> list[Example]:
    """Newest first."""
    return await values(
        sql,
        Example,
        """SELECT position, at, bucket_id, source = 'correction', message_id, sender, subject
        FROM (SELECT * FROM labels WHERE trains AND bucket_id = ifnull(?, bucket_id)
              ORDER BY position DESC LIMIT ? OFFSET ?) JOIN examples USING (position)
        ORDER BY position DESC""",
        [bucket_id, limit, offset],
    )


async def erase(sql: Sql, positions: Sequence[int]) -> None:
    chosen = f"position IN ({','.join('?' * len(positions))})"
    await _forget(sql, f"key IN (SELECT key FROM labels WHERE {chosen})", positions)


async def erase_bucket(sql: Sql, bucket_id: int) -> None:
    await _forget(
        sql,
        "bucket_id = :id OR key IN (SELECT key FROM labels WHERE trains AND bucket_id = :id)",
        {"id": bucket_id},
    )


async def trim(sql: Sql, limit: int) -> int:
    """Past the limit, drop a tenth at once, since any drop means learning all the rest again.

    Every bucket keeps its best few. After those, corrections stay before the rest, and the fullest
    buckets give up their oldest, so that a huge Inbox cannot push out all the junk. Returns how
    many went.
    """
    if await value(sql, "SELECT count(*) FROM labels WHERE key IS NOT NULL") <= limit:
        return 0
    # Hidden labels serve only an undo, and have a limit of their own.
    await _forget(
        sql,
        """position IN (SELECT position FROM labels WHERE key IS NOT NULL AND NOT trains
            ORDER BY source = 'folder', position DESC LIMIT -1 OFFSET ?)""",
        [limit],
    )
    live = sum((await counts(sql)).values())
    if live <= limit:
        return 0
    await _forget(
        sql,
        """key IN (SELECT key FROM (
            SELECT key, position, source = 'correction' AS correction, row_number() OVER (
                PARTITION BY bucket_id ORDER BY source = 'correction' DESC, position DESC) AS place
            FROM labels WHERE trains)
        ORDER BY min(place, :few + 1), correction DESC, place, position LIMIT -1 OFFSET :kept)""",
        {"few": max(limit // 100, 1), "kept": limit * 9 // 10},
    )
    return live - sum((await counts(sql)).values())


async def _forget(sql: Sql, condition: str, parameters: Parameters) -> None:
    """A delivered message keeps its label, for the counters."""
    query = (
        f"UPDATE labels SET key = NULL, trains = 0 WHERE key IS NOT NULL AND ({condition}) "
        "RETURNING position"
    )
    if gone := await rows(sql, query, parameters):
        await with_table(sql, "DELETE FROM examples WHERE position IN ({table})", gone)
        await rows(sql, "DELETE FROM labels WHERE key IS NULL AND message_id IS NULL")
        await state.update(sql, scrub_due=True)
