"""Turns the start of a message into a delivery. Whatever goes wrong, the mail goes on."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from popfilter.mail.extract import extract
from popfilter.models import Delivery, Extract, Method, Verdict
from popfilter.service.learning.judge import NO_SCORE, Judge

log = logging.getLogger(__name__)

# The bucket that a message has now and its score, if it was delivered before.
Earlier = Callable[[int], tuple[int | None, float] | None]


class Arrival(NamedTuple):
    id: int
    account: str
    at: float
    prefix: bytes

    def delivery(self, verdict: Verdict, content: Extract | None = None) -> Delivery:
        return Delivery(self.id, self.account, self.at, verdict, extract=content)


def judged(
    judge: Judge, arrivals: Sequence[Arrival], earlier: Earlier = lambda _: None
) -> list[Delivery]:
    """A message that was delivered before stays in the bucket that it has now."""
    known = [earlier(arrival.id) for arrival in arrivals]
    fresh = iter(_afresh(judge, [a for a, was in zip(arrivals, known, strict=True) if not was]))
    return [
        arrival.delivery(Verdict(judge.buckets.get(was[0] or 0), was[1])) if was else next(fresh)
        for arrival, was in zip(arrivals, known, strict=True)
    ]


def _afresh(judge: Judge, arrivals: list[Arrival]) -> list[Delivery]:
    content = None
    try:
        contents = [content := extract(arrival.prefix) for arrival in arrivals]
        verdicts = judge.verdicts(contents) if contents else []
        return list(map(Arrival.delivery, arrivals, verdicts, contents))
    except Exception as error:
        if len(arrivals) > 1:  # the fault may be one message's alone
            return [_afresh(judge, [arrival])[0] for arrival in arrivals]
        # The error's own text might quote the message.
        log.error("Message %d is unclassified after a %s.", arrivals[0].id, type(error).__name__)
        return [arrivals[0].delivery(Verdict(None, NO_SCORE, Method.FAILURE), content)]
