"""Verdicts drawn at random for the user to check."""

from collections.abc import Collection

import msgspec

from popfilter.store.sql import Sql, rows, value

_OPEN = """SELECT number FROM spot_checks CROSS JOIN messages USING (seq)
    WHERE label_id IS NULL"""
# Half a check would be biased, since people mend the mistakes first.
FINISHED = f"number NOT IN ({_OPEN})"


async def open_number(sql: Sql) -> int | None:
    """Of the check that can still be finished."""
    lost = f"{_OPEN} AND (subject IS NULL OR verdict_id IN (SELECT id FROM buckets WHERE deleted))"
    found: int | None = await value(sql, f"SELECT max(number) FROM ({_OPEN} EXCEPT {lost})")
    return found


async def draw(sql: Sql, size: int, accounts: Collection[str]) -> int | None:
    """So many junk verdicts and so many good ones, of those not reviewed. Gives its number."""
    number: int = await value(sql, "SELECT ifnull(max(number), 0) + 1 FROM spot_checks")
    await rows(sql, f"DELETE FROM spot_checks WHERE number IN ({_OPEN})")
    before = sql.total_changes
    for junk in (True, False):
        await rows(
            sql,
            """INSERT INTO spot_checks SELECT seq, ? FROM messages NOT INDEXED
            WHERE seq >= (SELECT min(seq) FROM texts) AND junk = ? AND label_id IS NULL
                AND subject IS NOT NULL AND method = 'engine'
                AND verdict_id IN (SELECT id FROM buckets WHERE NOT deleted)
                AND account IN (SELECT value FROM json_each(?))
            ORDER BY random() LIMIT ?""",
            [number, junk, msgspec.json.encode(list(accounts)).decode(), size],
        )
    return number if sql.total_changes != before else None


async def drawn(sql: Sql, number: int) -> list[int]:
    """The messages' places in the order of arrival, newest first."""
    query = "SELECT seq FROM spot_checks WHERE number = ? ORDER BY seq DESC"
    return [seq for (seq,) in await rows(sql, query, [number])]
