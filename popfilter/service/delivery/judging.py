"""Turns the start of a message into a delivery. Whatever goes wrong, the mail goes on."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from popfilter.mail.extract import extract
from popfilter.models import Bucket, Delivery, Extract, Method, Verdict
from popfilter.service.learning.judge import NO_SCORE, Judge
from popfilter.store import quick_reads
from popfilter.store.database import Database
from popfilter.store.quick_reads import Earlier

log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    id: int
    account: str
    at: float
    prefix: bytes

    def delivery(self, verdict: Verdict, content: Extract | None = None) -> Delivery:
        return Delivery(self.id, self.account, self.at, verdict, extract=content)


def judged(judge: Judge, arrivals: Sequence[Arrival]) -> list[Delivery]:
    """The arrivals are one account's."""
    content = None
    try:
        contents = [content := extract(arrival.prefix) for arrival in arrivals]
        verdicts = judge.verdicts(contents, arrivals[0].account) if contents else []
        return list(map(Arrival.delivery, arrivals, verdicts, contents))
    except Exception as error:
        if len(arrivals) > 1:  # the fault may be one message's alone
            return [judged(judge, [arrival])[0] for arrival in arrivals]
        # The error's own text might quote the message.
        log.error("Message %d is unclassified after a %s.", arrivals[0].id, type(error).__name__)
        return [arrivals[0].delivery(Verdict(None, NO_SCORE, Method.FAILURE), content)]


def judged_once(
    judge: Judge, arrivals: Sequence[Arrival], database: Database, waiting: Mapping[int, Delivery]
) -> list[Delivery]:
    """A message that is in the history, or `waiting` to be, stays in the bucket that it has now."""
    known = {
        it.id: quick_reads.earlier(database, it.id) or _waiting(waiting, it.id) for it in arrivals
    }
    fresh = {it.id: it for it in judged(judge, [it for it in arrivals if not known[it.id]])}
    for delivery in fresh.values():
        if delivery.extract:
            known[delivery.id] = quick_reads.sorted_on_server(database, delivery.extract.key)
    return [
        _again(it, earlier, judge.buckets) if (earlier := known[it.id]) else fresh[it.id]
        for it in arrivals
    ]


def _waiting(waiting: Mapping[int, Delivery], message_id: int) -> Earlier | None:
    if (delivery := waiting.get(message_id)) is None:
        return None
    bucket = delivery.verdict.bucket
    return Earlier(message_id, bucket.id if bucket else None, delivery.verdict.score)


def _again(arrival: Arrival, earlier: Earlier, buckets: Mapping[int, Bucket]) -> Delivery:
    verdict = Verdict(buckets.get(earlier.bucket_id or 0), earlier.score)
    return arrival._replace(id=earlier.id).delivery(verdict)
