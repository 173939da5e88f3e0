"""Writing delivered messages to the history, and purging their text."""

from collections.abc import Sequence
from datetime import date

from popfilter.models import Delivery
from popfilter.store import search, state
from popfilter.store.sql import LOCK_WAIT, Sql, rows, value, with_table


async def add(sql: Sql, deliveries: Sequence[Delivery]) -> None:
    """A message that is there already is left as it was."""
    await with_table(
        sql,
        """INSERT INTO messages (epoch, id, at, day, account, method, verdict, verdict_id, junk,
            score, doubt, reason, magnet_id, magnet_field, magnet_value, key, sender, subject)
        SELECT epoch, new.* FROM state, ({table}) AS new WHERE 1 ON CONFLICT DO NOTHING""",
        [_row(delivery) for delivery in deliveries],
    )
    await with_table(
        sql,
        """INSERT OR IGNORE INTO texts SELECT seq, column2, column3, column4
        FROM ({table}) JOIN messages ON id = column1 WHERE subject IS NOT NULL""",
        [(d.id, e.header, e.text, e.markup) for d in deliveries if (e := d.extract)],
    )


def _row(delivery: Delivery) -> tuple[object, ...]:
    verdict, magnet, extract = delivery.verdict, delivery.verdict.magnet, delivery.extract
    return (
        delivery.id,
        delivery.at,
        date.fromtimestamp(delivery.at).toordinal(),
        delivery.account,
        verdict.method.value,
        verdict.name,
        verdict.bucket.id if verdict.bucket else None,
        int(verdict.junk),
        verdict.score,
        verdict.doubt,
        verdict.reason.value,
        *((magnet.id, magnet.field.value, magnet.value) if magnet else (None, None, None)),
        *((extract.key, extract.sender, extract.subject) if extract else (None, None, None)),
    )


async def last_old(sql: Sql, today: date, days: int) -> int:
    """The place in the history up to which messages are older than so many days.

    It goes by the order of arrival, so mail that a wrong clock dated goes with its neighbours.
    """
    if not days:
        return await value(sql, "SELECT max(seq) FROM messages") or 0
    query = """SELECT max(seq) FROM messages INDEXED BY unpurged_days
        WHERE subject IS NOT NULL AND day < :first AND seq < ifnull(
            (SELECT min(seq) FROM messages INDEXED BY unpurged_days
             WHERE subject IS NOT NULL AND day BETWEEN :first AND :last), seq + 1)"""
    first, last = today.toordinal() - days, date.today().toordinal() + 1
    return await value(sql, query, {"first": first, "last": last}) or 0


async def count_old(sql: Sql, last: int) -> int:
    return int(await value(sql, "SELECT count(*) FROM texts WHERE seq <= ?", [last]))


async def purge(sql: Sql, last: int, limit: int) -> int:
    """Remove the text of up to `limit` messages, as far as this place. Returns how many."""
    old = await rows(sql, "SELECT seq FROM texts WHERE seq <= ? LIMIT ?", [last, limit])
    if old:
        await search.remove(sql, old)
        await with_table(sql, "DELETE FROM texts WHERE seq IN ({table})", old)
        await with_table(
            sql,
            "UPDATE messages SET (sender, subject, magnet_value) = (NULL, NULL, NULL) "
            "WHERE seq IN ({table})",
            old,
        )
        await state.update(sql, scrub_due=True)
    return len(old)


async def empty_log(sql: Sql) -> bool:
    """The write-ahead log holds old pages. False if a reader kept it from being emptied."""
    # Waiting for a rebuild to stop reading would hold up corrections.
    await rows(sql, "PRAGMA busy_timeout = 200")
    try:
        ((busy, _, _),) = await rows(sql, "PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        await rows(sql, f"PRAGMA busy_timeout = {int(LOCK_WAIT * 1000)}")
    return not busy
