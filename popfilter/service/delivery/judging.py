"""Turns the start of a message into a delivery. Whatever goes wrong, the mail goes on."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from popfilter.mail.extract import extract, extracts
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
    content: Extract | None = None

    def read(self) -> "Arrival":
        """Does this part of judging early. If it fails, `judged` meets the same fault."""
        try:
            return self._replace(content=extract(self.prefix))
        except Exception:
            return self

    def delivery(self, verdict: Verdict, content: Extract | None = None) -> Delivery:
        return Delivery(self.id, self.account, self.at, verdict, extract=content)


def warm_up(judge: Judge) -> None:
    """Loads the HTML parser and the list of domains, so that no client waits for that."""
    sample = b"From: ann@mail.example.com\nContent-Type: text/html\n\n<p>Hello"
    judged(judge, [Arrival(0, "", 0, sample)])


def judged(judge: Judge, arrivals: Sequence[Arrival]) -> list[Delivery]:
    contents: list[Extract] = []
    try:
        unread = iter(extracts([it.prefix for it in arrivals if not it.content]))
        contents = [it.content or next(unread) for it in arrivals]
        verdicts = judge.verdicts(contents, [arrival.account for arrival in arrivals])
        return list(map(Arrival.delivery, arrivals, verdicts, contents))
    except Exception as error:
        if len(arrivals) > 1:  # the fault may be one message's alone
            return [judged(judge, [arrival])[0] for arrival in arrivals]
        # The error's own text might quote the message.
        log.error("Message %d is unclassified after a %s.", arrivals[0].id, type(error).__name__)
        return [arrivals[0].delivery(Verdict(None, NO_SCORE, Method.FAILURE), *contents)]


def judged_once(
    judge: Judge, arrivals: Sequence[Arrival], database: Database, waiting: Mapping[int, Delivery]
) -> list[Delivery]:
    """A message that is in the history, or `waiting` to be, stays in the bucket that it has now."""
    known = quick_reads.earlier(database, [it.id for it in arrivals])
    known = {it.id: _earlier(waiting[it.id]) for it in arrivals if it.id in waiting} | known
    fresh = {it.id: it for it in judged(judge, [it for it in arrivals if it.id not in known])}
    keys = {it.id: it.extract.key for it in fresh.values() if it.extract}
    by_imap = quick_reads.sorted_on_server(database, [*keys.values()])
    known |= {number: by_imap[key] for number, key in keys.items() if key in by_imap}
    return [
        _again(it, known[it.id], judge.buckets) if it.id in known else fresh[it.id]
        for it in arrivals
    ]


def _earlier(delivery: Delivery) -> Earlier:
    bucket = delivery.verdict.bucket
    return Earlier(delivery.id, bucket.id if bucket else None, delivery.verdict.score)


def _again(arrival: Arrival, earlier: Earlier, buckets: Mapping[int, Bucket]) -> Delivery:
    verdict = Verdict(buckets.get(earlier.bucket_id or 0), earlier.score)
    return arrival._replace(id=earlier.id).delivery(verdict)
