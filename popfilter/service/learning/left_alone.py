"""Puts the mail that the user left alone among their labels.

It is derived from the history each time and never stored, so an undo takes it back exactly, and
it goes when the text is purged.
"""

from collections.abc import Mapping

from popfilter.config import Config
from popfilter.engine.policy.left_alone import AROUND, Delivered, Labelled, left_alone
from popfilter.models import Bucket, LabelSource
from popfilter.store import accounts
from popfilter.store import left_alone as stored
from popfilter.store.examples import Step
from popfilter.store.left_alone import Kept
from popfilter.store.sql import Sql

_MAX_STAND_INS = 1000
_DAY = 24 * 3600

Placed = list[tuple[int, Kept]]  # each with the position of the label that it follows


async def steps(sql: Sql, config: Config, buckets: Mapping[int, Bucket]) -> list[tuple[int, Step]]:
    """In order, each with the position of the label that it follows."""
    owned = await accounts.owned(sql, config)
    mail = sorted((it for it in await stored.kept(sql) if it.account in owned), key=_arrival)
    inbox = next((bucket.id for bucket in buckets.values() if not bucket.junk), 0)
    placed = [
        *await _stand_ins(sql, mail, owned, config.history.days),
        *await _vouched_for(sql, mail, inbox),
        *await stored.read_in_place(sql),
    ]
    found: dict[str, tuple[int, Step]] = {}
    for position, it in sorted(placed, key=lambda pair: pair[0]):
        bucket = buckets.get(it.verdict_id or inbox)
        if it.learnable and it.account in owned and bucket and bucket.junk == it.junk:
            step = Step(it.seq, it.key, bucket.id, it.junk, LabelSource.LEFT_ALONE)
            found.setdefault(it.key, (position, step))
    return list(found.values())


def _arrival(message: Kept) -> float:
    return message.at


async def _vouched_for(sql: Sql, mail: list[Kept], inbox: int) -> Placed:
    by_seq = {it.seq: it for it in mail}
    labels = await stored.labels_on(sql, min(by_seq), max(by_seq)) if mail else []
    found = left_alone(
        [Delivered(it.seq, it.at, it.verdict_id or inbox) for it in mail],
        [Labelled(position, at, seq, bool(corrects)) for position, at, seq, corrects in labels],
    )
    return [(position, by_seq[it.message]) for position, it in found]


async def _stand_ins(sql: Sql, mail: list[Kept], owned: set[str], days: int) -> Placed:
    """Once the mail around a correction is purged, the oldest that is left takes its place.

    Otherwise a month with nothing to correct would leave one who files only spam with no ham.
    They come from the older half of the history, which the user has had most time to object to.
    """
    past = [it for it in await stored.purged_corrections(sql) if it[2] in owned] if mail else []
    if not past:
        return []
    wanted = await stored.count_purged(sql, past[-1][1], min(AROUND * len(past), _MAX_STAND_INS))
    oldest = [it for it in mail[:wanted] if it.at < mail[0].at + days * _DAY / 2]
    return [
        (past[place * len(past) // len(oldest)][0], it)
        for place, it in enumerate(oldest)
        if not it.labelled
    ]
