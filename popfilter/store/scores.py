"""The scores of recent verdicts, from which the verdicts can be worked out again."""

from msgspec import Struct

from popfilter.models import Method, Reason
from popfilter.store.sql import Sql, values


class Scored(Struct, frozen=True):
    seq: int
    score: float
    reason: Reason


async def recent(sql: Sql, limit: int) -> list[Scored]:
    """The engine's verdicts among so many of the newest."""
    query = """SELECT seq, score, reason FROM (SELECT * FROM messages ORDER BY seq DESC LIMIT ?)
        WHERE method = ? AND subject IS NOT NULL"""
    return await values(sql, Scored, query, [limit, Method.ENGINE.value])
