"""The counts behind the dashboard."""

import time
from datetime import date
from typing import Any

from msgspec import Struct

from popfilter.models import Method, Tally
from popfilter.store.spot_checks import FINISHED
from popfilter.store.sql import Sql, rows, value

_IN_SCOPE = """day >= :since AND account = ifnull(:account, account)
    AND (NOT :since_reset OR epoch >= (SELECT max(epoch) FROM resets))"""
_LABEL_JUNK = "iif(label_id, label_id, verdict_id) IN (SELECT id FROM buckets WHERE junk)"


class Scope(Struct, frozen=True, kw_only=True):
    since: date | None = None
    since_reset: bool = False
    account: str | None = None


async def by_account(sql: Sql, scope: Scope) -> dict[str, list[Tally]]:
    # Grouped in the order of the table's key, so that nothing is sorted.
    query = f"""SELECT account, method, verdict_id, junk, label_id, {_LABEL_JUNK}, corrected,
        sum(count) FROM tallies WHERE {_IN_SCOPE} GROUP BY 1, 2, 3, 4, 5, 7 HAVING sum(count)"""
    return _grouped(await rows(sql, query, _parameters(scope)))


async def drawn_by_account(sql: Sql, scope: Scope) -> dict[str, list[Tally]]:
    """The verdicts of the spot checks that were finished."""
    query = f"""SELECT account, method, verdict_id, junk, label_id, {_LABEL_JUNK}, corrected,
        count(*) FROM spot_checks CROSS JOIN messages USING (seq)
        WHERE {FINISHED} AND {_IN_SCOPE} GROUP BY 1, 2, 3, 4, 5, 7"""
    return _grouped(await rows(sql, query, _parameters(scope)))


async def unsure_waiting(sql: Sql, scope: Scope) -> int:
    """The engine's unsure verdicts that can still be filed, since their text is not purged."""
    query = f"""SELECT count(*) FROM messages INDEXED BY to_review
        WHERE label_id IS NULL AND subject IS NOT NULL AND (verdict_id IS NULL) = 1
        AND method = 'engine' AND {_IN_SCOPE}"""
    return int(await value(sql, query, _parameters(scope)))


async def by_step(sql: Sql, scope: Scope, last: date, days: int) -> dict[int, list[Tally]]:
    """By how many whole steps of so many days they lie before `last`. Every bucket's ID is 1."""
    query = f"""SELECT (:last - day) / :days, method, verdict_id > 0, junk, label_id > 0,
        {_LABEL_JUNK}, corrected, sum(count) FROM tallies WHERE {_IN_SCOPE} AND count
        GROUP BY 1, 2, 3, 4, 5, 6, 7"""
    parameters = _parameters(scope) | {"last": last.toordinal(), "days": days}
    return _grouped(await rows(sql, query, parameters))


async def span(sql: Sql, scope: Scope) -> tuple[date, date]:
    """The first day with mail, and today or any later day that a wrong clock has left."""
    query = f"SELECT min(day), max(day) FROM tallies WHERE {_IN_SCOPE}"
    (ends,) = await rows(sql, query, _parameters(scope))
    first, last = (date.fromordinal(day) if day else date.today() for day in ends)
    return first, max(last, date.today())


async def last_reset(sql: Sql) -> tuple[int, float] | None:
    """The epoch that it began, and when."""
    found = await rows(sql, "SELECT epoch, at FROM resets ORDER BY epoch DESC LIMIT 1")
    return found[0] if found else None


async def add_reset(sql: Sql) -> None:
    await rows(sql, "UPDATE state SET epoch = epoch + 1")
    await rows(sql, "INSERT INTO resets SELECT epoch, ? FROM state", [time.time()])


async def delete_reset(sql: Sql, epoch: int) -> None:
    await rows(sql, "DELETE FROM resets WHERE epoch = ?", [epoch])


def _parameters(scope: Scope) -> dict[str, object]:
    since = (scope.since or date.min).toordinal()
    return {"since": since, "account": scope.account, "since_reset": scope.since_reset}


def _grouped(found: list[Any]) -> dict[Any, list[Tally]]:
    groups: dict[Any, list[Tally]] = {}
    for group, method, verdict, junk, label, label_junk, corrected, count in found:
        groups.setdefault(group, []).append(
            Tally(
                Method(method),
                verdict or None,
                bool(junk),
                label or None,
                bool(label_junk),
                bool(corrected),
                count,
            )
        )
    return groups
